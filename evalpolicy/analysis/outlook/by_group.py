"""The bootstrap of `bootstrap.py` where each group, or each class, has its own threshold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from evalpolicy.analysis.outlook.bootstrap import ClassResamples, expected_flags
from evalpolicy.analysis.outlook.cells import ClassCells, all_sums, undecided_sums
from evalpolicy.arrays import Bools, Ints, Scores
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.by_group import GroupSearchResult
from evalpolicy.engine.search.contenders import Contenders
from evalpolicy.engine.search.neighbourhood import OFFSETS
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import CELL_OF, Action, Class
from evalpolicy.result import Outlook
from evalpolicy.verdict.figures import Metrics
from evalpolicy.verdict.group_search import ChosenGroupThresholds

_TABLE_ENTRIES = 400_000
"""The resamples' tables together stay about so long, and a longer one is not resampled at all."""
_MOST_RESAMPLES = 200
_FEWEST_RESAMPLES = 10


@frozen
class GroupNeighbourhoods:
    """A search's table, thinned in each group to the entries around the chosen one."""

    table: ConfusionTable
    thresholds: Scores
    filtered_status: Ints
    chosen: Ints
    """Each group's entry."""

    @staticmethod
    def of(result: GroupSearchResult) -> "GroupNeighbourhoods | None":
        """None if the curve was too long to keep, or the groups are too many."""
        scanned = result.only_chunk
        if scanned is None:
            return None
        index = scanned.table.index
        is_chosen = scanned.thresholds == result.best.threshold[index.group]
        chosen = np.flatnonzero(is_chosen)[:, None]
        first = index.starts[:, None]
        last = np.append(index.starts[1:], len(index))[:, None] - 1
        offsets = OFFSETS[np.abs(OFFSETS) <= (last - first).max()]
        kept = np.unique(np.hstack([first, np.clip(chosen + offsets, first, last), last]))
        if len(kept) > _TABLE_ENTRIES:
            return None
        return GroupNeighbourhoods(
            table=scanned.table.of_entries(kept),
            thresholds=scanned.thresholds[kept],
            filtered_status=scanned.filtered_status[kept],
            chosen=kept.searchsorted(chosen[:, 0]),
        )

    def cells(self, truth: Class, names: Sequence[Sum]) -> ClassCells:
        """The rows that each entry flags and the one before it does not."""
        flagged = CELL_OF[truth, Action.FLAG]
        decided = self.table.counting("left_out")
        sums = {name: np.diff(decided.sums[name, flagged], prepend=0) for name in names}
        has_rows = np.flatnonzero((sums[Sum.ROWS] > 0) & (self.table.index.candidate > 0))
        return ClassCells(has_rows, {name: column[has_rows] for name, column in sums.items()}, {})


def _resampled_table(
    near: GroupNeighbourhoods, resamples: Mapping[Class, ClassResamples], count: int
) -> ConfusionTable:
    """The entries of the first resample, then those of the next. Only single entries may be read."""
    index = near.table.index
    in_turn = TableIndex(
        (np.arange(count)[:, None] * index.group_count + index.group).ravel(),
        np.tile(index.candidate, count),
        count * index.group_count,
        index.candidate_count,
    )
    sums = {}
    for truth, of_class in resamples.items():
        for name in of_class.cells.sums:
            added = np.zeros((count, len(index)))
            added[:, of_class.cells.first_to_flag] = of_class.drawn(name)
            flagged, cleared = in_turn.running_sums(added.ravel(), whole_numbers=True)
            sums[name, CELL_OF[truth, Action.FLAG]] = flagged
            sums[name, CELL_OF[truth, Action.CLEAR]] = cleared
    by_real_group = replace(index, group=np.tile(index.group, count), candidate=in_turn.candidate)
    undecided = {key: np.tile(each, count) for key, each in undecided_sums(near.table).items()}
    return replace(near.table, index=by_real_group, sums=all_sums(sums, undecided), tied={})


def _search_resamples(
    searched: ChosenGroupThresholds, near: GroupNeighbourhoods, table: ConfusionTable
) -> tuple[Ints, Bools]:
    """By resample and group: the entry that the search picks, and whether the rules hold there."""
    search = searched.search
    entry_count = len(near.thresholds)
    count = len(table.index) // entry_count
    group_count = table.index.group_count
    objective = search.setting.objective
    measured = MeasuredTable(table, table.values([objective]))
    status = np.full(len(table.index), PASS, np.int8)
    if search.setting.among_passing:
        status = np.maximum(
            np.tile(near.filtered_status, count), search.own_statuses(measured, None)
        )
        # Rules that held nowhere had no say in the real threshold.
        status[(searched.result.best.status == UNMET)[table.index.group]] = PASS
    group = np.arange(count).repeat(entry_count) * group_count + table.index.group
    thresholds = np.tile(near.thresholds, count)
    contenders = Contenders(group, thresholds, search.losses(measured), status)
    best = contenders.best(search.setting).reshape(count, group_count)
    return best % entry_count, status[best] < UNMET


def expected_by_group(
    searched: ChosenGroupThresholds, near: GroupNeighbourhoods, seen: ConfusionTable
) -> ConfusionTable:
    """Each group's table on as many new rows. One with no search of its own stays as `seen`."""
    measurer = searched.search.measurer
    group = near.table.index.group
    count = min(max(_TABLE_ENTRIES // len(group), _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    resamples = {
        truth: ClassResamples(
            near.cells(truth, names), measurer.dataset.design_effect(truth), count, seed=truth
        )
        for truth, names in measurer.plan.sums.items()
    }
    picked, rules_hold = _search_resamples(searched, near, _resampled_table(near, resamples, count))
    decided = seen.counting("left_out")
    sums = {}
    for truth, of_class in resamples.items():
        of_cells = group[of_class.cells.first_to_flag]
        flagged = expected_flags(
            of_class,
            chosen=near.chosen[of_cells],
            picked=picked[:, of_cells],
            rules_hold=rules_hold[:, of_cells],
        )
        for name, column in of_class.cells.sums.items():
            for action, share in ((Action.FLAG, flagged), (Action.CLEAR, 1 - flagged)):
                key = (name, CELL_OF[truth, action])
                expected = np.bincount(of_cells, share * column, len(near.chosen))
                sums[key] = np.where(searched.search.is_searchable, expected, decided.sums[key])
    return replace(seen, sums=all_sums(sums, undecided_sums(seen)), tied={})


def of_several_thresholds(
    searched: ChosenGroupThresholds,
    seen: ConfusionTable,
    metrics_of: Callable[[ConfusionTable], Metrics],
) -> Callable[[], Outlook | None]:
    """The outlook of such a search. It gives the figures, and no opinion on the rules."""
    near = None if searched.is_tuned else GroupNeighbourhoods.of(searched.result)
    if near is None:
        return lambda: None
    searched = replace(searched, result=replace(searched.result, only_chunk=None))
    return cache(lambda: Outlook(metrics_of(expected_by_group(searched, near, seen)), likely=None))
