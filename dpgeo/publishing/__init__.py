"""The steps of publish: lay out the bins, tally the rows, choose the cap and run a method."""
