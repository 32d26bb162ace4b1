"""Settings and rules that do not fit the policy's undecided rows."""

from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.thresholds import Band, Search
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import Invalid
from evalpolicy.words import quote

_CHOICES = (
    "Give the rule undecided: wrong (each is an error), positive (as if flagged), "
    "negative (as if cleared) or left_out (only the decided rows count)."
)


def _settings(policy: Policy) -> Iterator[Problem]:
    classes = (*policy.positive_class, *policy.negative_class, *policy.classes)
    for value in policy.undecided:
        if label_key(value) in map(label_key, classes):
            message = f"{quote(value)} is both a class and no answer"
            yield policy.problem(("undecided",), message, "Keep it in one place.")
    for key in ("threshold", "baseline_threshold"):
        setting = getattr(policy, key)
        is_a_band = isinstance(setting, Band) or (isinstance(setting, Search) and setting.band)
        if is_a_band and policy.multi_label:
            message = "with multi_label no row is undecided, so there is no band"
            yield policy.problem((key,), message, "Write a number, or one for each class.")
        elif is_a_band and policy.has_classes:
            remedy = "With one class a row, write a number: a row whose top score is under it is undecided."
            yield policy.problem((key,), "a band needs a positive_class", remedy)
    has_a_cost = policy.costs is not None and policy.costs.undecided is not None
    if policy.multi_label and (policy.undecided or has_a_cost):
        message = "with multi_label no row is undecided: an empty answer is no class"
        key = "undecided" if policy.undecided else "costs"
        yield policy.problem((key,), message, "Remove undecided.")
    if policy.searches_a_band and policy.costs is not None and not has_a_cost:
        message = "a band cannot be searched without the cost of an undecided row"
        yield policy.problem(("costs",), message, "Add it to costs, as in: undecided: 2")


def _check_rule(policy: Policy, rule: Rule) -> None:
    measure = rule.measure.plain
    metric = measure.metric
    if metric.name == "quadratic_kappa" and policy.has_undecided and rule.undecided != "left_out":
        message = f"an undecided row is at no distance from its label, so {measure} cannot count it"
        raise Invalid(message, "Give the rule undecided: left_out")
    if rule.undecided is None:
        if policy.has_band and metric.needs_threshold and metric.counts_undecided_as is None:
            raise Invalid(f"under a band, {measure} must say how undecided rows count", _CHOICES)
        return
    if not metric.at_a_point:
        if rule.undecided != "left_out":
            message = f"{measure} reads scores, so a row that has none can only be left out"
            raise Invalid(message, "Write undecided: left_out, or remove it.", at="undecided")
        return
    is_settled = metric.counts_undecided_as == "wrong" or not metric.needs_threshold
    if is_settled or (metric.counts_undecided_as and rule.undecided == "wrong"):
        message = f"{measure} has its own way with undecided rows"
        raise Invalid(message, "Remove undecided from the rule.", at="undecided")
    if policy.has_classes and rule.undecided in ("positive", "negative"):
        message = f"with classes, an undecided row cannot count as {rule.undecided}"
        raise Invalid(message, "Write undecided: wrong or left_out.", at="undecided")


def undecided_rows_fit(policy: Policy) -> Iterator[Problem]:
    """A problem for each setting or rule that does not."""
    yield from _settings(policy)
    for index, rule in enumerate(policy.rules):
        try:
            _check_rule(policy, rule)
        except Invalid as fault:
            yield policy.problem(("rules", index, fault.at or "require"), str(fault), fault.remedy)
