"""How the error rules of two policies differ.

An old rule is kept only if some one new rule implies it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter

from evalpolicy.policy import Policy, Rule, describe
from evalpolicy.policy.keys.grouping import as_columns
from evalpolicy.review.changes import EFFECTS, Change, overall
from evalpolicy.review.claim_index import ClaimIndex
from evalpolicy.review.claims import Claim, claims
from evalpolicy.review.diff.claim_changes import differences
from evalpolicy.review.diff.waiver_changes import reason_changes, rewritten_waivers
from evalpolicy.review.wording import (
    is_written_alike,
    name_of,
    rationale_changes,
    text_of,
    titled,
)
from evalpolicy.words import listing


def _implied(claim: Claim, by: list[Claim]) -> bool:
    return any(overall(differences(claim, other)) in ("same", "stricter") for other in by)


def _reworded(old: Claim, new: Claim) -> Iterator[Change]:
    if is_written_alike(old.rule, new.rule):
        yield from rewritten_waivers(name_of(new.rule), old.waivers, new.waivers)
    elif titled(old.rule) == titled(new.rule):
        yield Change("same", f"{titled(old.rule)} now lists the same classes in another way")
    else:
        yield Change("same", f"{titled(old.rule)} is now written {titled(new.rule)}")


def _replaced(old: Claim, new: Claim) -> list[Change]:
    """The changes of a claim whose place was taken by one on other rows, classes or measures."""
    title = titled(old.rule)
    old_filter, old_grouping = old.rows
    new_filter, new_grouping = new.rows
    is_per_alike = as_columns(old.rule.per) == as_columns(new.rule.per)
    if is_per_alike and old.rule.by_class != new.rule.by_class and old.rule.per:
        if new.rule.per_class:
            return [Change("looser", f"{title}: per now means the classes, not the column class")]
        if old.rule.per_class:
            return [Change("looser", f"{title}: per now means the column class, not the classes")]
    groups_alike = old.rule.by_class == new.rule.by_class and old_grouping == new_grouping
    if groups_alike and old_filter == new_filter and _binding(old) == _binding(new):
        return differences(old, new)
    if not groups_alike or new.bar != old.bar or new.listed != old.listed:
        summary = f"{title} was replaced by {text_of(new.rule)}, which does not imply it"
        return [Change("looser", summary)]
    rows = "all rows"
    if new.rule.where:
        rows = f"the rows where {describe(new.rule.where)}"
    return [Change("looser", f"{title}: its filter changed, and it now judges {rows}")]


def _binding(claim: Claim) -> Hashable:
    """The measure that a claim limits and from which side, on whatever rows and classes."""
    return claim.bar.measure, claim.bar.floor


class _Newcomers:
    """The new claims that may have taken the place of an old one, without implying it."""

    def __init__(self, found: Iterable[Claim]) -> None:
        self.by_name = {claim.rule.name: claim for claim in found}
        self._by_binding: dict[Hashable, dict[str, Claim]] = defaultdict(dict)
        self._without_id: dict[Hashable, dict[str, Claim]] = defaultdict(dict)
        for name, claim in self.by_name.items():
            self._by_binding[_binding(claim)][name] = claim
            if not claim.rule.id:
                self._without_id[_binding(claim)][name] = claim

    def take_for(self, old: Claim) -> Claim | None:
        """Remove the one with its name, or else one that binds alike and has no other id."""
        alike = self._without_id if old.rule.id else self._by_binding
        new = self.by_name.get(old.rule.name) or next(iter(alike[_binding(old)].values()), None)
        if new is not None:
            del self.by_name[new.rule.name]
            del self._by_binding[_binding(new)][new.rule.name]
            self._without_id[_binding(new)].pop(new.rule.name, None)
        return new


def _gone(old: Claim, advisory: dict[str, Rule], newcomers: _Newcomers) -> list[Change]:
    """The fate of a claim that has no successor.

    `advisory` has the new policy's warnings and shown metrics, by name and by text.
    """
    title = titled(old.rule)
    if rule := advisory.get(old.rule.name) or advisory.get(old.rule.text):
        demoted_to = "a warning" if rule.require else "shown"
        return [Change("looser", f"{title} is now only {demoted_to}")]
    if new := newcomers.take_for(old):
        return _replaced(old, new)
    return [Change("looser", f"rule removed: {title}")]


def _successor(old: Claim, candidates: list[Claim], unchanged: set[str]) -> Claim | None:
    """The new claim to weigh an old one against: the mildest change, then the same name, then the
    fewest changes.

    `unchanged` names the claims that both policies make.
    """

    def may_succeed(new: Claim) -> bool:
        is_a_bystander = new.rule.name in unchanged and new.listed != old.listed
        return not is_a_bystander or _implied(old, by=[new])

    def distance(new: Claim) -> tuple[int, bool, int]:
        changes = differences(old, new)
        return EFFECTS.index(overall(changes)), new.rule.name != old.rule.name, len(changes)

    successors = list(filter(may_succeed, candidates))
    if len(successors) == 1:
        return successors[0]
    return min(successors, key=distance, default=None)


def _succeeded(old: Claim, new: Claim, old_index: ClaimIndex) -> Iterator[Change]:
    """The changes from a claim to its successor."""
    changes = differences(old, new)
    if overall(changes) == "stricter" and _implied(new, by=old_index.covering(new)):
        yield Change(
            "same", f"{titled(old.rule)} is implied by {titled(new.rule)}, as it was before"
        )
        return
    yield from changes or _reworded(old, new)
    yield from rationale_changes(old.rule, new.rule)
    yield from reason_changes(old.waivers, new.waivers)


def _added(new: Claim, old_index: ClaimIndex) -> Change:
    """The change of a claim that succeeds none."""
    title = titled(new.rule)
    if new.waivers:
        title += f", waived by {listing(map(str, new.waivers))}"
    if _implied(new, by=old_index.covering(new)):
        return Change("same", f"rule added, which an old one implies: {title}")
    return Change("stricter", f"rule added: {title}")


def _unchanged(old_claims: list[Claim], new_claims: list[Claim]) -> set[str]:
    """The names of the claims that both policies make, in the same words."""
    new_by_name = {claim.rule.name: claim for claim in new_claims}
    names = set()
    for old in old_claims:
        new = new_by_name.get(old.rule.name)
        if new == old and new.rule.text == old.rule.text:
            names.add(old.rule.name)
    return names


def rule_changes(old_policy: Policy, new_policy: Policy) -> Iterator[Change]:
    """What became of each error rule of the old policy, and then the rules that were added."""
    old_claims = claims(old_policy, beside=new_policy)
    new_claims = claims(new_policy, beside=old_policy)
    old_index = ClaimIndex(old_claims, key=attrgetter("subject"))
    new_index = ClaimIndex(new_claims, key=attrgetter("subject"))
    unchanged = _unchanged(old_claims, new_claims)
    successions = [
        (old, _successor(old, new_index.covering(old), unchanged))
        for old in old_claims
        if old.rule.name not in unchanged
    ]
    accounted_for = unchanged | {new.rule.name for _, new in successions if new}
    spare = [claim for claim in new_claims if claim.rule.name not in accounted_for]
    # A claim on an old subject takes no other's place, unless it is for other classes.
    repeats = {
        claim.rule.name: claim
        for claim in spare
        if old_index.alike(claim) and not claim.binds_each_class
    }
    newcomers = _Newcomers(claim for claim in spare if claim.rule.name not in repeats)
    advisory = {
        key: rule for rule in new_policy.rules if not rule.gates for key in (rule.name, rule.text)
    }
    for old, new in successions:
        if new is None:
            yield from _gone(old, advisory, newcomers)
        else:
            yield from _succeeded(old, new, old_index)
    for new in [*newcomers.by_name.values(), *repeats.values()]:
        yield _added(new, old_index)
