"""Reasoning about policies, with no data.

`diff/` says what a change does to a policy, `repository/` finds the policies that a branch changes,
and `lint/` says what is wrong with one.
"""
