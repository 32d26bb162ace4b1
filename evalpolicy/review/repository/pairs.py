"""Which old policy each new one is to be compared with, across renames and links."""

import difflib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from evalpolicy.frozen import frozen
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare
from evalpolicy.review.found import Found
from evalpolicy.review.repository.trees import Trees

_LEAST_LIKENESS = 0.5


@frozen
class Pair:
    """One policy before and after a change. A side is None where the file does not exist."""

    old: Found | None
    new: Found | None
    namesake: str | None = None
    """The path of another policy whose name this one takes."""

    @property
    def sides(self) -> list[Found]:
        """The sides that exist, the old one first."""
        return [found for found in (self.old, self.new) if found]

    @property
    def paths(self) -> list[str]:
        """The policy's file and its parents, on both sides."""
        return [path for found in self.sides for path in found.paths]


def without_aliases(pairs: list[Pair], trees: Trees) -> list[Pair]:
    """One pair for a file that links give several paths, unless `extends` finds other parents from
    each of them.
    """
    by_file = defaultdict(list)
    for pair in pairs:
        by_file[trees.real_paths(pair.paths[0])].append(pair)
    distinct: dict[tuple[tuple[Path, Path], ...], Pair] = {}
    for aliases in by_file.values():
        readable = [pair for pair in aliases if any(found.policy for found in pair.sides)]
        for pair in readable or aliases:
            distinct.setdefault(tuple(map(trees.real_paths, pair.paths)), pair)
    return list(distinct.values())


def _kinship(old: Found, new: Found) -> float:
    """Above 0 where the new file may be the old one, moved."""
    if not (old.policy and new.policy):
        return float(old.text == new.text)
    likeness = difflib.SequenceMatcher(None, old.text.split(), new.text.split()).quick_ratio()
    if old.policy.name == new.policy.name:
        return 1 + likeness
    if likeness < _LEAST_LIKENESS:
        return 0
    # Policies look much alike, so one with a name of its own is not taken for another unless they
    # mean the same.
    if old.states_name and overall(compare(old.policy, new.policy)) != "same":
        return 0
    return likeness


def with_renames(pairs: list[Pair]) -> list[Pair]:
    """The pairs, with each deleted file joined to the added one that it most likely became."""
    gone = {pair.old.path: pair.old for pair in pairs if pair.old and not pair.new}
    added = {pair.new.path: pair.new for pair in pairs if pair.new and not pair.old}
    scores = sorted(
        (-_kinship(old, new), old.path, new.path) for old in gone.values() for new in added.values()
    )
    paired = [pair for pair in pairs if pair.old and pair.new]
    for score, old_path, new_path in scores:
        if score and old_path in gone and new_path in added:
            paired.append(Pair(gone.pop(old_path), added.pop(new_path)))
    paired += [Pair(old, None) for old in gone.values()]
    paired += [Pair(None, new) for new in added.values()]
    return paired


def _namesake(pair: Pair, pairs: list[Pair], trees: Trees) -> str | None:
    """Another policy that has or had the name which this one takes.

    Reports would pass one off as the other.
    """
    if pair.new is None or pair.new.name_key is None:
        return None
    if pair.old and pair.old.name_key == pair.new.name_key:
        return None
    file = trees.new.real_path(pair.new.path)
    for other in pairs:
        if other.new and trees.new.real_path(other.new.path) == file:
            continue
        for found in other.sides:
            if pair.new.is_namesake_of(found):
                return found.path
    return None


def with_namesakes(pairs: list[Pair], trees: Trees) -> list[Pair]:
    """The pairs, each marked with any other policy whose name it takes."""
    return [replace(pair, namesake=_namesake(pair, pairs, trees)) for pair in pairs]
