"""Reasoning about policies, with no data: what a change or a branch does to one, and what is wrong
with one.
"""

from evalpolicy.review.changes import Change, Comparison, Effect, Review, Side, Verdicts
from evalpolicy.review.diff import compare
from evalpolicy.review.lint import Finding, findings

__all__ = [
    "Change",
    "Comparison",
    "Effect",
    "Finding",
    "Review",
    "Side",
    "Verdicts",
    "compare",
    "findings",
]
