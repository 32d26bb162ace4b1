"""The `confidence` at the top of a policy, handed down to its rules."""

from collections import Counter

from evalpolicy.policy.bounded import why_no_bound
from evalpolicy.policy.keys.rule_options import Confidence, is_higher
from evalpolicy.policy.model import Policy
from evalpolicy.policy.rules import Rule


def _own_rule(rule: Rule, level: Confidence) -> Rule:
    """A rule of the policy's own file. If it has no bound, the checks refuse it."""
    if rule.takes_policy_confidence and rule.confidence is None:
        return rule.with_options(confidence=level)
    return rule


def _inherited_rule(policy: Policy, rule: Rule, *, is_raised: bool) -> Rule:
    """A parent's rule. It never loses a level that it has, so the checks may refuse it too."""
    if not rule.takes_policy_confidence or why_no_bound(policy, rule):
        return rule
    if rule.confidence is None or (is_raised and is_higher(policy.confidence, rule.confidence)):
        return rule.with_options(confidence=policy.confidence)
    return rule


def with_confidence_in_rules(policy: Policy, parents_level: Confidence | None) -> Policy:
    """A policy, already merged with its parent, in which each rule has the level that binds it."""
    if policy.confidence is None:
        return policy
    is_raised = is_higher(policy.confidence, parents_level)
    inherited = policy.rules[: len(policy.origin.inherited_rules)]
    rules = [_inherited_rule(policy, rule, is_raised=is_raised) for rule in inherited]
    rules += [_own_rule(rule, policy.confidence) for rule in policy.rules[len(inherited) :]]
    # Rules that differed only in their levels now read alike, and a child cannot give them ids.
    uses = Counter(rule.name for rule in rules)
    for index, before in enumerate(inherited):
        if uses[rules[index].name] > 1:
            rules[index] = rules[index].named(before.name)
    return policy.model_copy(update={"rules": tuple(rules)})


def rules_passed_over(policy: Policy) -> list[Rule]:
    """The inherited rules that the policy's level does not reach, since they have no bound."""
    if policy.confidence is None:
        return []
    return [rule for rule in policy.rules if rule.takes_policy_confidence and not rule.confidence]
