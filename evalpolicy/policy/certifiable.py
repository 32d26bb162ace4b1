"""Which rules can keep their `confidence` at a threshold that is searched on the judged rows."""

from enum import Enum, auto

from evalpolicy.policy.bounded import why_not_a_simple_sample
from evalpolicy.policy.keys.grouping import as_yaml
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.steering import can_steer
from evalpolicy.policy.undecided import end_of

CERTIFIABLE_METRICS = "recall, fnr, fpr, specificity, flag_rate, clear_rate, precision or fdr"
_FLAGGED = {"tp", "fp"}


class Family(Enum):
    """Rules that flagging more rows moves in the same way. Each has a share of the error rate."""

    HELPED_BY_MORE_FLAGS = auto()
    """As a floor on recall is."""
    HELPED_BY_FEWER_FLAGS = auto()
    """As a ceiling on fpr is."""
    MOVED_EITHER_WAY = auto()
    """As precision is."""


def family_of(rule: Rule) -> Family | None:
    """A rule's family. It has none unless it is on one of `CERTIFIABLE_METRICS`."""
    proportion = rule.measure.metric.proportion
    if proportion is None or proportion.margin == "unflagged":
        return None
    if proportion.margin == "flagged":
        return Family.MOVED_EITHER_WAY
    counts_flagged_rows = {cell in _FLAGGED for cell in proportion.numerator}
    if len(counts_flagged_rows) > 1:
        # Accuracy counts some of each.
        return None
    if counts_flagged_rows == {rule.wants_high}:
        return Family.HELPED_BY_MORE_FLAGS
    return Family.HELPED_BY_FEWER_FLAGS


def _skips_by_what_it_measures(rule: Rule) -> bool:
    """A group's count of positives says something of its precision, and nothing of its recall."""
    skips_small_classes = rule.skip_groups_under is not None and rule.has_class_groups
    return (rule.skips_by_label or skips_small_classes) and rule.measure.rows_read == "rows"


def why_not_certifiable(policy: Policy, rule: Rule) -> str | None:
    """What a certified search cannot do with a rule that needs a threshold, if anything."""
    if policy.searches_a_fallback:
        return "it does not cover a fallback threshold"
    if rule.require is None:
        return "it shows that a limit is met, and gives no bound to show"
    if rule.measure.spread or rule.measure.average or family_of(rule) is None:
        return f"it covers {CERTIFIABLE_METRICS}, not {rule.measure}"
    if policy.searches_a_band and end_of(rule) is None:
        return "under a band it covers the rules that depend on one end"
    if policy.search and not can_steer(policy, rule):
        return f"it covers the rules that steer it, which have per: {as_yaml(policy.search.per)}"
    if rule.uses_baseline:
        return "it covers limits that are numbers, not a baseline"
    if policy.columns.cluster or policy.weights_bear_on(rule.measure):
        return why_not_a_simple_sample(policy)
    if _skips_by_what_it_measures(rule):
        return "skipping groups by their labels would keep only the lucky ones; skip by rows"
    return None


def rules_to_certify(policy: Policy) -> list[Rule]:
    """The rules whose `confidence` a search on the judged rows would have to allow for."""
    return [rule for rule in policy.rules if rule.confidence and rule.needs_threshold]


def can_certify(policy: Policy) -> bool:
    """Whether the policy searches for its threshold, and a certified search covers those rules."""
    if policy.search is None:
        return False
    return not any(why_not_certifiable(policy, rule) for rule in rules_to_certify(policy))
