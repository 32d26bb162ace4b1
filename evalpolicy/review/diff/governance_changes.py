"""How two policies differ in `retired`, `max_waiver_days`, `children_may_set` and `rename`."""

from collections.abc import Iterator

from evalpolicy.policy import Policy
from evalpolicy.review.changes import Change, Effect
from evalpolicy.review.wording import became


def _retirement_changes(old: Policy, new: Policy) -> Iterator[Change]:
    if old.retired == new.retired:
        return
    if old.retired is None:
        yield Change("looser", f"the policy is retired, and may then be deleted: {new.retired}")
    elif new.retired is None:
        # Nothing passed the old one.
        yield Change("changed", "the policy is no longer retired")
    else:
        yield Change("same", f"the reason for retiring it: {became(old.retired, new.retired)}")


def _cap_changes(old: int | None, new: int | None) -> Iterator[Change]:
    if old == new:
        return
    effect: Effect = "stricter"
    if new is None or (old is not None and new > old):
        effect = "looser"
    values = f"{old} became {new}".lower()
    yield Change(effect, f"max_waiver_days: {values}")


def _grant_changes(old: Policy, new: Policy) -> Iterator[Change]:
    for key in new.children_may_set:
        if key not in old.children_may_set:
            yield Change("looser", f"children_may_set: a child may now set {key}")
    for key in old.children_may_set:
        if key not in new.children_may_set:
            yield Change("stricter", f"children_may_set: a child may no longer set {key}")


def rename_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """Each is `changed`: the rules read other columns."""
    before = {(rename.old_key, rename.new_key): rename for rename in old.rename}
    after = {(rename.old_key, rename.new_key): rename for rename in new.rename}
    for keys, rename in (before | after).items():
        if keys not in after:
            yield Change("changed", f"rename removed: {rename}")
        elif keys not in before:
            yield Change("changed", f"rename added: {rename}")


def governance_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """The changes in whether a policy is in use, and in what waivers and children may do."""
    yield from _retirement_changes(old, new)
    yield from _cap_changes(old.max_waiver_days, new.max_waiver_days)
    yield from _grant_changes(old, new)


def deletion(policy: Policy | None) -> Change:
    """The change of deleting a policy, which is None if it could not be read."""
    if policy is not None and policy.retired:
        return Change("same", f"the policy was deleted, after it was retired: {policy.retired}")
    return Change("looser", "the policy was deleted")
