"""What the first pass learns about the rows. The profiles of batches add up to that of the data."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from evalpolicy.arrays import Floats, Scores
from evalpolicy.data.strata import StratumSizes
from evalpolicy.frozen import frozen
from evalpolicy.io.faults import Faults
from evalpolicy.io.numbers import widen_array
from evalpolicy.io.raw import ReadLog
from evalpolicy.labels import label_key
from evalpolicy.policy.task import Class, Model


@frozen
class ScoreProfile:
    """The range, the precision and a sample of one model's scores."""

    least: float = math.inf
    """As the data states it, like `greatest`."""
    greatest: float = -math.inf
    needs_64_bits: bool = False
    samples: tuple[Scores, ...] = ()
    """Each batch's, on the dataset's `ScoreScale`."""
    positive_samples: tuple[Scores, ...] = ()

    def __add__(self, other: "ScoreProfile") -> "ScoreProfile":
        return ScoreProfile(
            least=min(self.least, other.least),
            greatest=max(self.greatest, other.greatest),
            needs_64_bits=self.needs_64_bits or other.needs_64_bits,
            samples=self.samples + other.samples,
            positive_samples=self.positive_samples + other.positive_samples,
        )

    def sample(self, *, positives_only: bool) -> Scores:
        """The distinct sampled scores in ascending order, each just as the batches hold it."""
        samples = self.positive_samples if positives_only else self.samples
        if self.needs_64_bits:
            samples = tuple(map(widen_array, samples))
        return np.unique(np.concatenate(samples))


@frozen
class LabelOutline:
    """A cheap summary of a file's labels in their order.

    Files whose labels are the same have the same one.
    """

    rows: int
    positives: int
    positions: int | None
    """The sum of the positives' row numbers, if their order is known."""
    squares: int = 0
    """The sum of the squares of those, modulo 2**64.

    Among thousands of small files, many agree by chance in all but this.
    """

    def __add__(self, following: "LabelOutline") -> "LabelOutline":
        rows = self.rows + following.rows
        positives = self.positives + following.positives
        if self.positions is None or following.positions is None:
            return LabelOutline(rows, positives, None)
        # Each of the following row numbers grows by `shift`.
        shift = self.rows
        positions = following.positions + shift * following.positives
        squares = (
            following.squares + 2 * shift * following.positions + shift**2 * following.positives
        )
        return LabelOutline(
            rows, positives, self.positions + positions, (self.squares + squares) % 2**64
        )


@dataclass(eq=False, repr=False)
class DataProfile:
    """Every count here follows the count column, except `stored_rows`."""

    log: ReadLog = field(default_factory=ReadLog)
    """With the faults that validation found."""
    stored_rows: int = 0
    """The judged rows as the files hold them."""
    rows: float = 0
    left_out: float = 0
    """By the policy's filter."""

    has_label_column: set[bool] = field(default_factory=set)
    """It has both values if only some files do."""
    unlabelled: float = 0
    labels: Counter[str] = field(default_factory=Counter)
    """By spelling, like `predictions`."""
    predictions: Counter[str] = field(default_factory=Counter)
    first_seen: dict[str, int] = field(default_factory=dict)
    """The place of each label's first row, while the labels are few."""
    label_outlines: dict[int, LabelOutline] = field(default_factory=dict)
    """By file."""
    class_rows: Counter[Class] = field(default_factory=Counter)
    class_weight: Counter[Class] = field(default_factory=Counter)
    class_squared_weight: Counter[Class] = field(default_factory=Counter)
    """Only if the rows have weights."""

    rows_of_classes: Floats | float = 0
    """With `classes`, how many rows have each."""
    listed_values_read: set[tuple[str, str]] = field(default_factory=set)
    """Each value that a filter lists and some row has, as the keys of its column and itself."""
    listed_values_judged: set[tuple[str, str]] = field(default_factory=set)
    """Those of the policy's own filter that some judged row has."""
    strata: dict[int, StratumSizes] = field(default_factory=dict)
    """By the number of the stratification."""

    scores: dict[Model, ScoreProfile] = field(default_factory=dict)
    top_scores: dict[Model, ScoreProfile] = field(default_factory=dict)
    """Only for a fallback threshold."""
    unscored: Counter[Model] = field(default_factory=Counter)
    """The stored rows in which a model has no score, as `undecided` allows."""
    unlike_baseline: int = 0
    """The rows on which the baseline's output is not the model's."""
    unlike_labels: int = 0
    """The batches in which an output with the label's name is not a copy of the label."""
    false_alarms_that_pay: int = 0
    """The negatives that cost less when flagged."""

    whole_counts: int = 0
    """How many counts are written with no decimal point."""
    counts_like_thousands: Faults = field(default_factory=Faults)
    """The counts such as 1.000, which are faults only beside those."""

    def __add__(self, following: "DataProfile") -> "DataProfile":
        sums = {
            each.name: _add(getattr(self, each.name), getattr(following, each.name))
            for each in fields(self)
        }
        sums["first_seen"] = following.first_seen | self.first_seen
        return DataProfile(**sums)


def _add(first: Any, second: Any) -> Any:
    """Sets add as their union, and dicts by key."""
    if isinstance(first, set):
        return first | second
    if isinstance(first, Counter):
        total = first.copy()
        total.update(second)
        return total
    if isinstance(first, dict):
        return (
            first
            | second
            | {key: _add(first[key], second[key]) for key in first.keys() & second.keys()}
        )
    return first + second


def commonest_spellings(
    counts: Counter[str], key_of: Callable[[str], str] = label_key
) -> dict[str, str]:
    """The commonest spelling of each key, so that the order of the rows does not matter."""
    rarest_first = sorted(counts, key=lambda text: (-counts[text], text), reverse=True)
    return {key_of(text): text for text in rarest_first}
