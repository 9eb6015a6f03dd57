"""Fuses the candidates of successive moments into paths."""
