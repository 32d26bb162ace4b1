"""The policy under which the rows of --reference are read."""

from collections.abc import Sequence
from typing import Any

from evalpolicy.metrics import BY_NAME
from evalpolicy.policy.keys.columns import BASELINE_ROLES, SCORE_ROLES, Columns
from evalpolicy.policy.keys.grouping import CLASSES
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.model import Policy
from evalpolicy.policy.reference import (
    chance_in_groups,
    has_standard_by_group,
    needs_reference_auc,
    rule_in_reference,
)
from evalpolicy.policy.rules import BEATS_CHANCE, Rule


def _auc_rule(policy: Policy) -> Rule:
    per = (CLASSES,) if policy.has_classes else ()
    return Rule.model_construct(
        id=BEATS_CHANCE, show=Measure(BY_NAME["roc_auc"]), per=per, undecided="left_out"
    )


class _ReferencePolicy(Policy):
    """A policy that reads a label only where one of its rules does, and never searches.

    Its `threshold` says only what form the judged one takes: a band, or one for each group.
    """

    @property
    def measures(self) -> list[Measure]:
        """Those of the rules, and no search's objective."""
        return [rule.measure for rule in self.rules]

    @property
    def needs_labels(self) -> bool:
        """Whether the reference must have true labels."""
        return self.prevalence is not None or any(each.needs_labels for each in self.measures)

    @property
    def roles(self) -> dict[str, str]:
        """The column of each role that is read."""
        roles = self.columns.by_role
        if not self.needs_labels:
            del roles["label"]
        return roles


def _columns_read(policy: Policy, rules: Sequence[Rule]) -> Columns:
    columns = policy.columns
    unread = {"id", "cluster", *BASELINE_ROLES}
    if columns.prediction and not any(rule.measure.reads_scores for rule in rules):
        unread.update(SCORE_ROLES)
    elif not columns.prediction_score and not any(rule.needs_threshold for rule in rules):
        unread.add("prediction")
    roles = (columns.by_role.keys() | {"label"}) - unread
    return Columns.model_construct(**{role: getattr(columns, role) for role in roles})


def reference_policy(policy: Policy) -> Policy:
    """The policy under which the reference is read, which asks only for what some rule needs.

    It has no filter, and a rule that shows the metric of each rule that reads the reference.
    """
    rules = [rule_in_reference(rule) for rule in policy.rules if rule.reads_reference]
    rules += [
        chance_in_groups(rule) for rule in policy.rules if has_standard_by_group(rule, policy)
    ]
    if any(map(needs_reference_auc, policy.rules)):
        rules.append(_auc_rule(policy))
    settings: dict[str, Any] = {
        "columns": _columns_read(policy, rules),
        "rules": tuple(rules),
        "threshold": policy.search or policy.fixed_threshold,
        "baseline_threshold": None,
        "where": (),
        "waivers": (),
        "dataset": None,
    }
    decides = any(rule.needs_threshold for rule in rules)
    if not decides:
        settings |= {"threshold": None, "decision": "highest"}
    decides_by_costs = decides and policy.decision == "cheapest"
    if not decides_by_costs and not any(rule.measure.metric.kind == "money" for rule in rules):
        settings["costs"] = None
    of_reference = _ReferencePolicy.model_construct(**(dict(policy) | settings))
    if decides and policy.has_fallback:
        return of_reference.with_fallback_enabled()
    return of_reference
