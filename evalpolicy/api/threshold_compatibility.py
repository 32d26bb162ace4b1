"""Whether the thresholds of an earlier record mean the same under another policy."""

import math
from collections.abc import Iterable, Iterator

from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.policy.keys.grouping import CLASS, in_words, meaning_of
from evalpolicy.policy.keys.thresholds import Band
from evalpolicy.result import Threshold
from evalpolicy.words import listing, quote

_ONE = "one threshold"
_BAND = "a band"
_BY_CLASS = "a threshold for each class"
_BY_GROUP = "a threshold for each group"


def _keys(names: Iterable[str | None]) -> set[str]:
    return {label_key(name or "") for name in names}


def _named(classes: Iterable[str]) -> str:
    return listing(map(quote, classes), most=6)


def _task(policy: Policy) -> str:
    if policy.multi_label:
        return "several labels a row"
    if policy.is_multi_class:
        return f"one class a row, with decision: {policy.decision}"
    return "a positive class"


def _scale(policy: Policy) -> str:
    if policy.scores_are == "logits":
        return "probabilities made from logits (scores_are: logits)"
    return "the scores as they are"


def _name_other_negatives(earlier: Policy, policy: Policy) -> bool:
    if not earlier.negative_labels or not policy.negative_labels:
        return False
    return _keys(earlier.negative_labels) != _keys(policy.negative_labels)


def _other_classes(earlier: Policy, policy: Policy) -> Iterator[str]:
    if _task(earlier) != _task(policy):
        yield f"it is for {_task(earlier)}, and the policy has {_task(policy)}"
    elif policy.has_classes:
        for first, second, holder in ((earlier, policy, "record"), (policy, earlier, "policy")):
            only = [name for name in first.classes if label_key(name) not in second.class_numbers]
            if only:
                yield f"the classes differ: only the {holder} has {_named(only)}"
    elif _keys(earlier.positive_class) != _keys(policy.positive_class):
        yield (
            f"its positive class is {_named(earlier.positive_class)}, "
            f"and the policy's is {_named(policy.positive_class)}"
        )
    elif _name_other_negatives(earlier, policy):
        yield (
            f"its negative class is {_named(earlier.negative_labels)}, "
            f"and the policy's is {_named(policy.negative_labels)}"
        )


def incompatibilities(earlier: Policy, policy: Policy) -> Iterator[str]:
    """Each reason why a number under an earlier policy is not the same threshold under this one."""
    yield from _other_classes(earlier, policy)
    if earlier.higher_score_means != policy.higher_score_means:
        yield (
            f"the direction differs: there a higher score means {earlier.higher_score_means}, "
            f"and in the policy {policy.higher_score_means}"
        )
    if earlier.scores_are != policy.scores_are:
        yield f"it is on the scale of {_scale(earlier)}, and the policy judges {_scale(policy)}"


def other_groups(earlier: Policy, policy: Policy) -> Iterator[str]:
    """The reason, if both policies have thresholds by group and make the groups differently."""
    if earlier.threshold_slices and policy.threshold_slices:
        theirs = earlier.threshold_slices[0].per
        ours = policy.threshold_slices[0].per
        if meaning_of(theirs) != meaning_of(ours):
            yield f"its thresholds are per {in_words(theirs)}, and the policy's per {in_words(ours)}"


def _kind_of(threshold: Threshold, policy: Policy) -> str:
    if threshold.band is not None:
        return _BAND
    if not threshold.values:
        return _ONE
    if policy.has_classes:
        return _BY_CLASS
    return _BY_GROUP


def _kinds_taken_by(policy: Policy) -> list[str]:
    if policy.searches_a_band:
        return [_BAND]
    if policy.multi_label and policy.search is None:
        return [_BY_CLASS, _ONE]
    if policy.multi_label:
        return [_BY_CLASS]
    if policy.searches_by_group:
        return [_BY_GROUP]
    return [_ONE]


def is_valid_band(threshold: Threshold) -> bool:
    """Whether it has two ends in the right order, and its `value` is the one that flags."""
    if threshold.band is None or threshold.values:
        return False
    flagging, _ = Band(*threshold.band).ends(str(threshold.operator))
    if flagging != threshold.value:
        return False
    low, high = threshold.band
    if low is None or high is None:
        return flagging is None
    return low <= high


def _lists_the_right_groups(threshold: Threshold, policy: Policy) -> bool:
    groups = [listed.group for listed in threshold.values]
    if len({tuple(group.items()) for group in groups}) < len(groups):
        return False
    if policy.has_classes:
        are_classes = all(list(group) == [CLASS] for group in groups)
        return are_classes and _keys(group[CLASS] for group in groups) == set(policy.class_numbers)
    columns = {grouping.key for grouping in policy.threshold_slices[0].per}
    return all(_keys(group) == columns for group in groups)


def why_it_does_not_fit(threshold: Threshold, policy: Policy) -> str | None:
    """What keeps a recorded threshold from standing in for a policy's search, if anything."""
    kind = _kind_of(threshold, policy)
    taken = _kinds_taken_by(policy)
    if kind not in taken:
        return (
            f"the kind differs: it holds {kind}, and the policy takes {listing(taken, last='or')}"
        )
    numbers = [threshold.value, *(threshold.band or ()), *(each.value for each in threshold.values)]
    if not all(number is None or math.isfinite(number) for number in numbers):
        return "a threshold in it is not a finite number"
    if threshold.operator != policy.operator:
        return f"it flags by {threshold.operator}, and the policy by {policy.operator}"
    if threshold.band is not None and not is_valid_band(threshold):
        return "its band's ends are in the wrong order, or disagree with its value"
    if threshold.values and not _lists_the_right_groups(threshold, policy):
        return "its thresholds are not for the policy's groups or classes, each listed once"
    return None
