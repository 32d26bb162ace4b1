"""What a policy states to no effect."""

from collections import defaultdict
from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.policy.keys.costs import MatrixCosts
from evalpolicy.policy.keys.grouping import is_class
from evalpolicy.policy.values import Invalid
from evalpolicy.words import quote


def waivers_of_other_classes(policy: Policy) -> Iterator[Problem]:
    """A problem for each waiver of a class that its rule does not judge."""
    judged = {rule.id: set(rule.slice.classes) for rule in policy.rules if rule.by_class}
    for index, waiver in enumerate(policy.waivers):
        listed = judged.get(waiver.rule)
        for column, name in waiver.group.items():
            if listed and name and is_class(column) and label_key(name) not in listed:
                yield policy.problem(
                    ("waivers", index, "group"),
                    f"the waiver is for {quote(name)}, which the rule {waiver.rule} does not judge",
                    "Name a class that the rule lists, or remove the waiver.",
                )


def waivers_of_no_group(policy: Policy) -> Iterator[Problem]:
    """A problem for each waiver that names a period, a range or a quantile that cannot exist."""
    groupings = {(rule.id, each.key): each for rule in policy.rules for each in rule.slice.per}
    for index, waiver in enumerate(policy.waivers):
        for column, name in waiver.group.items():
            grouping = groupings.get((waiver.rule, label_key(column)))
            if grouping is None:
                continue
            try:
                grouping.check_name(name or "", at="group")
            except Invalid as fault:
                message = f"the waiver waives nothing: {fault}"
                yield policy.problem(("waivers", index, "group"), message, fault.remedy)


class _Side:
    """What earlier exceptions say of the true classes, or of the answers."""

    def __init__(self) -> None:
        self.whole: set[str] = set()
        """The classes that an exception names alone, and so matches with every other class."""
        self.partners: dict[str, set[str]] = defaultdict(set)
        """For each class, those of the other side that an exception names with it."""

    def is_spent(self, key: str, other: "_Side", class_count: int) -> bool:
        """Whether every error with a class on this side is matched. The count is 0 if unknown."""
        if key in self.whole:
            return True
        matched = len(other.whole) + len(self.partners[key] - other.whole - {key})
        if key in other.whole:
            matched -= 1
        return matched == class_count - 1


def shadowed_exceptions(policy: Policy) -> Iterator[Problem]:
    """A problem for each cost exception that no row reaches, since earlier ones match first."""
    if not isinstance(policy.costs, MatrixCosts):
        return
    truths = _Side()
    answers = _Side()
    for index, exception in enumerate(policy.costs.exceptions):
        truth = label_key(exception.truth or "")
        said = label_key(exception.said or "")
        if not said:
            is_shadowed = truths.is_spent(truth, answers, len(policy.classes))
            truths.whole.add(truth)
        elif not truth:
            is_shadowed = answers.is_spent(said, truths, len(policy.classes))
            answers.whole.add(said)
        else:
            is_a_matched_error = truth != said and (truth in truths.whole or said in answers.whole)
            is_shadowed = is_a_matched_error or said in truths.partners[truth]
            truths.partners[truth].add(said)
            answers.partners[said].add(truth)
        if is_shadowed:
            yield policy.problem(
                ("costs", "except", index),
                f"the cost of {exception} never counts: earlier exceptions match all its rows",
                "The first that matches counts, so move it up, or remove it.",
            )
