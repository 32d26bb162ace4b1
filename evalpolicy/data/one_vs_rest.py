"""A dataset with `classes`, seen as one of two classes: each class against the rest.

The two-class engine then measures it unchanged. Each batch is read once, and gives a two-class
batch for one class after another.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.data.batch import Batch
from evalpolicy.data.class_sizes import ClassSizes
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Policy, Slice
from evalpolicy.policy.task import Action, Class, Task
from evalpolicy.words import shorten

T = TypeVar("T")


def classes_of(policy: Policy, row_slice: Slice) -> list[int]:
    """The positions of the classes that a slice takes, in the policy's order."""
    if not row_slice.classes:
        return list(range(len(policy.classes)))
    numbers = policy.class_numbers
    return sorted(numbers[key] for key in row_slice.classes)


def _against_the_rest(
    groups: Groups, sizes: ClassSizes, classes: list[int]
) -> tuple[Floats, Floats]:
    """The rows and the weight by negative or positive, by class, and by group."""
    other_rows = groups.rows.sum(axis=0) - sizes.rows[classes]
    other_weight = np.maximum(groups.weight.sum(axis=0) - sizes.weight[classes], 0)
    other_weight[other_rows == 0] = 0
    return np.stack([other_rows, sizes.rows[classes]]), np.stack(
        [other_weight, sizes.weight[classes]]
    )


def _add_in_halves(
    result_of: Callable[[int], T], add: Callable[[T, T], T], classes: Sequence[int]
) -> T:
    """Halves are added to halves, so that no result is copied once for every class."""
    if len(classes) == 1:
        return result_of(classes[0])
    middle = len(classes) // 2
    return add(
        _add_in_halves(result_of, add, classes[:middle]),
        _add_in_halves(result_of, add, classes[middle:]),
    )


@frozen
class _Splitter:
    """What turns a batch into one for each class. Dask workers get a copy, so it holds no data."""

    classes: Sequence[int]
    stratum_counts: Mapping[int | None, int]
    """Those of the stratifications in which each class has strata of its own."""
    class_costs: Mapping[tuple[Class, Action], Sequence[float | None]]
    lists_no_answers: bool
    """Whether the policy has the key `undecided`."""

    def _of_class(self, batch: Batch, number: int) -> Batch:
        columns = batch.classes
        assert columns is not None
        costs = {
            outcome: pl.Series(np.full(len(batch), of_each[number]))
            for outcome, of_each in self.class_costs.items()
        }
        unanswered = {}
        if self.lists_no_answers:
            unanswered = {
                model: pl.Series(columns.one_answer_each(model).is_undecided)
                for model in columns.answers
            }
        return Batch(
            is_positive=pl.Series(columns.truth.has(number)),
            scores={model: pl.Series(each[number]) for model, each in columns.scores.items()},
            predictions={
                model: pl.Series(each.has(number)) for model, each in columns.answers.items()
            },
            unanswered=unanswered,
            top_scores={model: pl.Series(each) for model, each in columns.top_scores.items()},
            sizes=batch.sizes,
            costs=batch.costs | costs,
            hashes=batch.hashes,
            strata=batch.strata,
            class_number=number,
            first_strata={key: number * count for key, count in self.stratum_counts.items()},
        )

    def map(self, map_batch: Callable[[Batch], T], batch: Batch) -> list[T]:
        """The result of the batch of each class."""
        return [map_batch(self._of_class(batch, number)) for number in self.classes]

    def map_reduce(
        self, map_batch: Callable[[Batch], T], add: Callable[[T, T], T], batch: Batch
    ) -> T:
        """Map the batch of each class, and add the results."""
        return _add_in_halves(
            lambda number: map_batch(self._of_class(batch, number)), add, self.classes
        )


class OneVsRest(Dataset):
    """Every row once for each of some classes, as a positive where it has that class."""

    def __init__(
        self, whole: Dataset, classes: Sequence[int], stratum_counts: Mapping[int | None, int]
    ) -> None:
        self.whole = whole
        """The dataset that it is a view of."""
        self.classes = classes
        self.schema = whole.schema
        self.policy = whole.policy
        self.profile = whole.profile
        self.sources = whole.sources
        self.limits = whole.limits
        self.scales = whole.scales
        self.groups = {}
        class_costs = {
            outcome: [cost.of_class(name) for name in self.policy.classes]
            for outcome, cost in Task(self.policy.cell_costs).varying_costs().items()
            if cost.per
        }
        self._splitter = _Splitter(
            classes, stratum_counts, class_costs, lists_no_answers=bool(self.policy.undecided)
        )

    def map_reduce(self, map_batch: Callable[[Batch], T], add: Callable[[T, T], T]) -> T:
        """One pass, however many classes there are."""
        return self.whole.map_reduce(partial(self._splitter.map_reduce, map_batch, add), add)

    def map(self, map_batch: Callable[[Batch], T]) -> Iterator[T]:
        """The result of each batch and class in turn, from one pass on this machine."""
        for results in self.whole.map(partial(self._splitter.map, map_batch)):
            yield from results

    def design_effect(self, truth: Class) -> float:
        """That of all the rows, which the whole dataset holds as negatives."""
        return self.whole.design_effect(Class.NEGATIVE)

    @property
    def stored_rows(self) -> int:
        """Each of the data's counts once for each class."""
        return self.whole.stored_rows * len(self.classes)


class EachClass(OneVsRest):
    """The view in which every slice has a group for each class and each of its own groups."""

    def __init__(self, whole: Dataset, sizes: Mapping[Slice, ClassSizes]) -> None:
        all_groups = [whole.groups[row_slice] for row_slice in sizes]
        stratum_counts = {groups.stratification: groups.stratum_count for groups in all_groups}
        super().__init__(whole, classes_of(whole.policy, WHOLE), stratum_counts)
        self.groups = {each: self._groups(each, sizes[each]) for each in sizes}

    def _groups(self, row_slice: Slice, sizes: ClassSizes) -> Groups:
        groups = self.whole.groups[row_slice]
        classes = classes_of(self.policy, row_slice)
        class_keys = list(self.policy.class_numbers)
        rows, weight = _against_the_rest(groups, sizes, classes)
        first_strata = np.array(classes)[:, None] * groups.stratum_count
        first_groups = np.arange(len(classes))[:, None] * groups.count
        return replace(
            groups,
            keys=[(class_keys[number], *keys) for number in classes for keys in groups.keys],
            names=[
                (self.policy.classes[number], *names)
                for number in classes
                for names in groups.names
            ],
            rows=rows.reshape(len(Class), -1),
            weight=weight.reshape(len(Class), -1),
            stratum_count=len(class_keys) * groups.stratum_count,
            strata=(first_strata + groups.strata).ravel(),
            group_of_stratum=(first_groups + groups.group_of_stratum).ravel(),
        )

    def class_nouns(self, row_slice: Slice = WHOLE, group: int = 0) -> dict[Class, str]:
        """The group's class, and the rest."""
        name = shorten(str(self.groups[row_slice].names[group][0]))
        if not any(map(str.isalpha, name)):
            name = f"rows of class {name}"
        return {Class.POSITIVE: name, Class.NEGATIVE: "others"}


class PooledClasses(OneVsRest):
    """The view in which a slice's groups each hold all of some classes, as a micro average does."""

    def __init__(
        self, whole: Dataset, sizes: Mapping[Slice, ClassSizes], classes: list[int]
    ) -> None:
        super().__init__(whole, classes, {})
        for row_slice, of_slice in sizes.items():
            groups = whole.groups[row_slice]
            rows, weight = _against_the_rest(groups, of_slice, classes)
            self.groups[row_slice] = replace(
                groups, rows=rows.sum(axis=1), weight=weight.sum(axis=1)
            )
