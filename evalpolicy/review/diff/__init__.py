"""What a change does to a policy.

After `same` or `stricter`, all data that passes the new one passes the old.
"""

from collections.abc import Iterator

from evalpolicy.labels import label_key
from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.certifiable import why_not_certifiable
from evalpolicy.policy.inheritance.renaming import with_rules_as_stated
from evalpolicy.policy.keys.thresholds import GroupThresholds
from evalpolicy.policy.reference_policy import reference_policy
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.diff.advisory_changes import advisory_changes
from evalpolicy.review.diff.confidence_changes import certified_search_changes, level_changes
from evalpolicy.review.diff.governance_changes import governance_changes, rename_changes
from evalpolicy.review.diff.rule_changes import rule_changes
from evalpolicy.review.diff.setting_changes import setting_changes, shown
from evalpolicy.review.diff.steering_changes import steering_changes
from evalpolicy.review.wording import kind_of, titled
from evalpolicy.words import listing


def _needs_of_baseline_decisions(policy: Policy) -> Iterator[str]:
    threshold = policy.baseline_threshold
    if threshold is None:
        threshold = policy.fixed_threshold
    if threshold is None and not policy.is_multi_class:
        yield "the baseline's threshold"
    if isinstance(threshold, GroupThresholds) and threshold.default is None:
        yield "the baseline's threshold for every group"


def _needs_of_rule(policy: Policy, rule: Rule) -> Iterator[str]:
    needs_probabilities = rule.measure.metric.kind == "probability"
    if needs_probabilities:
        yield "scores between 0 and 1"
    needs_every_score = rule.measure.reads_scores and policy.undecided and not rule.undecided
    if needs_every_score:
        yield "a score in every row"
    if needs_every_score and rule.uses_baseline:
        yield "a baseline score in every row"
    if rule.measure.reads_scores and policy.columns.prediction_score and not policy.classes:
        yield "labels and predictions of two values"
    if rule.needs_threshold:
        if policy.threshold is None and not policy.search and policy.flags_by_score:
            yield "a threshold"
        if rule.confidence and policy.search and why_not_certifiable(policy, rule):
            yield "a threshold chosen on other rows"
    if rule.uses_baseline:
        yield "a baseline"
        if rule.needs_threshold:
            yield from _needs_of_baseline_decisions(policy)
        if rule.measure.reads_scores and policy.columns.prediction:
            yield "the baseline's scores"
        if needs_probabilities:
            yield "baseline scores between 0 and 1"
        if rule.confidence:
            yield "a baseline matched by id"


def _needs(policy: Policy) -> set[str]:
    """What must be there for the policy to give a verdict at all.

    Even a warning stops a run that lacks these.
    """
    roles = [name for role, name in policy.roles.items() if role != "label" or policy.needs_labels]
    columns = [*roles, *policy.cost_columns, *policy.filter_and_group_columns]
    needs = {f"the column '{label_key(name)}'" for name in columns}
    for condition in policy.conditions:
        if condition.limits:
            kind = "dates" if condition.compares_dates else "numbers"
            column = f"the column '{label_key(condition.column)}'"
            needs.add(f"{kind} in {column}")
            if condition.missing is None:
                needs.add(f"no missing cell in {column}")
    for rule in policy.rules:
        needs.update(_needs_of_rule(policy, rule))
    return needs


def _need_changes(old: Policy, new: Policy) -> Iterator[Change]:
    # Under the new settings on both sides, so that only what the rules did is counted.
    before = new.model_copy(update={"rules": old.rules})
    dropped = _needs(before) - _needs(new)
    if before.reads_reference and not new.reads_reference:
        dropped.add("a reference")
    elif before.reads_reference:
        of_reference = _needs(reference_policy(before)) - _needs(reference_policy(new))
        dropped |= {f"{need} in the reference" for need in of_reference}
    if dropped:
        yield Change("looser", f"the policy no longer requires {listing(sorted(dropped))}")


def _wording_changes(old: Policy, new: Policy) -> Iterator[Change]:
    for key in ("name", "version", "extends"):
        if getattr(old, key) != getattr(new, key):
            yield Change("same", f"{key}: {shown(old, key)} became {shown(new, key)}")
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


_LISTED_APART = {
    *("name", "version", "description", "tests"),
    *("extends", "rename", "columns", "rules", "waivers"),
}


def contents(policy: Policy) -> tuple[Change, ...]:
    """What a reviewer must see of a policy that has no past: all that bears on its verdict."""
    summaries = ["the policy is new"]
    summaries += [f"parent: {file.path}" for file in policy.origin.files[1:]]
    summaries += [f"rename: {rename}" for rename in policy.rename]
    for key, field in Policy.model_fields.items():
        if key not in _LISTED_APART and getattr(policy, key) != field.default:
            summaries.append(f"{key}: {shown(policy, key)}")
    if policy.columns.model_fields_set:
        roles = (f"{role}: {column}" for role, column in policy.columns.by_role.items())
        summaries.append(f"columns: {{{', '.join(roles)}}}")
    summaries += [f"{kind_of(rule)}: {titled(rule)}" for rule in policy.rules]
    summaries += [
        f"waiver: {waiver} ({waiver.owner}: {waiver.reason})" for waiver in policy.waivers
    ]
    return tuple(Change("new", summary) for summary in summaries)


def _changes_in_judging(old: Policy, new: Policy) -> list[Change]:
    changes = [
        *level_changes(old, new),
        *rule_changes(old, new),
        *advisory_changes(old, new),
        *setting_changes(old, new),
    ]
    # A removed rule takes its columns with it, and saying so again is noise.
    if overall(changes) != "looser":
        changes += _need_changes(old, new)
        changes += certified_search_changes(old, new)
        changes += steering_changes(old, new)
    return changes


def _gravity(changes: list[Change]) -> int:
    return EFFECTS.index(overall(changes))


def compare(old: Policy, new: Policy) -> tuple[Change, ...]:
    """Every difference, the gravest first."""
    changes = _changes_in_judging(old, new)
    if renames := list(rename_changes(old, new)):
        # A rule is kept if it reads the same in the data's names, or in those of its own file.
        as_stated = _changes_in_judging(with_rules_as_stated(old), with_rules_as_stated(new))
        changes = renames + min(as_stated, changes, key=_gravity)
    changes += governance_changes(old, new)
    changes += _wording_changes(old, new)
    return tuple(sorted(changes, key=lambda change: -EFFECTS.index(change.effect)))
