"""Which columns a policy reads, and in what form."""

from dataclasses import field, replace
from functools import cached_property

import polars as pl

from evalpolicy.data.outputs import Output, keys_of_role, outputs_of
from evalpolicy.data.strata import FoundQuantiles, QuantilesOfRows, Stratification, stratify
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpec, ColumnSpecs, NamesOfScores, ScoresOfClasses, Tags
from evalpolicy.io.dates.standard_text import standard_text
from evalpolicy.io.dates.style import DateStyle
from evalpolicy.labels import label_key, spelling_key, spelt_several_ways
from evalpolicy.policy import WHOLE, Condition, Grouping, Policy, Slice
from evalpolicy.policy.booleans import columns_with_letters_for_booleans
from evalpolicy.policy.cost_matrix import CostMatrix
from evalpolicy.policy.keys.columns import ClassScores, is_pattern
from evalpolicy.policy.keys.costs import MatrixCosts
from evalpolicy.policy.keys.cuts import Periods, Quantiles
from evalpolicy.policy.task import Model
from evalpolicy.words import quote

_NUMERIC_ROLES = ("score", "prediction_score", "baseline_score", "count", "weight")
_CLASS_ROLES = ("label", "prediction")
_MEANS_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}


def _merged(earlier: ColumnSpec, later: ColumnSpec) -> ColumnSpec:
    """One spec for two uses of a column."""
    if earlier.holds != later.holds:
        message = (
            f"the column {quote(earlier.name)} has several values a row as the {earlier.role}, "
            f"so it cannot be a {later.role} too"
        )
        raise PolicyError(Problem(message, "Name one of its values, or another column."))
    return replace(
        earlier,
        as_text=earlier.as_text or later.as_text,
        as_numbers=earlier.as_numbers or later.as_numbers,
        as_dates=earlier.as_dates or later.as_dates,
        optional=earlier.optional and later.optional,
        grouping=earlier.grouping or later.grouping,
        told_apart=earlier.told_apart | later.told_apart,
    )


def _missing_labels(policy: Policy) -> set[str]:
    words = set(_MEANS_MISSING)
    if policy.other_labels == "negative":
        # As Python prints a missing value. Without other_labels it is a class that the policy
        # must place.
        words.add("none")
    named = (*policy.positive_class, *policy.negative_class, *policy.classes)
    return {""} | (words - set(map(label_key, named)))


def no_answers_of(policy: Policy) -> frozenset[str]:
    """The keys of the values under `undecided`. An empty cell has all its usual spellings."""
    keys = frozenset(map(label_key, policy.undecided))
    if "" in keys:
        return keys | _missing_labels(policy)
    return keys


def _specs_of_scores(policy: Policy, role: str) -> list[ColumnSpec]:
    """The columns that hold a score for each class."""
    place: ClassScores = getattr(policy.columns, role)
    if is_pattern(place.values):
        of_one = role.removesuffix("s")
        may_be_a_word = bool(policy.undecided)
        return [
            ColumnSpec(name, of_one, as_numbers=True, as_text=may_be_a_word)
            for name in policy.columns_of(role)
        ]
    holds = ScoresOfClasses(
        policy.scored_classes, is_every_class=bool(policy.classes), no_answers=no_answers_of(policy)
    )
    if place.names is None:
        return [ColumnSpec(place.values, role, holds=holds)]
    return [
        ColumnSpec(place.values, role, holds=replace(holds, names_key=label_key(place.names))),
        ColumnSpec(place.names, "names of the scores", holds=NamesOfScores()),
    ]


def _specs_of_role(policy: Policy, role: str) -> list[ColumnSpec]:
    if role.endswith("scores"):
        return _specs_of_scores(policy, role)
    name = policy.roles[role]
    if role in _NUMERIC_ROLES:
        # Only its text tells a listed word from any other cell that is no number.
        may_be_a_word = bool(policy.undecided) and role.endswith("score")
        return [ColumnSpec(name, role, as_numbers=True, as_text=may_be_a_word)]
    optional = role == "label" and not policy.needs_labels
    if role in _CLASS_ROLES and policy.multi_label and not is_pattern(name):
        return [ColumnSpec(name, role, holds=Tags(policy.classes), optional=optional)]
    return [
        ColumnSpec(each, role, as_text=True, optional=optional) for each in policy.columns_of(role)
    ]


def _keyed_specs_of_role(policy: Policy, role: str) -> list[tuple[str, ColumnSpec]]:
    specs = _specs_of_role(policy, role)
    keys = keys_of_role(policy, role)
    # The names of the scores follow the role's own columns.
    keys += [label_key(spec.name) for spec in specs[len(keys) :]]
    return list(zip(keys, specs, strict=True))


def _filter_spec(condition: Condition) -> ColumnSpec:
    if condition.compares_dates:
        return ColumnSpec(condition.column, "filter column", as_dates=True)
    if condition.limits:
        return ColumnSpec(condition.column, "filter column", as_numbers=True)
    # A filter that lists both 4.1 and 4.10 means two values, whatever the data has.
    told_apart = spelt_several_ways(condition.values)
    return ColumnSpec(
        condition.column, "filter column", as_text=True, grouping=True, told_apart=told_apart
    )


def _group_spec(grouping: Grouping) -> ColumnSpec:
    if grouping.cut is None:
        return ColumnSpec(grouping.column, "group", as_text=True, grouping=True)
    if isinstance(grouping.cut, Periods):
        return ColumnSpec(grouping.column, "group", as_dates=True)
    # Only its text tells a missing cell from one that is no number.
    return ColumnSpec(grouping.column, "group", as_text=True, as_numbers=True)


@frozen
class Schema:
    """What a policy needs from the data.

    Columns are known by their keys, and values by theirs: see `labels.py`.
    """

    policy: Policy
    has_baseline_file: bool = False
    may_pool_exports: bool = False
    """Whether the data is several files with no id, which could each be another model's export."""
    settled_columns: ColumnSpecs | None = None
    """The columns with how each is written, where a first pass left that in doubt."""
    quantiles: FoundQuantiles = field(default_factory=dict)
    """The ranges of all `quantiles_wanted`, which take passes of their own."""
    is_of_reference: bool = False
    """Whether it reads the reference, which is cut at the quantiles of the judged rows."""

    @cached_property
    def role_keys(self) -> dict[str, str]:
        """The key of each role's column."""
        return {role: label_key(name) for role, name in self.policy.roles.items()}

    @cached_property
    def identifying_roles(self) -> list[str]:
        """Those of id and cluster that the policy names."""
        return [role for role in ("id", "cluster") if role in self.role_keys]

    @cached_property
    def label_keys(self) -> list[str]:
        """That of the label's column, or of a column for each class."""
        return self.policy.label_keys

    @cached_property
    def outputs(self) -> list[Output]:
        """All that is read of either model."""
        return outputs_of(self.policy, has_baseline_file=self.has_baseline_file)

    @property
    def has_baseline(self) -> bool:
        """Whether the data has a second model's outputs."""
        return any(output.model is Model.BASELINE for output in self.outputs)

    def has_answers(self, model: Model) -> bool:
        """Whether a model's answers need no threshold."""
        predicts = any(output.model is model and not output.is_score for output in self.outputs)
        return predicts or self.policy.is_multi_class

    @cached_property
    def cost_matrix(self) -> CostMatrix | None:
        """The costs of a policy with one class a row."""
        if not isinstance(self.policy.costs, MatrixCosts):
            return None
        return CostMatrix(self.policy.costs, self.policy.class_numbers)

    @cached_property
    def slices(self) -> list[Slice]:
        """Those of the rules and the thresholds that have a filter or groups."""
        slices = [rule.slice.of_rows for rule in self.policy.rules] + self.policy.threshold_slices
        return list(dict.fromkeys(row_slice for row_slice in slices if row_slice != WHOLE))

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Those of every slice."""
        return list(dict.fromkeys(each for row_slice in self.slices for each in row_slice.per))

    @cached_property
    def quantiles_wanted(self) -> list[QuantilesOfRows]:
        """Those that must be found before the rows can be divided into strata."""
        return [
            QuantilesOfRows(grouping.key, grouping.cut.count, row_slice.where)
            for row_slice in self.slices
            for grouping in row_slice.per
            if isinstance(grouping.cut, Quantiles)
        ]

    @cached_property
    def conditions(self) -> list[Condition]:
        """Those of the policy's filter and of every rule's."""
        return [
            *self.policy.where,
            *(condition for row_slice in self.slices for condition in row_slice.where),
        ]

    @cached_property
    def amount_keys(self) -> set[str]:
        """The keys of the count, weight and cost columns."""
        keys = {self.role_keys[role] for role in ("count", "weight") if role in self.role_keys}
        return keys | {label_key(name) for name in self.policy.cost_columns}

    def _uses_of_columns(self) -> list[tuple[str, ColumnSpec]]:
        """Each use, after the key of its column."""
        policy = self.policy
        of_roles = [use for role in policy.roles for use in _keyed_specs_of_role(policy, role)]
        with_several_values = {key for key, spec in of_roles if spec.holds}
        uses = [ColumnSpec(name, "cost", as_numbers=True) for name in policy.cost_columns]
        uses += [_filter_spec(condition) for condition in self.conditions]
        uses += [_group_spec(grouping) for grouping in self.groupings]
        if policy.dataset is not None:
            for name in policy.dataset.columns:
                if label_key(name) in with_several_values:
                    continue
                is_amount = label_key(name) in self.amount_keys
                uses.append(
                    ColumnSpec(name, "dataset column", as_text=not is_amount, as_numbers=is_amount)
                )
        return of_roles + [(label_key(use.name), use) for use in uses]

    @cached_property
    def columns(self) -> ColumnSpecs:
        """Every column to read."""
        if self.settled_columns is not None:
            return self.settled_columns
        columns: ColumnSpecs = {}
        with_letters = columns_with_letters_for_booleans(self.policy)
        for key, use in self._uses_of_columns():
            if key in columns:
                use = _merged(columns[key], use)
            if use.as_dates:
                # Readers parse no dates, and hand over the cells as they are.
                use = replace(use, as_text=True, date_style=DateStyle(self.policy.date_format))
            if label_key(use.name) in with_letters:
                use = replace(use, letters_are_booleans=True)
            columns[key] = use
        return columns

    @cached_property
    def outputs_named_as_the_label(self) -> ColumnSpecs:
        """The columns of a submission whose names its solution has too."""
        return {key: spec for key, spec in self.columns.items() if key != label_key(spec.name)}

    def value_key(self, column: str, value: str) -> str:
        """A value that the policy names, in the form in which that column's values are compared."""
        if ":" in value:
            value = standard_text(pl.Series([value])).item()
        return self.columns[label_key(column)].key_of(value)

    def group_key(self, grouping: Grouping, name: str) -> str:
        """A group that the policy names, in the form in which those of a grouping are compared."""
        if grouping.cut is None:
            return self.value_key(grouping.column, name)
        return spelling_key(name)

    @cached_property
    def listed(self) -> dict[Condition, set[str]]:
        """The keys of the values that each condition lists."""
        return {
            condition: {self.value_key(condition.column, value) for value in condition.values}
            for condition in self.conditions
        }

    @cached_property
    def listed_by_column(self) -> dict[str, set[str]]:
        """The keys of the values that any condition lists, by the key of their column."""
        by_column: dict[str, set[str]] = {}
        for condition, values in self.listed.items():
            if values:
                by_column.setdefault(label_key(condition.column), set()).update(values)
        return by_column

    @cached_property
    def stratifications(self) -> list[Stratification]:
        """A few ways to divide the rows, which between them serve every slice."""
        return stratify(self.slices, self.listed, self.quantiles)

    @cached_property
    def positive_labels(self) -> set[str]:
        """The keys of the positive class's labels."""
        return {label_key(label) for label in self.policy.positive_class}

    @cached_property
    def no_answers(self) -> frozenset[str]:
        """The keys of the values under `undecided`."""
        return no_answers_of(self.policy)

    @cached_property
    def missing_labels(self) -> set[str]:
        """R, SQL and spreadsheets write a word for a missing label.

        It is a class only where the policy says so.
        """
        return _missing_labels(self.policy)
