"""Rules that do not fit the policy's classes."""

from collections.abc import Iterable, Iterator

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.metrics import BY_NAME
from evalpolicy.metrics.classes import OF_ALL_CLASSES
from evalpolicy.policy.grammar import check_limit
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import Invalid
from evalpolicy.words import quote, suggestion

_TWO_CLASSES = "List classes in place of positive_class"
_OF_SEVERAL_LABELS = ("rows", "exact_match", "cost", "cost_per_row", "savings")
_OF_ONE_LABEL = (
    "rows",
    "accuracy",
    "undecided",
    "undecided_rate",
    "coverage",
    *(name for name in OF_ALL_CLASSES if name != "exact_match"),
)


def check_class_names(policy: Policy, names: Iterable[str], at: str | None = None) -> None:
    """Refuse a name that is none of the policy's classes."""
    for name in names:
        if label_key(name) not in policy.class_numbers:
            remedy = suggestion(name, policy.classes[:1000]) + "Name one that classes lists."
            raise Invalid(f"{quote(name)} is not one of the classes", remedy, at=at)


def _check_under_two_classes(rule: Rule) -> None:
    if rule.measure.average or rule.measure.metric.of_all_classes:
        raise Invalid(f"{rule.measure} needs classes", f"{_TWO_CLASSES}, or judge another metric.")
    for key, value in (("class", rule.classes), ("skip_classes_under", rule.skip_classes_under)):
        if value:
            raise Invalid(f"{key} needs classes", f"{_TWO_CLASSES}, or remove it.", at=key)


def _check_of_all_classes(policy: Policy, rule: Rule) -> None:
    """A rule with no class and no average."""
    measure = rule.measure.plain
    name = measure.metric.name
    if name == "exact_match" and not policy.multi_label:
        raise Invalid("exact_match needs multi_label", "With one class a row, write accuracy.")
    if (
        measure.metric.of_all_classes
        and name not in (*BY_NAME, "exact_match")
        and policy.multi_label
    ):
        raise Invalid(f"{measure} needs one class a row", "Judge exact_match, or each class.")
    if name not in (_OF_SEVERAL_LABELS if policy.multi_label else _OF_ONE_LABEL):
        choices = "Add per: class or class: NAME to the rule"
        if measure.metric.can_be_averaged:
            choices += f", or write micro({measure})"
        if measure.metric.can_be_averaged and measure.metric.kind != "count":
            choices += f", macro({measure}) or weighted({measure})"
        if name == "accuracy":
            choices += "; exact_match counts the rows that are wholly right"
        raise Invalid(f"{measure} is ambiguous with several classes", f"{choices}.")
    if name == "top_k_accuracy" and measure.argument >= len(policy.classes):
        raise Invalid(
            f"{measure} is 1 for any model of {len(policy.classes)} classes", "Write a smaller k."
        )
    if rule.skip_classes_under:
        raise Invalid(
            f"{measure} is of all the classes together, so it can skip none",
            "Remove skip_classes_under, or judge an average such as macro(f1).",
            at="skip_classes_under",
        )


def _check_average(policy: Policy, rule: Rule) -> None:
    measure = rule.measure
    if measure.alias and policy.multi_label:
        raise Invalid(
            f"{measure.plain} is ambiguous with several labels a row",
            f"Add per: class to the rule, or write macro({measure.plain}).",
        )
    if rule.per_class:
        message = f"{measure.plain} is one value for all the classes"
        raise Invalid(message, f"Remove class from per, or judge {measure.of_one_class}.", at="per")
    if not measure.metric.can_be_averaged:
        raise Invalid(
            f"{measure.of_one_class} has no average, since one class's excess would hide another's lack",
            f"Judge {measure.of_one_class} per: class.",
        )
    is_pooled = measure.average == "micro"
    if measure.metric.name == "rows" or (measure.metric.kind == "count" and not is_pooled):
        raise Invalid(
            f"{measure.of_one_class} is a count, and has no {measure.average} average",
            "Judge it per: class. micro(fn) is the sum of the classes' misses.",
        )
    if is_pooled and rule.skip_classes_under:
        raise Invalid(
            "a micro average pools the classes, so small ones count for little already",
            "Remove skip_classes_under, or list the classes to pool under class.",
            at="skip_classes_under",
        )


def _check_of_undecided_rows(policy: Policy, rule: Rule) -> None:
    name = rule.measure.metric.name
    if policy.multi_label:
        raise Invalid(f"with multi_label no row is undecided, so there is no {name}", "Remove it.")
    if rule.by_class or rule.measure.average:
        label = policy.columns.label
        raise Invalid(
            f"an undecided row has no answer, so {name} is not of one class against the rest",
            f"For the rows of each true class, write per: {{column: {label}}}, "
            f"and for those of one, where: {{{label}: NAME}}.",
        )


def _check_under_classes(policy: Policy, rule: Rule) -> None:
    measure = rule.measure
    check_class_names(policy, rule.classes, at="class")
    if measure.metric.is_of_undecided_rows:
        _check_of_undecided_rows(policy, rule)
    if measure.average:
        _check_average(policy, rule)
    elif not rule.by_class:
        _check_of_all_classes(policy, rule)
    elif measure.metric.of_all_classes:
        raise Invalid(
            f"{measure.plain} is of all the classes together",
            f"Remove class. For the rows of one, write where: {{{policy.columns.label}: NAME}}.",
        )
    if measure.spread and not rule.group_keys:
        raise Invalid(f"{measure} compares groups", "Name their column, as in: per: site")
    skip = rule.skip_groups_under
    if skip and skip.unit in ("positives", "negatives") and not rule.by_class:
        raise Invalid(
            f"only a class against the rest has {skip.unit}",
            "Skip groups by their rows, or classes with skip_classes_under.",
            at="skip_groups_under",
        )
    is_of_a_class = rule.by_class or measure.average
    if is_of_a_class and measure.metric.kind == "money" and not policy.multi_label:
        raise Invalid(
            "an error's cost belongs to two classes, so no class has its own",
            f"Judge {measure.of_one_class} of all the classes, "
            f"or of one's rows with where: {{{policy.columns.label}: NAME}}.",
        )


def rules_fit_classes(policy: Policy) -> Iterator[Problem]:
    """A problem for each rule that does not. A parent with no classes leaves that to its children."""
    for index, rule in enumerate(policy.rules):
        try:
            if policy.has_classes:
                _check_under_classes(policy, rule)
            elif policy.complete:
                _check_under_two_classes(rule)
            if policy.complete and rule.require is not None:
                check_limit(rule.measure, rule.require.limit)
        except Invalid as fault:
            path = ("rules", index, fault.at or "require")
            yield policy.problem(path, str(fault), fault.remedy)
