"""Confidence bounds as functions of arrays. Nothing here knows of policies or files.

`lower` picks the end of the interval, and that end is wrong at most `alpha` of the time. SciPy is
imported only when a bound is asked for.
"""
