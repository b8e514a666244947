"""Where results are written, and read back from."""
