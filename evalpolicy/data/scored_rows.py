"""The judged model's scores in one slice of a batch, as plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats, Ints, Scores
from evalpolicy.data.batch import Batch
from evalpolicy.data.groups import Groups
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Model

_ROWS_IN_CACHE = 2**17


@frozen
class ScoredRows:
    """Some rows that have a score."""

    scores: Scores
    groups: Ints | None
    """None where all are in the first."""
    sizes: Floats | None
    """What each counts for. None where that is 1."""

    @staticmethod
    def of(batch: Batch, groups: Groups, *, sizes: pl.Series | None) -> "ScoredRows":
        """Those of a batch that are in some groups. `sizes` has a value for each of its rows."""
        rows = ScoredRows(
            batch.scores[Model.JUDGED].to_numpy(), None, None if sizes is None else sizes.to_numpy()
        )
        is_left_out = batch.is_unscored(Model.JUDGED)
        # Against the rest, each class has a stratum, even in a slice that takes only one of them.
        if groups.stratification is not None or groups.stratum_count > 1:
            of_rows = groups.of_rows(batch)
            rows = rows.in_groups(of_rows)
            is_left_out = of_rows < 0 if is_left_out is None else is_left_out | (of_rows < 0)
        if is_left_out is None or not is_left_out.any():
            return rows
        return rows.take(np.flatnonzero(~is_left_out))

    @staticmethod
    def joined(parts: Sequence["ScoredRows"]) -> "ScoredRows":
        """The rows of some parts, one after another."""
        groups = None
        if any(part.groups is not None for part in parts):
            groups = np.concatenate([part.group_of_each() for part in parts])
        sizes = None
        if any(part.sizes is not None for part in parts):
            sizes = np.concatenate([part.size_of_each() for part in parts])
        return ScoredRows(np.concatenate([part.scores for part in parts]), groups, sizes)

    def group_of_each(self) -> Ints:
        """`groups`, or 0 for each row."""
        if self.groups is None:
            return np.zeros(len(self.scores), np.int64)
        return self.groups

    def size_of_each(self) -> Floats:
        """`sizes`, or 1 for each row."""
        if self.sizes is None:
            return np.ones(len(self.scores))
        return self.sizes

    def in_groups(self, groups: Ints) -> "ScoredRows":
        """The same rows in other groups."""
        return replace(self, groups=groups)

    def take(self, chosen: Ints | slice) -> "ScoredRows":
        """Some of them."""
        return ScoredRows(
            self.scores[chosen],
            None if self.groups is None else self.groups[chosen],
            None if self.sizes is None else self.sizes[chosen],
        )

    def pieces(self, fewest_rows: int = 0) -> Iterator["ScoredRows"]:
        """At least one piece. Arithmetic on a piece stays in the processor's cache."""
        length = max(fewest_rows, _ROWS_IN_CACHE)
        for start in range(0, max(len(self.scores), 1), length):
            yield self.take(slice(start, start + length))

    def tallied(self) -> "ScoredRows":
        """One row for each distinct group and score, in that order, with their sizes summed."""
        if self.sizes is None and self.groups is None:
            scores, counts = np.unique(self.scores, return_counts=True)
            return ScoredRows(scores, np.zeros(len(scores), np.int64), counts.astype(np.float64))
        rows = pl.DataFrame(
            {"group": self.group_of_each(), "score": self.scores, "size": self.size_of_each()}
        )
        tally = rows.group_by("group", "score").sum().sort("group", "score")
        return ScoredRows(
            tally["score"].to_numpy(), tally["group"].to_numpy(), tally["size"].to_numpy()
        )
