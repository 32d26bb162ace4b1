"""Rules, the filters and groups that they apply to, and waivers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, model_validator

from evalpolicy.compare import Operator, is_floor
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy.grammar import Measure, Requirement, parse_measure, parse_requirement
from evalpolicy.policy.values import (
    NUMERIC,
    SCALAR,
    Date,
    Invalid,
    Model,
    Number,
    Text,
    Texts,
    one_or_many,
    parse_count,
    parse_fraction,
    parse_number,
    parse_text,
    parsed_by,
)
from evalpolicy.words import exact, quote, suggestion

BEATS_CHANCE = "beats-chance"
_COMPARISONS: dict[str, Operator] = {"at_least": ">=", "above": ">", "at_most": "<=", "below": "<"}
_MOST_CONFIDENCE = 0.9999
_MOST_SKIPPED = 0.5


@dataclass(frozen=True)
class Condition:
    """A column holds one of `values` (empty text stands for a missing value), or a number within `limits`."""

    column: str
    values: tuple[str, ...] = ()
    limits: tuple[tuple[Operator, float], ...] = ()

    @property
    def meaning(self) -> tuple[str, frozenset[str], frozenset[tuple[Operator, float]]]:
        return label_key(self.column), frozenset(map(spelling_key, self.values)), frozenset(self.limits)

    def __str__(self) -> str:
        values = [value or "(missing)" for value in self.values]
        listed = f"= {values[0]}" if len(values) == 1 else f"in [{', '.join(values)}]"
        tests = [f"{operator} {exact(number)}" for operator, number in self.limits] or [listed]
        return " and ".join(f"{self.column} {test}" for test in tests)


Filter = tuple[Condition, ...]


@dataclass(frozen=True)
class Slice:
    """The rows that a rule looks at, and how they are grouped."""

    where: Filter = ()
    per: tuple[str, ...] = ()


WHOLE = Slice()


def describe(where: Filter) -> str:
    return " and ".join(map(str, where))


def _condition(column: str, test: Any) -> Condition:
    try:
        if not isinstance(test, dict):
            values = test if isinstance(test, list) else [test]
            if not values:
                raise Invalid("the list is empty", "Name at least one value.")
            return Condition(parse_text(column), tuple("" if v in (None, "") else parse_text(v) for v in values))
        if unknown := [name for name in test if name not in _COMPARISONS] or ([] if test else [""]):
            remedy = suggestion(unknown[0], list(_COMPARISONS)) + "Use at_least, above, at_most or below."
            raise Invalid(f"unknown comparison {quote(unknown[0])}", remedy)
        return Condition(parse_text(column), limits=tuple((_COMPARISONS[k], parse_number(v)) for k, v in test.items()))
    except Invalid as fault:
        fault.at = column
        raise


def _filter(value: Any) -> Filter:
    if not isinstance(value, dict):
        raise Invalid("a filter maps columns to values", "Write, for example: {country: [DE, FR], age: {at_least: 65}}")
    return tuple(_condition(column, test) for column, test in value.items())


def _filter_as_written(where: Filter) -> dict[str, Any]:
    names = {operator: name for name, operator in _COMPARISONS.items()}
    return {c.column: {names[op]: x for op, x in c.limits} or [v or None for v in c.values] for c in where}


@dataclass(frozen=True)
class Skip:
    """Groups with less than `size` of `unit` are skipped."""

    unit: Literal["rows", "share", "positives", "negatives"]
    size: float

    def __str__(self) -> str:
        return f"{self.size * 100:.10g}% of rows" if self.unit == "share" else f"{exact(self.size)} {self.unit}"


def _skip(value: Any) -> Skip:
    if isinstance(value, str):
        return Skip("share", parse_fraction(value)) if "%" in value else Skip("rows", parse_count(value))
    for unit in ("positives", "negatives"):
        if isinstance(value, dict) and list(value) == [unit]:
            return Skip(unit, parse_count(value[unit]))
    raise Invalid("expected a group size", "Write 30, 2%, {positives: 10} or {negatives: 10}.")


def _share_of_rows(value: Any) -> float:
    share = parse_number(value)
    if not 0 <= share <= 1:
        raise Invalid(f"{quote(value)} is not a share", "Write one from 0% to 100%, such as 80%.")
    return share


@dataclass(frozen=True)
class Confidence:
    level: float
    two_sided: bool = False

    @property
    def alpha(self) -> float:
        """How often each end may be wrong."""
        return round((1 - self.level) / (2 if self.two_sided else 1), 15)

    def __str__(self) -> str:
        return f"{self.level * 100:.10g}%{' two-sided' if self.two_sided else ''}"


def _confidence(value: Any) -> Confidence:
    text = parse_text(value).lower()
    level = parse_number(text.removesuffix("two-sided").removesuffix("one-sided"))
    if not 0.5 < level <= _MOST_CONFIDENCE:
        raise Invalid("confidence lies above 50% and at most at 99.99%", "Write 95%, or 95% two-sided.")
    return Confidence(level, text.endswith("two-sided"))


def _object_of(keys: Any, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": dict.fromkeys(keys, schema), "additionalProperties": False}


_CELL = {"type": [*SCALAR["type"], "null"]}
_FILTER = {"type": "object", "additionalProperties": {"anyOf": [one_or_many(_CELL), _object_of(_COMPARISONS, NUMERIC)]}}
_SKIP = {"anyOf": [NUMERIC, _object_of(["positives", "negatives"], {"type": "integer"})]}
RULE_TEXT = {"type": "string", "examples": [f"{name} >= " for name in BY_NAME]}
AS_TEXT = PlainSerializer(str, return_type=str)

Where = Annotated[Filter, *parsed_by(_filter, _FILTER), PlainSerializer(_filter_as_written)]
RequirementText = Annotated[Requirement, *parsed_by(parse_requirement, RULE_TEXT), AS_TEXT]
MeasureText = Annotated[Measure, *parsed_by(parse_measure, {"type": "string", "examples": list(BY_NAME)}), AS_TEXT]
SkipText = Annotated[Skip, *parsed_by(_skip, _SKIP), AS_TEXT]
ShareOfRows = Annotated[float, *parsed_by(_share_of_rows, NUMERIC)]
ConfidenceText = Annotated[Confidence, *parsed_by(_confidence, {"type": ["string", "number"]}), AS_TEXT]


class Rule(Model):
    """An acceptance rule with its options."""

    id: Text | None = Field(None, description="A unique name, which waivers refer to. Default: the rule's text.")
    require: RequirementText | None = Field(None, description="METRIC OP LIMIT, such as: recall >= 0.99")
    show: MeasureText | None = Field(None, description="A metric to report with no limit.")
    per: Texts = Field((), description="The column whose every group must meet the rule. A list crosses columns.")
    where: Where = Field((), description="Judge only the rows that match all of these conditions.")
    skip_groups_under: SkipText | None = Field(None, description="Skip smaller groups: 30, 2%, or {positives: 10}.")
    skip_missing: bool = Field(False, description="Skip the group that has no value.")
    skip_at_most: ShareOfRows | None = Field(None, description="How much the skipped groups may hold. Default: 50%.")
    confidence: ConfidenceText | None = Field(None, description="The bound must meet the limit too: 95% [two-sided].")
    severity: Literal["error", "warning"] = Field("error", description="A warning does not change the verdict.")
    rationale: Text | None = Field(None, description="Why the rule exists. Reports show it.")
    waivable: bool = Field(False, description="Whether a policy that extends this one may waive the rule.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"require": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        if (self.require is None) == (self.show is None):
            raise Invalid("a rule has either 'require' or 'show'", "Write, for example: require: recall >= 0.99")
        if self.measure.spread and not self.per:
            raise Invalid(f"{self.measure} compares groups", "Name their column, as in: per: site")
        for option in ("skip_groups_under", "skip_missing"):
            if getattr(self, option) and not self.per:
                raise Invalid(f"{option} needs groups", "Name their column, as in: per: site", at=option)
        if self.skip_at_most is not None and not (self.skip_groups_under or self.skip_missing):
            remedy = "Remove it, or add skip_groups_under or skip_missing."
            raise Invalid("skip_at_most limits skipped groups, and this rule skips none", remedy, at="skip_at_most")
        if self.id and label_key(self.id) == BEATS_CHANCE:
            raise Invalid(f"{BEATS_CHANCE} is the built-in rule's id", "Choose another id.", at="id")
        return self

    @cached_property
    def measure(self) -> Measure:
        measure = self.require.measure if self.require else self.show
        assert measure is not None
        return measure

    @cached_property
    def text(self) -> str:
        """The rule as written, with the options that bear on its status."""
        skipping = [
            self.skip_groups_under and f"skipping groups under {self.skip_groups_under}",
            self.skip_missing and "skipping missing",
            self.skip_at_most is not None and f"skipping at most {self.skip_at_most * 100:.10g}%",
        ]
        return self._text_with(skipping)

    @property
    def text_without_skipping(self) -> str:
        """`text` without the options that say which groups are skipped."""
        return self._text_with([])

    def _text_with(self, skipping: Sequence[object]) -> str:
        parts = [
            self.require.text if self.require else f"show {self.show}",
            self.per and f"per {', '.join(self.per)}",
            self.where and f"where {describe(self.where)}",
            *skipping,
            self.confidence and f"at {self.confidence} confidence",
        ]
        return " ".join(str(part) for part in parts if part)

    @property
    def name(self) -> str:
        return self.id or self.text

    @property
    def most_skipped(self) -> float:
        """The largest share of what the rule measures that its skipped groups may hold."""
        return _MOST_SKIPPED if self.skip_at_most is None else self.skip_at_most

    @property
    def slice(self) -> Slice:
        return Slice(self.where, self.per)

    @property
    def gates(self) -> bool:
        """Whether the rule bears on the verdict."""
        return self.require is not None and self.severity == "error"

    @property
    def uses_baseline(self) -> bool:
        return self.require is not None and self.require.limit.baseline is not None

    @property
    def needs_threshold(self) -> bool:
        """Whether its value depends on which rows are flagged."""
        return self.measure.metric.needs_threshold

    @property
    def operator(self) -> Operator | None:
        """How its value must compare with the limit. A `show` rule has none."""
        if self.require is None:
            return None
        return self.require.operator

    @property
    def wants_high(self) -> bool:
        """Whether its limit is a floor. A `show` rule goes by the metric's own direction."""
        if self.require is None:
            return self.measure.better != "lower"
        return is_floor(self.require.operator)

    @property
    def stated_limit(self) -> float | None:
        """Its limit, if that is a plain number."""
        if self.require is None or self.uses_baseline:
            return None
        return self.require.limit.number

    @property
    def bounds_a_proportion(self) -> bool:
        """Whether `confidence` would bound one proportion, rather than a difference or another kind of metric."""
        return self.measure.metric.proportion is not None and not self.measure.spread and not self.uses_baseline

    def with_options(self, **options: Any) -> "Rule":
        """A copy with other options. Unlike `model_copy`, it does not carry the cached text along."""
        fields = {name: getattr(self, name) for name in Rule.model_fields}
        return Rule.model_construct(**(fields | options))


class Waiver(Model):
    """A dated, owned exception to one rule."""

    rule: Text = Field(description="The explicit id of the rule.")
    group: dict[Text, Text | None] = Field({}, description="Waive only this group, such as {site: Lyon}.")
    limit: Number | None = Field(None, description="The waiver holds only while the value meets this.")
    until: Date = Field(description="The last day on which it holds (UTC).")
    owner: Text = Field(description="Who answers for it.")
    reason: Text = Field(description="Why the rule may be missed for now.")

    @property
    def group_keys(self) -> dict[str, str]:
        return {label_key(column): spelling_key(value or "") for column, value in self.group.items()}

    def __str__(self) -> str:
        group = ", ".join(f"{column} = {value or '(missing)'}" for column, value in self.group.items())
        limit = "" if self.limit is None else f" with limit {exact(self.limit)}"
        return f"{self.rule}{f' for {group}' if group else ''}{limit} until {self.until}"
