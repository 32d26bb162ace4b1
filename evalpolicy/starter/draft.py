"""What the user said, what is to be written, and the questions in between."""

import shlex
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import Any

from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key
from evalpolicy.starter.agreement import ENOUGH_ROWS
from evalpolicy.starter.names import TruthRank, truth_rank
from evalpolicy.words import listing

_MOST_CHOICES = 12


@frozen
class Given:
    """The options of `init`. Each answers a question."""

    _: KW_ONLY
    positive_class: str | None = None
    label: str | None = None
    score: str | None = None
    scores: str | None = None
    prediction: str | None = None
    leave_out: tuple[str, ...] = ()
    others_are_negative: bool = False

    @property
    def left_out_keys(self) -> frozenset[str]:
        """The keys of the labels whose rows are not to be judged."""
        return frozenset(map(label_key, self.leave_out))

    @property
    def names_an_output(self) -> bool:
        """Whether the model's output is settled."""
        return bool(self.score or self.scores or self.prediction)

    def leaves_in_doubt(self, labels_name: str, *, rows: int) -> bool:
        """Whether some labels should be doubted if the model's outputs give them.

        Not if the user or their name says that they are true, or the rows are too few to tell.
        """
        is_sure = self.label or truth_rank(labels_name) is TruthRank.TRUTH
        return not is_sure and rows >= ENOUGH_ROWS


class Kind(Enum):
    """Which rules a starter has."""

    TWO_CLASSES = auto()
    SEVERAL_CLASSES = auto()
    SEVERAL_LABELS = auto()
    AUDIT = auto()
    """Of decisions, with no true labels."""


@dataclass
class Draft:
    """A policy, but for its comments and placeholders."""

    kind: Kind
    settings: dict[str, Any] = field(default_factory=dict)
    """The keys that say what the classes and rows are."""
    columns: dict[str, Any] = field(default_factory=dict)
    """By role."""
    groups: list[str] = field(default_factory=list)
    """Those of an audit."""
    notes: list[str] = field(default_factory=list)
    """What its reader should check."""


def option(name: str, value: str) -> str:
    """An option as it can be pasted into a shell."""
    joint = "=" if value.startswith("-") else " "
    return f"--{name}{joint}{shlex.quote(value)}"


def choice(options: Iterable[str]) -> str:
    """The remedy of a question: any one of some options answers it."""
    return f"Add {listing(options, most=_MOST_CHOICES, last='or')}"


def question(message: str, options: Iterable[str]) -> DataError:
    """What is raised where the evidence leaves a rival."""
    return DataError(Problem(message, choice(options)))
