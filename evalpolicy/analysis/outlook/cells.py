"""The rows as cells, within which no search near the chosen threshold could tell them apart."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from operator import add

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.data.batch import Batch
from evalpolicy.engine.candidates import FLAG_NONE, Thresholds
from evalpolicy.engine.counting.sums import Sum, row_values
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.counting.undecided import Sums, with_undecided
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.search.neighbourhood import Neighbourhood
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Policy, Rule, Slice
from evalpolicy.policy.task import CELL_OF, UNDECIDED_CELL_OF, Action, Class

_MOST_GROUPS = 200
"""Of the rules that are resampled, together."""
_MOST_CELLS = 100_000


@frozen
class ClassCells:
    """The cells of one class. Each array has a value for each."""

    first_to_flag: Ints
    """The first candidate of the neighbourhood that flags its rows."""
    sums: Mapping[Sum, Floats]
    strata: Mapping[int, Ints]
    """By the number of the stratification, for those that a resampled rule reads this class in."""


@frozen
class Sample:
    """All that is resampled."""

    neighbourhood: Neighbourhood
    cells: Mapping[Class, ClassCells]
    rules: Sequence[Rule]
    """Those that steer the search, and are evaluated again on each resample."""
    others_hold: Bools
    """At each candidate, whether the steering rules with too many groups for that held as seen."""
    unanswered: Mapping[Slice, ConfusionTable]
    """For each slice, a table of one candidate whose undecided rows are those with no score.

    No threshold moves them, so they are in no cell and stay as they were seen.
    """


def undecided_sums(table: ConfusionTable) -> dict[tuple[Sum, Class], Floats]:
    """Those of a table's undecided rows, by class. There are none if it cannot have any."""
    return {
        (name, truth): column
        for truth, undecided in UNDECIDED_CELL_OF.items()
        for (name, cell), column in table.sums.items()
        if cell == undecided
    }


def all_sums(decided: Sums, undecided: Mapping[tuple[Sum, Class], Floats]) -> Sums:
    """Those of a table, from its four cells and any undecided rows."""
    if not undecided:
        return decided
    return with_undecided(decided, undecided)


def _cells_of_table(neighbourhood: Neighbourhood, truth: Class, names: Sequence[Sum]) -> ClassCells:
    """Each candidate flags one cell more than the one before it."""
    flagged = CELL_OF[truth, Action.FLAG]
    decided = neighbourhood.table.counting("left_out")
    sums = {name: np.diff(decided.sums[name, flagged]) for name in names}
    has_rows = np.flatnonzero(sums[Sum.ROWS])
    return ClassCells(has_rows + 1, {name: column[has_rows] for name, column in sums.items()}, {})


def _keys(stratifications: Sequence[int]) -> list[str]:
    return ["candidate", *map(str, stratifications)]


def _sum_batch(
    thresholds: Thresholds,
    sums: Mapping[Class, list[Sum]],
    stratifications: Mapping[Class, list[int]],
    batch: Batch,
) -> list[dict[Class, pl.DataFrame]]:
    frames = {}
    for truth, numbers in stratifications.items():
        rows = batch.filter(batch.is_of_class(truth)).with_scores(thresholds.model)
        scores = rows.scores[thresholds.model].to_numpy()
        columns = {"candidate": pl.Series(thresholds.bins(scores) >> 1, dtype=pl.Int32)}
        columns |= {str(number): rows.strata[number] for number in numbers}
        values = {Sum.ROWS: rows.counts()} | row_values(rows, truth, sums[truth])
        columns |= {str(name): column for name, column in values.items()}
        by_cell = pl.LazyFrame(columns).group_by(_keys(numbers)).sum()
        frames[truth] = by_cell.collect(engine="in-memory")
    return [frames]


def _count_cells(
    evaluator: Evaluator, thresholds: Thresholds, stratifications: Mapping[Class, list[int]]
) -> dict[Class, ClassCells]:
    """The cells of the classes that some stratifications divide, in one pass."""
    if not stratifications:
        return {}
    sums = evaluator.plan.sums
    sum_batch = partial(_sum_batch, thresholds, sums, stratifications)
    batches = evaluator.dataset.map_reduce(sum_batch, add)
    cells = {}
    for truth, numbers in stratifications.items():
        by_cell = pl.concat(batch[truth] for batch in batches).lazy().group_by(_keys(numbers)).sum()
        frame = by_cell.sort(_keys(numbers)).collect(engine="in-memory")
        cells[truth] = ClassCells(
            first_to_flag=frame["candidate"].to_numpy(),
            sums={name: frame[str(name)].to_numpy() for name in sums[truth]},
            strata={number: frame[str(number)].to_numpy() for number in numbers},
        )
    return cells


def _few_enough_to_resample(
    evaluator: Evaluator, rules: Sequence[Rule], thresholds: Thresholds
) -> list[Rule]:
    """As many of some rules, in their order, as `_MOST_GROUPS` and `_MOST_CELLS` allow."""
    groups = evaluator.dataset.groups
    slices = {WHOLE}
    for rule in rules:
        with_it = [groups[row_slice] for row_slice in slices | {rule.slice}]
        stratum_counts = {each.stratification: each.stratum_count for each in with_it}
        cells = len(Class) * thresholds.size * math.prod(stratum_counts.values())
        has_few_cells = min(cells, evaluator.dataset.profile.stored_rows) <= _MOST_CELLS
        if has_few_cells and sum(each.count for each in with_it) <= _MOST_GROUPS:
            slices.add(rule.slice)
    return [rule for rule in rules if rule.slice in slices]


def classes_read(rule: Rule, policy: Policy) -> tuple[Class, ...]:
    """The classes whose rows a rule's formula reads, or the guard against abstaining."""
    if policy.has_undecided:
        return tuple(Class)
    if rule.measure.rows_read == "positives":
        return (Class.POSITIVE,)
    if rule.measure.rows_read == "negatives":
        return (Class.NEGATIVE,)
    return tuple(Class)


def sample_of(
    evaluator: Evaluator,
    neighbourhood: Neighbourhood,
    rules: Sequence[Rule],
    tables: Mapping[Slice, MeasuredTable],
) -> Sample:
    """The sample for a search that some rules steer. Only those with groups or filters need rows.

    `tables` has each of their slices, under any single thresholds.
    """
    resampled = _few_enough_to_resample(evaluator, rules, neighbourhood.thresholds)
    dividing: dict[Class, set[int]] = {}
    for rule in resampled:
        number = evaluator.dataset.groups[rule.slice].stratification
        if number is not None:
            for truth in classes_read(rule, evaluator.policy):
                dividing.setdefault(truth, set()).add(number)
    stratifications = {truth: sorted(numbers) for truth, numbers in dividing.items()}
    divided = _count_cells(evaluator, neighbourhood.thresholds, stratifications)
    cells = {
        truth: divided.get(truth) or _cells_of_table(neighbourhood, truth, names)
        for truth, names in evaluator.plan.sums.items()
    }

    others_hold = np.ones(neighbourhood.thresholds.size, bool)
    resampled_slices = {rule.slice for rule in resampled}
    others = [rule for rule in rules if rule.slice not in resampled_slices]
    for evaluation in evaluator.evaluate_at(neighbourhood.thresholds, others):
        others_hold &= evaluation.holds
    unanswered = {each: tables[each].table.at(FLAG_NONE) for each in {WHOLE, *resampled_slices}}
    return Sample(neighbourhood, cells, resampled, others_hold, unanswered)
