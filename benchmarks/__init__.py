"""Scripts that measure speed and accuracy. The tests and the training scripts import their maps and scores."""
