"""The only code that holds exact counts. It does no input or output, and each proof stands beside its code."""
