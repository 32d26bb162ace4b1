"""How the waivers of one rule differ between two policies."""

from collections.abc import Iterator, Sequence

from evalpolicy.policy import Waiver
from evalpolicy.review.changes import Change
from evalpolicy.review.claims import Claim
from evalpolicy.review.wording import became


def _excuses(claim: Claim, waiver: Waiver, *, other: Claim, other_waiver: Waiver) -> bool:
    """Whether a waiver excuses all that another does, on any date: `--as-of` can bring back an
    expired one.
    """
    bar = claim.bar_of(waiver)
    other_bar = other.bar_of(other_waiver)
    return (
        waiver.until >= other_waiver.until
        and waiver.group_keys.items() <= other_waiver.group_keys.items()
        and (bar is None or (other_bar is not None and other_bar.implies(bar)))
    )


def _beyond(claim: Claim, other: Claim) -> list[Waiver]:
    """The waivers of a claim that excuse something which the other's do not."""
    beyond = []
    for waiver in claim.waivers:
        if not any(
            _excuses(other, theirs, other=claim, other_waiver=waiver) for theirs in other.waivers
        ):
            beyond.append(waiver)
    return beyond


def _within(waiver: Waiver, waivers: Sequence[Waiver]) -> list[Waiver]:
    """The waivers whose group is that of `waiver`, or a part of it."""
    return [other for other in waivers if other.group_keys.items() >= waiver.group_keys.items()]


def reach_changes(old: Claim, new: Claim) -> Iterator[Change]:
    """The changes in what a rule's waivers excuse."""
    lost = _beyond(old, new)
    for waiver in _beyond(new, old):
        before = _within(waiver, old.waivers)
        lost = [other for other in lost if other not in before]
        if before:
            yield Change("looser", f"waiver extended: {waiver}; it was {before[0]}")
        else:
            yield Change("looser", f"new waiver: {waiver}")
    for waiver in lost:
        if after := _within(waiver, new.waivers):
            yield Change("stricter", f"waiver cut back: {after[0]}; it was {waiver}")
        else:
            yield Change("stricter", f"waiver removed: {waiver}")


def _predecessor(waiver: Waiver, old_waivers: Sequence[Waiver]) -> Waiver | None:
    """Of the old waivers that covered a waiver's group, the one most like it."""

    def unlikeness(old: Waiver) -> list[bool]:
        return [
            old.group_keys != waiver.group_keys,
            old.until != waiver.until,
            old.limit != waiver.limit,
            old.owner != waiver.owner,
            old.reason != waiver.reason,
        ]

    covering = [old for old in old_waivers if old.group_keys.items() <= waiver.group_keys.items()]
    return min(covering, key=unlikeness, default=None)


def owner_changes(old_waivers: Sequence[Waiver], new_waivers: Sequence[Waiver]) -> Iterator[Change]:
    """The waivers that someone else now answers for."""
    for waiver in new_waivers:
        old = _predecessor(waiver, old_waivers)
        if old and old.owner != waiver.owner:
            yield Change("changed", f"waiver {waiver}: its owner {became(old.owner, waiver.owner)}")


def reason_changes(
    old_waivers: Sequence[Waiver], new_waivers: Sequence[Waiver]
) -> Iterator[Change]:
    """The waivers whose reason was rewritten."""
    for waiver in new_waivers:
        old = _predecessor(waiver, old_waivers)
        if old and old.reason != waiver.reason:
            yield Change("same", f"waiver {waiver}: its reason {became(old.reason, waiver.reason)}")


def rewritten_waivers(
    name: str, old_waivers: Sequence[Waiver], new_waivers: Sequence[Waiver]
) -> Iterator[Change]:
    """Both lists of the waivers of the rule `name`, where they differ with no bearing on the
    verdict.
    """
    before = "; ".join(sorted(map(str, old_waivers)))
    after = "; ".join(sorted(map(str, new_waivers)))
    if before != after:
        yield Change("same", f"{name}: its waivers {became(before, after)}")
