"""Chooses frames and points: few and lasting ones of a reference, many and varied ones of a query."""
