"""Scores as the engine holds them, and the way between those and the numbers that users write."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalpolicy.arrays import Scores
from evalpolicy.compare import GREATEST_PROBABILITY, LEAST_PROBABILITY
from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy


def sign_of(policy: Policy) -> int:
    """What the data's scores are multiplied by, so that a higher one always means the positive
    class.
    """
    if policy.higher_score_means == "negative":
        return -1
    return 1


@frozen
class ScoreScale:
    """How one model's scores are held: times `sign`, and in 32 bits if they were all stored so.

    A 32-bit score stands for its shortest decimal, so a stored 0.7 is at the threshold 0.7.
    """

    sign: int
    dtype: type[np.floating[Any]]
    least_stated: float
    """The least score as the data has it."""
    greatest_stated: float
    narrow_types: Sequence[type[np.floating[Any]]] = ()
    """The 16- and 32-bit types in which some of the scores were stored."""

    @property
    def is_probability(self) -> bool:
        """Whether every score is from 0 to 1, but for rounding."""
        return (
            self.least_stated >= LEAST_PROBABILITY and self.greatest_stated <= GREATEST_PROBABILITY
        )

    @property
    def lowest(self) -> float:
        """The lowest score as it is held."""
        return min(self.threshold_for(self.least_stated), self.threshold_for(self.greatest_stated))

    @property
    def highest(self) -> float:
        """The highest score as it is held."""
        return max(self.threshold_for(self.least_stated), self.threshold_for(self.greatest_stated))

    def array(self, scores: Sequence[float]) -> Scores:
        """Some held scores, in their type."""
        return np.array(scores, self.dtype)

    def decimals(self, scores: Scores) -> list[float]:
        """The decimals that some held scores stand for, still times `sign`."""
        return [float(str(score)) for score in scores.astype(self.dtype)]

    def threshold_for(self, stated: float | None) -> float:
        """The lowest held score that a user's threshold flags. None flags nothing."""
        if stated is None:
            return math.inf
        threshold = self.sign * stated
        if self.dtype is np.float64:
            return threshold
        with np.errstate(over="ignore"):
            nearest = np.float32(threshold)
        if float(str(nearest)) >= threshold:
            return float(nearest)
        with np.errstate(over="ignore"):
            return float(np.nextafter(nearest, np.float32(np.inf)))
