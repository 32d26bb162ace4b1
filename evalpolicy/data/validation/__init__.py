"""A raw batch to a `Batch`, with its profile and every fault in it.

`validate.py` gives the order of the steps.
"""
