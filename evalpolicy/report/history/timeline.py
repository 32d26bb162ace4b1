"""What `history` found: each policy's records in order, and what changed between them."""

import re
from dataclasses import KW_ONLY
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Literal, TypeAlias

from evalpolicy.compare import Operator
from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import BEATS_CHANCE
from evalpolicy.provenance import ModelFile
from evalpolicy.result import Role, Severity, Status, Threshold, Verdict

if TYPE_CHECKING:
    from evalpolicy.review.changes import Change, Effect

Sameness: TypeAlias = Literal["same", "changed", "unknown"]

# What follows the requirement in a rule's text, up to its confidence level.
_SCOPE = re.compile(r"(?s) (for|per|against|where|skipping|with undecided) .*")
_CONFIDENCE = re.compile(r" at [\d.]+%( two-sided)? confidence$")


@frozen
class RuleValue:
    """One rule of one record, without its groups."""

    id: str
    text: str
    measure: str
    severity: Severity
    status: Status
    value: float | None
    operator: Operator | None
    limit: float | None
    bound: float | None

    @property
    def subject(self) -> str:
        """What it measures and on which rows, whatever its limit: 'recall per site'."""
        if self.id == BEATS_CHANCE:
            return BEATS_CHANCE
        scope = _SCOPE.search(_CONFIDENCE.sub("", self.text))
        if scope is None:
            return self.measure
        return self.measure + scope[0]


@frozen
class Record:
    """What a history shows of one record."""

    _: KW_ONLY
    path: str
    created: datetime | None
    """In UTC. Records of release 0.1.0 have none."""
    as_of: date
    as_of_given: bool
    baseline_threshold: float | None
    """That of --baseline-threshold."""
    policy_name: str
    policy_version: str | None
    policy_digest: str | None
    verdict: Verdict
    threshold: Threshold
    rules: tuple[RuleValue, ...]
    commit: str | None
    model: ModelFile | None
    meta: dict[str, str]

    @property
    def time(self) -> datetime:
        """What it is ordered by: `created`, or else the start of its as-of date."""
        return self.created or datetime.combine(self.as_of, time.min, UTC)

    def is_tied_with(self, other: "Record") -> bool:
        """Whether the two do not say which was made first."""
        if self.created and other.created:
            return self.created == other.created
        return self.time.date() == other.time.date()


@frozen
class PolicyChange:
    """How a record's policy differs from that of the one before."""

    effect: "Effect | Literal['unknown']"
    details: "tuple[Change, ...]" = ()
    why_unknown: str | None = None


@frozen
class Changes:
    """How a record differs from the one before it."""

    _: KW_ONLY
    policy: PolicyChange
    inputs: dict[Role, Sameness]
    """For each role that either record has files in."""
    model: Sameness
    threshold: Sameness
    is_tied: bool
    """Whether the records do not say which of the two came first."""

    @property
    def data(self) -> Sameness:
        """Whether any of the inputs changed."""
        if "changed" in self.inputs.values():
            return "changed"
        if "unknown" in self.inputs.values():
            return "unknown"
        return "same"


@frozen
class Entry:
    """A record at its place in a timeline."""

    position: int
    """Counted from 1."""
    record: Record
    changes: Changes | None
    """None for the first."""


Series: TypeAlias = dict[int, RuleValue]
"""One rule through its changes of name and limit, by the positions of the records that have it."""


@frozen
class Timeline:
    """The records of one policy name, from the earliest on."""

    name: str
    entries: tuple[Entry, ...]
    series: tuple[Series, ...]


@frozen
class History:
    """The timelines in order of name, and the files that are in none."""

    timelines: tuple[Timeline, ...]
    problems: tuple[Problem, ...]
    """What should have been a record, and could not be read as one."""
    passed_over: tuple[str, ...]
    """The paths of JSON files of other kinds in the folders."""
