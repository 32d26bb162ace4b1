"""The policy as a whole."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from pydantic import Field, PrivateAttr

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.cases import PolicyTest
from evalpolicy.policy.keys.classes import Classes, NoAnswers
from evalpolicy.policy.keys.columns import (
    BASELINE_ROLES,
    OUTPUT_ROLES,
    SUBMITTED_ROLES,
    Columns,
    column_of_each,
    is_pattern,
)
from evalpolicy.policy.keys.costs import AnyCosts, Costs
from evalpolicy.policy.keys.cuts import Periods
from evalpolicy.policy.keys.dates import DateFormat
from evalpolicy.policy.keys.filters import Condition, Slice, Where
from evalpolicy.policy.keys.governance import Days, Grants, Reason, Renames
from evalpolicy.policy.keys.grouping import CLASSES, Grouping
from evalpolicy.policy.keys.identity import DatasetPin, Version
from evalpolicy.policy.keys.rule_options import ConfidenceText
from evalpolicy.policy.keys.thresholds import (
    CHEAPEST,
    Band,
    BaselineThresholdSetting,
    FixedThreshold,
    GroupThresholds,
    Search,
    ThresholdSetting,
)
from evalpolicy.policy.keys.waivers import Waiver
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.origin import KeyPath, Origin
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import (
    Fraction,
    Model,
    Text,
    Texts,
)


@lru_cache(maxsize=16)
def _numbered(classes: tuple[str, ...]) -> Mapping[str, int]:
    return {label_key(name): number for number, name in enumerate(classes)}


class Policy(Model):
    """What a classifier must do to be released."""

    name: Text | None = Field(None, description="Shown in every report. Default: the file's stem.")
    description: Text | None = Field(None, description="Shown in every report.")
    version: Version | None = Field(
        None, description="MAJOR.MINOR.PATCH. Loosening the policy needs a new major."
    )
    extends: Text | None = Field(
        None, description="A parent policy, relative to this file. Its rules still bind."
    )
    rename: Renames = Field(
        (), description="The data's names for columns that inherited rules name: {sex: gender}."
    )
    children_may_set: Grants = Field(
        (), description="Which of where and prevalence a policy that extends this one may set."
    )
    retired: Reason | None = Field(
        None, description="Why the policy is no longer used. It then judges nothing."
    )
    classes: Classes = Field(
        (), description="Every class, in order. With positive_class, it only orders the scores."
    )
    multi_label: bool = Field(False, description="Whether each class is its own yes or no.")
    positive_class: Texts = Field((), description="The label, or labels, to catch.")
    negative_class: Texts = Field(
        (), description="The labels on the other side. Default: the one other label."
    )
    other_labels: Literal["error", "negative"] = Field(
        "error", description="negative: one class against the rest."
    )
    unlabelled: Literal["error", "negative"] = Field(
        "error", description="negative: rows with no label are negative."
    )
    undecided: NoAnswers = Field(
        (), description='Predictions or scores that mean no answer. "" is an empty cell.'
    )
    columns: Columns = Field(
        default_factory=Columns.model_construct, description="Where each role is in the data."
    )
    scores_are: Literal["logits"] | None = Field(
        None, description="logits: turn columns.scores into probabilities first."
    )
    decision: Literal["highest", "cheapest"] = Field(
        "highest",
        description="With classes: answer by the highest score, or the least expected cost.",
    )
    higher_score_means: Literal["positive", "negative"] = Field(
        "positive",
        description=(
            "positive: flag when score >= threshold. negative: flag when score <= threshold."
        ),
    )
    where: Where = Field(
        (), description="Check and judge only the rows that match all of these conditions."
    )
    date_format: DateFormat | None = Field(
        None, description='How dates that are not ISO 8601 are written, such as "%d/%m/%Y".'
    )
    costs: AnyCosts | None = Field(
        None, description="What each outcome costs, or with classes {error, except}."
    )
    prevalence: Fraction | None = Field(
        None, description="The share of positives in production, such as 0.1%."
    )
    threshold: ThresholdSetting | None = Field(
        None,
        description=(
            "A number, cheapest, cheapest_passing or {maximize: f1}. Default with costs: cheapest."
        ),
    )
    baseline_threshold: BaselineThresholdSetting | None = Field(
        None, description="The threshold that the baseline model runs with."
    )
    confidence: ConfidenceText | None = Field(
        None, description="The default of every error rule that is not on a count, such as 95%."
    )
    rules: tuple[Rule, ...] = Field((), description="The acceptance rules, such as: recall >= 0.99")
    waivers: tuple[Waiver, ...] = Field((), description="Dated exceptions to rules.")
    max_waiver_days: Days | None = Field(
        None, description="How many days ahead a waiver may end. A child may only lower it."
    )
    tests: tuple[PolicyTest, ...] = Field(
        (), description="Cases for the policy itself, run by `evalpolicy test`."
    )
    dataset: DatasetPin | None = Field(
        None, description="The pinned test set, as `evalpolicy fingerprint` prints it."
    )

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _is_given_a_fallback: bool = PrivateAttr(default=False)

    @property
    def origin(self) -> Origin:
        """Its files, and the place of each key in them."""
        return self._origin

    def located(self, origin: Origin) -> "Policy":
        """A copy with another origin."""
        policy = self.model_copy()
        policy._origin = origin
        return policy

    def with_fallback_enabled(self) -> "Policy":
        """A copy for a run whose options give a fallback threshold. Only then are top scores kept."""
        policy = self.model_copy()
        policy._is_given_a_fallback = True
        return policy

    def problem(self, path: KeyPath, message: str, remedy: str = "") -> Problem:
        """A problem that points at one of its keys."""
        return Problem(message, remedy, self.origin.place(path))

    @property
    def complete(self) -> bool:
        """Whether it can judge data by itself. A parent need not be."""
        return bool(self.positive_class or self.classes)

    @property
    def has_classes(self) -> bool:
        """Whether it judges `classes`, rather than a positive class against a negative one."""
        return bool(self.classes) and not self.positive_class

    @property
    def class_numbers(self) -> Mapping[str, int]:
        """Each class's position in `classes`, by its key."""
        return _numbered(self.classes)

    @property
    def is_multi_class(self) -> bool:
        """Whether it has classes, of which each row is one."""
        return self.has_classes and not self.multi_label

    @property
    def flags_by_score(self) -> bool:
        """Whether the judged model's answers come from holding scores against a threshold."""
        return not self.columns.prediction and not self.is_multi_class

    @property
    def operator(self) -> Literal[">=", "<="]:
        """How a flagged score compares with its threshold."""
        return "<=" if self.higher_score_means == "negative" else ">="

    @property
    def negative_labels(self) -> tuple[str, ...]:
        """Of two classes, the labels that it names for the negative one."""
        positive = set(map(label_key, self.positive_class))
        listed = tuple(name for name in self.classes if label_key(name) not in positive)
        return self.negative_class or listed

    @property
    def scored_classes(self) -> tuple[str, ...]:
        """The classes whose `scores` are read."""
        return self.classes or self.positive_class

    @property
    def cell_costs(self) -> Costs | None:
        """Its costs, if they are those of a false negative and a false positive."""
        return self.costs if isinstance(self.costs, Costs) else None

    @property
    def fixed_threshold(self) -> FixedThreshold | None:
        """The threshold, if the policy states a number, or one for each group."""
        return None if isinstance(self.threshold, Search) else self.threshold

    @property
    def search(self) -> Search | None:
        """How the threshold is searched for, if it is. With costs, the default is the cheapest."""
        search = self.threshold
        if search is None and self.cell_costs and self.flags_by_score:
            search = CHEAPEST
        if not isinstance(search, Search):
            return None
        if self.multi_label and not search.per:
            return replace(search, per=(CLASSES,))
        return search

    @property
    def searches_a_band(self) -> bool:
        """Whether it searches for the two ends of a band."""
        return self.search is not None and self.search.band

    @property
    def has_band(self) -> bool:
        """Whether the judged model's rows are undecided in a band of scores."""
        return isinstance(self.threshold, Band) or self.searches_a_band

    @property
    def has_fallback(self) -> bool:
        """Whether, with one class a row, either model's top score is held against a threshold."""
        is_stated = self.threshold is not None or self.baseline_threshold is not None
        return self.is_multi_class and (is_stated or self._is_given_a_fallback)

    @property
    def searches_a_fallback(self) -> bool:
        """Whether it searches for the judged model's threshold of that kind."""
        return self.is_multi_class and self.search is not None

    @property
    def has_undecided(self) -> bool:
        """Whether either model can leave a row undecided."""
        has_a_band = self.has_band or isinstance(self.baseline_threshold, Band)
        return bool(self.undecided) or has_a_band or self.has_fallback

    @property
    def searches_by_group(self) -> bool:
        """Whether it searches for a threshold for each group, or for each class."""
        return self.search is not None and bool(self.search.per)

    @property
    def threshold_slices(self) -> list[Slice]:
        """The groups of rows that have their own thresholds, under either model."""
        if self.has_classes:
            return []
        settings = (self.threshold, self.baseline_threshold)
        with_per = [each for each in settings if isinstance(each, Search | GroupThresholds)]
        return [each.slice for each in with_per if each.per]

    @property
    def measures(self) -> list[Measure]:
        """Everything that the rules and the search ask for."""
        measures = [rule.measure for rule in self.rules]
        if self.search:
            measures.append(self.search.objective)
        return measures

    @property
    def gates_on_decisions(self) -> bool:
        """Whether a rule of severity error depends on which rows are flagged."""
        return any(rule.gates and rule.needs_threshold for rule in self.rules)

    @property
    def reads_reference(self) -> bool:
        """Whether a rule needs the rows of --reference."""
        return any(rule.reads_reference for rule in self.rules)

    @property
    def gates_on_reference_decisions(self) -> bool:
        """Whether such a rule is of severity error, and has a limit that moves with the threshold."""
        return any(
            rule.gates and rule.needs_threshold and rule.reads_reference for rule in self.rules
        )

    @property
    def needs_labels(self) -> bool:
        """Whether the data must have true labels."""
        if self.costs or self.prevalence or self.unlabelled == "negative":
            return True
        if label_key(self.columns.label) != "label":
            return True
        if any(measure.needs_labels for measure in self.measures):
            return True
        return any(rule.skips_by_label for rule in self.rules)

    @property
    def roles(self) -> dict[str, str]:
        """The column of each role.

        An unneeded default label gives way to a role that took its name.
        """
        roles = self.columns.by_role
        if not self.needs_labels and list(map(label_key, roles.values())).count("label") > 1:
            del roles["label"]
        return roles

    def columns_of(self, role: str) -> list[str]:
        """A role's column, or one for each class if it is a pattern."""
        name = self.columns.by_role[role]
        if is_pattern(name) and (role.endswith("scores") or self.multi_label):
            return column_of_each(name, self.scored_classes)
        return [name]

    @property
    def label_keys(self) -> list[str]:
        """The key of the label's column, or of a column for each class."""
        if "label" not in self.roles:
            return []
        return list(map(label_key, self.columns_of("label")))

    @property
    def outputs_named_as_the_label(self) -> dict[str, list[str]]:
        """By role, the model's columns whose name is also that of the label, in another file."""
        label_keys = set(self.label_keys)
        by_role = {
            role: [name for name in self.columns_of(role) if label_key(name) in label_keys]
            for role in self.roles
            if role in SUBMITTED_ROLES
        }
        return {role: names for role, names in by_role.items() if names}

    @property
    def cost_columns(self) -> list[str]:
        """The columns that costs vary with."""
        if self.cell_costs is None:
            return []
        return [cost.column for cost in self.cell_costs.all if cost.column]

    @property
    def conditions(self) -> list[Condition]:
        """Those of its own `where`, and of every rule's."""
        return [*self.where, *(condition for rule in self.rules for condition in rule.where)]

    @property
    def groupings(self) -> list[Grouping]:
        """The columns that any rule or threshold is `per`, with their cuts."""
        slices = [*(rule.slice for rule in self.rules), *self.threshold_slices]
        return [grouping for row_slice in slices for grouping in row_slice.per]

    @property
    def filter_and_group_columns(self) -> list[str]:
        """The columns that any `where` or `per` names."""
        filtered = [condition.column for condition in self.conditions]
        return filtered + [grouping.column for grouping in self.groupings]

    @property
    def reads_dates(self) -> bool:
        """Whether it reads any column as dates."""
        if any(condition.compares_dates for condition in self.conditions):
            return True
        return any(isinstance(grouping.cut, Periods) for grouping in self.groupings)

    @property
    def dataset_columns(self) -> list[str]:
        """Every column that the policy reads, except what a model wrote."""
        outputs: set[str] = set()
        names = []
        for role in self.roles:
            if role in (*OUTPUT_ROLES, *BASELINE_ROLES):
                outputs.update(map(label_key, self.columns_of(role)))
            elif role != "label" or self.needs_labels:
                names += self.columns_of(role)
        outputs.difference_update(self.label_keys)
        names += [*self.cost_columns, *self.filter_and_group_columns]
        by_key = {
            label_key(name): name for name in reversed(names) if label_key(name) not in outputs
        }
        return [by_key[key] for key in sorted(by_key)]

    def weights_bear_on(self, measure: Measure) -> bool:
        """Whether the weight column or `prevalence` changes a measure."""
        if self.columns.weight and measure.metric.kind != "count":
            return True
        return self.prevalence is not None and measure.metric.moves_with_prevalence

    def waivers_of(self, rule: Rule) -> list[Waiver]:
        """The waivers that name a rule, expired or not."""
        return [waiver for waiver in self.waivers if waiver.rule == rule.id]
