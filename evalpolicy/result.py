"""What a check found. `report/record.py` says which parts of it are stored."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from typing import Literal, NamedTuple, TypeAlias

from evalpolicy.compare import Operator
from evalpolicy.errors import Place
from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy
from evalpolicy.provenance import Provenance
from evalpolicy.words import figure

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Status: TypeAlias = Literal["pass", "fail", "inconclusive", "waived", "shown", "skipped"]
Severity: TypeAlias = Literal["error", "warning"]
Role: TypeAlias = Literal["data", "labels", "baseline", "tune_on", "reference"]

STATUSES_WORST_FIRST: tuple[Status, ...] = (
    "fail",
    "inconclusive",
    "waived",
    "pass",
    "shown",
    "skipped",
)
UNMET: tuple[Status, ...] = ("fail", "inconclusive")
"""The statuses of a rule or a group that is neither known to meet its limit nor excused by a
waiver.
"""


def blocks_release(status: Status, severity: Severity) -> bool:
    """Whether a rule with this status and severity keeps the verdict from being a pass."""
    return severity == "error" and status in UNMET


@frozen
class Counts:
    """The confusion matrix, in rows and never weighted. Undecided rows count as wrong."""

    tp: int
    fp: int
    fn: int
    tn: int


@frozen
class UndecidedCounts:
    """The undecided rows of each of two classes."""

    positives: int
    negatives: int


class ConfusionCell(NamedTuple):
    """The rows of one true class that got one answer."""

    truth: str
    said: str | None
    """None for undecided rows."""
    rows: int


# A result can have many thousands of each type that has slots.
@dataclass(frozen=True, slots=True)
class ClassCounts:
    """The confusion matrix of one class against the rest."""

    name: str
    counts: Counts


@dataclass(frozen=True, slots=True)
class GroupThreshold:
    """The threshold of one group, or of one class."""

    group: dict[str, str | None]
    value: float | None
    """None when none of its rows is flagged."""

    @property
    def name(self) -> str:
        """The group as reports call it."""
        return group_name(self.group.values())


@frozen
class Threshold:
    """The threshold at which the rules were judged, and where it came from."""

    value: float | None = None
    """None when nothing is flagged, or when there is no threshold at all.

    Beside `values` it is the default, which any other group takes, or None if there is none.
    """
    operator: Literal[">=", "<="] | None = None
    """None when there is no threshold: the data holds predicted labels, or no rule needs one."""
    source: Literal["policy", "option", "search", "tuned"] | None = None
    how: str = ""
    """How it was chosen, in words."""
    values: tuple[GroupThreshold, ...] = ()
    """Where each group or class has its own."""
    band: tuple[float | None, float | None] | None = None
    """The low and the high end of the undecided scores. `value` is the one that flags.

    An end that no score reaches is None.
    """

    @property
    def is_searched(self) -> bool:
        """Whether this check searched for it, on the judged rows or on tuning rows."""
        return self.source in ("search", "tuned")

    @property
    def has_default(self) -> bool:
        """Whether groups that `values` lacks have one. After a search they do, if only to flag
        nothing.
        """
        return self.source != "policy" or self.value is not None


@frozen
class Alternative:
    """Another threshold, at which the rules hold, and the total cost there."""

    threshold: float | None
    cost: float | None


def group_name(values: Iterable[str | None]) -> str:
    """A group as reports call it, from its value in each of the columns that are crossed."""
    return ", ".join("(missing)" if value is None else value for value in values)


@dataclass(frozen=True, slots=True)
class Group:
    """The result of a `per` rule on one group of rows."""

    group: dict[str, str | None]
    """The group's value in each `per` column. None stands for a missing value."""
    rows: int
    value: float | None
    """None where the metric is undefined."""
    bound: float | None
    """The confidence bound on the side of the limit."""
    status: Status
    """Under `gap`, `ratio` and `z` a group has no limit of its own: it is shown, skipped, or
    inconclusive if undefined. With `against` it has one, and only the named group is shown.
    """
    limit: float | None = None
    interval: tuple[float, float] | None = None
    """Both ends, under two-sided confidence."""
    numerator: int | None = None
    """With `denominator`, the unweighted rows behind a metric that is a proportion."""
    denominator: int | None = None
    ratio: float | None = None
    """Under `ratio`, the value divided by that of the highest group."""
    sample_needed: int | None = None
    """The denominator that would settle an inconclusive bound, with no further error."""
    effective_size: float | None = None
    """The independent rows that the bound rests on, where that is not `denominator`."""
    metric_value: float | None = None
    """Under `against`, where `value` is the gap, the ratio or the z: the group's own metric."""

    @property
    def name(self) -> str:
        """The group as reports call it."""
        return group_name(self.group.values())


@frozen
class RuleResult:
    """The result of one rule.

    Under `per`, its figures are the worst group's, or those of the gap or ratio.
    """

    id: str
    status: Status
    severity: Severity
    value: float | None
    limit: float | None
    bound: float | None
    sample_needed: int | None
    reason: str
    groups: tuple[Group, ...] = ()
    text: str = ""
    """The rule as written, with its options."""
    measure: str = ""
    operator: Operator | None = None
    interval: tuple[float, float] | None = None
    """Both ends, under two-sided confidence."""
    rationale: str | None = None
    method: str | None = None
    """The name of what gave the bound, or certified the rule. None if nothing did."""
    effective_size: float | None = None
    """The independent rows that the bound on a proportion rests on, where weights or clusters make
    that differ from its rows.
    """
    skipped_rows: int = 0
    """The rows of the groups and the classes that the rule skips."""
    place: Place | None = field(default=None, compare=False, repr=False)
    """Where the policy states the rule."""

    @property
    def blocks_release(self) -> bool:
        """Whether this rule keeps the verdict from being a pass: it is of severity error, unmet and
        not waived.
        """
        return blocks_release(self.status, self.severity)

    @property
    def is_unmet_warning(self) -> bool:
        """Whether this rule would block the release, were its severity error."""
        return self.severity == "warning" and self.status in UNMET


@frozen
class WaiverUse:
    """One of the policy's waivers, and whether the check made use of it."""

    rule: str
    group: dict[str, str | None]
    limit: float | None
    until: date
    owner: str
    reason: str
    state: Literal["used", "unused", "expired"]


@frozen
class DataSummary:
    """The names of the classes, and how many rows were judged."""

    positive: str | None
    """The positive class's name; `negative` is the other side's. With `classes`, both are None."""
    negative: str | None
    rows: int
    left_out: int
    """By the top-level filter."""
    unlabelled: int
    """Counted as negative."""


@frozen
class ConstantCosts:
    """The total costs of the two decisions that need no model."""

    flag_all: float
    flag_none: float


@frozen
class ConstantAnswer:
    """With one class a row, the cheapest answer that needs no model, and its total cost."""

    said: str
    cost: float


@frozen
class Input:
    """One file, Delta table or frame that the check read."""

    role: Role
    path: str | None
    """None for data in memory, and '-' for standard input."""
    size: int | None
    rows: int
    sha256: str | None
    """None for data in memory, a Delta table, and a file that changed before the record was made."""
    table_id: str | None = None
    table_version: int | None = None
    """With `table_id`, what a Delta table has in place of a size and a hash."""

    @property
    def identity(self) -> str | tuple[str, int | None] | None:
        """What is equal for inputs with the same contents, or None if it has nothing of the kind."""
        if self.table_id is not None:
            return self.table_id, self.table_version
        return self.sha256


@frozen
class ThresholdRecord:
    """All that a check takes from the earlier record of --threshold."""

    path: str | None
    """None for a result in memory."""
    sha256: str
    verdict: Verdict
    threshold: Threshold
    """With the `source` and the `how` of the check that chose it, the first in a chain of records."""
    searched_on: tuple[Input, ...]
    """The files that it was searched on, if it was searched."""


@frozen
class Options:
    """The options given beside the policy.

    Paths are relative to the folder that the check ran in.
    """

    as_of: date
    threshold: float | None = None
    baseline_threshold: float | None = None
    encoding: str = "utf-8"
    header: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    baseline: tuple[str, ...] = ()
    tune_on: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    as_of_given: bool = False
    threshold_record: ThresholdRecord | None = None
    """In place of `threshold`, where --threshold names a record."""

    @property
    def gives_threshold(self) -> bool:
        """Whether --threshold is among them, as a number or as a record."""
        return self.threshold is not None or self.threshold_record is not None


def counted_name(measure: str, undecided: str) -> str:
    """What a sweep calls a metric in which undecided rows count as a rule says: recall[positive]."""
    return f"{measure}[{undecided}]"


@frozen
class Point:
    """One threshold of a sweep, or one band."""

    threshold: float | None
    counts: Counts | None
    metrics: dict[str, float | None]
    passed: bool
    """Whether the rules hold there. In a certified search, that takes being certified."""
    rules: dict[str, Status]
    """Each rule's status there, by id."""
    undecided: UndecidedCounts | None = None
    """Those that `counts` has as wrong. None without labels, and where no row can be undecided."""
    band: tuple[float | None, float | None] | None = None
    """As in `Threshold`."""


@frozen
class ScoreShare:
    """One of the reference's bins of scores, with its share of either dataset's rows."""

    _: KW_ONLY
    above: float | None
    """None for the lowest bin, as `up_to` is for the highest."""
    up_to: float | None
    share: float
    reference_share: float

    @property
    def name(self) -> str:
        """Its scores in words, with as many digits as tell its ends apart."""
        digits = 4
        while digits < 17 and figure(self.above, digits) == figure(self.up_to, digits):
            digits += 1
        ends = {"above": self.above, "up to": self.up_to}
        words = [f"{side} {figure(end, digits)}" for side, end in ends.items() if end is not None]
        return " and ".join(words) or "all"


@frozen
class Outlook:
    """What to expect on new rows of a threshold that was searched on the judged rows."""

    metrics: dict[str, float | None]
    """The cost, and each metric that a rule names for all the rows, on as many rows as were judged."""
    likely: bool | None
    """Whether the error rules are likely to hold there.

    None if one of them is `uncovered`, and where several thresholds were searched.
    """
    doubtful: tuple[str, ...] = ()
    """The ids of the error rules that may not hold."""
    uncovered: tuple[str, ...] = ()
    """The ids of those of which it can say nothing."""


def _no_outlook() -> None:
    """The outlook of a threshold that was not searched on the judged rows."""


@frozen
class Outcome:
    """A verdict with its evidence."""

    verdict: Verdict
    policy: Policy
    threshold: Threshold
    alternative: Alternative | None
    counts: Counts | None
    """None with `classes`, without labels, and where no threshold is needed."""
    metrics: dict[str, float | None]
    rules: tuple[RuleResult, ...]
    data: DataSummary
    constant_costs: ConstantCosts | None
    advice: str | None
    """What to change, or which rules conflict."""
    notes: tuple[str, ...]
    waivers: tuple[WaiverUse, ...]
    options: Options
    confusion: tuple[ConfusionCell, ...] | None = None
    """The cells that have rows, in the order of the classes. None under `multi_label` too."""
    classes: tuple[ClassCounts, ...] = ()
    """With `classes`, each against the rest."""
    constant_answer: ConstantAnswer | None = None
    score_shares: tuple[ScoreShare, ...] = ()
    """Of two classes, all the rows' scores against the reference's, if those were read."""
    provenance: Provenance = field(default_factory=Provenance, compare=False)
    inputs: Callable[[], tuple[Input, ...]] = field(default=tuple, compare=False, repr=False)
    """A function, so that files are hashed only when a record is wanted."""
    work_out_outlook: Callable[[], Outlook | None] = field(
        default=_no_outlook, compare=False, repr=False
    )

    @property
    def outlook(self) -> Outlook | None:
        """What to expect on new rows, after a search on the judged ones. It is worked out once."""
        return self.work_out_outlook()

    @property
    def threshold_as_chosen(self) -> Threshold:
        """`threshold`, but if it is an earlier record's, with the source that it first had."""
        if self.options.threshold_record is None:
            return self.threshold
        return self.options.threshold_record.threshold

    @property
    def judges_rows(self) -> bool:
        """Whether each row is right or wrong, which takes labels and a decision."""
        return self.counts is not None or bool(self.classes)

    @property
    def passed(self) -> bool:
        """Whether the verdict is a pass."""
        return self.verdict == "pass"

    @property
    def unmet_warnings(self) -> int:
        """How many rules of severity warning fail or are inconclusive, with no waiver."""
        return sum(rule.is_unmet_warning for rule in self.rules)

    def __bool__(self) -> bool:
        return self.passed
