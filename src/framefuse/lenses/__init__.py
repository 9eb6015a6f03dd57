"""Bao et al.: trajectories, lenses, motion words and the grade match."""
