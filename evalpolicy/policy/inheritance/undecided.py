"""The undecided rows that a child may not bring in, since abstaining could pass an inherited rule."""

from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.policy.classes import with_rules_read_for_classes
from evalpolicy.policy.keys.thresholds import Band
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.undecided import is_capped
from evalpolicy.words import listing


def keys_that_leave_rows_undecided(policy: Policy) -> list[str]:
    """Those of `undecided`, `threshold` and `baseline_threshold` that do."""
    has_a_threshold = policy.threshold is not None or policy.search is not None
    baseline = policy.baseline_threshold
    does = {
        "undecided": bool(policy.undecided),
        "threshold": policy.has_band or (policy.is_multi_class and has_a_threshold),
        "baseline_threshold": isinstance(baseline, Band)
        or (policy.is_multi_class and baseline is not None),
    }
    return [key for key in does if does[key]]


def _abstaining_can_help(policy: Policy, rule: Rule) -> bool:
    """Whether leaving a row undecided, in place of some answer, can bring a rule nearer its limit."""
    measure = rule.measure
    metric = measure.metric
    if measure.undecided:
        return True
    if not rule.needs_threshold:
        return False
    if measure.spread or rule.has_relative_limit:
        return True
    if metric.name in ("flag_rate", "clear_rate"):
        return not rule.wants_high
    if rule.wants_high != (metric.better == "higher"):
        return True
    if metric.is_of_undecided_rows:
        return False
    if policy.has_classes:
        # An undecided row is no class's false alarm, so only what counts misses alone is safe.
        if metric.name == "accuracy":
            return rule.by_class or measure.average is not None
        return metric.name not in ("recall", "fnr", "tp", "fn", "top_k_accuracy")
    if metric.kind == "money":
        return policy.costs is not None and policy.costs.undecided is not None
    return False


def refused_undecided_rows(parent: Policy, merged: Policy) -> Iterator[Problem]:
    """A problem for each key by which a child could ease a rule whose own file has no cap."""
    allowed = keys_that_leave_rows_undecided(parent)
    added = [key for key in keys_that_leave_rows_undecided(merged) if key not in allowed]
    if not added:
        return
    policy = with_rules_read_for_classes(merged)
    at_risk = [
        rule
        for rule in policy.rules[: len(parent.rules)]
        if rule.gates and _abstaining_can_help(policy, rule)
        # No cap limits the rows that are undecided for the baseline, or in the reference.
        if rule.has_relative_limit or not is_capped(policy, rule)
    ]
    for key in added:
        eased = [rule for rule in at_risk if rule.uses_baseline or key != "baseline_threshold"]
        if not eased:
            continue
        source = merged.origin.files[max(rule.files_above for rule in eased)].path
        names = listing((rule.name for rule in eased), most=3)
        yield merged.problem(
            (key,),
            f"a child cannot leave rows undecided where abstaining could pass the inherited {names}",
            f"Allow them in {source}, with a cap such as undecided_rate <= 20%.",
        )
