"""The one place where video enters: bytes, then packets, then grey pictures."""
