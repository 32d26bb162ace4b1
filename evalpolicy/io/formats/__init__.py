"""A reader for each format. `registry.py` lists them all, and is the place to add one."""
