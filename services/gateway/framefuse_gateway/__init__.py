"""The gateway: the one service that users call. It runs the pipeline over the others."""
