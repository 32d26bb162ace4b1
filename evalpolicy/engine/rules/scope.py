"""What a dataset settles about a rule before any threshold: its skipped groups, its waivers, and
any obstacle.
"""

from datetime import date

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.fixed_metrics import is_defined
from evalpolicy.engine.rules.evaluation import Scope
from evalpolicy.engine.rules.naming import GroupFinder, group_to_compare_against
from evalpolicy.engine.rules.skipping import skipped_groups, skipped_too_much
from evalpolicy.engine.rules.waiving import GroupWaivers
from evalpolicy.policy import WHOLE, Rule, Waiver
from evalpolicy.policy.task import Class
from evalpolicy.result import group_name
from evalpolicy.words import listing, shorten


def _one_class(rule: Rule, dataset: Dataset) -> str:
    undefined = f"so {rule.measure.plain} is undefined"
    if dataset.policy.has_classes:
        return f"every row has the same label, {undefined}; add other rows, or judge recall"
    if dataset.groups[WHOLE].rows[Class.POSITIVE].any():
        return f"every row is a positive, {undefined}; add negatives, or judge recall"
    return f"every row is a negative, {undefined}; add positives, or judge fpr"


def _nothing_to_compare_against(rule: Rule, dataset: Dataset, named: int | None) -> str:
    names = dataset.groups[rule.slice].names
    # The groups of a rule for one class go without its name.
    found = listing(shorten(group_name(values[-len(rule.group_keys) :])) for values in names)
    fault = "has no rows" if named is None else "is skipped"
    return (
        f"the group to compare against, {shorten(str(rule.against))}, {fault}; "
        f"the groups are {found}"
    )


def _one_renamed_group(rule: Rule, dataset: Dataset, skipped: Bools) -> str | None:
    """The obstacle of a renamed column that does not divide the rows, as a constant would not."""
    per = rule.slice.per
    keys = dataset.groups[rule.slice].keys
    for grouping in rule.renamed_groupings:
        # Counted from the end, since a class may come first.
        position = per.index(grouping) - len(per)
        if len({keys[group][position] for group in np.flatnonzero(~skipped)}) < 2:
            return (
                f"the renamed column {shorten(grouping.column)} makes only one group to judge; "
                "check the policy's rename"
            )
    return None


def _obstacle_in_the_rows(
    rule: Rule, dataset: Dataset, skipped: Bools, *, named: int | None
) -> str | None:
    groups = dataset.groups[rule.slice]
    if groups.unmatched:
        return f"no row matches {groups.unmatched[0]}"
    if groups.is_empty:
        return "no row matches the filter"
    if not is_defined(rule.measure, dataset):
        return _one_class(rule, dataset)
    if rule.measure.against and (named is None or skipped[named]):
        return _nothing_to_compare_against(rule, dataset, named)
    if skipped.all():
        return "every group is skipped" if rule.slice.per else "every class is skipped"
    if rule.measure.spread and np.count_nonzero(~skipped) < 2:
        return "there are fewer than two groups to compare"
    if rule.require and (obstacle := _one_renamed_group(rule, dataset, skipped)):
        return obstacle
    return skipped_too_much(rule, dataset, skipped)


def _waivers_in_force(rule: Rule, dataset: Dataset, as_of: date) -> GroupWaivers | None:
    in_force = [waiver for waiver in dataset.policy.waivers_of(rule) if waiver.until >= as_of]
    if not in_force:
        return None
    finder = GroupFinder(rule, dataset)
    by_group: list[list[Waiver]] = [[] for _ in range(dataset.groups[rule.slice].count)]
    for waiver in in_force:
        for group in finder.named(waiver.group):
            by_group[group].append(waiver)
    return GroupWaivers(by_group)


def scope_of(
    rule: Rule, dataset: Dataset, *, as_of: date, further_obstacle: str | None = None
) -> Scope:
    """A rule's scope on a day. `further_obstacle` counts if the rows themselves give none."""
    skipped = skipped_groups(rule, dataset)
    named = group_to_compare_against(rule, dataset)
    obstacle = _obstacle_in_the_rows(rule, dataset, skipped, named=named) or further_obstacle
    if named is not None and skipped[named]:
        named = None
    return Scope(skipped, obstacle, _waivers_in_force(rule, dataset, as_of), named=named)
