"""The chunks of a long curve, each counted from only the rows in its range."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

from evalpolicy.arrays import Scores, distinct
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.partitioned import PartitionedRows
from evalpolicy.engine.candidates import PartitionedThresholds, RangeEdges
from evalpolicy.engine.counting.counter import count_all_rows
from evalpolicy.engine.counting.gathering import gather_scores, scores_in, with_highest
from evalpolicy.engine.counting.ranges import ScoreRange, edges_of
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.plan import Plan
from evalpolicy.execution.executor import in_order
from evalpolicy.policy.task import Class, Model

_ROWS_A_KEPT_THRESHOLD = 8
"""A chunk with more rows than this for each threshold is smaller than its rows, so it is kept."""


class PartitionedCurve:
    """What counts the chunks of one long curve. Making it partitions the rows by all its `ranges`."""

    def __init__(
        self,
        dataset: Dataset,
        plan: Plan,
        model: Model,
        ranges: Sequence[ScoreRange],
        *,
        every_score: bool,
    ) -> None:
        self._plan = plan
        self._model = model
        self._every_score = every_score
        self._scale = dataset.scales[model]
        self._rows = PartitionedRows(dataset, model, edges_of(ranges, self._scale))
        self._kept: dict[ScoreRange, Callable[[], tuple[Scores, ConfusionTable]]] = {}

    def _linked(self, ascending: Scores, within: ScoreRange) -> PartitionedThresholds:
        numbers = self._rows.ranges_between(within.low, within.high)
        return PartitionedThresholds(self._model, ascending, self._rows, numbers)

    def edges(self) -> RangeEdges:
        """The thresholds at which its ranges meet."""
        return RangeEdges(self._model, self._rows.edges, self._rows)

    def thresholds(self, within: ScoreRange) -> PartitionedThresholds:
        """Its thresholds in any range."""
        classes = tuple(Class) if self._every_score else (Class.POSITIVE,)
        numbers = self._rows.ranges_between(within.low, within.high)
        scores_of = partial(scores_in, self._model, self._every_score, within)
        scores = reduce(
            partial(gather_scores, self._rows.dataset.limits.pending_entries),
            self._rows.map(numbers, scores_of, classes),
            [self._scale.array([])],
        )
        return self._linked(with_highest(distinct(scores), self._scale, within), within)

    def _chunk(self, within: ScoreRange) -> tuple[PartitionedThresholds, ConfusionTable]:
        rows = self._rows
        if within in self._kept:
            ascending, table = self._kept[within]()
            return self._linked(ascending, within), table
        thresholds = self.thresholds(within)
        table = count_all_rows(rows.dataset, self._plan, thresholds)
        ascending = thresholds.ascending
        if _ROWS_A_KEPT_THRESHOLD * len(ascending) < rows.count(thresholds.range_numbers):
            self._kept[within] = rows.space.keep(
                (ascending, table), ascending.nbytes + table.nbytes
            )
        return thresholds, table

    @property
    def _chunks_ahead(self) -> int | None:
        """How many are counted while one is in use: as many as `ranges.py` leaves memory for."""
        dataset = self._rows.dataset
        if dataset.policy.columns.cluster:
            return 0
        if dataset.stored_rows / self._rows.range_count > dataset.limits.batch_rows / 2:
            return 1
        # Short ranges take the default, which keeps every thread busy.
        return None

    def chunks(
        self, ranges: Sequence[ScoreRange]
    ) -> Iterator[tuple[PartitionedThresholds, ConfusionTable]]:
        """The thresholds in each of some of its ranges, and the table of all the rows at them."""
        jobs = (partial(self._chunk, within) for within in ranges)
        for thresholds, table in in_order(jobs, ahead=self._chunks_ahead):
            yield thresholds, table
            self._rows.report_done(thresholds.range_numbers.start)
