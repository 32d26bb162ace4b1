"""A rule: what to measure, on which rows, and what the value must meet."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from evalpolicy.compare import Operator
from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key
from evalpolicy.metrics import Counting
from evalpolicy.policy.grammar import METRIC_NAMES, Requirement, parse_measure, parse_requirement
from evalpolicy.policy.keys.filters import Slice, Where
from evalpolicy.policy.keys.governance import Rename
from evalpolicy.policy.keys.group_options import Against, SkippedValues
from evalpolicy.policy.keys.grouping import CLASS, Groupings, Per, columns_of
from evalpolicy.policy.keys.rule_options import (
    ConfidenceTextOrNone,
    ShareOfRows,
    SkipText,
    says_none,
)
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.rules.options import check_options
from evalpolicy.policy.rules.text import skipping_in_words, text_with
from evalpolicy.policy.values import (
    Count,
    Invalid,
    Model,
    ParsedBy,
    Text,
    Texts,
)

BEATS_CHANCE = "beats-chance"
_MOST_SKIPPED = 0.5
RULE_TEXT = {"type": "string", "examples": [f"{name} >= " for name in METRIC_NAMES]}
RequirementText = Annotated[Requirement, ParsedBy(parse_requirement, RULE_TEXT, write=str)]
MeasureText = Annotated[
    Measure, ParsedBy(parse_measure, {"type": "string", "examples": list(METRIC_NAMES)}, write=str)
]


@frozen
class _Notes:
    """What a rule remembers beyond its options: how it was spelt, and how it was inherited."""

    says_no_confidence: bool = False
    show_as_written: str = ""
    name: str | None = None
    files_above: int = 0
    renames: tuple[Rename, ...] = ()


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

    _notes: _Notes = PrivateAttr(default_factory=_Notes)

    @model_validator(mode="wrap")
    @classmethod
    def _from_text_or_mapping(
        cls, value: Any, validate: ModelWrapValidatorHandler["Rule"]
    ) -> "Rule":
        if isinstance(value, str):
            return _rule_of_text(value)
        rule = validate(value)
        if isinstance(value, dict):
            rule._notes = _Notes(
                says_no_confidence=says_none(value.get("confidence")),
                show_as_written=str(value.get("show", "")),
            )
        return rule

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        check_options(self)
        if self.id and label_key(self.id) == BEATS_CHANCE:
            raise Invalid(
                f"{BEATS_CHANCE} is the built-in rule's id", "Choose another id.", at="id"
            )
        return self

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
        return text_with(self, skipping_in_words(self))

    @property
    def text_without_skipping(self) -> str:
        """`text` without the options that say which groups are skipped."""
        return text_with(self, skipping=[])

    @cached_property
    def name(self) -> str:
        """What reports call the rule: its id, or else its text."""
        return self.id or self._notes.name or self.text

    @property
    def skips_groups(self) -> bool:
        """Whether it has an option that skips groups of rows."""
        return bool(self.skip_groups or self.skip_groups_under or self.skip_missing)

    @property
    def skips_by_label(self) -> bool:
        """Whether it skips classes, or groups by how many positives or negatives they have."""
        skip = self.skip_groups_under
        if skip is not None and skip.unit in ("positives", "negatives"):
            return True
        return bool(self.skip_classes_under)

    @property
    def as_written(self) -> str:
        """Its `require` or its `show`, in the policy's own spelling."""
        if self.require is None:
            return self._notes.show_as_written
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

    @cached_property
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

    @cached_property
    def group_keys(self) -> tuple[str, ...]:
        """What names each of its groups: the class, then the columns. It is empty if it has none."""
        if self.has_class_groups:
            return (CLASS, *columns_of(self.slice.per))
        return columns_of(self.slice.per)

    @property
    def gates(self) -> bool:
        """Whether the rule bears on the verdict."""
        return self.require is not None and self.severity == "error"

    @cached_property
    def leaves_policy_confidence(self) -> bool:
        """Whether a policy's `confidence` would be its default, but it says `confidence: none`."""
        return self._is_gate_on_an_estimate and self._notes.says_no_confidence

    @property
    def takes_policy_confidence(self) -> bool:
        """Whether a policy's `confidence` is its default."""
        return self._is_gate_on_an_estimate and not self._notes.says_no_confidence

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

        Unlike `model_copy`, it does not carry the cached properties along.
        """
        fields = {name: getattr(self, name) for name in Rule.model_fields}
        rule = Rule.model_construct(**(fields | options))
        rule._notes = self._notes
        return rule

    def _with_notes(self, **notes: Any) -> "Rule":
        rule = self.with_options()
        rule._notes = replace(self._notes, **notes)
        return rule

    @property
    def files_above(self) -> int:
        """How far up the chain of `extends` it is stated: 0 in the policy's own file."""
        return self._notes.files_above

    def inherited(self) -> "Rule":
        """A copy for a policy that extends the one which has it."""
        return self._with_notes(files_above=self.files_above + 1)

    @property
    def columns(self) -> list[str]:
        """Those that its `per` and its `where` name, each once."""
        names = [*columns_of(self.slice.per), *(condition.column for condition in self.where)]
        return list({label_key(name): name for name in names}.values())

    @property
    def renames(self) -> tuple[Rename, ...]:
        """For each of its columns that a child has renamed, the stated name and the present one."""
        return self._notes.renames

    def with_renames(self, renames: tuple[Rename, ...]) -> "Rule":
        """A copy that has these `renames`."""
        return self._with_notes(renames=renames)

    @cached_property
    def renamed_groupings(self) -> Groupings:
        """The items of `per` that must make several groups, since a child chose their columns.

        One that the rule's own filter holds to a single value is not among them.
        """
        keys = {rename.new_key for rename in self._notes.renames}
        keys -= {label_key(each.column) for each in self.where if len(each.values) == 1}
        return tuple(grouping for grouping in self.slice.per if grouping.key in keys)

    def with_measure(self, measure: Measure) -> "Rule":
        """A copy that measures something else, under the same text."""
        if self.require is None:
            return self.with_options(show=measure)
        return self.with_options(require=replace(self.require, measure=measure))

    def named(self, name: str) -> "Rule":
        """A copy that goes by a name in place of its text. No waiver can refer to that name."""
        return self._with_notes(name=name)


@lru_cache(maxsize=1024)
def _rule_of_text(text: str) -> Rule:
    """A rule with no options. Policies share it, and with it all that it has worked out."""
    return Rule.model_validate({"require": text})
