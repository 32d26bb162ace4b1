"""What a rule has to do with undecided rows: whether it caps them, and which end of a band moves it."""

from enum import Enum, auto

from evalpolicy.labels import spelling_key
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule

MOST_UNDECIDED = 0.5
"""The share of its rows beyond which a rule that excuses undecided rows needs a cap on them."""


class End(Enum):
    """An end of a band."""

    FLAGGING = auto()
    """Between flagged and undecided."""
    CLEARING = auto()
    """Between undecided and cleared."""


_CELLS_SET_BY = {
    "wrong": {End.FLAGGING: {"tp", "fn"}, End.CLEARING: {"fp", "tn"}},
    "positive": {End.CLEARING: {"tp", "fp", "fn", "tn"}},
    "negative": {End.FLAGGING: {"tp", "fp", "fn", "tn"}},
    "left_out": {End.FLAGGING: {"tp", "fp"}, End.CLEARING: {"fn", "tn"}},
}
"""By how undecided rows count, the cells that are the same as at one end taken as a threshold."""


def end_of(rule: Rule) -> End | None:
    """The one end of a band that a rule's value depends on, if it is just one."""
    if not rule.needs_threshold:
        return None
    for end, cells in _CELLS_SET_BY[rule.measure.counting].items():
        if rule.measure.cells_read <= cells:
            return end
    return None


def is_a_cap(rule: Rule) -> bool:
    """Whether a rule puts a ceiling on undecided rows, or a floor on the others."""
    metric = rule.measure.metric
    if rule.require is None or rule.measure.spread or not metric.is_of_undecided_rows:
        return False
    return rule.wants_high == (metric.better == "higher")


def _rows_judged(rule: Rule) -> tuple[object, ...]:
    """What settles the groups that a rule skips."""
    values = frozenset(map(spelling_key, rule.skip_groups))
    return rule.per, values, rule.skip_groups_under, rule.skip_missing


def _caps_the_rows_of(policy: Policy, cap: Rule, rule: Rule) -> bool:
    # A child's cap that caps nothing would otherwise ease an inherited rule.
    if cap.files_above < rule.files_above:
        return False
    if cap.has_relative_limit:
        # The baseline or the reference may be nearly all undecided too.
        return False
    if any(waiver.limit is None for waiver in policy.waivers_of(cap)):
        return False
    if cap.skips_groups and _rows_judged(cap) != _rows_judged(rule):
        return False
    where = {condition.meaning for condition in rule.where}
    return not cap.where or {condition.meaning for condition in cap.where} == where


def is_capped(policy: Policy, rule: Rule) -> bool:
    """Whether an error rule caps a rule's undecided rows.

    A cap that filters or skips rows counts only for rules that do the same.
    """
    caps = (cap for cap in policy.rules if cap.gates and is_a_cap(cap))
    return any(_caps_the_rows_of(policy, cap, rule) for cap in caps)


def _excuses_undecided_rows(policy: Policy, rule: Rule) -> bool:
    if rule.undecided not in (None, "wrong"):
        return True
    # An undecided row is no class's false alarm, so it cannot count against precision or fpr.
    cells = rule.measure.cells_read
    ignores_misses = "fn" not in cells and bool(cells & {"fp", "tn"})
    # Nor against the ratio of recall to fpr or to the share flagged, which fall together.
    is_such_a_ratio = rule.measure.metric.name in ("lr_positive", "lift")
    return policy.has_classes and (ignores_misses or is_such_a_ratio)


def needs_a_cap(policy: Policy, rule: Rule) -> bool:
    """Whether abstaining could pass a rule: it excuses undecided rows, and no error rule caps them."""
    if rule.require is None or not _excuses_undecided_rows(policy, rule):
        return False
    return policy.has_undecided and not is_capped(policy, rule)


def is_guarded_within_a_class(measure: Measure) -> bool:
    """Whether the guard holds for each class that a measure reads, as well as for all the rows.

    It does where the measure is of one class, as recall is, or sets one against the other. A mean
    over rows or over answers, such as accuracy, `brier` or precision, claims nothing of a class.
    """
    metric = measure.metric
    if measure.counting != "left_out" or metric.kind in ("money", "probability"):
        return False
    if metric.kind == "count":
        # Rows that are left out are no errors, so `fn` falls as `fnr` can.
        return metric.better == "lower" and measure.rows_read != "rows"
    if metric.of_all_classes or measure.average == "micro":
        return False
    return metric.proportion is None or measure.rows_read != "rows"
