"""One pass over a dataset, which gives the confusion table of any number of slices."""

from collections.abc import Iterator, Mapping, Sequence

from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import EachClass, OneVsRest, classes_of
from evalpolicy.engine.candidates import Candidates, SingleDecision
from evalpolicy.engine.counting.accumulate import Layout, accumulate, by_group, sums_of_groups
from evalpolicy.engine.counting.batch_counter import BatchCounter, HistogramKey, Histograms
from evalpolicy.engine.counting.binning import (
    bin_count,
)
from evalpolicy.engine.counting.histogram import SparseHistogram
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import ClassDecision, Decision
from evalpolicy.engine.plan import Plan
from evalpolicy.policy import WHOLE, Measure, Slice
from evalpolicy.policy.task import Class

_OF_THE_ROW_ALONE = {Sum.ROWS, Sum.WEIGHT, Sum.SQUARED_WEIGHT}
"""The sums to which a row adds the same, whichever class it is counted for."""


_ALL_POSITIVES = HistogramKey(None, Class.POSITIVE)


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
        from evalpolicy.engine.counting.answers import count_answers

        yield from count_answers(dataset, plan, candidates.decision, list(measures))
        return

    is_by_class = isinstance(dataset, EachClass)
    row_groups = dataset.whole.groups if isinstance(dataset, EachClass) else dataset.groups
    classes = {each: _classes_to_count(plan, each, listed) for each, listed in measures.items()}
    stratum_counts = {
        HistogramKey(row_groups[each].stratification, truth, is_undecided=is_undecided): row_groups[
            each
        ].stratum_count
        for each in measures
        for truth in classes[each]
        for is_undecided in dict.fromkeys([False, plan.policy.has_undecided])
    }
    histograms: Histograms = {}
    if positives is not None:
        histograms[_ALL_POSITIVES] = positives
        del stratum_counts[_ALL_POSITIVES]
    counter = BatchCounter(candidates, sums, stratum_counts, is_by_class, baseline, dataset.limits)
    histograms |= counter.count_all(dataset)

    def table_of(row_slice: Slice, class_number: int = 0) -> ConfusionTable:
        groups = row_groups[row_slice]
        own_candidates = candidates.for_class(class_number)
        own = {}
        for truth in classes[row_slice]:
            histogram = histograms[HistogramKey(groups.stratification, truth, class_number)]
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
            key = HistogramKey(groups.stratification, truth, class_number, is_undecided=True)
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
