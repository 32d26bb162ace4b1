"""Which of the reference's groups each judged group is compared with."""

import math

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.data.dataset import Dataset
from evalpolicy.frozen import frozen
from evalpolicy.policy import Slice
from evalpolicy.policy.reference import is_a_period, slice_in_reference


@frozen
class Matching:
    """For each judged group of a slice, the reference's group with the same values."""

    numbers: Ints
    """It is -1 where the reference has none."""

    @staticmethod
    def of(row_slice: Slice, judged: Dataset, reference: Dataset) -> "Matching":
        """That of two datasets, or of the same view of each."""
        theirs = reference.groups[slice_in_reference(row_slice)]
        ours = judged.groups[row_slice]
        number_of = {keys: number for number, keys in enumerate(theirs.keys)}
        numbers = np.full(ours.count, -1)
        if theirs.is_empty:
            return Matching(numbers)
        for group, keys in enumerate(ours.keys):
            # A class may come before the columns' values.
            first_column = len(keys) - len(row_slice.per)
            columns = zip(row_slice.per, keys[first_column:], strict=True)
            matched = [key for grouping, key in columns if not is_a_period(grouping)]
            numbers[group] = number_of.get((*keys[:first_column], *matched), -1)
        return Matching(numbers)

    @property
    def is_lacking(self) -> Bools:
        """Whether the reference lacks each judged group."""
        return self.numbers < 0

    def aligned(self, by_their_group: Floats) -> Floats:
        """Values whose last axis is the reference's groups, by the judged groups, or else NaN."""
        return np.where(self.is_lacking, math.nan, by_their_group[..., self.numbers])
