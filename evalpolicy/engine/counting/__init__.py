"""Rows to confusion tables.

Each batch becomes a histogram over strata and candidates, the histograms add up, and their running
sums are the table.
"""
