"""Parquet, Arrow files and Arrow streams."""
