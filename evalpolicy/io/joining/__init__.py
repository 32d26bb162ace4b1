"""Rows of one input beside those of another, by id or by position. `join.py` is the start."""
