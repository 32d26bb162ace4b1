"""What `diff` found, and whether the version number owns up to it."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen

Effect: TypeAlias = Literal["same", "stricter", "new", "changed", "looser"]
EFFECTS: tuple[Effect, ...] = ("same", "stricter", "new", "changed", "looser")
"""From the mildest to the gravest."""


@frozen
class Change:
    """One difference between two policies."""

    effect: Effect
    summary: str


def overall(changes: Iterable[Change]) -> Effect:
    """The gravest effect of some changes."""
    return max((change.effect for change in changes), key=EFFECTS.index, default="same")


@frozen
class Side:
    """A policy before or after the change."""

    path: str
    name: str | None
    version: str | None
    """None where the file is too broken to tell. A policy that states none has 0.0.0."""
    states_version: bool = False


@frozen
class Verdicts:
    """What each side says of the same data: pass, fail, inconclusive or error."""

    old: str
    new: str
    old_reasons: tuple[str, ...]
    """Why the old policy does not pass it."""
    new_reasons: tuple[str, ...]

    @property
    def passes_only_by_change(self) -> bool:
        """Whether the data passes the new policy and not the old."""
        return self.new == "pass" and self.old != "pass"


@frozen
class Comparison:
    """One policy, before and after. A side is None where the policy does not exist."""

    old: Side | None
    new: Side | None
    changes: tuple[Change, ...]
    verdicts: Verdicts | None = None
    namesake: str | None = None
    """The path of another policy whose name this one takes."""
    has_waivers: bool = False
    """Whether the new side has waivers, its own or a parent's."""
    is_suite: bool = False
    """Whether the file is a suite, which has no name or version."""

    @property
    def effect(self) -> Effect:
        """The gravest effect of its changes."""
        return overall(self.changes)

    def objection(self, strict: bool) -> str | None:
        """Why the change is not accepted as it stands."""
        if self.is_suite:
            return _suite_objection(self.effect, strict)
        if self.namesake:
            return f"it takes the name of {self.namesake}, and needs one of its own"
        if self.old is None:
            if strict and self.has_waivers:
                return "--strict accepts no new policy that has waivers"
            return None
        if strict and self.effect in ("changed", "looser"):
            return f"--strict accepts no {self.effect} policy"
        if self.new is None:
            if self.effect == "same":
                return None
            return (
                "a deleted policy has no version to raise, so a reviewer must approve it, "
                "unless an earlier change gives it retired: REASON"
            )
        return _version_objection(self.effect, self.old, self.new)


def _suite_objection(effect: Effect, strict: bool) -> str | None:
    if effect == "looser":
        return "a suite has no version to raise, so a reviewer must approve it"
    if strict and effect == "changed":
        return "--strict accepts no changed suite"
    return None


def _version_objection(effect: Effect, old: Side, new: Side) -> str | None:
    """Why the new version does not fit a change of this effect."""
    if old.version is None or new.version is None:
        if effect == "same":
            return None
        return "the two sides could not be compared, so a reviewer must approve it"
    before = [int(part) for part in old.version.split(".")]
    after = [int(part) for part in new.version.split(".")]
    if effect in ("changed", "looser") and after[0] <= before[0]:
        return f"a {effect} policy needs a higher major version, such as {before[0] + 1}.0.0"
    if effect == "stricter" and after <= before:
        return f"a stricter policy needs a higher version, such as {before[0]}.{before[1] + 1}.0"
    # A lowered version would let a later loosening come out under a number that was already in use.
    if old.states_version and not new.states_version:
        return f"a version may not be removed, so keep {old.version} or raise it"
    if after < before:
        return f"a version may not fall, so keep {old.version} or raise it"
    return None


@frozen
class Review:
    """The result of one `diff`."""

    comparisons: tuple[Comparison, ...]
    strict: bool
    against: str | None = None
    """The git ref; None when two files were compared."""
    merge_base: str | None = None
    """The commit that the old policies were read from."""
    unchanged: int = 0
    problems: tuple[Problem, ...] = ()
    """What could not be evaluated."""

    @property
    def effect(self) -> Effect:
        """The gravest effect on any policy."""
        return overall(change for comparison in self.comparisons for change in comparison.changes)

    @property
    def accepted(self) -> bool:
        """Whether every policy could be evaluated, and no change meets an objection."""
        return not self.problems and not any(
            comparison.objection(self.strict) for comparison in self.comparisons
        )
