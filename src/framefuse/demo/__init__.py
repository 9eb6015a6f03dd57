"""Real clips, and edits of them, for the demo and the tests."""
