"""How the warnings and shown metrics of two policies differ. Neither bears on the verdict."""

from collections import defaultdict, deque
from collections.abc import Iterator

from evalpolicy.policy import Measure, Policy, Rule
from evalpolicy.review.changes import Change
from evalpolicy.review.diff.waiver_changes import owner_changes, reason_changes, rewritten_waivers
from evalpolicy.review.wording import is_written_alike, kind_of, name_of, rationale_changes, titled


def _advisory_rules(policy: Policy, other: Policy) -> dict[str, Rule]:
    """Warnings and shown metrics by name.

    One that is an error in the other policy is reported among the errors.
    """
    errors = {rule.name for rule in other.rules if rule.gates}
    return {rule.name: rule for rule in policy.rules if not rule.gates and rule.name not in errors}


def _edits(before: Rule, after: Rule) -> Iterator[Change]:
    if titled(before) != titled(after):
        yield Change("same", f"{kind_of(before)} edited: {titled(before)} became {titled(after)}")
    elif not is_written_alike(before, after):
        yield Change("same", f"{kind_of(before)} edited: {titled(before)} lists other classes")
    elif before.per_class != after.per_class:
        meaning = "the classes" if after.per_class else "the column class"
        yield Change("same", f"{kind_of(before)} edited: {titled(before)}: per now means {meaning}")
    if before.waivable != after.waivable:
        values = f"{before.waivable} became {after.waivable}".lower()
        yield Change("same", f"{kind_of(after)} edited: {name_of(after)}: waivable {values}")
    yield from rationale_changes(before, after)


def advisory_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """The warnings and shown metrics that were added, removed or edited."""
    old_rules = _advisory_rules(old, new)
    new_rules = _advisory_rules(new, old)
    added = {name: rule for name, rule in new_rules.items() if name not in old_rules}
    added_by_measure: dict[Measure, deque[Rule]] = defaultdict(deque)
    for rule in added.values():
        added_by_measure[rule.measure].append(rule)
    for name, before in old_rules.items():
        after = new_rules.get(name)
        # A rule with no id is named by its text, so after an edit only its measure can tell it.
        if after is None and added_by_measure[before.measure]:
            after = added_by_measure[before.measure].popleft()
            del added[after.name]
        if after is None:
            yield Change("same", f"{kind_of(before)} removed: {titled(before)}")
            continue
        yield from _edits(before, after)
        old_waivers = old.waivers_of(before)
        new_waivers = new.waivers_of(after)
        yield from rewritten_waivers(name_of(after), old_waivers, new_waivers)
        yield from owner_changes(old_waivers, new_waivers)
        yield from reason_changes(old_waivers, new_waivers)
    for rule in added.values():
        yield Change("same", f"{kind_of(rule)} added: {titled(rule)}")
