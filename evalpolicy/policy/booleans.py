"""Where `t` and `f`, as PostgreSQL writes booleans, match the policy's `true` and `false`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from evalpolicy.labels import WORD_OF_LETTER, folded, label_key
from evalpolicy.policy.keys.grouping import columns_of
from evalpolicy.policy.keys.thresholds import GroupThresholds
from evalpolicy.policy.model import Policy


def _named_values(policy: Policy) -> Iterator[tuple[str, str]]:
    """Each value that a filter, a rule, a waiver or a threshold names, after its column."""
    for condition in policy.conditions:
        yield from ((condition.column, value) for value in condition.values)
    for rule in policy.rules:
        yield from product(columns_of(rule.slice.per), rule.skip_groups)
        if rule.against:
            yield from rule.against.by_column(rule.group_keys).items()
    for waiver in policy.waivers:
        yield from ((column, value or "") for column, value in waiver.group.items())
    for threshold in (policy.threshold, policy.baseline_threshold):
        if isinstance(threshold, GroupThresholds):
            columns = [grouping.column for grouping in threshold.per]
            for group, _ in threshold.values:
                yield from zip(columns, group, strict=True)


def columns_with_letters_for_booleans(policy: Policy) -> set[str]:
    """The keys of the columns for which it writes true or false, and has no t or f of its own.

    For the label and the prediction, it must write them as classes.
    """
    written = defaultdict[str, set[str]](set)
    for column, value in _named_values(policy):
        written[label_key(column)].add(folded(value))
    with_letters = {key for key, values in written.items() if values & WORD_OF_LETTER.keys()}

    classes = set(map(folded, (*policy.positive_class, *policy.negative_class, *policy.classes)))
    class_keys = {
        label_key(name) for role, name in policy.roles.items() if role in ("label", "prediction")
    }
    written.update(dict.fromkeys(class_keys, classes))
    if classes & WORD_OF_LETTER.keys() or with_letters & class_keys:
        with_letters |= class_keys

    words = set(WORD_OF_LETTER.values())
    return {key for key, values in written.items() if values & words} - with_letters
