"""The second pass: each row as its bin in every feature, kept for the search."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path

import numpy as np
import polars as pl

from evalpolicy.analysis.explain.features import CategoryFeature, DateFeature, Feature, days_of
from evalpolicy.analysis.explain.rows import JudgedRows, Rows
from evalpolicy.analysis.explain.survey import Sample
from evalpolicy.arrays import Bools, Floats, Ints, add_each, smallest_int_type
from evalpolicy.execution.executor import in_order
from evalpolicy.execution.temporary import TemporaryFolder
from evalpolicy.frozen import frozen
from evalpolicy.io.dates.moments import read_dates
from evalpolicy.io.missing import is_missing
from evalpolicy.policy import Policy
from evalpolicy.policy.task import Class

_ROWS_OF_A_STRATUM = 20


@frozen
class CodedRows:
    """Some rows. Each array has a value for each."""

    bins: list[Ints]
    """For each feature."""
    stratum: Ints
    """Rows of one stratum have the same true label. Of two classes, it is 1 for a positive."""
    is_wrong: Bools
    is_undecided: Bools
    baseline_is_right: Bools | None
    counts: Floats | None

    def where(self, kept: Bools) -> "CodedRows":
        """Some of them."""
        return CodedRows(
            bins=[bins.compress(kept) for bins in self.bins],
            stratum=self.stratum.compress(kept),
            is_wrong=self.is_wrong.compress(kept),
            is_undecided=self.is_undecided.compress(kept),
            baseline_is_right=None,
            counts=None if self.counts is None else self.counts.compress(kept),
        )


class TruthStrata:
    """The true labels that errors are compared within, so that a mere mix of classes is no finding.

    Under `multi_label` they are the common sets of classes. Other rows go by how many they have.
    """

    def __init__(self, sample: Sample, policy: Policy) -> None:
        self._common = None
        self.count = len(policy.classes) if policy.has_classes else len(Class)
        if policy.multi_label:
            codes, rows = np.unique(sample.truth, return_counts=True)
            self._common = codes[rows >= _ROWS_OF_A_STRATUM]
            self.count += len(self._common) + 1

    def of(self, rows: Rows) -> Ints:
        """Each row's stratum."""
        if self._common is None:
            return rows.truth
        assert rows.batch.classes is not None
        labels_a_row = np.bincount(rows.batch.classes.truth.pairs.rows, minlength=len(rows.truth))  # type: ignore[arg-type]
        is_common = np.isin(rows.truth, self._common)
        strata = np.where(
            is_common, self._common.searchsorted(rows.truth), len(self._common) + labels_a_row
        )
        return strata.astype(smallest_int_type(self.count))


def _bins(feature: Feature, rows: Rows) -> Ints | None:
    """None if a column that was taken for dates turns out to hold something else."""
    if feature.name not in rows.columns.columns:
        nothing = pl.repeat(None, len(rows.truth), dtype=pl.Float64, eager=True)
        return feature.bins_of(nothing)
    cells = rows.columns.columns[feature.name]
    if isinstance(feature, CategoryFeature):
        return feature.bins_of(cells)
    if not isinstance(feature, DateFeature):
        return feature.bins_of(rows.numbers_in(feature.name))
    moments = read_dates(cells, feature.style)
    if not is_missing(cells.filter(moments.is_null())).all():
        return None
    return feature.bins_of(days_of(moments))


class CodedBatches:
    """All the judged rows. They stay in memory up to a budget, and go to disk after that."""

    def __init__(self, budget_bytes: int) -> None:
        self.unreadable: set[int] = set()
        """The features that could not be read in every row."""
        self._bytes_left = budget_bytes
        self._kept: list[CodedRows | Path] = []
        self._folder: TemporaryFolder | None = None

    def keep(self, coded: CodedRows) -> None:
        """Add a batch."""
        arrays = (*coded.bins, coded.stratum, coded.is_wrong, coded.is_undecided)
        self._bytes_left -= sum(array.nbytes for array in arrays)
        self._kept.append(coded if self._bytes_left >= 0 else self._spill(coded))

    def _spill(self, coded: CodedRows) -> Path:
        if self._folder is None:
            self._folder = TemporaryFolder("the rows that do not fit in memory")
        return Path(self._folder.write([pickle.dumps(coded)]))

    def sum(self, of_batch: Callable[[CodedRows], list[Floats]]) -> list[Floats]:
        """One pass: some arrays of each batch, added up."""

        def job(kept: CodedRows | Path) -> list[Floats]:
            return of_batch(pickle.loads(kept.read_bytes()) if isinstance(kept, Path) else kept)

        return reduce(add_each, in_order(partial(job, kept) for kept in self._kept))


def code_rows(judged: JudgedRows, features: Sequence[Feature], strata: TruthStrata) -> CodedBatches:
    """The pass itself."""
    batches = CodedBatches(judged.dataset.limits.kept_bytes)

    def code(rows: Rows) -> CodedRows:
        bins = []
        for position, feature in enumerate(features):
            of_feature = _bins(feature, rows)
            if of_feature is None:
                batches.unreadable.add(position)
                of_feature = np.zeros(len(rows.truth), np.int8)
            bins.append(of_feature)
        return CodedRows(
            bins=bins,
            stratum=strata.of(rows),
            is_wrong=rows.answers.is_wrong,
            is_undecided=rows.answers.is_undecided,
            baseline_is_right=None if rows.baseline is None else rows.baseline.is_right,
            counts=None if rows.batch.count is None else rows.batch.count.to_numpy(),
        )

    for coded in judged.map(code):
        batches.keep(coded)
    return batches
