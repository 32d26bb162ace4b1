"""Faults that lie between the keys of a policy."""

from collections.abc import Callable, Iterator
from itertools import islice

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.bounded import why_no_bound
from evalpolicy.policy.checks.class_rules import check_class_names, rules_fit_classes
from evalpolicy.policy.checks.class_settings import settings_fit_classes, tests_fit_classes
from evalpolicy.policy.checks.comparisons import comparisons_fit
from evalpolicy.policy.checks.p_values import p_values_fit
from evalpolicy.policy.checks.undecided import undecided_rows_fit
from evalpolicy.policy.governance import unusable_grants
from evalpolicy.policy.grammar import check_range
from evalpolicy.policy.inheritance.rename_checks import rename_without_parent
from evalpolicy.policy.keys.columns import SUBMITTED_ROLES, is_pattern
from evalpolicy.policy.keys.grouping import CLASS, columns_of, is_class
from evalpolicy.policy.keys.waivers import Waiver
from evalpolicy.policy.model import Policy
from evalpolicy.policy.reference import rules_fit_the_reference
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import Invalid
from evalpolicy.words import listing, quote, suggestion

_MOST_OF_A_KIND = 100
"""Finding a near spelling is slow, and nobody reads more faults than this."""


def _has_positive_class(policy: Policy) -> Iterator[Problem]:
    if not policy.complete:
        yield policy.problem(
            (),
            "positive_class is missing",
            "Name the label to catch, as in: positive_class: fraud. For more than two, list them under classes.",
        )


def _has_gate(policy: Policy) -> Iterator[Problem]:
    if not any(rule.gates for rule in policy.rules):
        message = "the policy has no rule of severity error, so it would pass anything"
        yield policy.problem(("rules",), message, "Add one, as in: rules: [recall >= 0.9]")


def _classes_differ(policy: Policy) -> Iterator[Problem]:
    for label in policy.negative_class:
        if label_key(label) in map(label_key, policy.positive_class):
            yield policy.problem(
                ("negative_class",), f"{quote(label)} is in both classes", "Keep it in one."
            )


def _may_be_a_submission(policy: Policy, role: str) -> bool:
    """Whether an output is laid out as the label is: in one column, or in one for each class."""
    if role not in SUBMITTED_ROLES:
        return False
    return is_pattern(policy.roles[role]) == is_pattern(policy.columns.label)


def _one_role_a_column(policy: Policy) -> Iterator[Problem]:
    seen: dict[str, str] = {}
    for role in policy.roles:
        for name in policy.columns_of(role):
            first_role = seen.setdefault(label_key(name), role)
            if first_role == "label" and _may_be_a_submission(policy, role):
                # Only a run shows whether the labels come from another file.
                seen[label_key(name)] = role
            elif first_role != role:
                message = f"the column {quote(name)} is both the {first_role} and the {role}"
                yield policy.problem(("columns", role), message, "Give each role its own column.")


def _shared_name_means_the_label(policy: Policy) -> Iterator[Problem]:
    """Whoever compares a column with a number, or cuts it into ranges, may well mean the score."""
    as_numbers = {label_key(each.column) for each in policy.conditions if each.limits}
    as_numbers |= {each.key for rule in policy.rules for each in rule.slice.per if each.cut}
    for role, names in policy.outputs_named_as_the_label.items():
        for name in names:
            if label_key(name) in as_numbers:
                message = (
                    f"{quote(name)} names both the label and the {role}, "
                    "so a range of it could mean either"
                )
                remedy = f"List the labels that are meant, or give the {role} its own name."
                yield policy.problem(("columns", role), message, remedy)


def _thresholds_are_blind(policy: Policy) -> Iterator[Problem]:
    """A threshold that knows the label makes any score perfect."""
    columns = {grouping.key for each in policy.threshold_slices for grouping in each.per}
    if label_key(policy.columns.label) in columns:
        message = "a threshold cannot depend on the label, which new rows do not have"
        yield policy.problem(("threshold",), message, "Group by another column.")


def _ids_are_unique(policy: Policy) -> Iterator[Problem]:
    seen: set[str] = set()
    for index, rule in enumerate(policy.rules):
        if rule.name in seen:
            message = f"two rules have the id {quote(rule.name)}"
            yield policy.problem(("rules", index), message, "Remove one, or give each its own id.")
        seen.add(rule.name)


def _money_has_costs(policy: Policy) -> Iterator[Problem]:
    if policy.costs is not None:
        return
    remedy = "Add, for example: costs: {false_negative: 10, false_positive: 1}"
    if policy.is_multi_class:
        remedy = "Add, for example: costs: {error: 1}"
    if policy.search and policy.search.objective.metric.kind == "money":
        yield policy.problem(("threshold",), f"threshold: {policy.threshold} needs costs", remedy)
    for index, rule in enumerate(policy.rules):
        if rule.measure.metric.kind == "money":
            yield policy.problem(("rules", index), f"{rule.measure} needs costs", remedy)


def _predictions_have_no_score(policy: Policy) -> Iterator[Problem]:
    if not policy.columns.prediction:
        return
    remedy = "Remove it, or name a score column in place of the prediction."
    if policy.threshold is not None:
        yield policy.problem(("threshold",), "a predicted label has no threshold", remedy)
    if policy.columns.has_scores:
        return
    remedy = "Remove it, or name the model's scores under columns."
    if policy.higher_score_means == "negative":
        yield policy.problem(("higher_score_means",), "a predicted label has no direction", remedy)
    for index, rule in enumerate(policy.rules):
        if rule.measure.reads_scores:
            yield policy.problem(
                ("rules", index), f"{rule.measure} needs scores, not predicted labels", remedy
            )


def _prediction_score_fits(policy: Policy) -> Iterator[Problem]:
    if not policy.columns.prediction_score or not policy.complete:
        return
    path = ("columns", "prediction_score")
    if not policy.columns.prediction:
        message = "prediction_score is the confidence in a prediction, and none is named"
        remedy = "Name the model's answer under prediction, or write score for a class's own score."
        yield policy.problem(path, message, remedy)
    if policy.higher_score_means == "negative":
        message = "prediction_score takes its direction from the prediction"
        yield policy.problem(("higher_score_means",), message, "Remove it.")
    if policy.multi_label:
        message = "with multi_label, a row has no one answer to be confident in"
        yield policy.problem(path, message, "Remove it, or name each class's score under scores.")
    elif len(policy.classes) > 2:
        for index, rule in enumerate(policy.rules):
            if rule.measure.reads_scores:
                message = (
                    f"{rule.measure} needs scores, "
                    "which prediction_score does not give for more than two classes"
                )
                remedy = "Remove the rule, or name each class's score under columns.scores."
                yield policy.problem(("rules", index), message, remedy)


def _bounds_exist(policy: Policy) -> Iterator[Problem]:
    for index, rule in enumerate(policy.rules):
        if not rule.confidence:
            continue
        if refusal := why_no_bound(policy, rule):
            message = f"no confidence bound for {rule.measure}: {refusal.reason}"
            remedy = f"Remove confidence, or {refusal.alternative}."
            if policy.confidence and rule.takes_policy_confidence:
                remedy = (
                    "Exempt the rule from the policy's confidence with confidence: none, "
                    f"or {refusal.alternative}."
                )
            yield policy.problem(("rules", index, "confidence"), message, remedy)


def _check_waiver(policy: Policy, waiver: Waiver, rule: Rule) -> None:
    if rule.require is None:
        raise Invalid("a rule with 'show' cannot fail", "Remove the waiver.")
    if waiver.group and rule.measure.overall_spread:
        remedy = "Remove group, or give the rule against: NAME, which judges each group."
        raise Invalid(f"{rule.measure} is one value for all groups", remedy, at="group")
    columns = columns_of(rule.slice.per)
    if rule.by_class:
        columns = (CLASS, *columns)
    if not waiver.group_keys.keys() <= set(map(label_key, columns)):
        remedy = "Remove group."
        if columns:
            remedy = f"Name its columns: {listing(columns)}."
        raise Invalid(f"the rule {waiver.rule} has no such groups", remedy, at="group")
    if rule.by_class and policy.has_classes:
        named = [name or "" for column, name in waiver.group.items() if is_class(column)]
        check_class_names(policy, named, at="group")
    if waiver.limit is not None:
        check_range(rule.measure, waiver.limit)


def _waivers_fit(policy: Policy) -> Iterator[Problem]:
    rules = {rule.id: rule for rule in policy.rules if rule.id}
    ids_to_suggest = list(islice(rules, _MOST_OF_A_KIND))
    for index, waiver in enumerate(policy.waivers):
        try:
            if waiver.rule not in rules:
                remedy = (
                    suggestion(waiver.rule, ids_to_suggest)
                    + "A waiver names a rule that has an explicit id."
                )
                raise Invalid(f"no rule has the id {quote(waiver.rule)}", remedy, at="rule")
            _check_waiver(policy, waiver, rules[waiver.rule])
        except Invalid as fault:
            yield policy.problem(("waivers", index, fault.at or "limit"), str(fault), fault.remedy)


def unpinned_columns(policy: Policy) -> Iterator[Problem]:
    """The problem of a dataset whose fingerprint leaves out a column that the policy reads.

    It is not a fault at loading, since `fingerprint` must read such a policy to mend it.
    """
    if policy.dataset and policy.origin.unpinned:
        left_out = listing(map(quote, policy.origin.unpinned))
        message = f"the dataset's fingerprint leaves out {left_out}, which the policy reads"
        yield policy.problem(
            ("dataset",), message, "Paste the block that `evalpolicy fingerprint` prints."
        )


def problems_with_undecided_rows(policy: Policy) -> Iterator[Problem]:
    """Those that a policy which loaded may have once an option lets rows be undecided."""
    yield from undecided_rows_fit(policy)
    yield from _bounds_exist(policy)


# Each check, with the keys whose own faults would make it cry wolf.
_Checks = dict[Callable[[Policy], Iterator[Problem]], set[str]]
_ALWAYS: _Checks = {
    _classes_differ: set(),
    _one_role_a_column: {"columns"},
    _shared_name_means_the_label: {"columns"},
    _thresholds_are_blind: {"columns"},
    _ids_are_unique: set(),
    settings_fit_classes: {"classes", "multi_label", "positive_class", "columns", "costs"},
    rules_fit_classes: {"classes", "multi_label", "positive_class"},
    tests_fit_classes: {"classes", "multi_label", "positive_class"},
    comparisons_fit: {"classes", "multi_label", "positive_class"},
    undecided_rows_fit: {"costs"},
    rules_fit_the_reference: set(),
    _predictions_have_no_score: set(),
    _prediction_score_fits: {"columns", "extends"},
    p_values_fit: set(),
    _bounds_exist: set(),
    _waivers_fit: {"rules", "extends", "rename"},
    rename_without_parent: {"extends"},
    unusable_grants: set(),
}
_WHEN_USED: _Checks = {
    _has_positive_class: {"positive_class", "classes", "extends"},
    _has_gate: {"rules", "extends"},
    _money_has_costs: {"costs", "extends"},
}


def cross_check(policy: Policy, broken: set[str], *, whole: bool) -> list[Problem]:
    """The faults between a policy's keys. `broken` names the keys that have faults of their own.

    With `whole`, the policy must be usable as it is; otherwise it may leave things to a child.
    """
    checks = dict(_ALWAYS)
    if whole:
        checks.update(_WHEN_USED)
    problems: list[Problem] = []
    for check, needed_keys in checks.items():
        if needed_keys.isdisjoint(broken):
            problems += islice(check(policy), _MOST_OF_A_KIND)
    return problems
