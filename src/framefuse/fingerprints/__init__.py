"""Fingerprints: files that `add` and `detect` take in place of a video."""
