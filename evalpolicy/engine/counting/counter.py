"""One pass over a dataset, which gives the confusion table of any number of slices."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import EachClass, OneVsRest, classes_of
from evalpolicy.engine.candidates import Candidates, SingleDecision
from evalpolicy.engine.counting.accumulate import Layout, accumulate, by_group, sums_of_groups
from evalpolicy.engine.counting.answers import count_answers
from evalpolicy.engine.counting.binning import (
    ClassRows,
    bin_count,
    histogram_of,
    histogram_of_strata,
)
from evalpolicy.engine.counting.histogram import SparseHistogram
from evalpolicy.engine.counting.sums import Sum, row_values
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import ClassDecision, Decision
from evalpolicy.engine.plan import Plan
from evalpolicy.frozen import frozen
from evalpolicy.limits import Limits
from evalpolicy.policy import WHOLE, Measure, Slice
from evalpolicy.policy.task import Action, Class

_OF_THE_ROW_ALONE = {Sum.ROWS, Sum.WEIGHT, Sum.SQUARED_WEIGHT}
"""The sums to which a row adds the same, whichever class it is counted for."""


class _Key(NamedTuple):
    """What one histogram is of."""

    stratification: int | None
    """Its number, or None for all the rows."""
    truth: Class
    class_number: int = 0
    """Where each class is counted against the rest, which."""
    is_undecided: bool = False
    """Such rows are the same at every candidate, so their keys are just their strata."""


_Histograms = dict[_Key, SparseHistogram]
_ALL_POSITIVES = _Key(None, Class.POSITIVE)


@frozen
class _BatchCounter:
    """The map and the reduce of one pass. Dask workers get a copy, so it holds no data."""

    candidates: Candidates
    sums: Mapping[Class, list[Sum]]
    stratum_counts: Mapping[_Key, int]
    """The histograms to make of a batch, with the number of strata in each."""
    keeps_classes_apart: bool
    baseline: Decision | None
    limits: Limits

    def _row_values(self, batch: Batch, truth: Class) -> dict[Sum, pl.Series]:
        values = row_values(batch, truth, self.sums[truth])
        if self.baseline is not None:
            actions = self.baseline.actions(batch)
            is_flagged = pl.Series(actions == Action.FLAG.value)
            values[Sum.FLAGGED_BY_BASELINE] = batch.weighted(is_flagged.cast(pl.Float64))
        return values

    def count(self, batch: Batch) -> _Histograms:
        candidates = self.candidates.for_class(batch.class_number)
        outputs = candidates.read(batch)
        values = {truth: self._row_values(batch, truth) for truth in self.sums}
        histograms = {}
        class_number = batch.class_number if self.keeps_classes_apart else 0
        is_undecided = None
        if any(key.is_undecided for key in self.stratum_counts):
            is_undecided = candidates.undecided(outputs)
        for key, stratum_count in self.stratum_counts.items():
            stratification = key.stratification
            chosen = batch.is_of_class(key.truth)
            if is_undecided is not None:
                chosen = chosen & (is_undecided == key.is_undecided)
            strata = None
            if stratification is not None:
                chosen = chosen & (batch.strata[stratification] >= 0)
                if stratum_count > 1:
                    strata = batch.strata[stratification].filter(chosen).to_numpy()
            class_values = {
                name: column.filter(chosen).to_numpy() for name, column in values[key.truth].items()
            }
            rows = ClassRows(outputs.filter(chosen).to_numpy(), class_values, strata, stratum_count)
            if key.is_undecided:
                histogram = histogram_of_strata(rows)
            else:
                histogram = histogram_of(rows, candidates, self.limits)
            histograms[key._replace(class_number=class_number)] = histogram
        return histograms

    def add(self, first: _Histograms, second: _Histograms) -> _Histograms:
        total = first | second
        for key in first.keys() & second.keys():
            total[key] = first[key].plus(second[key], self.limits.pending_entries)
        return total


def _classes_to_count(
    plan: Plan, row_slice: Slice, measures: Sequence[Measure]
) -> tuple[Class, ...]:
    reads_only_positives = all(measure.rows_read == "positives" for measure in measures)
    if row_slice != WHOLE and reads_only_positives and not plan.policy.has_undecided:
        return (Class.POSITIVE,)
    return plan.task.classes


def count_tables(
    dataset: Dataset,
    plan: Plan,
    candidates: Candidates,
    measures: Mapping[Slice, Sequence[Measure]],
    *,
    baseline: Decision | None = None,
    positives: SparseHistogram | None = None,
    layout: Layout = Layout.AT_CHANGES,
) -> Iterator[tuple[Slice, ConfusionTable]]:
    """Each slice's table, with the cells that its measures read.

    They are built one at a time, as they can be large.

    With `baseline`, the tables also say how many rows of each cell that decision flags.
    `positives` is the histogram of all the positives, if they are counted already.
    The table of all the rows is dense, whatever the `layout` of the others.
    """
    if not measures:
        return
    sums = plan.sums
    if baseline is not None:
        sums = {truth: [*names, Sum.FLAGGED_BY_BASELINE] for truth, names in sums.items()}
    is_alike_in_every_class = all(set(names) <= _OF_THE_ROW_ALONE for names in sums.values())
    if (
        isinstance(dataset, OneVsRest)
        and isinstance(candidates, SingleDecision)
        and isinstance(candidates.decision, ClassDecision)
        and is_alike_in_every_class
    ):
        yield from count_answers(dataset, plan, candidates.decision, list(measures))
        return

    is_by_class = isinstance(dataset, EachClass)
    row_groups = dataset.whole.groups if isinstance(dataset, EachClass) else dataset.groups
    classes = {each: _classes_to_count(plan, each, listed) for each, listed in measures.items()}
    stratum_counts = {
        _Key(row_groups[each].stratification, truth, is_undecided=is_undecided): row_groups[
            each
        ].stratum_count
        for each in measures
        for truth in classes[each]
        for is_undecided in dict.fromkeys([False, plan.policy.has_undecided])
    }
    histograms: _Histograms = {}
    if positives is not None:
        histograms[_ALL_POSITIVES] = positives
        del stratum_counts[_ALL_POSITIVES]
    counter = _BatchCounter(candidates, sums, stratum_counts, is_by_class, baseline, dataset.limits)
    histograms |= dataset.map_reduce(counter.count, counter.add)

    def table_of(row_slice: Slice, class_number: int = 0) -> ConfusionTable:
        groups = row_groups[row_slice]
        own_candidates = candidates.for_class(class_number)
        own = {}
        for truth in classes[row_slice]:
            histogram = histograms[_Key(groups.stratification, truth, class_number)]
            own[truth] = by_group(histogram, groups, bin_count(own_candidates))
        shape = (groups.count, own_candidates.size)
        own_layout = Layout.DENSE if row_slice == WHOLE else layout
        index, cell_sums, tied = accumulate(own, sums, shape, layout=own_layout)
        table = ConfusionTable(
            index,
            cell_sums,
            plan.task,
            dataset.class_weights,
            tied,
            is_one_vs_rest=isinstance(dataset, OneVsRest),
        )
        if not plan.policy.has_undecided:
            return table
        undecided = {}
        for truth in classes[row_slice]:
            key = _Key(groups.stratification, truth, class_number, is_undecided=True)
            for name, of_groups in sums_of_groups(histograms[key], groups, sums[truth]).items():
                undecided[name, truth] = of_groups[index.group]
        return table.with_undecided(undecided)

    for row_slice in measures:
        if is_by_class:
            tables = [table_of(row_slice, each) for each in classes_of(dataset.policy, row_slice)]
            yield row_slice, ConfusionTable.stacked(tables)
        else:
            yield row_slice, table_of(row_slice)


def count_all_rows(
    dataset: Dataset,
    plan: Plan,
    candidates: Candidates,
    *,
    positives: SparseHistogram | None = None,
) -> ConfusionTable:
    """The table of all the rows. As one group, it has an entry for every candidate."""
    return dict(count_tables(dataset, plan, candidates, {WHOLE: ()}, positives=positives))[WHOLE]
