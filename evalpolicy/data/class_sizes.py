"""How many rows each class has in each group."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np

from evalpolicy.arrays import Floats, add_each
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.membership import sum_by_class
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Slice

MOST_CLASSES_BY_GROUPS = 2_000_000


@frozen
class ClassSizes:
    """The rows and the weight of each class in each group of a slice."""

    rows: Floats
    weight: Floats


def check_classes_by_groups(dataset: Dataset, row_slice: Slice) -> None:
    """Refuse a slice whose table of classes by strata would be too large."""
    class_count = len(dataset.policy.classes)
    stratum_count = dataset.groups[row_slice].stratum_count
    if class_count * stratum_count > MOST_CLASSES_BY_GROUPS:
        message = (
            f"{dataset.name}: {class_count:,} classes in {stratum_count:,} groups make more than "
            f"{MOST_CLASSES_BY_GROUPS:,} combinations"
        )
        raise DataError(Problem(message, "Group by a coarser column, or judge accuracy."))


def _sizes_in_batch(shapes: Mapping[int | None, tuple[int, int]], batch: Batch) -> list[Floats]:
    assert batch.classes is not None
    pairs = batch.classes.truth.pairs
    counts = None if batch.count is None else batch.count.to_numpy()
    sizes = []
    for stratification, shape in shapes.items():
        strata = batch.strata_in(stratification)
        rows = sum_by_class(pairs, counts, strata, shape)
        weight = rows
        if batch.weight is not None:
            weight = sum_by_class(pairs, batch.weighted().to_numpy(), strata, shape)
        sizes.append(np.stack([rows, weight]))
    return sizes


def class_sizes(dataset: Dataset, slices: Collection[Slice]) -> dict[Slice, ClassSizes]:
    """Those of some slices, in one pass. The profile has them for all the rows, unweighted."""
    shapes = {}
    for row_slice in slices:
        check_classes_by_groups(dataset, row_slice)
        groups = dataset.groups[row_slice]
        shapes[groups.stratification] = (len(dataset.policy.classes), groups.stratum_count)
    if shapes.keys() == {None} and not dataset.policy.columns.weight:
        rows = np.asarray(dataset.profile.rows_of_classes)[:, None]
        return dict.fromkeys(slices, ClassSizes(rows, rows))
    sums = dataset.map_reduce(partial(_sizes_in_batch, shapes), add_each)
    by_stratification = dict(zip(shapes, sums, strict=True))
    sizes = {}
    for row_slice in slices:
        groups = dataset.groups[row_slice]
        rows, weight = by_stratification[groups.stratification]
        sizes[row_slice] = ClassSizes(groups.sum_strata(rows), groups.sum_strata(weight))
    return sizes
