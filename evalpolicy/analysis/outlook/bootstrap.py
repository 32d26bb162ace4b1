"""The confusion matrix to expect on new rows, by Efron's .632 bootstrap.

Each resample draws every cell's rows from a Poisson distribution, and is searched as the judged
rows were. The rows that it left out then show how its threshold does on rows that had no say in it.
That is too gloomy, since a resample has only 63.2% of the distinct rows, and what was seen is too
rosy. The estimate mixes the two.
"""

import math
from collections.abc import Mapping

import numpy as np

from evalpolicy.analysis.outlook.cells import (
    ClassCells,
    Sample,
    all_sums,
    classes_read,
    undecided_sums,
)
from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import by_slice, measures_of
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.choices import ties_with
from evalpolicy.engine.search.objective import losses_of
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Search, Slice
from evalpolicy.policy.task import CELL_OF, Action, Class

_LEFT_OUT_WEIGHT = 0.632
_MOST_RESAMPLES = 200
_FEWEST_RESAMPLES = 25
_TABLE_ENTRIES = 400_000
"""With many groups there are fewer resamples, so that their tables together stay about so long."""


@frozen
class _Searches:
    """For each resample: the candidate that its search picked, and whether the rules held there."""

    picked: Ints
    rules_hold: Bools


class ClassResamples:
    """One class's cells in every resample. Each array is by resample and cell."""

    def __init__(self, cells: ClassCells, design_effect: float, count: int, seed: int) -> None:
        self.cells = cells
        # Rows of unequal weight vary as much as fewer rows of equal weight would.
        rows = np.maximum(cells.sums[Sum.ROWS] / design_effect, 1)
        drawn = np.random.RandomState(seed).poisson(rows, (count, len(rows)))
        self.times_drawn = drawn / rows
        self.left_out = (1 - 1 / rows) ** drawn
        """The share of the cell's rows that so many draws are expected to miss."""

    def drawn(self, name: Sum) -> Floats:
        """What was drawn of one of the sums."""
        drawn = self.times_drawn * self.cells.sums[name]
        if name is Sum.ROWS and Sum.WEIGHT not in self.cells.sums:
            # An exact test takes whole rows.
            return drawn.round()
        return drawn


class Resamples:
    """All of them, as tables whose candidates are those of the first resample, then the next's."""

    def __init__(self, evaluator: Evaluator, sample: Sample) -> None:
        self._evaluator = evaluator
        self._sample = sample
        self._candidate_count = sample.neighbourhood.thresholds.size
        dataset = evaluator.dataset
        slices = {WHOLE, *(rule.slice for rule in sample.rules)}
        entries = self._candidate_count * sum(dataset.groups[each].count for each in slices)
        self.count = min(max(_TABLE_ENTRIES // entries, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
        self.of_class = {
            truth: ClassResamples(cells, dataset.design_effect(truth), self.count, seed=truth)
            for truth, cells in sample.cells.items()
        }

    def _class_sums(self, row_slice: Slice, truth: Class) -> dict[tuple[Sum, str], Floats]:
        groups = self._evaluator.dataset.groups[row_slice]
        resamples = self.of_class[truth]
        cells = resamples.cells
        group: Ints = np.zeros(len(cells.first_to_flag), np.int64)
        if groups.stratification is not None:
            group = groups.of_strata(cells.strata[groups.stratification])
        inside = np.flatnonzero(group >= 0)
        shape = (groups.count, self.count, self._candidate_count)
        resample = np.arange(self.count)[:, None]
        entries = np.ravel_multi_index(
            (group[inside], resample, cells.first_to_flag[inside]), shape
        )
        sums = {}
        for name in cells.sums:
            drawn = resamples.drawn(name)[:, inside]
            added = np.bincount(entries.ravel(), drawn.ravel(), math.prod(shape)).reshape(shape)
            flagged = added.cumsum(axis=2, dtype=np.float64)
            sums[name, CELL_OF[truth, Action.FLAG]] = flagged.ravel()
            sums[name, CELL_OF[truth, Action.CLEAR]] = (flagged[..., -1:] - flagged).ravel()
        return sums

    def table(self, row_slice: Slice, classes: set[Class]) -> ConfusionTable:
        """That of a slice, with the cells of some classes."""
        dataset = self._evaluator.dataset
        sums: dict[tuple[Sum, str], Floats] = {}
        for truth in classes:
            sums |= self._class_sums(row_slice, truth)
        group_count = dataset.groups[row_slice].count
        index = TableIndex.dense(group_count, self.count * self._candidate_count)
        unanswered = undecided_sums(self._sample.unanswered[row_slice])
        undecided = {key: each.repeat(index.candidate_count) for key, each in unanswered.items()}
        return ConfusionTable(
            index, all_sums(sums, undecided), self._evaluator.plan.task, dataset.class_weights
        )

    def _statuses(self, all_rows: ConfusionTable) -> Ints:
        """The worst status of the steering rules, by resample and candidate."""
        worst = np.tile(np.where(self._sample.others_hold, PASS, UNMET), self.count)
        for row_slice, rules in by_slice(self._sample.rules).items():
            table = all_rows
            if row_slice != WHOLE:
                policy = self._evaluator.policy
                classes = {each for rule in rules for each in classes_read(rule, policy)}
                table = self.table(row_slice, classes)
            measured = MeasuredTable(table, table.values(measures_of(rules)[row_slice]))
            for rule in rules:
                evaluation = self._evaluator.evaluate_resampled(rule, measured)
                worst = np.maximum(worst, evaluation.status_by_candidate)
        return worst.reshape(self.count, -1)[:, CHOOSABLE]

    def search(self, search: Search) -> _Searches:
        """As the real search does: the least loss among the candidates where the rules hold best."""
        all_rows = self.table(WHOLE, set(Class))
        losses = losses_of(all_rows, search).reshape(self.count, -1)[:, CHOOSABLE]
        statuses = np.minimum(self._statuses(all_rows), UNMET)
        best_status = statuses.min(axis=1, keepdims=True)
        losses = np.where((statuses == best_status) & ~np.isnan(losses), losses, math.inf)
        least = losses.min(axis=1, keepdims=True)
        is_tied = ties_with(losses, least, search.objective.unit)
        return _Searches(is_tied.argmax(axis=1), rules_hold=best_status[:, 0] < UNMET)


def expected_flags(
    resamples: ClassResamples, *, chosen: Ints | int, picked: Ints, rules_hold: Bools
) -> Floats:
    """For each cell, the share of new rows like its own that the `chosen` candidate would flag.

    `picked` and `rules_hold` are what each resample's search found, by resample and cell. The real
    search met the rules, so one that could not counts only for a cell that every other search saw.
    """
    has_better_evidence = (resamples.left_out * rules_hold).any(axis=0)
    left_out = resamples.left_out * (rules_hold | ~has_better_evidence)
    first_to_flag = resamples.cells.first_to_flag
    total = left_out.sum(axis=0)
    # It is NaN for a cell of which no resample left out any row.
    unseen = (left_out * (first_to_flag <= picked)).sum(axis=0) / np.where(
        total > 0, total, math.nan
    )
    seen = (first_to_flag <= chosen).astype(np.float64)
    return np.asarray(seen + _LEFT_OUT_WEIGHT * np.nan_to_num(unseen - seen))


def table_of_shares(
    evaluator: Evaluator,
    sample: Sample,
    *,
    flagged: Mapping[Class, Floats],
    not_cleared: Mapping[Class, Floats],
) -> ConfusionTable:
    """A table of one candidate, from two shares of each cell. What lies between is undecided."""
    decided = {}
    undecided = undecided_sums(sample.unanswered[WHOLE])
    for truth, cells in sample.cells.items():
        shares = {Action.FLAG: flagged[truth], Action.CLEAR: 1 - not_cleared[truth]}
        for name, column in cells.sums.items():
            for action, share in shares.items():
                decided[name, CELL_OF[truth, action]] = np.array([(share * column).sum()])
            if undecided:
                in_the_band = ((not_cleared[truth] - flagged[truth]) * column).sum()
                undecided[name, truth] = undecided[name, truth] + in_the_band
    sums = all_sums(decided, undecided)
    task = evaluator.plan.task
    return ConfusionTable(TableIndex.dense(1), sums, task, evaluator.dataset.class_weights)


def expected_table(evaluator: Evaluator, sample: Sample, search: Search) -> ConfusionTable:
    """The table of the chosen threshold on as many new rows. It has one candidate."""
    resamples = Resamples(evaluator, sample)
    searches = resamples.search(search)
    flagged = {
        truth: expected_flags(
            of_class,
            chosen=sample.neighbourhood.centre,
            picked=searches.picked[:, None],
            rules_hold=searches.rules_hold[:, None],
        )
        for truth, of_class in resamples.of_class.items()
    }
    return table_of_shares(evaluator, sample, flagged=flagged, not_cleared=flagged)
