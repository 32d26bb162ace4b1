"""Which columns a policy reads, and in what form."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from evalpolicy.data.blocks import Want, Wants
from evalpolicy.data.times import standard_text
from evalpolicy.labels import label_key, spelt_several_ways
from evalpolicy.policy import WHOLE, Condition, Policy, Slice

_NUMERIC_ROLES = ("score", "baseline_score", "count", "weight")
_MEANS_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}


@dataclass(frozen=True)
class Plan:
    """What a policy needs from the data."""

    policy: Policy
    baseline_file: bool = False
    may_pool_exports: bool = False
    """Whether the data is several files with no id, which could each be another model's export."""
    settled: Wants | None = None
    """The columns with how each is written, where a first pass left that in doubt."""

    @cached_property
    def keys(self) -> dict[str, str]:
        """The key of each role's column."""
        return {role: label_key(name) for role, name in self.policy.roles.items()}

    @cached_property
    def slices(self) -> list[Slice]:
        return list(dict.fromkeys(rule.slice for rule in self.policy.rules if rule.slice != WHOLE))

    @cached_property
    def wants(self) -> Wants:
        if self.settled is not None:
            return self.settled
        policy = self.policy
        wants: Wants = {}

        def want(name: str, role: str, *, number: bool = False, optional: bool = False, grouping: bool = False) -> None:
            known = wants.get(label_key(name), Want(name, role, optional=True))
            wants[label_key(name)] = replace(
                known,
                text=known.text or not number,
                number=known.number or number,
                optional=known.optional and optional,
                grouping=known.grouping or grouping,
            )

        for role, name in policy.roles.items():
            want(name, role, number=role in _NUMERIC_ROLES, optional=role == "label" and not policy.needs_labels)
        for name in policy.cost_columns:
            want(name, "cost", number=True)
        for condition in self.conditions:
            want(condition.column, "filter column", number=bool(condition.limits), grouping=bool(condition.values))
            # A filter that lists both 4.1 and 4.10 means two values, whatever the data has.
            listed = wants[label_key(condition.column)]
            told_apart = listed.told_apart | spelt_several_ways(condition.values)
            wants[label_key(condition.column)] = replace(listed, told_apart=told_apart)
        for name in (name for where in self.slices for name in where.per):
            want(name, "group", grouping=True)
        for name in policy.dataset.columns if policy.dataset else ():
            want(name, "dataset column", number=label_key(name) in self.amounts)
        return wants

    @cached_property
    def conditions(self) -> list[Condition]:
        """Those of the policy's filter and of every rule's."""
        return [*self.policy.where, *(condition for where in self.slices for condition in where.where)]

    def value_key(self, column: str, value: str) -> str:
        """A value that the policy names, in the form in which that column's values are compared."""
        if ":" in value:
            value = standard_text(pl.Series([value])).item()
        return self.wants[label_key(column)].key_of(value)

    @cached_property
    def listed(self) -> dict[Condition, set[str]]:
        """The keys of the values that each condition lists."""
        return {c: {self.value_key(c.column, value) for value in c.values} for c in self.conditions}

    @cached_property
    def amounts(self) -> set[str]:
        """The keys of the count, weight and cost columns."""
        own = [self.keys[role] for role in ("count", "weight") if role in self.keys]
        return {*own, *map(label_key, self.policy.cost_columns)}

    @cached_property
    def positive(self) -> set[str]:
        return set(map(label_key, self.policy.positive_class))

    @cached_property
    def missing(self) -> set[str]:
        """R, SQL and spreadsheets write a word for a missing label. It is a class only where the policy says so."""
        words = set(_MEANS_MISSING)
        if self.policy.other_labels == "negative":
            # As Python prints a missing value. Without other_labels it is a class that the policy must place.
            words.add("none")
        return {""} | words - self.positive - set(map(label_key, self.policy.negative_class))
