"""A rule: what to measure, on which rows, and what the value must meet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from evalpolicy.compare import Operator
from evalpolicy.labels import label_key
from evalpolicy.metrics import Counting
from evalpolicy.policy.grammar import (
    METRIC_NAMES,
    Requirement,
    check_limit,
    parse_measure,
    parse_requirement,
)
from evalpolicy.policy.keys.filters import Slice, Where, describe
from evalpolicy.policy.keys.governance import Rename
from evalpolicy.policy.keys.group_options import Against, NamedGroup, SkippedValues
from evalpolicy.policy.keys.grouping import CLASS, Groupings, Per, columns_of
from evalpolicy.policy.keys.rule_options import (
    ConfidenceTextOrNone,
    ShareOfRows,
    SkipText,
    says_none,
)
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.values import (
    Count,
    Invalid,
    Model,
    ParsedBy,
    Text,
    Texts,
)
from evalpolicy.words import counted, percentage

BEATS_CHANCE = "beats-chance"
_MOST_SKIPPED = 0.5
COUNTING_IN_WORDS: dict[Counting, str] = {
    "wrong": "as wrong",
    "positive": "as positive",
    "negative": "as negative",
    "left_out": "left out",
}
RULE_TEXT = {"type": "string", "examples": [f"{name} >= " for name in METRIC_NAMES]}
RequirementText = Annotated[Requirement, ParsedBy(parse_requirement, RULE_TEXT, write=str)]
MeasureText = Annotated[
    Measure, ParsedBy(parse_measure, {"type": "string", "examples": list(METRIC_NAMES)}, write=str)
]


class Rule(Model):
    """An acceptance rule with its options."""

    id: Text | None = Field(
        None, description="A unique name, which waivers refer to. Default: the rule's text."
    )
    require: RequirementText | None = Field(
        None, description="METRIC OP LIMIT, such as: recall >= 0.99"
    )
    show: MeasureText | None = Field(None, description="A metric to report with no limit.")
    per: Per = Field(
        (),
        description=(
            "The column whose every group must meet the rule, or class. A list crosses them. "
            "{column: NAME} with by, edges or quantiles cuts a column into groups."
        ),
    )
    classes: Texts = Field(
        (), alias="class", description="The class, or classes, to judge against the rest."
    )
    where: Where = Field((), description="Judge only the rows that match all of these conditions.")
    against: Against | None = Field(
        None, description="Under gap, ratio or z: the group that each other is compared with."
    )
    skip_groups: SkippedValues = Field((), description="Skip the groups with one of these values.")
    skip_groups_under: SkipText | None = Field(
        None, description="Skip smaller groups: 30, 2%, or {positives: 10}."
    )
    skip_classes_under: Count | None = Field(None, description="Skip classes with fewer rows.")
    skip_missing: bool = Field(False, description="Skip the group that has no value.")
    skip_at_most: ShareOfRows | None = Field(
        None, description="How much the skipped groups may hold. Default: 50%."
    )
    undecided: Counting | None = Field(
        None, description="How undecided rows count. Default: wrong, but a band has no default."
    )
    confidence: ConfidenceTextOrNone | None = Field(
        None,
        description=(
            "The bound must meet the limit too: 95% [two-sided]. "
            "Default: the policy's confidence, which none leaves."
        ),
    )
    severity: Literal["error", "warning"] = Field(
        "error", description="A warning does not change the verdict."
    )
    rationale: Text | None = Field(None, description="Why the rule exists. Reports show it.")
    waivable: bool = Field(
        False, description="Whether a policy that extends this one may waive the rule."
    )

    _says_no_confidence: bool = PrivateAttr(default=False)
    _show_as_written: str = PrivateAttr(default="")
    _name: str | None = PrivateAttr(default=None)
    _files_above: int = PrivateAttr(default=0)
    _renames: tuple[Rename, ...] = PrivateAttr(default=())

    @model_validator(mode="wrap")
    @classmethod
    def _note_spellings(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        rule = validate(value)
        if isinstance(value, dict):
            rule._says_no_confidence = says_none(value.get("confidence"))
            rule._show_as_written = str(value.get("show", ""))
        return rule

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"require": value}
        return value

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        if (self.require is None) == (self.show is None):
            raise Invalid(
                "a rule has either 'require' or 'show'",
                "Write, for example: require: recall >= 0.99",
            )
        if self.measure.spread and not self.per and len(self.classes) < 2:
            raise Invalid(f"{self.measure} compares groups", "Name their column, as in: per: site")
        if self.against:
            self._check_against(self.against)
        if self.require and self.measure.spread == "ratio":
            self._check_limit(self.require)
        for option in ("skip_groups", "skip_groups_under", "skip_missing"):
            if getattr(self, option) and not self.per:
                raise Invalid(
                    f"{option} needs groups", "Name their column, as in: per: site", at=option
                )
        if self.skip_at_most is not None and not (self.skips_groups or self.skip_classes_under):
            remedy = "Remove it, or add skip_groups, skip_groups_under or skip_missing."
            raise Invalid(
                "skip_at_most limits skipped groups, and this rule skips none",
                remedy,
                at="skip_at_most",
            )
        if self.id and label_key(self.id) == BEATS_CHANCE:
            raise Invalid(
                f"{BEATS_CHANCE} is the built-in rule's id", "Choose another id.", at="id"
            )
        return self

    def _check_against(self, against: NamedGroup) -> None:
        if not self.measure.spread:
            raise Invalid(
                "against goes with gap, ratio or z",
                f"Write gap({self.measure}) or ratio({self.measure}), or remove it.",
                at="against",
            )
        if not self.group_keys:
            raise Invalid(f"{self.measure} compares groups", "Name their column, as in: per: site")
        against.check_columns(self.group_keys)
        names = {label_key(key): name for key, name in against.by_column(self.group_keys).items()}
        for grouping in self.slice.per:
            grouping.check_name(names[grouping.key], at="against")

    def _check_limit(self, requirement: Requirement) -> None:
        try:
            check_limit(self.measure, requirement.limit)
        except Invalid as fault:
            fault.at = "require"
            raise

    @cached_property
    def measure(self) -> Measure:
        """What the rule requires or shows."""
        measure = self.show if self.require is None else self.require.measure
        assert measure is not None
        if self.against and measure.spread:
            measure = replace(measure, against=self.against.keys)
        counting = None if self.undecided == "wrong" else self.undecided
        if counting == measure.undecided:
            return measure
        return replace(measure, undecided=counting)

    @cached_property
    def text(self) -> str:
        """The rule as written, with the options that bear on its status."""
        skipping = []
        if self.skip_groups:
            skipping.append(f"skipping [{', '.join(self.skip_groups)}]")
        if self.skip_groups_under:
            skipping.append(f"skipping groups under {self.skip_groups_under}")
        if self.skip_classes_under:
            skipping.append(f"skipping classes under {counted(self.skip_classes_under, 'row')}")
        if self.skip_missing:
            skipping.append("skipping missing")
        if self.skip_at_most is not None:
            skipping.append(f"skipping at most {percentage(self.skip_at_most)}")
        return self._text_with(skipping)

    @property
    def text_without_skipping(self) -> str:
        """`text` without the options that say which groups are skipped."""
        return self._text_with([])

    def _text_with(self, skipping: Sequence[str]) -> str:
        if self.require:
            parts = [self.require.text]
        else:
            parts = [f"show {self.show}"]
        if self.classes:
            parts.append(f"for {', '.join(self.classes)}")
        if self.per:
            parts.append(f"per {', '.join(map(str, self.per))}")
        if self.against:
            parts.append(f"against {self.against}")
        if self.where:
            parts.append(f"where {describe(self.where)}")
        parts += skipping
        if self.undecided:
            parts.append(f"with undecided {COUNTING_IN_WORDS[self.undecided]}")
        if self.confidence:
            parts.append(f"at {self.confidence} confidence")
        return " ".join(part for part in parts if part)

    @cached_property
    def name(self) -> str:
        """What reports call the rule: its id, or else its text."""
        return self.id or self._name or self.text

    @property
    def skips_groups(self) -> bool:
        """Whether it has an option that skips groups of rows."""
        return bool(self.skip_groups or self.skip_groups_under or self.skip_missing)

    @property
    def as_written(self) -> str:
        """Its `require` or its `show`, in the policy's own spelling."""
        if self.require is None:
            return self._show_as_written
        return self.require.text

    @property
    def most_skipped(self) -> float:
        """The largest share of what the rule measures that its skipped groups may hold."""
        if self.skip_at_most is None:
            return _MOST_SKIPPED
        return self.skip_at_most

    @property
    def per_class(self) -> bool:
        """Whether `per` lists the policy's classes."""
        return any(grouping.is_classes for grouping in self.per)

    @property
    def by_class(self) -> bool:
        """Whether it judges classes one by one, each against the rest."""
        return (self.per_class or bool(self.classes)) and self.measure.average is None

    @property
    def has_class_groups(self) -> bool:
        """Whether its groups are told apart by class. Those of a rule for one class are not."""
        return self.by_class and (self.per_class or len(self.classes) > 1)

    @cached_property
    def slice(self) -> Slice:
        """The rows that it looks at, and their groups."""
        columns = tuple(grouping for grouping in self.per if not grouping.is_classes)
        return Slice(self.where, columns, tuple(map(label_key, self.classes)))

    @property
    def group_keys(self) -> tuple[str, ...]:
        """What names each of its groups: the class, then the columns. It is empty if it has none."""
        if self.has_class_groups:
            return (CLASS, *columns_of(self.slice.per))
        return columns_of(self.slice.per)

    @property
    def gates(self) -> bool:
        """Whether the rule bears on the verdict."""
        return self.require is not None and self.severity == "error"

    @property
    def leaves_policy_confidence(self) -> bool:
        """Whether a policy's `confidence` would be its default, but it says `confidence: none`."""
        return self._is_gate_on_an_estimate and self._says_no_confidence

    @property
    def takes_policy_confidence(self) -> bool:
        """Whether a policy's `confidence` is its default."""
        return self._is_gate_on_an_estimate and not self._says_no_confidence

    @property
    def _is_gate_on_an_estimate(self) -> bool:
        return self.gates and self.measure.metric.kind != "count"

    @property
    def uses_baseline(self) -> bool:
        """Whether its limit depends on the baseline model's value."""
        return self.require is not None and self.require.limit.standard == "baseline"

    @property
    def compares_with_reference(self) -> bool:
        """Whether its limit depends on the model's value on the reference."""
        return self.require is not None and self.require.limit.standard == "reference"

    @property
    def has_relative_limit(self) -> bool:
        """Whether its limit depends on either of those."""
        return self.require is not None and self.require.limit.standard is not None

    @property
    def reads_reference(self) -> bool:
        """Whether it needs the reference, for its limit or for its metric."""
        return self.compares_with_reference or self.measure.metric.kind == "stability"

    @property
    def constrains_a_search(self) -> bool:
        """Whether a threshold must meet it to count as passing. No search reads the reference."""
        return self.gates and not self.reads_reference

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
        return self.measure.wants_high(self.operator)

    @property
    def stated_limit(self) -> float | None:
        """Its limit, if that is a plain number."""
        if self.require is None or self.has_relative_limit:
            return None
        return self.require.limit.number

    @property
    def demands_perfection(self) -> bool:
        """Whether its limit on a proportion is a floor of 1 or a ceiling of 0, which no sample shows."""
        perfect = 1 if self.wants_high else 0
        return self.bounds_a_proportion and self.stated_limit == perfect

    @property
    def bounds_a_proportion(self) -> bool:
        """Whether `confidence` would bound one proportion, rather than a difference or another kind
        of metric.
        """
        return (
            self.measure.metric.proportion is not None
            and not self.measure.spread
            and not self.measure.average
            and not self.has_relative_limit
        )

    def with_options(self, **options: Any) -> "Rule":
        """A copy with other options.

        Unlike `model_copy`, it does not carry the cached text along.
        """
        fields = {name: getattr(self, name) for name in Rule.model_fields}
        rule = Rule.model_construct(**(fields | options))
        rule._says_no_confidence = self._says_no_confidence
        rule._show_as_written = self._show_as_written
        rule._name = self._name
        rule._files_above = self._files_above
        rule._renames = self._renames
        return rule

    @property
    def files_above(self) -> int:
        """How far up the chain of `extends` it is stated: 0 in the policy's own file."""
        return self._files_above

    def inherited(self) -> "Rule":
        """A copy for a policy that extends the one which has it."""
        rule = self.with_options()
        rule._files_above += 1
        return rule

    @property
    def columns(self) -> list[str]:
        """Those that its `per` and its `where` name, each once."""
        names = [*columns_of(self.slice.per), *(condition.column for condition in self.where)]
        return list({label_key(name): name for name in names}.values())

    @property
    def renames(self) -> tuple[Rename, ...]:
        """For each of its columns that a child has renamed, the stated name and the present one."""
        return self._renames

    def with_renames(self, renames: tuple[Rename, ...]) -> "Rule":
        """A copy that has these `renames`."""
        rule = self.with_options()
        rule._renames = renames
        return rule

    @property
    def renamed_groupings(self) -> Groupings:
        """The items of `per` that must make several groups, since a child chose their columns.

        One that the rule's own filter holds to a single value is not among them.
        """
        keys = {rename.new_key for rename in self._renames}
        keys -= {label_key(each.column) for each in self.where if len(each.values) == 1}
        return tuple(grouping for grouping in self.slice.per if grouping.key in keys)

    def with_measure(self, measure: Measure) -> "Rule":
        """A copy that measures something else, under the same text."""
        if self.require is None:
            return self.with_options(show=measure)
        return self.with_options(require=replace(self.require, measure=measure))

    def named(self, name: str) -> "Rule":
        """A copy that goes by a name in place of its text. No waiver can refer to that name."""
        rule = self.with_options()
        rule._name = name
        return rule
