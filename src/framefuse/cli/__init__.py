"""The `framefuse` program."""
