"""What a change does to a policy.

After `same` or `stricter`, all data that passes the new one passes the old.
"""

from collections.abc import Iterator

from evalpolicy.labels import label_key
from evalpolicy.policy import Policy, Rule, describe
from evalpolicy.policy.certifiable import why_not_certifiable
from evalpolicy.policy.inheritance import SETTINGS, setting
from evalpolicy.review.advisory_changes import advisory_changes
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.confidence_changes import certified_search_changes, level_changes
from evalpolicy.review.rule_changes import rule_changes
from evalpolicy.review.wording import kind_of, titled
from evalpolicy.words import exact, listing, quote


def _shown(policy: Policy, key: str) -> str:
    """A key's value, as a change's summary gives it."""
    if key == "where":
        return describe(policy.where) or "none"
    if key == "costs" and policy.costs:
        costs = ", ".join(f"{name}: {cost}" for name, cost in policy.costs if str(cost) != "0")
        return f"{{{costs}}}"
    if key == "dataset" and policy.dataset:
        return f"{policy.dataset.sha256[:12]}... over {listing(policy.dataset.columns, most=30)}"
    value = getattr(policy, key)
    if key in ("threshold", "baseline_threshold"):
        value = setting(policy, key)
    if isinstance(value, tuple):
        return listing(map(quote, value), most=30) or "none"
    if isinstance(value, float):
        return exact(value)
    return str(value or "none")


def _shown_column(policy: Policy, role: str) -> str:
    if role not in policy.columns.by_role:
        return "none"
    return quote(policy.columns.by_role[role])


def _setting_changes(old: Policy, new: Policy) -> Iterator[Change]:
    for key in SETTINGS:
        follows_threshold = (
            key == "baseline_threshold" and old.baseline_threshold is new.baseline_threshold is None
        )
        if setting(old, key) != setting(new, key) and not follows_threshold:
            yield Change("changed", f"{key}: {_shown(old, key)} became {_shown(new, key)}")
    before = setting(old, "columns")
    after = setting(new, "columns")
    for role in before | after:
        if before.get(role) != after.get(role):
            yield Change(
                "changed",
                f"the {role} column: {_shown_column(old, role)} became {_shown_column(new, role)}",
            )
    if old.origin.unpinned and not new.origin.unpinned:
        yield Change(
            "changed",
            f"dataset: leaving out {listing(old.origin.unpinned)} no longer stops the run",
        )


def _needs_of_rule(policy: Policy, rule: Rule) -> Iterator[str]:
    needs_probabilities = rule.measure.metric.kind == "probability"
    if needs_probabilities:
        yield "scores between 0 and 1"
    if rule.needs_threshold:
        if policy.threshold is None and not policy.search and not policy.columns.prediction:
            yield "a threshold"
        if rule.confidence and policy.search and why_not_certifiable(policy, rule):
            yield "a threshold chosen on other rows"
    if rule.uses_baseline:
        yield "a baseline"
        if rule.needs_threshold and setting(policy, "baseline_threshold") is None:
            yield "the baseline's threshold"
        if needs_probabilities:
            yield "baseline scores between 0 and 1"
        if rule.confidence:
            yield "a baseline matched by id"


def _needs(policy: Policy) -> set[str]:
    """What must be there for the policy to give a verdict at all.

    Even a warning stops a run that lacks these.
    """
    conditions = [*policy.where, *(condition for rule in policy.rules for condition in rule.where)]
    roles = [name for role, name in policy.roles.items() if role != "label" or policy.needs_labels]
    columns = [*roles, *policy.cost_columns, *policy.filter_and_group_columns]
    needs = {f"the column '{label_key(name)}'" for name in columns}
    for condition in conditions:
        if condition.limits:
            needs.add(f"numbers in the column '{label_key(condition.column)}'")
    for rule in policy.rules:
        needs.update(_needs_of_rule(policy, rule))
    return needs


def _need_changes(old: Policy, new: Policy) -> Iterator[Change]:
    # Under the new settings on both sides, so that only what the rules did is counted.
    before = new.model_copy(update={"rules": old.rules})
    if dropped := _needs(before) - _needs(new):
        yield Change("looser", f"the policy no longer requires {listing(sorted(dropped))}")


def _wording_changes(old: Policy, new: Policy) -> Iterator[Change]:
    for key in ("name", "version", "extends"):
        if getattr(old, key) != getattr(new, key):
            yield Change("same", f"{key}: {_shown(old, key)} became {_shown(new, key)}")
    if old.description != new.description:
        yield Change("same", "the description changed")
    before = {test.name: test for test in old.tests}
    after = {test.name: test for test in new.tests}
    for name in before | after:
        if name not in before:
            yield Change("same", f"test added: {name}")
        elif name not in after:
            yield Change("same", f"test removed: {name}")
        elif before[name] != after[name]:
            yield Change("same", f"test edited: {name}")


def contents(policy: Policy) -> tuple[Change, ...]:
    """What a reviewer must see of a policy that has no past: its parents, rules and waivers."""
    summaries = ["the policy is new"]
    summaries += [f"parent: {file.path}" for file in policy.origin.files[1:]]
    if policy.confidence:
        summaries.append(f"confidence: {policy.confidence}")
    summaries += [f"{kind_of(rule)}: {titled(rule)}" for rule in policy.rules]
    summaries += [
        f"waiver: {waiver} ({waiver.owner}: {waiver.reason})" for waiver in policy.waivers
    ]
    return tuple(Change("new", summary) for summary in summaries)


def compare(old: Policy, new: Policy) -> tuple[Change, ...]:
    """Every difference, the gravest first."""
    changes = [
        *level_changes(old, new),
        *rule_changes(old, new),
        *advisory_changes(old, new),
        *_setting_changes(old, new),
    ]
    # A removed rule takes its columns with it, and saying so again is noise.
    if overall(changes) != "looser":
        changes += _need_changes(old, new)
        changes += certified_search_changes(old, new)
    changes += _wording_changes(old, new)
    return tuple(sorted(changes, key=lambda change: -EFFECTS.index(change.effect)))
