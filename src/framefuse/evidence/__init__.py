"""A page that shows a reviewer what was found."""
