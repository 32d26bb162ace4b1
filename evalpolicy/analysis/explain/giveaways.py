"""Columns that only repeat the model's answer or the truth, and would pass for a perfect finding.

The test is on a sample. In the order of whatever settles a column, its value seldom changes from
one row to the next.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpolicy.analysis.explain.survey import Sample
from evalpolicy.arrays import Bools, Ints
from evalpolicy.io.whole_rows import as_text
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy

_SELDOM = 0.15
"""Of the changes that any order would have."""
_LESS_THAN_BY_CHANCE = 0.9
_FEW_VALUES = 12


def _words(text: str) -> set[str]:
    """Those of a name in any style, such as `predictedLabel`, in lower case."""
    return set(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


_OF_AN_OUTCOME = _words(
    "answer band bucket conf confidence correct decile decision err error flag flagged hat hit "
    "incorrect logit logits loss margin match miss ok outcome output pred predicted prediction "
    "predictions preds prob proba probability probs rank residual result right said score wrong"
)
_OF_A_PROBABILITY = _words("conf confidence p pred prob proba probability probs")
_YES_OR_NO = _words("0 1 yes no y n right wrong correct incorrect tp fp fn tn")


def _changes_over_chance(codes: NDArray[Any]) -> float:
    """How often a code differs from the one before, over how often it would in a random order."""
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    by_chance = (len(codes) - 1) * (1 - shares @ shares)
    if by_chance <= 0:
        return 1.0
    return float(np.count_nonzero(codes[1:] != codes[:-1]) / by_chance)


class GiveawayTest:
    """The orders of one sample in which a giveaway would show."""

    def __init__(self, sample: Sample, policy: Policy) -> None:
        self._sample = sample
        self._class_keys = set(map(label_key, (*policy.classes, *policy.positive_class)))
        # Ties must not stay in the order of the file, which may be sorted by any column.
        self._shuffled = np.random.RandomState(0).permutation(len(sample.truth)).argsort()
        self._by_answer = self._order(sample.said)
        self._by_truth = self._order(sample.truth)
        self._by_outcome = self._order(sample.said, sample.truth)
        self._by_score = self._by_answer
        self._by_outcome_and_score = self._by_outcome
        self._scores_seldom_tie = False
        if sample.score is not None:
            self._by_score = self._order(sample.score, sample.said)
            self._by_outcome_and_score = self._order(sample.score, sample.said, sample.truth)
            self._scores_seldom_tie = (
                np.unique(sample.score, return_counts=True)[1].max() < len(sample.score) / 20
            )

    def _order(self, *keys: NDArray[Any]) -> Ints:
        """The rows by the last key, then by the one before it."""
        return self._shuffled[np.lexsort([key[self._shuffled] for key in keys])]

    def _is_settled_by(self, order: Ints, bins: Ints | Bools) -> bool:
        return _changes_over_chance(bins[order]) < _SELDOM

    def is_settled_by_outcome(self, flags: Bools) -> bool:
        """Whether the truth and the answer tell a flag, as that a reviewer left a comment."""
        return self._is_settled_by(self._by_outcome, flags)

    def category_gives_away(self, name: str, bins: Ints, values: Collection[str]) -> bool:
        """Whether a column of categories is a giveaway.

        A site at which every score is wrong is settled by the scores too, and is the very thing to
        find. So that counts only beside another sign.
        """
        if self._is_settled_by(self._by_answer, bins) or self._is_settled_by(self._by_truth, bins):
            return True
        keys = set(map(label_key, values)) - {""}
        is_a_flag = keys <= _YES_OR_NO
        if is_a_flag and self._is_settled_by(self._by_outcome, bins):
            return True
        names_classes = bool(keys & self._class_keys) and not is_a_flag
        if names_classes or _words(name) & _OF_AN_OUTCOME:
            return self._is_settled_by(self._by_outcome_and_score, bins)
        may_be_bands = is_a_flag or len(keys) > 2
        return (
            may_be_bands and self._scores_seldom_tie and self._is_settled_by(self._by_score, bins)
        )

    def number_gives_away(self, name: str, bins: Ints, numbers: pl.Series) -> bool:
        """Whether a column of numbers is a giveaway."""
        if numbers.n_unique() <= _FEW_VALUES:
            values = as_text(numbers.unique().drop_nulls()).to_list()
            return self.category_gives_away(name, bins, values)
        by_column = self._order(numbers.to_numpy())
        changes_of_answer = _changes_over_chance(self._sample.said[by_column])
        if numbers.is_between(0, 1).all():
            names_a_class = _words(name) & (self._class_keys - _YES_OR_NO)
            goes_with_the_answer = changes_of_answer < _LESS_THAN_BY_CHANCE
            if names_a_class or (_words(name) & _OF_A_PROBABILITY and goes_with_the_answer):
                return True
        return changes_of_answer < _SELDOM or self._is_settled_by(self._by_outcome_and_score, bins)
