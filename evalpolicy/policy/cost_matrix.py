"""The cost of each answer on each class, without a table of classes by classes."""

from collections.abc import Mapping

import numpy as np

from evalpolicy.arrays import Floats, Ints
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.costs import MatrixCosts


class CostMatrix:
    """A policy's `MatrixCosts`, for classes that are known by their numbers.

    Each class, answer and pair keeps the position of the first exception that names it, so the
    least of three positions is the first that matches.
    """

    def __init__(self, costs: MatrixCosts, class_numbers: Mapping[str, int]) -> None:
        self.class_count = len(class_numbers)
        self._costs = np.array([*(each.cost for each in costs.exceptions), costs.error, 0.0])
        self._undecided = costs.undecided
        self._any_error = len(costs.exceptions)
        self._first_by_truth = np.full(self.class_count, self._any_error)
        self._first_by_answer = np.full(self.class_count, self._any_error)
        # The last key lies beyond every pair, so that a lookup always lands on one.
        first_by_pair = {self.class_count**2: self._any_error}
        for position, exception in reversed(list(enumerate(costs.exceptions))):
            truth = class_numbers.get(label_key(exception.truth or ""))
            said = class_numbers.get(label_key(exception.said or ""))
            if said is None:
                self._first_by_truth[truth] = position
            elif truth is None:
                self._first_by_answer[said] = position
            else:
                first_by_pair[truth * self.class_count + said] = position
        self._pairs = np.array(sorted(first_by_pair))
        self._first_by_pair = np.array([first_by_pair[pair] for pair in self._pairs.tolist()])
        self._named_answers = np.union1d(
            np.flatnonzero(self._first_by_answer < self._any_error),
            self._pairs[:-1] % self.class_count,
        ).tolist()

    def of(self, truth: Ints, said: Ints) -> Floats:
        """The cost of each of some answers on each one's class."""
        first = np.minimum(self._first_by_truth[truth], self._first_by_answer[said])
        first[truth == said] = self._any_error + 1
        pairs = truth.astype(np.int64) * self.class_count + said
        nearest = self._pairs.searchsorted(pairs)
        is_named = self._pairs[nearest] == pairs
        first[is_named] = np.minimum(first[is_named], self._first_by_pair[nearest[is_named]])
        return np.asarray(self._costs[first])

    def if_undecided(self, truth: Ints) -> Floats:
        """The cost of leaving a row of each of some classes undecided.

        Without `costs.undecided` it is that of a wrong answer which no exception names under `said`.
        """
        if_right = self.of(truth, truth)
        if self._undecided is None:
            return np.asarray(np.maximum(self._costs[self._first_by_truth[truth]], if_right))
        return if_right + self._undecided

    def _of_answer(self, said: int) -> Floats:
        """The cost of one answer on each class."""
        return self.of(np.arange(self.class_count), np.full(self.class_count, said))

    def expected(self, weights: Floats) -> Floats:
        """The cost of each answer, given the weight or probability of each class.

        Both are by class first, and then by row or group.
        """
        # An answer that no exception names costs, on every other class, what any wrong one does.
        if_wrong = weights * self._costs[self._first_by_truth, None]
        # Summing the classes before and after it leaves no rounding error where those are 0.
        expected = np.zeros(weights.shape)
        np.cumsum(if_wrong[:-1], axis=0, out=expected[1:])
        expected[:-1] += if_wrong[:0:-1].cumsum(axis=0)[::-1]
        for said in self._named_answers:
            expected[said] = np.einsum("c,cr->r", self._of_answer(said), weights)
        return expected

    @property
    def range(self) -> tuple[float, float]:
        """No row costs less than the first, or more than the second."""
        return float(self._costs.min()), float(self._costs.max())

    def cheaper_when_wrong(self) -> list[int]:
        """The classes on which some wrong answer costs less than the right one."""
        classes = np.arange(self.class_count)
        if_right = self.of(classes, classes)
        return [
            truth
            for truth in np.flatnonzero(if_right > 0).tolist()
            if self.of(np.full(self.class_count, truth), classes).min() < if_right[truth]
        ]
