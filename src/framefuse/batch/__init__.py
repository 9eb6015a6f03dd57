"""Many inputs at once, in worker processes, so that no input can hurt another or the caller."""
