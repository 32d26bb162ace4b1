"""The order in which every format lists a rule's groups."""

import heapq

from evalpolicy.policy.grammar import parse_measure
from evalpolicy.report.wording import WORST_FIRST
from evalpolicy.result import Group, RuleResult

_RANKS = {status: rank for rank, status in enumerate(WORST_FIRST)}


def compared_values(rule: RuleResult) -> list[float]:
    """The values of the groups that are defined and not skipped."""
    return [group.value for group in rule.groups if group.value is not None and group.status != "skipped"]


def worst_groups(rule: RuleResult, most: int) -> list[Group]:
    """Up to `most` groups, by status and then by how bad the value is. Skipped groups come last."""
    if not rule.groups:
        return []
    measure = parse_measure(rule.measure)
    values = compared_values(rule)
    middle = (min(values) + max(values)) / 2 if values else 0
    high_is_bad = rule.operator in ("<=", "<") if rule.operator else measure.better == "lower"

    def margin(group: Group) -> float:
        value = group.value or 0
        if measure.spread:
            # Both ends decide a gap or a ratio, so it is the middle that is left out.
            return -abs(value - middle)
        above = value - (group.limit or 0)
        return -above if high_is_bad else above

    def badness(group: Group) -> tuple[int, bool, float]:
        return _RANKS[group.status], group.value is None, margin(group)

    return heapq.nsmallest(most, rule.groups, key=badness)


def in_reading_order(rule: RuleResult, groups: list[Group]) -> list[Group]:
    """The groups of a gap or a ratio from the lowest to the highest, and any others as they are."""
    if not groups or not parse_measure(rule.measure).spread:
        return groups
    return sorted(groups, key=lambda group: (_RANKS[group.status], group.value or 0))
