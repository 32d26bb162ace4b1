"""The policy as a whole."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pydantic import Field, PrivateAttr

from evalpolicy.errors import Place, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.filters import Where
from evalpolicy.policy.grammar import Measure
from evalpolicy.policy.rule_options import ConfidenceText
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.settings import (
    CHEAPEST,
    Columns,
    Costs,
    DatasetPin,
    PolicyTest,
    Search,
    Threshold,
    Version,
)
from evalpolicy.policy.values import Fraction, Model, Number, Text, Texts
from evalpolicy.policy.waivers import Waiver

KeyPath: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True)
class PolicyFile:
    """One file of a policy, as it was read."""

    path: str
    text: str


@dataclass(frozen=True)
class Origin:
    """Where a policy came from."""

    files: tuple[PolicyFile, ...] = ()
    """The policy's own file, then its parents."""
    places: dict[KeyPath, Place] = field(default_factory=dict)
    unpinned: tuple[str, ...] = ()
    """Columns that the file stating `dataset` reads and leaves out of it."""
    threshold_files: tuple[int, ...] = (0,)
    """The positions in `files` of those that must be edited, all alike, to change the threshold."""
    inherited_rules: tuple[int, ...] = ()
    """For each rule that comes from a parent, the position of its file in `files`."""

    def file_of_rule(self, index: int) -> int:
        """The position in `files` of the one that states a rule."""
        if index < len(self.inherited_rules):
            return self.inherited_rules[index]
        return 0

    def place(self, path: KeyPath) -> Place | None:
        """The position of a key, or of the nearest key around it that was written."""
        return next(
            (self.places[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.places),
            None,
        )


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
    columns: Columns = Field(
        default_factory=Columns.model_construct, description="Where each role is in the data."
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
    costs: Costs | None = Field(
        None, description="What each outcome costs: a number, or {column, times, plus}."
    )
    prevalence: Fraction | None = Field(
        None, description="The share of positives in production, such as 0.1%."
    )
    threshold: Threshold | None = Field(
        None,
        description=(
            "A number, cheapest, cheapest_passing or {maximize: f1}. Default with costs: cheapest."
        ),
    )
    baseline_threshold: Number | None = Field(
        None, description="The threshold that the baseline model runs with."
    )
    confidence: ConfidenceText | None = Field(
        None, description="The default of every error rule that is not on a count, such as 95%."
    )
    rules: tuple[Rule, ...] = Field((), description="The acceptance rules, such as: recall >= 0.99")
    waivers: tuple[Waiver, ...] = Field((), description="Dated exceptions to rules.")
    tests: tuple[PolicyTest, ...] = Field(
        (), description="Cases for the policy itself, run by `evalpolicy test`."
    )
    dataset: DatasetPin | None = Field(
        None, description="The pinned test set, as `evalpolicy fingerprint` prints it."
    )

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def origin(self) -> Origin:
        """Its files, and the place of each key in them."""
        return self._origin

    def located(self, origin: Origin) -> "Policy":
        """A copy with another origin."""
        policy = self.model_copy()
        policy._origin = origin
        return policy

    def problem(self, path: KeyPath, message: str, remedy: str = "") -> Problem:
        """A problem that points at one of its keys."""
        return Problem(message, remedy, self.origin.place(path))

    @property
    def complete(self) -> bool:
        """Whether it can judge data by itself. A parent need not be."""
        return bool(self.positive_class)

    @property
    def fixed_threshold(self) -> float | None:
        """The threshold, if the policy states a number."""
        return self.threshold if isinstance(self.threshold, float) else None

    @property
    def search(self) -> Search | None:
        """How the threshold is searched for, if it is. With costs, the default is the cheapest."""
        if self.threshold is None and self.costs and not self.columns.prediction:
            return CHEAPEST
        return self.threshold if isinstance(self.threshold, Search) else None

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
    def needs_labels(self) -> bool:
        """Whether the data must have true labels."""
        skips = [rule.skip_groups_under.unit for rule in self.rules if rule.skip_groups_under]
        return (
            any(measure.metric.needs_labels for measure in self.measures)
            or bool(self.costs or self.prevalence or {"positives", "negatives"} & set(skips))
            or self.unlabelled == "negative"
            or label_key(self.columns.label) != "label"
        )

    @property
    def roles(self) -> dict[str, str]:
        """The column of each role.

        An unneeded default label gives way to a role that took its name.
        """
        roles = self.columns.by_role
        if not self.needs_labels and list(map(label_key, roles.values())).count("label") > 1:
            del roles["label"]
        return roles

    @property
    def cost_columns(self) -> list[str]:
        """The columns that costs vary with."""
        if self.costs is None:
            return []
        return [cost.column for cost in self.costs.by_cell.values() if cost.column]

    @property
    def filter_and_group_columns(self) -> list[str]:
        """The columns that any `where` or `per` names."""
        conditions = [*self.where, *(condition for rule in self.rules for condition in rule.where)]
        return [condition.column for condition in conditions] + [
            name for rule in self.rules for name in rule.per
        ]

    @property
    def dataset_columns(self) -> list[str]:
        """Every column that the policy reads, except what a model wrote."""
        roles = self.roles
        outputs = [
            label_key(roles.pop(role))
            for role in ("score", "prediction", "baseline_score")
            if role in roles
        ]
        if not self.needs_labels:
            roles.pop("label", None)
        names = [*roles.values(), *self.cost_columns, *self.filter_and_group_columns]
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
