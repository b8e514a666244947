"""What to measure next, decided from noisy answers alone."""
