"""What `explain` found."""

from dataclasses import field
from typing import Any, Literal, TypeAlias

from evalpolicy.frozen import frozen

ErrorKind: TypeAlias = Literal["missed", "false_alarm", "wrong", "undecided", "lost"]
"""`wrong` is any error under `classes`, and `lost` an error that the baseline does not make.

An undecided row is of its own kind, and of no other.
"""


@frozen
class ErrorRates:
    """The share of errors in a segment, and outside it."""

    inside: float
    elsewhere: float


@frozen
class Segment:
    """Rows on which one kind of error is commoner than elsewhere."""

    kind: ErrorKind
    where: dict[str, Any]
    """The filter that gives it, as a rule would state it."""
    rows: int
    """Those on which that error is possible: for `missed`, the positives that were decided."""
    errors: int
    rows_elsewhere: int
    errors_elsewhere: int
    without_stronger: ErrorRates | None
    """Its rates without the rows of stronger segments, where those mask it or inflate it."""
    tested: bool
    """False where weights or clusters void the test that it passed."""


@frozen
class ConfidentError:
    """A misjudged row whose score was far on the wrong side."""

    id: str | None
    place: str
    """Its line or row, and its file if there are several."""
    kind: ErrorKind
    truth: str
    said: str
    score: float


@frozen
class Findings:
    """Where a model's errors are."""

    segments: tuple[Segment, ...] = ()
    """The strongest first."""
    gained: int | None = None
    """The rows that the model gets right and the baseline wrong. None without a baseline."""
    lost: int | None = None
    newly_undecided: int | None = None
    """The rows that only the baseline decides. They are neither gained nor lost."""
    newly_decided: int | None = None
    confident_errors: tuple[ConfidentError, ...] = ()
    searched: tuple[str, ...] = ()
    """The columns in which segments were looked for."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """Why each of the others was not searched."""
    notes: tuple[str, ...] = ()
