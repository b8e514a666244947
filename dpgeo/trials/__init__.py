"""Help before spending: plans from guesses, trials on the real points, and an audit of the guarantee."""
