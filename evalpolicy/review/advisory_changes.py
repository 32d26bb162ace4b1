"""How the warnings and shown metrics of two policies differ. Neither bears on the verdict."""

from collections.abc import Iterator

from evalpolicy.policy import Policy, Rule
from evalpolicy.review.changes import Change
from evalpolicy.review.waiver_changes import owner_changes, reason_changes, rewritten_waivers
from evalpolicy.review.wording import kind_of, rationale_changes, titled


def _advisory_rules(policy: Policy, other: Policy) -> dict[str, Rule]:
    """Warnings and shown metrics by name.

    One that is an error in the other policy is reported among the errors.
    """
    errors = {rule.name for rule in other.rules if rule.gates}
    return {rule.name: rule for rule in policy.rules if not rule.gates and rule.name not in errors}


def _edits(before: Rule, after: Rule) -> Iterator[Change]:
    if titled(before) != titled(after):
        yield Change("same", f"{kind_of(before)} edited: {titled(before)} became {titled(after)}")
    if before.waivable != after.waivable:
        values = f"{before.waivable} became {after.waivable}".lower()
        yield Change("same", f"{kind_of(after)} edited: {after.name}: waivable {values}")
    yield from rationale_changes(before, after)


def advisory_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """The warnings and shown metrics that were added, removed or edited."""
    old_rules = _advisory_rules(old, new)
    new_rules = _advisory_rules(new, old)
    added = [rule for name, rule in new_rules.items() if name not in old_rules]
    for name, before in old_rules.items():
        # A rule with no id is named by its text, so after an edit only its measure can tell it.
        after = new_rules.get(name) or next(
            (rule for rule in added if rule.measure == before.measure), None
        )
        if after is None:
            yield Change("same", f"{kind_of(before)} removed: {titled(before)}")
            continue
        if after in added:
            added.remove(after)
        yield from _edits(before, after)
        old_waivers = old.waivers_of(before)
        new_waivers = new.waivers_of(after)
        yield from rewritten_waivers(after.name, old_waivers, new_waivers)
        yield from owner_changes(old_waivers, new_waivers)
        yield from reason_changes(old_waivers, new_waivers)
    for rule in added:
        yield Change("same", f"{kind_of(rule)} added: {titled(rule)}")
