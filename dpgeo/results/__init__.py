"""What is made of noisy estimates: a release's layers, counts in areas, calibration and the summary."""
