"""How the rules of two policies differ. An old rule is kept only if some one new rule implies it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from evalpolicy.policy import Policy, Rule, Waiver
from evalpolicy.policy.rules import describe
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.claims import Claim, claims
from evalpolicy.words import listing


def _titled(rule: Rule) -> str:
    return f"{rule.id} ({rule.text})" if rule.id else rule.text


def _excuses(claim: Claim, waiver: Waiver, other: Claim, other_waiver: Waiver) -> bool:
    """Whether a waiver excuses all that another does, on any date: `--as-of` can bring back an expired one."""
    bar, other_bar = claim.bar_of(waiver), other.bar_of(other_waiver)
    return (
        waiver.until >= other_waiver.until
        and waiver.group_keys.items() <= other_waiver.group_keys.items()
        and (bar is None or (other_bar is not None and other_bar.implies(bar)))
    )


def _beyond(claim: Claim, other: Claim) -> list[Waiver]:
    """The waivers of a claim that excuse something which the other's do not."""
    return [w for w in claim.waivers if not any(_excuses(other, theirs, claim, w) for theirs in other.waivers)]


def _waiver_changes(old: Claim, new: Claim) -> Iterator[Change]:
    lost = _beyond(old, new)
    for waiver in _beyond(new, old):
        before = [w for w in old.waivers if w.group_keys.items() >= waiver.group_keys.items()]
        lost = [w for w in lost if w not in before]
        yield Change("looser", f"waiver extended: {waiver}; it was {before[0]}" if before else f"new waiver: {waiver}")
    for waiver in lost:
        after = [w for w in new.waivers if w.group_keys.items() >= waiver.group_keys.items()]
        summary = f"waiver cut back: {after[0]}; it was {waiver}" if after else f"waiver removed: {waiver}"
        yield Change("stricter", summary)


def _skipping(rule: Rule) -> str:
    small = f"groups under {rule.skip_groups_under}" if rule.skip_groups_under else None
    return listing(filter(None, [small, "the missing group" if rule.skip_missing else None])) or "no group"


def _differences(old: Claim, new: Claim) -> list[Change]:
    """Every way in which two claims on one subject differ in meaning."""
    changes, name = [], f"{old.rule.id}: " if old.rule.id else ""
    tighter = new.bar.implies(old.bar)
    if not (tighter and old.bar.implies(new.bar)):
        rows = old.rule.text.removeprefix(old.requirement.text)
        summary = f"{name}{old.requirement.text} became {new.requirement.text}{f' ({rows.strip()})' if rows else ''}"
        changes.append(Change("stricter" if tighter else "looser", summary))
    name = f"{old.rule.name}: "
    if new.alpha != old.alpha:
        summary = f"{name}confidence {old.rule.confidence or 'none'} became {new.rule.confidence or 'none'}"
        changes.append(Change("stricter" if new.alpha < old.alpha else "looser", summary))
    if new.skips != old.skips:
        # Skipping fewer groups is not stricter: a rule that had too few groups to decide may now pass.
        more = any(size > old.skips.get(unit, 0) for unit, size in new.skips.items())
        summary = f"{name}skips {_skipping(new.rule)}; it skipped {_skipping(old.rule)}"
        changes.append(Change("looser" if more else "changed", summary))
    if new.rule.waivable and not old.rule.waivable:
        changes.append(Change("looser", f"{name}a child policy may now waive it"))
    if old.rule.waivable and not new.rule.waivable:
        changes.append(Change("stricter", f"{name}a child policy may no longer waive it"))
    return [*changes, *_waiver_changes(old, new)]


def _implied(claim: Claim, by: list[Claim]) -> bool:
    return any(overall(_differences(claim, other)) in ("same", "stricter") for other in by)


def _reworded(old: Claim, new: Claim) -> Iterator[Change]:
    if _titled(old.rule) != _titled(new.rule):
        yield Change("same", f"{_titled(old.rule)} is now written {_titled(new.rule)}")
    elif old.waivers != new.waivers:
        yield Change("same", f"{new.rule.name}: its waivers are reworded")
    if old.rule.rationale != new.rule.rationale:
        yield Change("same", f"{new.rule.name}: its rationale changed")


def _gone(old: Claim, policy: Policy, fresh: list[Claim]) -> Change:
    """The fate of a claim whose subject no new claim has. A claim that took its place leaves `fresh`."""
    title = _titled(old.rule)
    for rule in policy.rules:
        if not rule.gates and (rule.name == old.rule.name or rule.text == old.rule.text):
            return Change("looser", f"{title} is now only {'a warning' if rule.require else 'shown'}")
    for new in fresh:
        same_measure = new.subject[:2] == old.subject[:2]
        if new.rule.name == old.rule.name or (same_measure and not (new.rule.id and old.rule.id)):
            fresh.remove(new)
            if same_measure and new.rows[1] == old.rows[1] and new.bar == old.bar:
                rows = f"the rows where {describe(new.rule.where)}" if new.rule.where else "all rows"
                return Change("looser", f"{title}: its filter changed, and it now judges {rows}")
            return Change("looser", f"{title} was replaced by {new.rule.text}, which does not imply it")
    return Change("looser", f"rule removed: {title}")


def _by_subject(found: list[Claim]) -> dict[Any, list[Claim]]:
    grouped = defaultdict(list)
    for claim in found:
        grouped[claim.subject].append(claim)
    return grouped


def _gate_changes(old_policy: Policy, new_policy: Policy) -> Iterator[Change]:
    old_claims, new_claims = claims(old_policy), claims(new_policy)
    olds, news = _by_subject(old_claims), _by_subject(new_claims)
    untouched = {claim.rule.name: claim for claim in new_claims}
    fresh = [claim for claim in new_claims if not olds[claim.subject]]
    accounted = {claim.rule.name for claim in fresh}
    for old in old_claims:
        if untouched.get(old.rule.name) == old and untouched[old.rule.name].rule.text == old.rule.text:
            accounted.add(old.rule.name)
            continue
        if not news[old.subject]:
            yield _gone(old, new_policy, fresh)
            continue
        new, changes = min(
            ((new, _differences(old, new)) for new in news[old.subject]),
            key=lambda pair: (EFFECTS.index(overall(pair[1])), pair[0].rule.name != old.rule.name, len(pair[1])),
        )
        accounted.add(new.rule.name)
        if overall(changes) == "stricter" and _implied(new, olds[old.subject]):
            yield Change("same", f"{_titled(old.rule)} is implied by {_titled(new.rule)}, as it was before")
        else:
            yield from changes or _reworded(old, new)
    for new in [*fresh, *(claim for claim in new_claims if claim.rule.name not in accounted)]:
        waivers = f", waived by {listing(map(str, new.waivers))}" if new.waivers else ""
        if _implied(new, olds[new.subject]):
            yield Change("same", f"rule added, which an old one implies: {_titled(new.rule)}{waivers}")
        else:
            yield Change("stricter", f"rule added: {_titled(new.rule)}{waivers}")


def _advisory_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """Warnings and shown metrics. One that became an error, or was one, is reported among the errors."""
    old_rules, new_rules = ({rule.name: rule for rule in policy.rules} for policy in (old, new))
    for name, rule in (old_rules | new_rules).items():
        before, after = old_rules.get(name), new_rules.get(name)
        if any(side and side.gates for side in (before, after)):
            continue
        if before is None or after is None or (before, old.waivers_of(before)) != (after, new.waivers_of(after)):
            verb = "added" if before is None else "removed" if after is None else "edited"
            yield Change("same", f"{'warning' if rule.require else 'shown metric'} {verb}: {_titled(rule)}")


def rule_changes(old: Policy, new: Policy) -> list[Change]:
    return [*_gate_changes(old, new), *_advisory_changes(old, new)]
