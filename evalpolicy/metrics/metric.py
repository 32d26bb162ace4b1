"""What the rest of the program may know about a metric."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Literal, TypeAlias

import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.compare import Unit
from evalpolicy.frozen import frozen

Kind: TypeAlias = Literal[
    "count", "labels", "threshold", "money", "ranking", "best", "probability", "stability"
]
Bound: TypeAlias = Literal[
    "proportion",
    "cells",
    "flagged_cells",
    "auc",
    "average_precision",
    "observed_to_expected",
    "matrix",
]
CELLS = ("tp", "fp", "fn", "tn")
MARGINS = {
    "positives": ("tp", "fn"),
    "negatives": ("fp", "tn"),
    "flagged": ("tp", "fp"),
    "unflagged": ("fn", "tn"),
    "total": CELLS,
}
"""The sums of the confusion matrix's rows and columns.

A formula reads them as it does the cells.
"""


Counting: TypeAlias = Literal["wrong", "positive", "negative", "left_out"]
"""How undecided rows count in the four cells."""
UNDECIDED_CELLS = ("up", "un")
"""The undecided positives and negatives. However they count, they can also be read apart."""
DECIDED_CELLS = ("dtp", "dfp", "dfn", "dtn")
"""The four cells without them."""


def quotient(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    """Null, never 0 or NaN, where there is nothing to divide by, or so little that it has lost its
    digits.
    """
    return pl.when(denominator >= sys.float_info.min).then(numerator / denominator)


def sum_of(cells: tuple[str, ...], prefix: str = "") -> pl.Expr:
    """The sum of some cells. With the prefix `n_`, it counts rows and ignores weights."""
    return reduce(add, (pl.col(prefix + cell) for cell in cells))


@frozen
class Parameter:
    """The number in a metric's brackets, as in fbeta(2), and the values that it may take."""

    name: str
    low: float
    high: float
    default: float | None = None
    whole: bool = False


@frozen
class Proportion:
    """Some cells of the confusion matrix, out of one of its `MARGINS`.

    Any other fraction, such as f1, is not one.
    """

    numerator: tuple[str, ...]
    denominator: tuple[str, ...]
    says: str
    """The counts in words, from {part}, {whole}, {positive} and {negative}."""

    @property
    def margin(self) -> str:
        """The name of the denominator."""
        for name, cells in MARGINS.items():
            if cells == self.denominator:
                return name
        raise ValueError(f"{self.denominator} is no margin: write the metric as f1 is written")


@dataclass(frozen=True, eq=False)
class Metric:
    """One entry of the table.

    What `expr` reads depends on `kind`:

    - count, labels, threshold, money: one point. `tp fp fn tn` and the `MARGINS` are weighted, `n_tp
      n_fp n_fn n_tn` count rows, and `cost`, `cost_all` and `cost_none` are the totals there, when
      flagging all, and when flagging none. `UNDECIDED_CELLS` and `DECIDED_CELLS` are like cells.
    - ranking, best: a point of the curve, with `at_pos` and `at_neg` for the weight tied at its
      score. The terms are summed (ranking), or the largest is taken (best).
    - probability: one row, with `p` and `y`. The terms are averaged; with `bins`, each bin's sum
      counts by its size. With `of_totals`, one group: its weight `total`, that of its positives
      `observed`, the weighted sum of its probabilities `expected`, and its fitted `slope`.
    - stability: one bin of scores, with its `share` of the judged rows and its `reference_share`.
      The terms are summed.
    """

    name: str
    kind: Kind
    expr: Callable[[float], pl.Expr]
    """Its formula, given its parameter. It is null where the metric is undefined."""
    formula: str
    """The same in words, for the docs."""
    use: str
    """When to choose it."""
    better: Literal["higher", "lower"] | None = "higher"
    range: tuple[float, float] = (0, 1)
    unit: Unit = "rate"
    """It decides how near a limit a value counts as equal to it."""
    aliases: tuple[str, ...] = ()
    parameter: Parameter | None = None
    bins: Callable[[float], pl.Expr] | None = None
    of_totals: bool = False
    """Whether a probability metric reads a group's totals, and not a row."""
    proportion: Proportion | None = None
    """Set where the metric is one. Reasons then give its counts."""
    complement: str | None = None
    """The metric that is one minus this one."""
    false_alarm: Literal[-1, 0, 1] | None = None
    """Which way flagging one more negative moves the value.

    None is always safe, and makes a search slower.
    """
    without_catch: float | None = None
    """Its best value with no positive flagged, such as 0 for precision, if flagging nothing at all
    leaves it undefined or no better.

    `false_alarm` holds only for values better than this.
    """
    bound: Bound | None = None
    """The method of its confidence bound, in `engine/rules/bounds.py`.

    "cells" is for a formula of the four cells that gets worse with each kind of error, and
    "flagged_cells" for a mean over rows in which those that are cleared count as 0. Add the metric
    to `benchmarks/simulate.py` to see that the promise holds.
    """
    from_auc: Callable[[Floats], Floats] | None = None
    """Set where it is the AUC on some scale, and so has that bound: its value from the AUC's."""
    paired: bool = False
    """Whether its difference from a baseline has a bound."""
    needs_threshold: bool = True
    needs_labels: bool = True
    needs_both_classes: bool = True
    """Whether it is undefined where all the judged rows are of one class, even if the formula gives
    a number.
    """
    moves_with_prevalence: bool = True
    """Whether it changes with the share of positives, as precision does and recall does not."""
    counts_undecided_as: Counting | None = None
    """Set where a rule need not say how undecided rows count."""
    of_all_classes: bool = False
    """Whether it is an entry of `classes.py`, which says what those read."""

    def __post_init__(self) -> None:
        if (self.bound == "proportion") != (
            self.proportion is not None and self.proportion.margin in MARGINS
        ):
            raise ValueError(f'{self.name}: `proportion` and the bound "proportion" go together')
        if (self.bound == "auc") != (self.from_auc is not None):
            raise ValueError(f'{self.name}: `from_auc` and the bound "auc" go together')
        if self.paired and self.bound not in ("proportion", "auc"):
            raise ValueError(f"{self.name}: only a proportion or the AUC has a paired bound")
        if self.needs_threshold and not self.at_a_point:
            raise ValueError(f"{self.name}: a {self.kind} metric has needs_threshold=False")

    def __reduce__(self) -> tuple[Callable[[str, bool], "Metric"], tuple[str, bool]]:
        return _named, (self.name, self.of_all_classes)

    @property
    def signature(self) -> str:
        """Its name, with that of its parameter."""
        if self.parameter is None:
            return self.name
        return f"{self.name}({self.parameter.name})"

    @property
    def is_of_labels_alone(self) -> bool:
        """Whether it reads nothing that a model gave, like `rows` and `positive_rate`."""
        return self.at_a_point and not self.needs_threshold

    @property
    def is_of_undecided_rows(self) -> bool:
        """Whether it says how many rows are undecided."""
        return self.name in ("undecided", "undecided_rate", "coverage")

    @property
    def is_fitted(self) -> bool:
        """Whether it reads the slope of a regression, which takes passes of its own."""
        return self.of_totals and "slope" in self.expr(0).meta.root_names()

    @property
    def can_be_averaged(self) -> bool:
        """Whether a mean over classes says anything. Where one's excess is another's lack, it hides both."""
        return not self.of_totals and self.kind != "labels"

    @property
    def at_a_point(self) -> bool:
        """Whether one confusion matrix gives it."""
        return self.kind in ("count", "labels", "threshold", "money")


def _named(name: str, of_all_classes: bool) -> Metric:
    from evalpolicy.metrics import BY_NAME, OF_ALL_CLASSES

    if of_all_classes:
        return OF_ALL_CLASSES[name]
    return BY_NAME[name]


ANY_COUNT = (0, math.inf)
ANY_NUMBER = (-math.inf, math.inf)
