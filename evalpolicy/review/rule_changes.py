"""How the error rules of two policies differ.

An old rule is kept only if some one new rule implies it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from evalpolicy.policy import Policy, Rule, describe
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.claims import Claim, claims
from evalpolicy.review.waiver_changes import (
    owner_changes,
    reach_changes,
    reason_changes,
    rewritten_waivers,
)
from evalpolicy.review.wording import rationale_changes, titled
from evalpolicy.words import listing, percentage


def _limit_changes(old: Claim, new: Claim) -> Iterator[Change]:
    is_no_looser = new.bar.implies(old.bar)
    if is_no_looser and old.bar.implies(new.bar):
        return
    summary = f"{old.requirement.text} became {new.requirement.text}"
    if old.rule.id:
        summary = f"{old.rule.id}: {summary}"
    if options := old.rule.text.removeprefix(old.requirement.text):
        summary += f" ({options.strip()})"
    yield Change("stricter" if is_no_looser else "looser", summary)


def _confidence_changes(old: Claim, new: Claim) -> Iterator[Change]:
    if new.alpha != old.alpha:
        summary = (
            f"{old.rule.name}: "
            f"confidence {old.rule.confidence or 'none'} became {new.rule.confidence or 'none'}"
        )
        yield Change("stricter" if new.alpha < old.alpha else "looser", summary)
    elif new.is_exempt and not old.is_exempt:
        yield Change("looser", f"{old.rule.name}: confidence: none now exempts it from any level")
    elif old.is_exempt and not new.is_exempt:
        yield Change("stricter", f"{old.rule.name}: confidence: none no longer exempts it")


def _skipped_groups(rule: Rule) -> str:
    groups = []
    if rule.skip_groups_under:
        groups.append(f"groups under {rule.skip_groups_under}")
    if rule.skip_missing:
        groups.append("the missing group")
    return listing(groups) or "no group"


def _skipping_changes(old: Claim, new: Claim) -> Iterator[Change]:
    if new.skips != old.skips:
        # Skipping fewer groups is not stricter: a rule that had too few groups to decide may now
        # pass.
        skips_more = any(size > old.skips.get(unit, 0) for unit, size in new.skips.items())
        summary = (
            f"{old.rule.name}: skips {_skipped_groups(new.rule)}; "
            f"it skipped {_skipped_groups(old.rule)}"
        )
        yield Change("looser" if skips_more else "changed", summary)
    old_most = old.rule.most_skipped
    new_most = new.rule.most_skipped
    if old.skips and new.skips and new_most != old_most:
        summary = (
            f"{old.rule.name}: skip_at_most {percentage(old_most)} became {percentage(new_most)}"
        )
        yield Change("looser" if new_most > old_most else "stricter", summary)


def _waivable_changes(old: Rule, new: Rule) -> Iterator[Change]:
    if new.waivable and not old.waivable:
        yield Change("looser", f"{old.name}: a child policy may now waive it")
    if old.waivable and not new.waivable:
        yield Change("stricter", f"{old.name}: a child policy may no longer waive it")


def _differences(old: Claim, new: Claim) -> list[Change]:
    """Every way in which two claims on one subject differ in meaning."""
    return [
        *_limit_changes(old, new),
        *_confidence_changes(old, new),
        *_skipping_changes(old, new),
        *_waivable_changes(old.rule, new.rule),
        *reach_changes(old, new),
        *owner_changes(old.waivers, new.waivers),
    ]


def _implied(claim: Claim, by: list[Claim]) -> bool:
    return any(overall(_differences(claim, other)) in ("same", "stricter") for other in by)


def _reworded(old: Claim, new: Claim) -> Iterator[Change]:
    if titled(old.rule) != titled(new.rule):
        yield Change("same", f"{titled(old.rule)} is now written {titled(new.rule)}")
    else:
        yield from rewritten_waivers(new.rule.name, old.waivers, new.waivers)


def _bind_alike(old: Claim, new: Claim) -> bool:
    """Whether two claims limit the same measure from the same side, on whatever rows."""
    return new.bar.measure == old.bar.measure and new.bar.floor == old.bar.floor


def _replaced(old: Claim, new: Claim) -> Change:
    """The change of a claim whose place was taken by one on another subject."""
    title = titled(old.rule)
    _, old_grouping = old.rows
    _, new_grouping = new.rows
    if new.bar != old.bar or new_grouping != old_grouping:
        return Change("looser", f"{title} was replaced by {new.rule.text}, which does not imply it")
    rows = "all rows"
    if new.rule.where:
        rows = f"the rows where {describe(new.rule.where)}"
    return Change("looser", f"{title}: its filter changed, and it now judges {rows}")


def _gone(old: Claim, policy: Policy, fresh: list[Claim]) -> Change:
    """The fate of a claim whose subject no new claim has.

    A claim that took its place leaves `fresh`.
    """
    title = titled(old.rule)
    for rule in policy.rules:
        if not rule.gates and (rule.name == old.rule.name or rule.text == old.rule.text):
            demoted_to = "a warning" if rule.require else "shown"
            return Change("looser", f"{title} is now only {demoted_to}")
    for new in fresh:
        both_have_ids = bool(new.rule.id and old.rule.id)
        if new.rule.name == old.rule.name or (_bind_alike(old, new) and not both_have_ids):
            fresh.remove(new)
            return _replaced(old, new)
    return Change("looser", f"rule removed: {title}")


def _by_subject(found: list[Claim]) -> dict[Any, list[Claim]]:
    grouped = defaultdict(list)
    for claim in found:
        grouped[claim.subject].append(claim)
    return grouped


def _successor(old: Claim, candidates: list[Claim]) -> Claim:
    """The new claim to weigh an old one against: the mildest change, then the same name, then the
    fewest changes.
    """

    def distance(new: Claim) -> tuple[int, bool, int]:
        changes = _differences(old, new)
        return EFFECTS.index(overall(changes)), new.rule.name != old.rule.name, len(changes)

    return min(candidates, key=distance)


def _succeeded(old: Claim, new: Claim, old_claims: list[Claim]) -> Iterator[Change]:
    """The changes from a claim to its successor.

    `old_claims` are all that the old policy made on their subject.
    """
    changes = _differences(old, new)
    if overall(changes) == "stricter" and _implied(new, by=old_claims):
        yield Change(
            "same", f"{titled(old.rule)} is implied by {titled(new.rule)}, as it was before"
        )
        return
    yield from changes or _reworded(old, new)
    yield from rationale_changes(old.rule, new.rule)
    yield from reason_changes(old.waivers, new.waivers)


def _added(new: Claim, old_claims: list[Claim]) -> Change:
    """The change of a claim that succeeds none.

    `old_claims` are all that the old policy made on its subject.
    """
    title = titled(new.rule)
    if new.waivers:
        title += f", waived by {listing(map(str, new.waivers))}"
    if _implied(new, by=old_claims):
        return Change("same", f"rule added, which an old one implies: {title}")
    return Change("stricter", f"rule added: {title}")


def rule_changes(old_policy: Policy, new_policy: Policy) -> Iterator[Change]:
    """What became of each error rule of the old policy, and then the rules that were added."""
    old_claims = claims(old_policy)
    new_claims = claims(new_policy)
    old_by_subject = _by_subject(old_claims)
    new_by_subject = _by_subject(new_claims)
    new_by_name = {claim.rule.name: claim for claim in new_claims}
    # Claims on a subject that the old policy did not have.
    fresh = [claim for claim in new_claims if not old_by_subject[claim.subject]]
    accounted_for = {claim.rule.name for claim in fresh}
    for old in old_claims:
        same_name = new_by_name.get(old.rule.name)
        if same_name == old and same_name.rule.text == old.rule.text:
            accounted_for.add(old.rule.name)
        elif new_by_subject[old.subject]:
            new = _successor(old, new_by_subject[old.subject])
            accounted_for.add(new.rule.name)
            yield from _succeeded(old, new, old_by_subject[old.subject])
        else:
            yield _gone(old, new_policy, fresh)
    others = [claim for claim in new_claims if claim.rule.name not in accounted_for]
    for new in [*fresh, *others]:
        yield _added(new, old_by_subject[new.subject])
