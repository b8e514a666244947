"""From noisy measurements to counts and intervals."""
