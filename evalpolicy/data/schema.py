"""Which columns a policy reads, and in what form."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from evalpolicy.data.strata import Stratification, stratify
from evalpolicy.io.columns import ColumnSpec, ColumnSpecs
from evalpolicy.io.times import standard_text
from evalpolicy.labels import label_key, spelt_several_ways
from evalpolicy.policy import WHOLE, Condition, Policy, Slice
from evalpolicy.policy.task import Model

_NUMERIC_ROLES = ("score", "baseline_score", "count", "weight")
_MEANS_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}


@dataclass(frozen=True)
class Output:
    """Where a model's output is."""

    key: str | None
    """That of its column. None stands for the baseline's own file."""
    is_score: bool
    """Otherwise it is a predicted label."""


def _merged(earlier: ColumnSpec, later: ColumnSpec) -> ColumnSpec:
    """One spec for two uses of a column."""
    return replace(
        earlier,
        as_text=earlier.as_text or later.as_text,
        as_numbers=earlier.as_numbers or later.as_numbers,
        optional=earlier.optional and later.optional,
        grouping=earlier.grouping or later.grouping,
        told_apart=earlier.told_apart | later.told_apart,
    )


def _filter_spec(condition: Condition) -> ColumnSpec:
    if condition.limits:
        return ColumnSpec(condition.column, "filter column", as_numbers=True)
    # A filter that lists both 4.1 and 4.10 means two values, whatever the data has.
    told_apart = spelt_several_ways(condition.values)
    return ColumnSpec(
        condition.column, "filter column", as_text=True, grouping=True, told_apart=told_apart
    )


@dataclass(frozen=True)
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

    @cached_property
    def role_keys(self) -> dict[str, str]:
        """The key of each role's column."""
        return {role: label_key(name) for role, name in self.policy.roles.items()}

    @cached_property
    def identifying_roles(self) -> list[str]:
        """Those of id and cluster that the policy names."""
        return [role for role in ("id", "cluster") if role in self.role_keys]

    @cached_property
    def outputs(self) -> dict[Model, Output]:
        """The output of each model that the data has."""
        keys = self.role_keys
        is_score = "score" in keys
        outputs = {Model.JUDGED: Output(keys.get("score") or keys["prediction"], is_score)}
        if self.has_baseline_file:
            outputs[Model.BASELINE] = Output(None, is_score)
        elif "baseline_score" in keys:
            outputs[Model.BASELINE] = Output(keys["baseline_score"], is_score=True)
        return outputs

    @cached_property
    def slices(self) -> list[Slice]:
        """Those of the rules that have a filter or groups."""
        return list(dict.fromkeys(rule.slice for rule in self.policy.rules if rule.slice != WHOLE))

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

    def _uses_of_columns(self) -> list[ColumnSpec]:
        policy = self.policy
        uses = []
        for role, name in policy.roles.items():
            is_numeric = role in _NUMERIC_ROLES
            optional = role == "label" and not policy.needs_labels
            uses.append(
                ColumnSpec(
                    name, role, as_text=not is_numeric, as_numbers=is_numeric, optional=optional
                )
            )
        uses += [ColumnSpec(name, "cost", as_numbers=True) for name in policy.cost_columns]
        uses += [_filter_spec(condition) for condition in self.conditions]
        for row_slice in self.slices:
            uses += [
                ColumnSpec(name, "group", as_text=True, grouping=True) for name in row_slice.per
            ]
        if policy.dataset is not None:
            for name in policy.dataset.columns:
                is_amount = label_key(name) in self.amount_keys
                uses.append(
                    ColumnSpec(name, "dataset column", as_text=not is_amount, as_numbers=is_amount)
                )
        return uses

    @cached_property
    def columns(self) -> ColumnSpecs:
        """Every column to read."""
        if self.settled_columns is not None:
            return self.settled_columns
        columns: ColumnSpecs = {}
        for use in self._uses_of_columns():
            key = label_key(use.name)
            if key in columns:
                use = _merged(columns[key], use)
            columns[key] = use
        return columns

    def value_key(self, column: str, value: str) -> str:
        """A value that the policy names, in the form in which that column's values are compared."""
        if ":" in value:
            value = standard_text(pl.Series([value])).item()
        return self.columns[label_key(column)].key_of(value)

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
        return stratify(self.slices, self.listed)

    @cached_property
    def positive_labels(self) -> set[str]:
        """The keys of the positive class's labels."""
        return {label_key(label) for label in self.policy.positive_class}

    @cached_property
    def missing_labels(self) -> set[str]:
        """R, SQL and spreadsheets write a word for a missing label.

        It is a class only where the policy says so.
        """
        words = set(_MEANS_MISSING)
        if self.policy.other_labels == "negative":
            # As Python prints a missing value. Without other_labels it is a class that the policy
            # must place.
            words.add("none")
        classes = self.positive_labels | {label_key(label) for label in self.policy.negative_class}
        return {""} | (words - classes)
