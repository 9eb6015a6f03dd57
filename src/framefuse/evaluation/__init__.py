"""Measures presets on an exam that is made from a user's own footage. The engine knows nothing of this package."""
