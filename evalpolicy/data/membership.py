"""Which classes each row has, or was given: one class a row, or any number.

Classes are known by their positions in the policy's `classes`. Neither form takes memory for
rows times classes.
"""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints, count_up_to
from evalpolicy.frozen import frozen

UNDECIDED = -1
"""The class of a row that got no answer."""
_DENSE_ENOUGH = 64
"""Where one key in so many occurs, marking them all in an array is quicker than searching."""


class Pairs(NamedTuple):
    """Some rows, each with one class. A row may come with several."""

    rows: Ints | slice
    classes: Ints


@frozen
class OneClassEach:
    """One class for each row. An answer may be `UNDECIDED`."""

    classes: Ints

    @property
    def is_undecided(self) -> Bools:
        """Whether each row has no class."""
        return np.asarray(self.classes == UNDECIDED)

    def undecided_where(self, is_undecided: Bools) -> "OneClassEach":
        """The same, with no class for some rows."""
        return OneClassEach(np.where(is_undecided, UNDECIDED, self.classes))

    def filter(self, keep: Bools) -> "OneClassEach":
        """Some of its rows."""
        return OneClassEach(self.classes[keep])

    @property
    def pairs(self) -> Pairs:
        """Each row with its class."""
        return Pairs(slice(None), self.classes)

    def has(self, number: int) -> Bools:
        """Whether each row is of a class."""
        return np.asarray(self.classes == number)

    def differs_from(self, other: "Membership") -> Bools:
        """Whether each row has another class there."""
        assert isinstance(other, OneClassEach)
        return np.asarray(self.classes != other.classes)

    def codes(self) -> Ints:
        """A number for each row, which is the same for the same class."""
        return self.classes

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.classes.nbytes


@frozen
class ClassSets:
    """Any number of classes for each row."""

    keys: Ints
    """`class * row_count + row` for each class that a row has, in ascending order."""
    row_count: int

    @staticmethod
    def of_matrix(has_class: Bools) -> "ClassSets":
        """From whether each row has each class, by class first."""
        return ClassSets(np.flatnonzero(has_class), has_class.shape[1])

    @staticmethod
    def of_pairs(rows: Ints, classes: Ints, row_count: int) -> "ClassSets":
        """From each row's classes, in any order."""
        return ClassSets(np.sort(classes.astype(np.int64) * row_count + rows), row_count)

    @property
    def pairs(self) -> Pairs:
        """Each row with each of its classes."""
        classes = self.keys // self.row_count
        return Pairs(self.keys - classes * self.row_count, classes)

    def has(self, number: int) -> Bools:
        """Whether each row has a class."""
        first_key = number * self.row_count
        start, stop = self.keys.searchsorted([first_key, first_key + self.row_count])
        has_it = np.zeros(self.row_count, bool)
        has_it[self.keys[start:stop] - first_key] = True
        return has_it

    def filter(self, keep: Bools) -> "ClassSets":
        """Some of its rows."""
        classes, rows = np.divmod(self.keys, self.row_count)
        is_kept = keep[rows]
        new_rows = keep.cumsum() - 1
        return ClassSets.of_pairs(new_rows[rows[is_kept]], classes[is_kept], int(keep.sum()))

    def split_by(self, other: "ClassSets") -> tuple["ClassSets", "ClassSets"]:
        """The classes that each row has there too, and those that it has only here."""
        is_shared = self._is_among(other)
        shared = replace(self, keys=self.keys.compress(is_shared))
        return shared, replace(self, keys=self.keys.compress(~is_shared))

    def _is_among(self, other: "ClassSets") -> Bools:
        if not len(other.keys) or not len(self.keys):
            return np.zeros(len(self.keys), bool)
        key_count = int(max(self.keys[-1], other.keys[-1])) + 1
        if key_count > _DENSE_ENOUGH * len(other.keys):
            return np.asarray(other.keys[count_up_to(other.keys, self.keys) - 1] == self.keys)
        is_theirs = np.zeros(key_count, bool)
        is_theirs[other.keys] = True
        return is_theirs.take(self.keys)

    def differs_from(self, other: "Membership") -> Bools:
        """Whether each row has a class on only one side."""
        if isinstance(other, OneClassEach):
            # Beside such answers, these are the rows of data with no labels.
            return np.ones(self.row_count, bool)
        differs = np.zeros(self.row_count, bool)
        for first, second in ((self, other), (other, self)):
            differs[first.keys.compress(~first._is_among(second)) % self.row_count] = True
        return differs

    def codes(self) -> Ints:
        """A number for each row, which is the same for the same classes and seldom for others."""
        classes, rows = np.divmod(self.keys, self.row_count)
        codes = np.zeros(self.row_count, np.uint64)
        np.add.at(codes, rows, pl.Series(classes).hash().to_numpy())
        return codes

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.keys.nbytes


Membership: TypeAlias = OneClassEach | ClassSets


def hits_and_errors(truth: Membership, said: Membership) -> dict[str, Pairs]:
    """The rows and classes that are a `tp`, an `fn` and an `fp`. Every other pair is a `tn`.

    An undecided row is an `fn` of its class, and no class's `fp`.
    """
    if isinstance(truth, OneClassEach):
        assert isinstance(said, OneClassEach)
        is_right = truth.classes == said.classes
        right = is_right.nonzero()[0]
        wrong = (~is_right).nonzero()[0]
        false_alarms = wrong[said.classes[wrong] != UNDECIDED]
        return {
            "tp": Pairs(right, truth.classes[right]),
            "fn": Pairs(wrong, truth.classes[wrong]),
            "fp": Pairs(false_alarms, said.classes[false_alarms]),
        }
    if isinstance(said, OneClassEach):
        # Rows without labels have no class.
        no_pairs = truth.pairs
        decided = (~said.is_undecided).nonzero()[0]
        return {"tp": no_pairs, "fn": no_pairs, "fp": Pairs(decided, said.classes[decided])}
    caught, missed = truth.split_by(said)
    _, false_alarms = said.split_by(truth)
    return {"tp": caught.pairs, "fn": missed.pairs, "fp": false_alarms.pairs}


def sum_by_class(
    pairs: Pairs, values: Floats | None, strata: Ints | None, shape: tuple[int, int]
) -> Floats:
    """The sum of the rows' values, or their number, in a table of classes by strata.

    Rows of the stratum -1 are left out. Without strata, all are in one.
    """
    class_count, stratum_count = shape
    if values is not None:
        values = values[pairs.rows]
    if strata is None:
        return np.bincount(pairs.classes, values, class_count).astype(np.float64).reshape(shape)
    keys = pairs.classes.astype(np.int64) * (stratum_count + 1) + strata[pairs.rows] + 1
    sums = np.bincount(keys, values, class_count * (stratum_count + 1)).astype(np.float64)
    return sums.reshape(class_count, -1)[:, 1:]
