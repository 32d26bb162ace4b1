"""The words of a report that come from the policy or the data."""

from collections.abc import Iterator, Mapping

from evalpolicy.result import Outcome


def user_texts(outcome: Outcome) -> set[str]:
    """The names of the policy, its rules, columns, classes and groups, and its authors' prose."""
    return set(filter(None, _texts(outcome)))


def _texts(outcome: Outcome) -> Iterator[str | None]:
    policy = outcome.policy
    yield from (policy.name, policy.description, outcome.data.positive, outcome.data.negative)
    yield from policy.roles.values()
    for rename in policy.rename:
        yield from (rename.old, rename.new)
    for condition in policy.where:
        yield from (condition.column, *condition.values)
    yield from (of_class.name for of_class in outcome.classes)
    for rule in policy.rules:
        yield from (rule.id, rule.rationale, *rule.classes)
        for condition in rule.where:
            yield from (condition.column, *condition.values)
    for result in outcome.rules:
        for group in result.groups:
            yield from _columns_and_values(group.group)
    for threshold in outcome.threshold.values:
        yield from _columns_and_values(threshold.group)
    for waiver in outcome.waivers:
        yield from (waiver.owner, waiver.reason)
        yield from _columns_and_values(waiver.group)


def _columns_and_values(group: Mapping[str, str | None]) -> list[str | None]:
    return [*group, *group.values()]
