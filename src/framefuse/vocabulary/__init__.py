"""Turns descriptors into visual words."""
