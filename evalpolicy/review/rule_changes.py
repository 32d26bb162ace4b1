"""How the error rules of two policies differ. An old rule is kept only if some one new rule implies it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.rules import describe
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.claims import Claim, claims
from evalpolicy.review.waiver_changes import owner_changes, reach_changes, reason_changes, rewritten_waivers
from evalpolicy.review.wording import rationale_changes, titled
from evalpolicy.words import listing


def _skipping(rule: Rule) -> str:
    small = f"groups under {rule.skip_groups_under}" if rule.skip_groups_under else None
    return listing(filter(None, [small, "the missing group" if rule.skip_missing else None])) or "no group"


def _most_skipped(rule: Rule) -> str:
    return f"{rule.most_skipped * 100:.10g}%"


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
    if old.skips and new.skips and new.rule.most_skipped != old.rule.most_skipped:
        summary = f"{name}skip_at_most {_most_skipped(old.rule)} became {_most_skipped(new.rule)}"
        changes.append(Change("looser" if new.rule.most_skipped > old.rule.most_skipped else "stricter", summary))
    if new.rule.waivable and not old.rule.waivable:
        changes.append(Change("looser", f"{name}a child policy may now waive it"))
    if old.rule.waivable and not new.rule.waivable:
        changes.append(Change("stricter", f"{name}a child policy may no longer waive it"))
    return [*changes, *reach_changes(old, new), *owner_changes(old.waivers, new.waivers)]


def _implied(claim: Claim, by: list[Claim]) -> bool:
    return any(overall(_differences(claim, other)) in ("same", "stricter") for other in by)


def _reworded(old: Claim, new: Claim) -> Iterator[Change]:
    if titled(old.rule) != titled(new.rule):
        yield Change("same", f"{titled(old.rule)} is now written {titled(new.rule)}")
    else:
        yield from rewritten_waivers(new.rule.name, old.waivers, new.waivers)


def _gone(old: Claim, policy: Policy, fresh: list[Claim]) -> Change:
    """The fate of a claim whose subject no new claim has. A claim that took its place leaves `fresh`."""
    title = titled(old.rule)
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


def rule_changes(old_policy: Policy, new_policy: Policy) -> Iterator[Change]:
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
            yield Change("same", f"{titled(old.rule)} is implied by {titled(new.rule)}, as it was before")
        else:
            yield from changes or _reworded(old, new)
            yield from rationale_changes(old.rule, new.rule)
            yield from reason_changes(old.waivers, new.waivers)
    for new in [*fresh, *(claim for claim in new_claims if claim.rule.name not in accounted)]:
        waivers = f", waived by {listing(map(str, new.waivers))}" if new.waivers else ""
        if _implied(new, olds[new.subject]):
            yield Change("same", f"rule added, which an old one implies: {titled(new.rule)}{waivers}")
        else:
            yield Change("stricter", f"rule added: {titled(new.rule)}{waivers}")
