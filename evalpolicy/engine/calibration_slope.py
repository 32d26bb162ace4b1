"""The slope of a logistic regression of the label on the score's logit, in each group of some
slices.

One pass makes a histogram of the logits, and a fit to that comes near the answer. Newton's method
on the rows themselves then takes a pass a step, and usually two steps. All groups share each pass.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.engine.row_sums import RowReader
from evalpolicy.frozen import frozen
from evalpolicy.metrics.calibration import EPSILON
from evalpolicy.policy import Slice
from evalpolicy.policy.task import Class, Model
from evalpolicy.stats.logistic import SLOPE, Sample, fit, has_a_fit

_BLOCK_ROWS = 2**15
"""So many rows' terms stay in the processor's cache."""
_BINS_OF_ALL_GROUPS = 2**16
_FEWEST_BINS = 8
_MOST_BINS = 2048


def _logit(probability: Floats) -> Floats:
    clipped = probability.clip(EPSILON, 1 - EPSILON)
    return np.asarray(np.log(clipped / (1 - clipped)))


@frozen
class _Logits:
    """What turns a batch into samples, whose groups are those of one slice after another."""

    reader: RowReader
    slices: Sequence[Groups]

    @property
    def group_count(self) -> int:
        return sum(groups.count for groups in self.slices)

    def samples(self, batch: Batch) -> Iterator[Sample]:
        """A block of rows at a time, and at least one."""
        batch = batch.with_scores(self.reader.model)
        rows = self.reader.read(batch)
        probability = rows["p"].to_numpy()
        weight = rows["weight"].cast(float).to_numpy()
        is_positive = batch.is_positive.to_numpy()
        count = self.group_count
        size = max(_BLOCK_ROWS, count)
        first_group = 0
        for groups in self.slices:
            group = groups.of_rows(batch)
            for start in range(0, len(batch) + 1, size):
                block = slice(start, start + size)
                inside = group[block] >= 0
                kept = slice(None) if inside.all() else inside
                yield Sample(
                    x=_logit(probability[block][kept]),
                    is_positive=is_positive[block][kept],
                    weight=weight[block][kept],
                    group=group[block][kept] + first_group,
                    group_count=count,
                )
            first_group += groups.count


@frozen
class _Histogram:
    """The weight of the rows and their weighted logits, by class, group and bin."""

    weight: Floats
    weighted_x: Floats
    extremes: Floats

    def __add__(self, other: "_Histogram") -> "_Histogram":
        return _Histogram(
            self.weight + other.weight,
            self.weighted_x + other.weighted_x,
            np.maximum(self.extremes, other.extremes),
        )

    def as_sample(self) -> Sample:
        """A row for each class in each bin, at its mean logit."""
        filled = self.weight.nonzero()
        truth, group, _ = filled
        return Sample(
            x=self.weighted_x[filled] / self.weight[filled],
            is_positive=truth == Class.POSITIVE,
            weight=self.weight[filled],
            group=group,
            group_count=self.weight.shape[1],
        )


def _histogram(logits: _Logits, ends: tuple[float, float], batch: Batch) -> _Histogram:
    least, greatest = ends
    count = logits.group_count
    bins = min(max(_BINS_OF_ALL_GROUPS // count, _FEWEST_BINS), _MOST_BINS)
    bins_per_unit = bins / max(greatest - least, EPSILON)
    shape = (len(Class), count, bins)
    weight = np.zeros(math.prod(shape))
    weighted_x = np.zeros(math.prod(shape))
    extremes = np.full((2, len(Class), count), -math.inf)
    for sample in logits.samples(batch):
        position = ((sample.x - least) * bins_per_unit).clip(0, bins - 1).astype(np.intp)
        cell = (sample.is_positive * count + sample.group) * bins + position
        np.add.at(weight, cell, sample.weight)
        np.add.at(weighted_x, cell, sample.weight * sample.x)
        extremes = np.maximum(extremes, sample.extremes())
    return _Histogram(weight.reshape(shape), weighted_x.reshape(shape), extremes)


def _range_of_logits(dataset: Dataset, model: Model) -> tuple[float, float]:
    scale = dataset.scales[model]
    stated = np.array([scale.least_stated, scale.greatest_stated])
    ends = scale.sign * _logit(stated)
    return float(ends.min()), float(ends.max())


@frozen
class _Scaling:
    """Each group's logits, measured from where its classes overlap and in units of their range.

    The fit then keeps its digits however narrow that range is.
    """

    centre: Floats
    width: Floats

    @staticmethod
    def of(extremes: Floats) -> "_Scaling":
        # A group that has no fit may lack rows, and any scaling serves for it.
        greatest, least_negated = np.where(has_a_fit(extremes), extremes, 1)
        centre = (greatest.min(axis=0) - least_negated.min(axis=0)) / 2
        return _Scaling(centre, greatest.max(axis=0) + least_negated.max(axis=0))

    def apply(self, sample: Sample) -> Sample:
        x = (sample.x - sample.of_groups(self.centre)) / sample.of_groups(self.width)
        return replace(sample, x=x)


def _newton_sums(logits: _Logits, scaling: _Scaling, coefficients: Floats, batch: Batch) -> Floats:
    samples = map(scaling.apply, logits.samples(batch))
    sums: Floats = reduce(add, (sample.newton_sums(coefficients) for sample in samples))
    return sums


def _over_all_rows(
    dataset: Dataset, logits: _Logits, scaling: _Scaling
) -> Callable[[Floats], Floats]:
    def one_pass(coefficients: Floats) -> Floats:
        return dataset.map_reduce(partial(_newton_sums, logits, scaling, coefficients), add)

    return one_pass


def calibration_slopes(
    dataset: Dataset, model: Model, slices: Sequence[Slice]
) -> dict[Slice, Floats]:
    """The slope in each group of each slice, or NaN where no finite one is the likeliest."""
    # Dask pickles these for every batch, and the names of groups can be many.
    unnamed = [replace(dataset.groups[row_slice], keys=[], names=[]) for row_slice in slices]
    logits = _Logits(RowReader.of(dataset, model), unnamed)
    of_batch = partial(_histogram, logits, _range_of_logits(dataset, model))
    histogram = dataset.map_reduce(of_batch, add)

    scaling = _Scaling.of(histogram.extremes)
    class_weights = histogram.weight.sum(axis=2)
    binned = scaling.apply(histogram.as_sample())
    start = fit(binned.newton_sums, class_weights, wanted=has_a_fit(binned.extremes()))
    fitted = fit(
        _over_all_rows(dataset, logits, scaling),
        class_weights,
        wanted=has_a_fit(histogram.extremes),
        start=start,
    )
    ends = np.cumsum([groups.count for groups in unnamed])
    return dict(zip(slices, np.split(fitted[SLOPE] / scaling.width, ends[:-1]), strict=True))
