"""What a rule measures."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Literal, TypeAlias

import polars as pl

from evalpolicy.compare import Operator, Unit, is_floor
from evalpolicy.frozen import frozen
from evalpolicy.metrics.metric import MARGINS, Counting, Metric
from evalpolicy.words import exact

Average: TypeAlias = Literal["macro", "weighted", "micro"]
Spread: TypeAlias = Literal["gap", "ratio", "z"]
Rows: TypeAlias = Literal["positives", "negatives", "rows"]


@lru_cache(maxsize=256)
def _expr(metric: Metric, argument: float) -> pl.Expr:
    return metric.expr(argument)


@lru_cache(maxsize=256)
def _cells_read(metric: Metric, argument: float) -> frozenset[str]:
    cells: set[str] = set()
    for name in _expr(metric, argument).meta.root_names():
        cells.update(MARGINS.get(name, [name.removeprefix("n_")]))
    return frozenset(cells)


@frozen
class Measure:
    """A metric with its parameter, how classes are averaged, and how groups are compared."""

    metric: Metric
    parameter: float | None = None
    spread: Spread | None = None
    average: Average | None = None
    alias: str | None = None
    """What the policy calls it, as `balanced_accuracy` stands for `macro(recall)`."""

    undecided: Counting | None = None
    """How its rule has undecided rows count, where that is not the default."""

    against: tuple[str, ...] = ()
    """The keys of the group that its rule compares each other one with, if it names one."""

    @property
    def overall_spread(self) -> Spread | None:
        """Its `spread`, if that is one value for all the groups. Under `against` each has its own."""
        if self.against:
            return None
        return self.spread

    @property
    def counting(self) -> Counting:
        """How undecided rows count. To a metric of the scores, they are the rows that have none."""
        if not self.metric.at_a_point:
            return "left_out"
        return self.undecided or self.metric.counts_undecided_as or "wrong"

    @property
    def cells_read(self) -> frozenset[str]:
        """The cells of the confusion matrix that its formula reads."""
        return _cells_read(self.metric, self.argument)

    @property
    def plain(self) -> "Measure":
        """What is measured in each group."""
        if self.spread is None:
            return self
        return replace(self, spread=None, against=())

    @property
    def of_one_class(self) -> "Measure":
        """What is measured in each group, and under an average in each class."""
        if not (self.spread or self.average or self.alias):
            return self
        return Measure(self.metric, self.parameter, undecided=self.undecided)

    @property
    def argument(self) -> float:
        """The number that the formula is given: the parameter, or else its default."""
        if self.parameter is not None:
            return self.parameter
        if self.metric.parameter is not None:
            return self.metric.parameter.default or 0.0
        return 0.0

    @property
    def expr(self) -> pl.Expr:
        """The formula of what is measured in each group."""
        return _expr(self.metric, self.argument)

    @property
    def rows_read(self) -> Rows:
        """Which rows its formula reads: only the positives for recall, only the negatives for fpr,
        and all for most.
        """
        if self.average:
            return "rows"
        cells = self.cells_read
        if cells <= {"tp", "fn"}:
            return "positives"
        if cells <= {"fp", "tn"}:
            return "negatives"
        return "rows"

    @property
    def needs_labels(self) -> bool:
        """Whether it reads true labels, in its formula or to weight the classes."""
        return self.metric.needs_labels or self.average == "weighted"

    @property
    def reads_scores(self) -> bool:
        """Whether the model's answers alone cannot give it."""
        return not self.metric.at_a_point or self.metric.name == "top_k_accuracy"

    @property
    def range(self) -> tuple[float, float]:
        """Its least and its greatest possible value."""
        low, high = self.metric.range
        if self.overall_spread == "ratio":
            return 0, 1
        if self.spread in ("ratio", "z"):
            return 0, math.inf
        if self.spread == "gap":
            return 0, high - low
        return low, high

    @property
    def unit(self) -> Unit:
        """What its value is a number of."""
        if self.spread == "ratio":
            return "rate"
        return self.metric.unit

    @property
    def better(self) -> Literal["higher", "lower"] | None:
        """Which way is better, if either is."""
        if self.overall_spread == "ratio":
            return "higher"
        if self.spread in ("gap", "z"):
            return "lower"
        return self.metric.better

    def wants_high(self, operator: Operator | None) -> bool:
        """Whether high values are the good ones: by a rule's operator, or with none by `better`."""
        if operator is None:
            return self.better != "lower"
        return is_floor(operator)

    def __str__(self) -> str:
        name = self.metric.name
        if self.parameter is not None:
            name += f"({exact(self.parameter)})"
        if self.average:
            name = f"{self.average}({name})"
        name = self.alias or name
        if self.spread:
            return f"{self.spread}({name})"
        return name
