"""What a check found. `report/record.py` says which parts of it are stored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, TypeAlias

from evalpolicy.errors import Place
from evalpolicy.policy import Policy

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Status: TypeAlias = Literal["pass", "fail", "inconclusive", "waived", "shown", "skipped"]
Role: TypeAlias = Literal["data", "labels", "baseline", "tune_on"]


@dataclass(frozen=True)
class Counts:
    """Rows, never weighted."""

    tp: int
    fp: int
    fn: int
    tn: int


@dataclass(frozen=True)
class Threshold:
    value: float | None = None
    """None when nothing is flagged, or when there is no threshold at all."""
    operator: Literal[">=", "<="] | None = None
    """None when there is no threshold: the data holds predicted labels, or no rule needs one."""
    source: Literal["policy", "option", "search", "tuned"] | None = None
    how: str = ""
    """How it was chosen, in words."""


@dataclass(frozen=True)
class Alternative:
    threshold: float | None
    cost: float | None


def group_name(values: Iterable[str | None]) -> str:
    """A group as reports call it, from its value in each of the columns that are crossed."""
    return ", ".join("(missing)" if value is None else value for value in values)


@dataclass(frozen=True, slots=True)
class Group:
    group: dict[str, str | None]
    rows: int
    value: float | None
    bound: float | None
    status: Status
    """Under `gap` and `ratio` a group has no limit of its own: it is shown, skipped, or inconclusive if undefined."""
    limit: float | None = None
    interval: tuple[float, float] | None = None
    numerator: int | None = None
    denominator: int | None = None
    ratio: float | None = None
    sample_needed: int | None = None

    @property
    def name(self) -> str:
        return group_name(self.group.values())


@dataclass(frozen=True)
class RuleResult:
    id: str
    status: Status
    severity: Literal["error", "warning"]
    value: float | None
    limit: float | None
    bound: float | None
    sample_needed: int | None
    reason: str
    groups: tuple[Group, ...] = ()
    text: str = ""
    """The rule as written, with its options."""
    measure: str = ""
    operator: Literal[">=", ">", "<=", "<"] | None = None
    interval: tuple[float, float] | None = None
    """Both ends, under two-sided confidence."""
    rationale: str | None = None
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class WaiverUse:
    rule: str
    group: dict[str, str | None]
    limit: float | None
    until: date
    owner: str
    reason: str
    state: Literal["used", "unused", "expired"]


@dataclass(frozen=True)
class DataSummary:
    positive: str
    """The positive class's name; `negative` is the other side's."""
    negative: str
    rows: int
    left_out: int
    """By the top-level filter."""
    unlabelled: int
    """Counted as negative."""


@dataclass(frozen=True)
class ConstantCosts:
    flag_all: float
    flag_none: float


@dataclass(frozen=True)
class Options:
    """What was given beside the policy. Paths are relative to the folder that the check ran in."""

    as_of: date
    threshold: float | None = None
    baseline_threshold: float | None = None
    encoding: str = "utf-8"
    data: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    baseline: tuple[str, ...] = ()
    tune_on: tuple[str, ...] = ()
    as_of_given: bool = False


@dataclass(frozen=True)
class Input:
    role: Role
    path: str | None
    """None for data in memory, and '-' for standard input."""
    size: int | None
    rows: int
    sha256: str | None
    """None for data in memory, and for a file that changed before the record was made."""


@dataclass(frozen=True)
class Point:
    """One threshold of a sweep."""

    threshold: float | None
    counts: Counts | None
    metrics: dict[str, float | None]
    passed: bool
    rules: dict[str, Status]
    """Each rule's status there, by id."""


@dataclass(frozen=True)
class ScoreBin:
    low: float
    high: float
    positives: int
    negatives: int
    """Without labels, all rows."""


@dataclass(frozen=True)
class CalibrationBin:
    probability: float
    """The mean predicted probability of the positive class."""
    observed: float
    rows: int


@dataclass(frozen=True)
class Curves:
    """What the charts draw, thinned to a few hundred points."""

    points: tuple[Point, ...]
    """From flagging nothing to flagging all."""
    chosen: int | None
    """The index of the judged threshold."""
    baseline: tuple[tuple[float | None, float | None, float | None], ...]
    """The baseline's curve, as (fpr, recall, precision)."""
    scores: tuple[ScoreBin, ...]
    calibration: tuple[CalibrationBin, ...]
    """Empty unless the scores are probabilities and there are labels."""


@dataclass(frozen=True)
class Outcome:
    """A verdict with its evidence."""

    verdict: Verdict
    policy: Policy
    threshold: Threshold
    alternative: Alternative | None
    counts: Counts | None
    """None without labels, and where no threshold is needed."""
    metrics: dict[str, float | None]
    rules: tuple[RuleResult, ...]
    data: DataSummary
    constant_costs: ConstantCosts | None
    advice: str | None
    """What to change, or which rules conflict."""
    notes: tuple[str, ...]
    waivers: tuple[WaiverUse, ...]
    options: Options
    inputs: Callable[[], tuple[Input, ...]] = field(default=tuple, compare=False, repr=False)
    """A function, so that files are hashed only when a record is wanted."""

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed
