"""Scripts for maintainers. The tests import the simulated meter that the training uses."""
