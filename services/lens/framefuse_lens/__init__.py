"""The lens service: one shard of the index of lenses."""
