"""The one server factory, and the processes that run it."""
