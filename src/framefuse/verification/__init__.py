"""Confirms fused paths against tiny pictures of the reference, and finds their exact edges."""
