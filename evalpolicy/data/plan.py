"""Which columns a policy reads, and in what form."""

from dataclasses import dataclass
from functools import cached_property

from evalpolicy.data.blocks import Want, Wants
from evalpolicy.labels import label_key
from evalpolicy.policy import WHOLE, Policy, Slice

_NUMERIC_ROLES = ("score", "baseline_score", "count", "weight")
_MEANS_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}


@dataclass(frozen=True)
class Plan:
    """What a policy needs from the data."""

    policy: Policy
    baseline_file: bool = False

    @cached_property
    def keys(self) -> dict[str, str]:
        """The key of each role's column."""
        return {role: label_key(name) for role, name in self.policy.roles.items()}

    @cached_property
    def slices(self) -> list[Slice]:
        return list(dict.fromkeys(rule.slice for rule in self.policy.rules if rule.slice != WHOLE))

    @cached_property
    def wants(self) -> Wants:
        policy, wants = self.policy, dict[str, Want]()

        def want(name: str, role: str, number: bool = False, optional: bool = False) -> None:
            known = wants.get(label_key(name), Want(name, role, optional=True))
            forms = known.text or not number, known.number or number
            wants[label_key(name)] = Want(known.name, known.role, *forms, known.optional and optional)

        for role, name in policy.roles.items():
            want(name, role, role in _NUMERIC_ROLES, optional=role == "label" and not policy.needs_labels)
        for name in policy.cost_columns:
            want(name, "cost", number=True)
        for condition in (*policy.where, *(condition for where in self.slices for condition in where.where)):
            want(condition.column, "filter column", number=bool(condition.limits))
        for name in (name for where in self.slices for name in where.per):
            want(name, "group")
        for name in policy.dataset.columns if policy.dataset else ():
            want(name, "dataset column", number=label_key(name) in self.amounts)
        return wants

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
        return {""} | _MEANS_MISSING - self.positive - set(map(label_key, self.policy.negative_class))
