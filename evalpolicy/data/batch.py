"""Validated rows, in the one form that the engine reads."""

import math
from collections.abc import Mapping
from dataclasses import field, replace
from functools import reduce
from operator import mul
from typing import TypeVar

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Ints, Scores
from evalpolicy.data.membership import Membership, OneClassEach
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Action, Class, Model

K = TypeVar("K")

NO_SCORE = -math.inf


@frozen
class ClassColumns:
    """The labels and outputs of some rows, under a policy that has `classes`."""

    truth: Membership
    """No row has a class where the data has no labels."""
    scores: dict[Model, Scores]
    """By class and row. They are left out where the answers are all that is needed of them."""
    answers: dict[Model, Membership]
    """Those that take no threshold: a prediction, or the class that the scores pick."""
    classes_ahead: dict[Model, Ints]
    """For `top_k_accuracy`: how many classes the scores put before the true one."""
    top_scores: dict[Model, Scores] = field(default_factory=dict)
    """For a fallback threshold: each row's highest score."""
    unscored: dict[Model, Bools] = field(default_factory=dict)
    """Under `undecided`, whether each row lacks scores. It then holds `NO_SCORE` throughout."""

    def one_answer_each(self, model: Model) -> OneClassEach:
        """A model's `answers`, with one class a row."""
        answers = self.answers[model]
        assert isinstance(answers, OneClassEach)
        return answers

    def filter(self, keep: Bools) -> "ClassColumns":
        """The rows where `keep` is true."""
        return ClassColumns(
            truth=self.truth.filter(keep),
            scores={model: each[:, keep] for model, each in self.scores.items()},
            answers={model: each.filter(keep) for model, each in self.answers.items()},
            classes_ahead={model: each[keep] for model, each in self.classes_ahead.items()},
            top_scores={model: each[keep] for model, each in self.top_scores.items()},
            unscored={model: each[keep] for model, each in self.unscored.items()},
        )

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        parts = (self.scores, self.answers, self.classes_ahead, self.top_scores, self.unscored)
        return self.truth.nbytes + sum(each.nbytes for part in parts for each in part.values())


@frozen
class Batch:
    """Some judged rows. Every series has a value for each, and none has a null."""

    is_positive: pl.Series
    """False throughout where the data has no labels, and where it has `classes`."""
    scores: dict[Model, pl.Series] = field(default_factory=dict)
    """Each model's, on the dataset's `ScoreScale`. A row that has none holds `NO_SCORE`."""
    predictions: dict[Model, pl.Series] = field(default_factory=dict)
    """Whether each model predicted the positive class."""
    unanswered: dict[Model, pl.Series] = field(default_factory=dict)
    """Whether each model's prediction or score is one that the policy lists under `undecided`."""
    sizes: dict[str, pl.Series] = field(default_factory=dict)
    """The `count` and the `weight` column, where the policy names them."""
    costs: dict[tuple[Class, Action], pl.Series] = field(default_factory=dict)
    """What each action would cost if the row were of each class, for the costs that vary."""
    hashes: dict[str, pl.Series] = field(default_factory=dict)
    """Those of the `id` and the `cluster`, where the policy names them."""
    strata: dict[int, pl.Series] = field(default_factory=dict)
    """The row's stratum in each of the schema's stratifications, or -1 where no slice of that one
    takes it in.
    """

    classes: ClassColumns | None = None
    class_number: int = 0
    """In a batch of one class against the rest, the position of that class."""
    top_scores: dict[Model, pl.Series] = field(default_factory=dict)
    """In such a batch, those of the `ClassColumns` that it was made from."""
    first_strata: Mapping[int | None, int] = field(default_factory=dict)
    """Where each class has strata of its own, the first of this one's in each stratification."""

    def __len__(self) -> int:
        return len(self.is_positive)

    @property
    def count(self) -> pl.Series | None:
        """How many identical rows each stands for."""
        return self.sizes.get("count")

    @property
    def weight(self) -> pl.Series | None:
        """Each row's sampling weight."""
        return self.sizes.get("weight")

    def counts(self) -> pl.Series:
        """`count`, or 1 for each row."""
        if self.count is None:
            return pl.Series(np.ones(len(self)))
        return self.count

    def weighted(self, values: pl.Series | None = None) -> pl.Series:
        """Each row's count times its weight, and times its value if some are given."""
        factors = list(self.sizes.values())
        if values is not None:
            factors.append(values)
        return reduce(mul, factors or [self.counts()])

    def is_of_class(self, truth: Class) -> pl.Series:
        """Whether each row is of a class."""
        if truth is Class.POSITIVE:
            return self.is_positive
        return ~self.is_positive

    def stratum_column(self, stratification: int | None) -> pl.Series:
        """Each row's stratum. None stands for all the rows as one stratum."""
        first = self.first_strata.get(stratification, 0)
        if stratification is None:
            return pl.Series(np.full(len(self), first, np.int32))
        strata = self.strata[stratification].cast(pl.Int32)
        if first:
            return (strata + first).zip_with(strata >= 0, strata)
        return strata

    def strata_in(self, stratification: int | None) -> Ints | None:
        """Each row's stratum, whatever its class. All the rows as one stratum need none."""
        if stratification is None:
            return None
        return self.strata[stratification].to_numpy()

    def label_codes(self) -> Ints:
        """A number for each row, which is the same for the same label."""
        if self.classes is None:
            return self.is_positive.to_numpy().view(np.int8)
        return self.classes.truth.codes()

    def filter(self, keep: pl.Series) -> "Batch":
        """The rows where `keep` is true."""

        def kept(columns: dict[K, pl.Series]) -> dict[K, pl.Series]:
            return {key: series.filter(keep) for key, series in columns.items()}

        return replace(
            self,
            is_positive=self.is_positive.filter(keep),
            scores=kept(self.scores),
            predictions=kept(self.predictions),
            unanswered=kept(self.unanswered),
            sizes=kept(self.sizes),
            costs=kept(self.costs),
            hashes=kept(self.hashes),
            strata=kept(self.strata),
            classes=self.classes and self.classes.filter(keep.to_numpy()),
            top_scores=kept(self.top_scores),
        )

    def is_unscored(self, model: Model) -> Bools | None:
        """Whether each row lacks a model's scores. None where the policy lets no row lack them."""
        if self.classes is not None:
            return self.classes.unscored.get(model)
        if model not in self.unanswered:
            return None
        return np.asarray(self.scores[model].to_numpy() == NO_SCORE)

    def with_scores(self, model: Model) -> "Batch":
        """The rows that a model scored."""
        is_unscored = self.is_unscored(model)
        if is_unscored is None or not is_unscored.any():
            return self
        return self.filter(pl.Series(~is_unscored))

    def own_copy(self) -> "Batch":
        """A batch that shares no array with the caller, who may change it before a chart is drawn."""

        def copied(columns: dict[K, pl.Series]) -> dict[K, pl.Series]:
            # With `writable=True`, Polars may still share the only piece that has rows.
            return {key: pl.Series(each.to_numpy().copy()) for key, each in columns.items()}

        return replace(self, scores=copied(self.scores), sizes=copied(self.sizes))

    def size_in_bytes(self) -> float:
        """The memory that it takes."""
        parts = (self.scores, self.predictions, self.sizes, self.costs, self.hashes, self.strata)
        size = self.is_positive.estimated_size()
        size += sum(series.estimated_size() for part in parts for series in part.values())
        if self.classes is not None:
            size += self.classes.nbytes
        return size
