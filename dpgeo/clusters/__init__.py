"""From noisy counts to clusters, outlines and hulls."""
