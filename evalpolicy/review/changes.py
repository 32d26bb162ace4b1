"""What `diff` found, and whether the version number owns up to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from evalpolicy.errors import Problem

Effect: TypeAlias = Literal["same", "stricter", "changed", "looser"]
EFFECTS: tuple[Effect, ...] = ("same", "stricter", "changed", "looser")
"""From the mildest to the gravest."""


@dataclass(frozen=True)
class Change:
    effect: Effect
    summary: str


def overall(changes: Iterable[Change]) -> Effect:
    return max((change.effect for change in changes), key=EFFECTS.index, default="same")


@dataclass(frozen=True)
class Side:
    """A policy before or after the change."""

    path: str
    name: str | None
    version: str | None
    """None where the file is too broken to tell. A policy that states none has 0.0.0."""


@dataclass(frozen=True)
class Verdicts:
    """What each side says of the same data: pass, fail, inconclusive or error."""

    old: str
    new: str
    old_reasons: tuple[str, ...]
    """Why the old policy does not pass it."""
    new_reasons: tuple[str, ...]

    @property
    def passes_only_by_change(self) -> bool:
        return self.new == "pass" and self.old != "pass"


@dataclass(frozen=True)
class Comparison:
    """One policy, before and after. A side is None where the policy does not exist."""

    old: Side | None
    new: Side | None
    changes: tuple[Change, ...]
    verdicts: Verdicts | None = None

    @property
    def effect(self) -> Effect:
        return overall(self.changes)

    def objection(self, strict: bool) -> str | None:
        """Why the change is not accepted as it stands."""
        effect = self.effect
        if effect == "same" or self.old is None:
            return None
        if strict and effect != "stricter":
            return f"--strict accepts no {effect} policy"
        if self.new is None:
            return "a deleted policy has no version to raise, so a reviewer must approve it"
        if self.old.version is None or self.new.version is None:
            return "the two sides could not be compared, so a reviewer must approve it"
        old, new = ([int(part) for part in version.split(".")] for version in (self.old.version, self.new.version))
        if effect == "stricter":
            wanted = f"a higher version, such as {old[0]}.{old[1] + 1}.0"
            return None if new > old else f"a stricter policy needs {wanted}"
        return None if new[0] > old[0] else f"a {effect} policy needs a higher major version, such as {old[0] + 1}.0.0"


@dataclass(frozen=True)
class Review:
    """The result of one `diff`."""

    comparisons: tuple[Comparison, ...]
    strict: bool
    against: str | None = None
    """The git ref; None when two files were compared."""
    unchanged: int = 0
    problems: tuple[Problem, ...] = ()
    """What could not be evaluated."""

    @property
    def effect(self) -> Effect:
        return overall(change for comparison in self.comparisons for change in comparison.changes)

    @property
    def accepted(self) -> bool:
        return not self.problems and not any(comparison.objection(self.strict) for comparison in self.comparisons)
