"""A reader for each format. `sources/file.py` picks one for a file."""
