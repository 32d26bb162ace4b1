"""What the first pass learns about the rows. Surveys of blocks add up to the survey of the data."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from evalpolicy.compare import Floats
from evalpolicy.data.evidence import Evidence
from evalpolicy.data.faults import Faults
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy import Filter, Slice
from evalpolicy.words import listing

MOST_GROUPS = 100_000
SAMPLE_STRIDE = 1024
Texts = tuple[str, ...]


@dataclass(frozen=True)
class Span:
    low: float = math.inf
    high: float = -math.inf

    def __add__(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class LabelOutline:
    """A cheap summary of a file's labels in their order. Files whose labels are the same have the same one."""

    rows: int
    positives: int
    positions: int | None
    """The sum of the positives' row numbers, if their order is known."""

    def __add__(self, following: "LabelOutline") -> "LabelOutline":
        positions = None
        if self.positions is not None and following.positions is not None:
            positions = self.positions + following.positions + self.rows * following.positives
        return LabelOutline(self.rows + following.rows, self.positives + following.positives, positions)


@dataclass
class Survey:
    faults: Faults = field(default_factory=Faults)
    rows_read: Counter[int] = field(default_factory=Counter)
    units: dict[int, str] = field(default_factory=dict)
    evidence: Evidence = field(default_factory=Evidence)
    judged: int = 0
    """Rows of the files. Every other count here follows the count column."""
    rows: float = 0
    left_out: float = 0
    unlabelled: float = 0
    labelled: set[bool] = field(default_factory=set)
    labels: Counter[str] = field(default_factory=Counter)
    predictions: Counter[str] = field(default_factory=Counter)
    first_seen: dict[str, int] = field(default_factory=dict)
    """The place of each label's first row, while the labels are few."""
    positive_weight: float = 0
    negative_weight: float = 0
    matched: set[tuple[Filter, str, str]] = field(default_factory=set)
    """Each listed value that some row of its filter has, as the keys of the column and the value."""
    occurring: set[tuple[str, str]] = field(default_factory=set)
    """Each listed value that any row has."""
    groups: dict[Slice, Counter[Texts]] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    wide: set[str] = field(default_factory=set)
    """The score columns that are not all 32-bit."""
    samples: dict[tuple[str, bool], tuple[Floats, ...]] = field(default_factory=dict)
    """Every 1,024th score, by column and by whether it is of positives only."""
    whole_counts: int = 0
    """How many counts are written with no decimal point."""
    counts_like_thousands: Faults = field(default_factory=Faults)
    """The counts such as 1.000, which are faults only among those."""
    label_outlines: dict[int, LabelOutline] = field(default_factory=dict)
    """By file."""
    unlike_baseline: int = 0
    """The rows on which the baseline's output is not the model's."""

    def __add__(self, other: "Survey") -> "Survey":
        total = Survey(**{f.name: _add(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)})
        total.units = self.units | other.units
        total.first_seen = other.first_seen | self.first_seen
        for where, groups in total.groups.items():
            check_group_count(where, groups)
        return total

    def sample(self, column: str, positives_only: bool) -> Floats:
        return np.unique(np.concatenate(self.samples[column, positives_only]))


def _add(a: Any, b: Any) -> Any:
    if isinstance(a, Counter):
        total = a.copy()
        total.update(b)
        return total
    if isinstance(a, dict):
        return a | {key: _add(a[key], value) if key in a else value for key, value in b.items()}
    return a | b if isinstance(a, set) else a + b


def check_group_count(where: Slice, groups: "Counter[Texts] | list[Texts]") -> None:
    if len(groups) > MOST_GROUPS and len({tuple(map(label_key, texts)) for texts in groups}) > MOST_GROUPS:
        message = f"per: {listing(where.per)} makes more than {MOST_GROUPS:,} groups"
        raise DataError(Problem(message, "Group by a coarser column."))


def spellings(counts: Counter[str], key_of: Callable[[str], str] = label_key) -> dict[str, str]:
    """The commonest spelling of each key, so that the order of rows does not matter."""
    ranked = sorted(counts, key=lambda text: (-counts[text], text), reverse=True)
    return {key_of(text): text for text in ranked}
