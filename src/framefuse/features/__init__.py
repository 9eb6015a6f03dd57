"""Local features: points in a picture, each with a descriptor."""
