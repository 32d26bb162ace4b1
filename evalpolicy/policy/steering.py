"""Which rules have a say in a search for several thresholds, or for a fallback threshold."""

from evalpolicy.policy.fallback import is_of_right_and_undecided_rows
from evalpolicy.policy.keys.grouping import meaning_of
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.undecided import end_of, is_a_cap


def can_steer(policy: Policy, rule: Rule) -> bool:
    """Whether each of a rule's values depends on just one of the thresholds that are searched.

    If it is an error rule, it then steers the search. Any other is only checked at the result.
    """
    search = policy.search
    if search is None or not rule.needs_threshold or rule.reads_reference:
        return False
    if search.band:
        return end_of(rule) is not None or is_a_cap(rule)
    if policy.is_multi_class:
        if rule.measure.metric.is_of_undecided_rows:
            return is_a_cap(rule)
        return is_of_right_and_undecided_rows(rule.measure) and not rule.by_class
    if not search.per:
        return True
    if rule.measure.spread:
        return False
    if policy.multi_label:
        return rule.by_class and not rule.slice.per
    return meaning_of(rule.per) == meaning_of(search.per)
