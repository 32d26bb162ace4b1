"""Whether a stricter rule can move searched thresholds to where another rule starts to hold."""

from collections.abc import Iterator

from evalpolicy.policy import BEATS_CHANCE, Policy, Rule
from evalpolicy.policy.steering import can_steer
from evalpolicy.review.changes import Change, overall
from evalpolicy.review.diff.rule_changes import rule_changes
from evalpolicy.review.wording import name_of
from evalpolicy.words import listing

_MOST_NAMED = 3


def _searches_in_parts(policy: Policy) -> bool:
    """Whether it searches for a threshold for each group or class, a band, or a fallback."""
    return policy.searches_by_group or policy.searches_a_band or policy.searches_a_fallback


def _only_some_rules_steer(policy: Policy) -> bool:
    """It is also so where a rule is against the reference, which no search heeds."""
    if policy.search is not None and policy.gates_on_reference_decisions:
        return True
    return _searches_in_parts(policy)


def _checked_afterwards(policy: Policy) -> list[str]:
    """The error rules that depend on the searched thresholds, and have no say in them."""
    names = [
        name_of(rule)
        for rule in policy.rules
        if rule.gates and rule.needs_threshold and not can_steer(policy, rule)
    ]
    if _searches_in_parts(policy) and not policy.multi_label:
        names.append(BEATS_CHANCE)
    return names


def _has_a_say(policy: Policy, rule: Rule) -> bool:
    """In a search for one threshold any other rule has, since a waived one alters what is best."""
    if _searches_in_parts(policy):
        return can_steer(policy, rule)
    return not rule.reads_reference


def _with_steering_rules_only(policy: Policy) -> Policy:
    # Who may waive a rule is nothing to a search.
    rules = [rule.with_options(waivable=False) for rule in policy.rules if _has_a_say(policy, rule)]
    return policy.model_copy(update={"rules": tuple(rules)})


def steering_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """The change of a search that only some rules steer, where those are no longer the same.

    Even without `among: passing` they break its ties.
    """
    if not (_only_some_rules_steer(old) and _only_some_rules_steer(new)):
        return
    bystanders = _checked_afterwards(new)
    if not bystanders:
        return
    changes = rule_changes(_with_steering_rules_only(old), _with_steering_rules_only(new))
    effect = overall(changes)
    if effect == "same":
        return
    # Counting undecided rows in a stricter way can take a rule's say away.
    cause = "a stricter rule steers" if effect == "stricter" else "other rules steer"
    yield Change(
        "changed",
        f"{cause} the search, so the thresholds may move and let data pass "
        f"that failed {listing(bystanders, most=_MOST_NAMED, last='or')}",
    )
