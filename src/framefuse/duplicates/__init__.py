"""Finds the footage that the videos of one collection share."""
