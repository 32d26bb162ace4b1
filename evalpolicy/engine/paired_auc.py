"""DeLong's variance of the difference between two models' AUCs on the same rows.

It needs each row's placement under both models. One pass gives them, with both curves held whole.
If either is long, the rows are instead placed along the judged model's curve a chunk at a time, and
are then partitioned by the chunks of the baseline's.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from evalpolicy.arrays import Floats, Ints, add_each, filtered
from evalpolicy.data.batch import Batch
from evalpolicy.data.groups import Groups
from evalpolicy.data.one_vs_rest import classes_of
from evalpolicy.data.partitioned import range_numbers_of
from evalpolicy.engine.candidates import (
    ClassThresholds,
    PartitionedThresholds,
    Thresholds,
)
from evalpolicy.engine.counting.accumulate import Layout
from evalpolicy.engine.counting.curve import AnyChunk, AnyCurve
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange, edges_of
from evalpolicy.engine.delong import Placements, auc_variance
from evalpolicy.engine.plan import AUC
from evalpolicy.engine.ranking import tables_of
from evalpolicy.execution.executor import add_up, in_order
from evalpolicy.execution.partitions import Columns, Partitions
from evalpolicy.frozen import frozen
from evalpolicy.policy import Slice
from evalpolicy.policy.task import Class, Model


@frozen
class _Placer:
    """One chunk of a model's curve, with the groups and the placements of each slice.

    Dask workers get a copy.
    """

    thresholds: Thresholds | ClassThresholds
    groups: list[Groups]
    placements: list[Placements]

    @staticmethod
    def of(curve: AnyCurve, chunk: AnyChunk, slices: Sequence[Slice]) -> "_Placer":
        measures = {row_slice: [AUC] for row_slice in slices}
        tables = dict(tables_of(curve, chunk, measures, layout=Layout.AT_POSITIVES))
        return _Placer(
            chunk.thresholds,
            [curve.dataset.groups[row_slice] for row_slice in slices],
            [Placements.along(tables[row_slice]) for row_slice in slices],
        )

    def _placed(self, number: int, bins: Ints, rows: Columns) -> Floats:
        """Each row's placement in one slice. That of a row outside the slice means nothing."""
        group = rows["group", number]
        if (group < 0).any():
            bins = np.where(group < 0, 0, bins)
            group = np.maximum(group, 0)
        return self.placements[number].of_rows(bins, group, rows["is_positive"])

    def place(self, batch: Batch, within: ScoreRange = ALL_SCORES) -> Columns:
        """The judged model's part: the group and placement in each slice of each row in a range."""
        rows: Columns = {
            "score": batch.scores[Model.JUDGED].to_numpy(),
            "baseline_score": batch.scores[Model.BASELINE].to_numpy(),
            "is_positive": batch.is_positive.to_numpy(),
        }
        if batch.count is not None:
            rows["count"] = batch.count.to_numpy()
        for number, groups in enumerate(self.groups):
            rows["group", number] = groups.of_rows(batch)
        if within != ALL_SCORES:
            is_within = within.holds(rows["score"])
            rows = {name: filtered(column, is_within) for name, column in rows.items()}
        bins = self.thresholds.for_class(batch.class_number).bins(rows.pop("score"))
        for number in range(len(self.groups)):
            rows["placement", number] = self._placed(number, bins, rows)
        return rows

    def squared_differences(self, rows: Columns, class_number: int) -> list[Floats]:
        """The baseline's part: their sums in each slice, by class and group."""
        bins = self.thresholds.for_class(class_number).bins(rows["baseline_score"])
        sums = []
        for number, groups in enumerate(self.groups):
            squares = (rows["placement", number] - self._placed(number, bins, rows)) ** 2
            if "count" in rows:
                squares *= rows["count"]
            # Each class's first cell takes the rows outside the slice.
            width = groups.count + 1
            cells = width * rows["is_positive"] + rows["group", number] + 1
            by_cell = np.bincount(cells, squares, len(Class) * width).astype(np.float64)
            sums.append(by_cell.reshape(len(Class), width)[:, 1:])
        return sums


def _of_batch(judged: _Placer, baseline: _Placer, batch: Batch) -> list[Floats]:
    return baseline.squared_differences(judged.place(batch), batch.class_number)


def _in_one_pass(judged: AnyCurve, baseline: AnyCurve, slices: Sequence[Slice]) -> list[Floats]:
    ours = _Placer.of(judged, judged.chunk(), slices)
    theirs = _Placer.of(baseline, baseline.chunk(), slices)
    sums: list[Floats] = judged.dataset.map_reduce(partial(_of_batch, ours, theirs), add_each)
    return sums


def _placers(curve: AnyCurve, slices: Sequence[Slice]) -> Iterator[tuple[ScoreRange, _Placer]]:
    """One for each range of a curve. Only the lowest range has rows below all its thresholds."""
    chunks: Iterator[AnyChunk]
    if curve.dataset.policy.has_classes:
        # A range starts at a score of one class, which is no threshold of the others.
        chunks = map(curve.chunk_down_to_its_edge, curve.ranges())
    else:
        chunks = curve.chunks()
    for within, chunk in zip(curve.ranges(), chunks, strict=True):
        yield within, _Placer.of(curve, chunk, slices)


class _PartitionNumbering:
    """The partitions of placed rows: one for each range of the baseline's curve and each class.

    Only the classes that some slice takes have any. Two classes have one curve, that of class 0.
    """

    def __init__(self, baseline: AnyCurve, slices: Sequence[Slice]) -> None:
        policy = baseline.dataset.policy
        self.class_numbers = [0]
        if policy.has_classes:
            self.class_numbers = sorted(
                {number for each in slices for number in classes_of(policy, each)}
            )
        self._edges = edges_of(baseline.ranges(), baseline.dataset.scales[Model.BASELINE])
        self._range_count = len(baseline.ranges())
        self.count = self._range_count * len(self.class_numbers)

    def partition(self, range_number: Any, class_number: int) -> Any:
        """That of one range, or of each of an array of them."""
        return self._range_count * self.class_numbers.index(class_number) + range_number

    def place(self, placer: _Placer, within: ScoreRange, batch: Batch) -> Columns | None:
        """A batch's placed rows, each with its partition. None for a class that no slice takes."""
        if batch.class_number not in self.class_numbers:
            return None
        rows = placer.place(batch, within)
        range_numbers = range_numbers_of(rows["baseline_score"], self._edges)
        return rows | {"partition": self.partition(range_numbers, batch.class_number)}


def _placed_rows(
    judged: AnyCurve, slices: Sequence[Slice], numbering: _PartitionNumbering
) -> Iterator[Columns]:
    """Each range takes a pass on this machine, unless the rows are partitioned."""
    for within, placer in _placers(judged, slices):
        thresholds = placer.thresholds
        if isinstance(thresholds, PartitionedThresholds):
            # These rows all lie in the range already.
            place = partial(numbering.place, placer, ALL_SCORES)
            batches = thresholds.rows.map(thresholds.range_numbers, place)
        else:
            batches = judged.dataset.map(partial(numbering.place, placer, within))
        yield from (rows for rows in batches if rows is not None)


def _split(rows: Columns) -> tuple[Ints, Columns]:
    kept = dict(rows)
    return kept.pop("partition"), kept


def _of_partition(
    baseline: _Placer, class_number: int, read: Callable[[], Columns]
) -> list[Floats]:
    return baseline.squared_differences(read(), class_number)


def _chunk_by_chunk(
    judged: AnyCurve, baseline: AnyCurve, slices: Sequence[Slice]
) -> Iterator[list[Floats]]:
    numbering = _PartitionNumbering(baseline, slices)
    partitions = Partitions(
        _placed_rows(judged, slices, numbering),
        _split,
        count=numbering.count,
        space=baseline.dataset.spill_space(),
        batch_rows=baseline.dataset.limits.batch_rows,
    )
    for range_number, (_, placer) in enumerate(_placers(baseline, slices)):
        yield from in_order(
            partial(_of_partition, placer, class_number, read)
            for class_number in numbering.class_numbers
            for read in partitions.readers(numbering.partition(range_number, class_number))
        )


def paired_auc_variance(
    curves: Mapping[Model, AnyCurve], differences: Mapping[Slice, Floats]
) -> dict[Slice, Floats]:
    """The variance of each slice's difference in AUC between the judged model and the baseline."""
    judged = curves[Model.JUDGED]
    baseline = curves[Model.BASELINE]
    dataset = judged.dataset
    slices = list(differences)
    if any(curve.is_long for curve in (judged, baseline)):
        sums = add_up(_chunk_by_chunk(judged, baseline, slices), add_each)
    else:
        sums = _in_one_pass(judged, baseline, slices)
    variances = {}
    for row_slice, by_class in zip(slices, sums, strict=True):
        groups = dataset.groups[row_slice]
        means = by_class / np.maximum(groups.rows, 1)
        variances[row_slice] = auc_variance(
            means[Class.POSITIVE], means[Class.NEGATIVE], differences[row_slice], groups
        )
    return variances
