"""A policy in which columns have other names, as a child's `rename` asks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from evalpolicy.labels import label_key
from evalpolicy.policy.keys.costs import Costs
from evalpolicy.policy.keys.filters import Filter
from evalpolicy.policy.keys.governance import Rename
from evalpolicy.policy.keys.grouping import Groupings
from evalpolicy.policy.keys.thresholds import GroupThresholds, Search
from evalpolicy.policy.keys.waivers import Waiver
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule

_Names: TypeAlias = Mapping[str, str]
"""The new name of some columns, by the key of the old."""


def _name(column: str, names: _Names) -> str:
    return names.get(label_key(column), column)


def _filter(where: Filter, names: _Names) -> Filter:
    return tuple(replace(each, column=_name(each.column, names)) for each in where)


def _groupings(per: Groupings, names: _Names) -> Groupings:
    return tuple(replace(each, column=_name(each.column, names)) for each in per)


def _rule(rule: Rule, names: _Names) -> Rule:
    """A rule with the new names, which remembers those that its own file gives."""
    against = rule.against
    if against is not None:
        against = replace(against, columns=tuple(_name(each, names) for each in against.columns))
    renamed = rule.with_options(
        per=_groupings(rule.per, names), where=_filter(rule.where, names), against=against
    )
    stated = _stated_names(rule)
    renames = [Rename(_name(column, stated), _name(column, names)) for column in rule.columns]
    return renamed.with_renames(tuple(each for each in renames if each.old_key != each.new_key))


def _stated_names(rule: Rule) -> _Names:
    """What a rule's own file calls each column that has been renamed since."""
    return {rename.new_key: rename.old for rename in rule.renames}


def _waiver(waiver: Waiver, names: _Names) -> Waiver:
    group = {_name(column, names): value for column, value in waiver.group.items()}
    return waiver.model_copy(update={"group": group})


def _costs(costs: Costs, names: _Names) -> Costs:
    by_outcome = {
        outcome: cost.model_copy(update={"column": _name(cost.column, names)})
        for outcome, cost in costs
        if cost is not None and cost.column
    }
    return costs.model_copy(update=by_outcome)


def with_columns_renamed(policy: Policy, renames: tuple[Rename, ...]) -> Policy:
    """A policy with the new names wherever it has the old ones, except under `columns`."""
    if not renames:
        return policy
    names = {rename.old_key: rename.new for rename in renames}
    values: dict[str, Any] = {
        "rename": policy.rename + renames,
        "rules": tuple(_rule(rule, names) for rule in policy.rules),
        "waivers": tuple(_waiver(waiver, names) for waiver in policy.waivers),
    }
    # A key that is copied counts as stated, so those that have no value are left alone.
    if policy.where:
        values["where"] = _filter(policy.where, names)
    for key in ("threshold", "baseline_threshold"):
        threshold = getattr(policy, key)
        if isinstance(threshold, Search | GroupThresholds):
            values[key] = replace(threshold, per=_groupings(threshold.per, names))
    if policy.cell_costs:
        values["costs"] = _costs(policy.cell_costs, names)
    if policy.dataset:
        columns = tuple(_name(column, names) for column in policy.dataset.columns)
        values["dataset"] = policy.dataset.model_copy(update={"columns": columns})
    return policy.model_copy(update=values)


def with_rules_as_stated(policy: Policy) -> Policy:
    """A policy whose rules, and their waivers, name columns as each rule's own file does."""
    rules = tuple(_rule(rule, _stated_names(rule)) for rule in policy.rules)
    names_by_id = {rule.id: _stated_names(rule) for rule in policy.rules}
    waivers = tuple(_waiver(waiver, names_by_id[waiver.rule]) for waiver in policy.waivers)
    return policy.model_copy(update={"rules": rules, "waivers": waivers})
