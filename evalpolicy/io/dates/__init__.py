"""Dates and times: how they are written, in which order, and the moments that they stand for."""
