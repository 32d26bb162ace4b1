"""A rule's status as a small integer, so that arrays can hold it and the worst of several is their
maximum.
"""

from evalpolicy.result import Status

PASS = 0
WAIVED = 1
INCONCLUSIVE = 2
FAIL = 3

STATUS_NAMES: tuple[Status, ...] = ("pass", "waived", "inconclusive", "fail")
"""By that integer."""

UNMET = INCONCLUSIVE
"""In a search, it stands for FAIL too: a threshold at which the rules do not hold is no better for
being in doubt.
"""
