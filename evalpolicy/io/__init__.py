"""Bytes to raw batches. Nothing here knows of a policy: `ColumnSpec`s say what to read."""
