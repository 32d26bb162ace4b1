"""What a change does to a policy. After `same` or `stricter`, all data that passes the new one passes the old."""

from collections.abc import Iterator

from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.policy.inheritance import SETTINGS, setting
from evalpolicy.policy.rules import describe
from evalpolicy.review.advisory_changes import advisory_changes
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.rule_changes import rule_changes
from evalpolicy.review.wording import kind_of, titled
from evalpolicy.words import exact, listing, quote


def _shown(policy: Policy, key: str) -> str:
    if key == "where":
        return describe(policy.where) or "none"
    if key == "costs" and policy.costs:
        return f"{{{', '.join(f'{name}: {cost}' for name, cost in policy.costs if str(cost) != '0')}}}"
    if key == "dataset" and policy.dataset:
        return f"{policy.dataset.sha256[:12]}... over {listing(policy.dataset.columns, most=30)}"
    value = setting(policy, key) if "threshold" in key else getattr(policy, key)
    if isinstance(value, tuple):
        return listing(map(quote, value), most=30) or "none"
    return exact(value) if isinstance(value, float) else str(value or "none")


def _setting_changes(old: Policy, new: Policy) -> Iterator[Change]:
    for key in SETTINGS:
        follows_threshold = key == "baseline_threshold" and old.baseline_threshold is new.baseline_threshold is None
        if setting(old, key) != setting(new, key) and not follows_threshold:
            yield Change("changed", f"{key}: {_shown(old, key)} became {_shown(new, key)}")
    before, after = old.columns.by_role, new.columns.by_role
    for role in before | after:
        if setting(old, "columns").get(role) != setting(new, "columns").get(role):
            names = [quote(side[role]) if role in side else "none" for side in (before, after)]
            yield Change("changed", f"the {role} column: {names[0]} became {names[1]}")
    if old.origin.unpinned and not new.origin.unpinned:
        yield Change("changed", f"dataset: leaving out {listing(old.origin.unpinned)} no longer stops the run")


def _needs(policy: Policy) -> set[str]:
    """What must be there for the policy to give a verdict at all. Even a warning stops a run that lacks these."""
    conditions = [*policy.where, *(condition for rule in policy.rules for condition in rule.where)]
    roles = [name for role, name in policy.roles.items() if role != "label" or policy.needs_labels]
    columns = [*roles, *policy.cost_columns, *policy.filter_and_group_columns]
    needs = {f"the column '{label_key(name)}'" for name in columns}
    needs |= {f"numbers in the column '{label_key(c.column)}'" for c in conditions if c.limits}
    open_threshold = policy.threshold is None and not policy.search and not policy.columns.prediction
    for rule in policy.rules:
        probability, baseline = rule.measure.metric.kind == "probability", rule.uses_baseline
        wanted = {
            "a threshold": rule.needs_threshold and open_threshold,
            "scores between 0 and 1": probability,
            "a threshold chosen on other rows": rule.confidence and rule.needs_threshold and policy.search,
            "a baseline": baseline,
            "the baseline's threshold": (
                baseline and rule.needs_threshold and setting(policy, "baseline_threshold") is None
            ),
            "baseline scores between 0 and 1": baseline and probability,
            "a baseline matched by id": baseline and rule.confidence,
        }
        needs |= {need for need, applies in wanted.items() if applies}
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
    before, after = ({test.name: test for test in policy.tests} for policy in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            verb = "added" if name not in before else "removed" if name not in after else "edited"
            yield Change("same", f"test {verb}: {name}")


def contents(policy: Policy) -> tuple[Change, ...]:
    """What a reviewer must see of a policy that has no past: its parents, rules and waivers."""
    summaries = ["the policy is new"]
    summaries += [f"parent: {file.path}" for file in policy.origin.files[1:]]
    summaries += [f"{kind_of(rule)}: {titled(rule)}" for rule in policy.rules]
    summaries += [f"waiver: {waiver} ({waiver.owner}: {waiver.reason})" for waiver in policy.waivers]
    return tuple(Change("new", summary) for summary in summaries)


def compare(old: Policy, new: Policy) -> tuple[Change, ...]:
    """Every difference, the gravest first."""
    changes = [*rule_changes(old, new), *advisory_changes(old, new), *_setting_changes(old, new)]
    # A removed rule takes its columns with it, and saying so again is noise.
    if overall(changes) != "looser":
        changes += _need_changes(old, new)
    changes += _wording_changes(old, new)
    return tuple(sorted(changes, key=lambda change: -EFFECTS.index(change.effect)))
