"""The indexer service: one shard of the index of frames."""
