"""Counts a dataset's rows under decisions, evaluates rules on the counts, and searches for a
threshold.

`plan` lists what to sum, `counting` sums it, and `rules` evaluates. `evaluator` joins these, and
`search` uses that.
"""
