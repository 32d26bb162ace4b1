"""A dataset with one class a row, seen as one of two classes for its fallback threshold.

A wrong answer is a positive. A row's score is its top score negated, so a threshold flags the
least sure rows, and those are the ones to leave undecided. The rows that it clears are then a `tn`
where the answer is right, and an `fn` where it is wrong.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from evalpolicy.data.batch import NO_SCORE, Batch, ClassColumns
from evalpolicy.data.dataset import Dataset
from evalpolicy.policy.cost_matrix import CostMatrix
from evalpolicy.policy.keys.costs import Cost, Costs
from evalpolicy.policy.task import Action, Class, Model

T = TypeVar("T")

_BY_ROW = Cost.model_construct(column="the cost matrix")
_COSTS = Costs.model_construct(
    true_positive=_BY_ROW,
    false_negative=_BY_ROW,
    true_negative=_BY_ROW,
    false_positive=Cost.model_construct(),
    undecided=_BY_ROW,
)


def _row_costs(columns: ClassColumns, costs: CostMatrix) -> dict[tuple[Class, Action], pl.Series]:
    truth = columns.truth.pairs.classes
    answers = columns.one_answer_each(Model.JUDGED)
    if_right = pl.Series(costs.of(truth, truth))
    if_answered = pl.Series(costs.of(truth, np.where(answers.is_undecided, truth, answers.classes)))
    beyond_right = pl.Series(costs.if_undecided(truth)) - if_right
    return {
        (Class.POSITIVE, Action.FLAG): if_right,
        (Class.POSITIVE, Action.CLEAR): if_answered,
        (Class.POSITIVE, Action.ABSTAIN): beyond_right,
        (Class.NEGATIVE, Action.CLEAR): if_right,
        (Class.NEGATIVE, Action.ABSTAIN): beyond_right,
    }


def _map_unsure(map_batch: Callable[[Batch], T], costs: CostMatrix | None, batch: Batch) -> T:
    columns = batch.classes
    assert columns is not None
    answers = columns.one_answer_each(Model.JUDGED)
    scores = np.where(answers.is_undecided, NO_SCORE, -columns.top_scores[Model.JUDGED])
    unsure = Batch(
        is_positive=pl.Series(columns.truth.differs_from(answers)),
        scores={Model.JUDGED: pl.Series(scores)},
        unanswered={Model.JUDGED: pl.Series(answers.is_undecided)},
        sizes=batch.sizes,
        costs={} if costs is None else _row_costs(columns, costs),
        hashes=batch.hashes,
        strata=batch.strata,
    )
    return map_batch(unsure)


class UnsureRows(Dataset):
    """The view of the judged model's answers. Its policy has two-class costs, if `with_costs`."""

    def __init__(self, whole: Dataset, *, with_costs: bool) -> None:
        self.whole = whole
        self.schema = whole.schema
        self.policy = whole.policy.model_copy(update={"costs": _COSTS if with_costs else None})
        self.sources = whole.sources
        self.raw = whole.raw
        self.limits = whole.limits
        self.groups = whole.groups
        self.scales = {Model.JUDGED: replace(whole.top_scales[Model.JUDGED], sign=-1)}
        top_scores = whole.profile.top_scores[Model.JUDGED]
        negated = replace(top_scores, samples=tuple(-sample for sample in top_scores.samples))
        self.profile = replace(whole.profile, scores={Model.JUDGED: negated})
        self._costs = whole.schema.cost_matrix if with_costs else None

    def map_reduce(self, map_batch: Callable[[Batch], T], add: Callable[[T, T], T]) -> T:
        """One pass over the whole dataset."""
        return self.whole.map_reduce(partial(_map_unsure, map_batch, self._costs), add)

    def map(self, map_batch: Callable[[Batch], T]) -> Iterator[T]:
        """Each batch's result in turn."""
        return self.whole.map(partial(_map_unsure, map_batch, self._costs))

    @property
    def can_be_partitioned(self) -> bool:
        """Unlike those of the whole dataset, its batches are of two classes."""
        return not self.raw.executor.is_remote
