"""Growing one tree from a table that is in shards."""
