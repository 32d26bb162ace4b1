"""What a check found. The JSON record is the serialisation of these types."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date
from typing import Any, Literal, TypeAlias

import polars as pl

from evalpolicy.errors import Place
from evalpolicy.policy import Policy
from evalpolicy.version import __version__

FORMAT_VERSION = 1

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Status: TypeAlias = Literal["pass", "fail", "inconclusive", "waived", "shown", "skipped"]
Role: TypeAlias = Literal["data", "labels", "baseline", "tune_on"]

_UNRECORDED = {"recorded": False}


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
    place: Place | None = field(default=None, compare=False, repr=False, metadata=_UNRECORDED)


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
    inputs: Callable[[], tuple[Input, ...]] = field(default=tuple, compare=False, repr=False, metadata=_UNRECORDED)
    """A function, so that files are hashed only when a record is wanted."""

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The audit record."""
        policy = self.policy
        stored = {
            "name": policy.name,
            "version": policy.version,
            "description": policy.description,
            "resolved": policy.model_dump(mode="json"),
            "files": plain(policy.origin.files),
        }
        own = {f.name: stored if f.name == "policy" else plain(getattr(self, f.name)) for f in recorded_fields(Outcome)}
        versions = {"evalpolicy": __version__, "polars": pl.__version__}
        return {"format_version": FORMAT_VERSION, **own, "inputs": plain(self.inputs()), "versions": versions}


def recorded_fields(kind: Any) -> list[Any]:
    return [f for f in fields(kind) if f.metadata.get("recorded", True)]


def plain(value: Any) -> Any:
    """Results as the dicts, lists, text and numbers that JSON holds."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in recorded_fields(value)}
    return str(value)
