"""How the waivers of one rule differ between two policies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from evalpolicy.policy import Waiver
from evalpolicy.review.changes import Change
from evalpolicy.review.claims import Claim
from evalpolicy.review.wording import MOST_NAMED, became

_Group: TypeAlias = frozenset[tuple[str, str]]


def _group_of(waiver: Waiver) -> _Group:
    return frozenset(waiver.group_keys.items())


class _WaiverIndex:
    """Waivers by their groups, since a rule may have one for each of many classes."""

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._by_group: dict[_Group, list[Waiver]] = defaultdict(list)
        for waiver in waivers:
            self._by_group[_group_of(waiver)].append(waiver)
        self._column_sets = dict.fromkeys(frozenset(waiver.group_keys) for waiver in waivers)

    def covering(self, waiver: Waiver) -> list[Waiver]:
        """Those whose group is that of a waiver, or holds it."""
        keys = waiver.group_keys
        found = []
        for columns in self._column_sets:
            if columns <= keys.keys():
                found += self._by_group[frozenset((column, keys[column]) for column in columns)]
        return found


def _excuses(claim: Claim, waiver: Waiver, *, other: Claim, other_waiver: Waiver) -> bool:
    """Whether a waiver that covers another's group excuses all that it does, on any date: `--as-of`
    can bring back an expired one.
    """
    bar = claim.bar_of(waiver)
    other_bar = other.bar_of(other_waiver)
    return (
        waiver.until >= other_waiver.until
        and claim.class_of(waiver) in (None, other.class_of(other_waiver))
        and (bar is None or (other_bar is not None and other_bar.implies(bar)))
    )


def _beyond(claim: Claim, other: Claim) -> list[Waiver]:
    """The waivers of a claim that excuse something which the other's do not."""
    index = _WaiverIndex(other.waivers)
    beyond = []
    for waiver in claim.waivers:
        covering = index.covering(waiver)
        if not any(_excuses(other, each, other=claim, other_waiver=waiver) for each in covering):
            beyond.append(waiver)
    return beyond


def _first_within(waivers: Sequence[Waiver], others: Sequence[Waiver]) -> dict[_Group, Waiver]:
    """For the group of each waiver, the first of the others that is for it or for a part of it."""
    index = _WaiverIndex(waivers)
    first: dict[_Group, Waiver] = {}
    for other in others:
        for waiver in index.covering(other):
            first.setdefault(_group_of(waiver), other)
    return first


def reach_changes(old: Claim, new: Claim) -> Iterator[Change]:
    """The changes in what a rule's waivers excuse."""
    gained = _beyond(new, old)
    earlier = _first_within(gained, old.waivers)
    for waiver in gained:
        if before := earlier.get(_group_of(waiver)):
            yield Change("looser", f"waiver extended: {waiver}; it was {before}")
        else:
            yield Change("looser", f"new waiver: {waiver}")
    extended = _WaiverIndex(gained)
    lost = [waiver for waiver in _beyond(old, new) if not extended.covering(waiver)]
    later = _first_within(lost, new.waivers)
    for waiver in lost:
        if after := later.get(_group_of(waiver)):
            yield Change("stricter", f"waiver cut back: {after}; it was {waiver}")
        else:
            yield Change("stricter", f"waiver removed: {waiver}")


def _predecessor(waiver: Waiver, old_waivers: _WaiverIndex) -> Waiver | None:
    """Of the old waivers that covered a waiver's group, the one most like it."""

    def unlikeness(old: Waiver) -> list[bool]:
        return [
            old.group_keys != waiver.group_keys,
            old.until != waiver.until,
            old.limit != waiver.limit,
            old.owner != waiver.owner,
            old.reason != waiver.reason,
        ]

    return min(old_waivers.covering(waiver), key=unlikeness, default=None)


def owner_changes(old_waivers: Sequence[Waiver], new_waivers: Sequence[Waiver]) -> Iterator[Change]:
    """The waivers that someone else now answers for."""
    index = _WaiverIndex(old_waivers)
    for waiver in new_waivers:
        old = _predecessor(waiver, index)
        if old and old.owner != waiver.owner:
            yield Change("changed", f"waiver {waiver}: its owner {became(old.owner, waiver.owner)}")


def reason_changes(
    old_waivers: Sequence[Waiver], new_waivers: Sequence[Waiver]
) -> Iterator[Change]:
    """The waivers whose reason was rewritten."""
    index = _WaiverIndex(old_waivers)
    for waiver in new_waivers:
        old = _predecessor(waiver, index)
        if old and old.reason != waiver.reason:
            yield Change("same", f"waiver {waiver}: its reason {became(old.reason, waiver.reason)}")


def _joined(texts: set[str]) -> str:
    shown = sorted(texts)[:MOST_NAMED]
    if len(texts) > len(shown):
        shown.append(f"{len(texts) - len(shown):,} more")
    return "; ".join(shown)


def rewritten_waivers(
    name: str, old_waivers: Sequence[Waiver], new_waivers: Sequence[Waiver]
) -> Iterator[Change]:
    """The waivers of the rule `name` that differ with no bearing on the verdict."""
    before = set(map(str, old_waivers))
    after = set(map(str, new_waivers))
    if before != after:
        edit = became(_joined(before - after), _joined(after - before))
        yield Change("same", f"{name}: its waivers {edit}")
