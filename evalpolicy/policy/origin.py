"""Where a policy came from: its files, and the place of each key in them."""

from dataclasses import field
from typing import TypeAlias

from evalpolicy.errors import Place
from evalpolicy.frozen import frozen

KeyPath: TypeAlias = tuple[str | int, ...]
"""The keys, and the positions in lists, that lead to a value."""
Places: TypeAlias = dict[KeyPath, Place]


def nearest_place(places: Places, path: KeyPath) -> Place | None:
    """The position of a key, or of the nearest key around it that was written."""
    for length in range(len(path), -1, -1):
        if path[:length] in places:
            return places[path[:length]]
    return None


@frozen
class PolicyFile:
    """One file of a policy, as it was read."""

    path: str
    text: str


@frozen
class Origin:
    """Where a policy came from."""

    files: tuple[PolicyFile, ...] = ()
    """The policy's own file, then its parents."""
    places: Places = field(default_factory=dict)
    unpinned: tuple[str, ...] = ()
    """Columns that the file stating `dataset` reads and leaves out of it."""
    threshold_files: tuple[int, ...] = (0,)
    """The positions in `files` of those that must be edited, all alike, to change the threshold."""
    inherited_rules: tuple[int, ...] = ()
    """For each rule that comes from a parent, the position of its file in `files`."""
    set_by_a_child: tuple[str, ...] = ()
    """The keys by which some file has changed what its parent's rules judge."""

    def file_of_rule(self, index: int) -> int:
        """The position in `files` of the one that states a rule."""
        if index < len(self.inherited_rules):
            return self.inherited_rules[index]
        return 0

    def place(self, path: KeyPath) -> Place | None:
        """The `nearest_place` of a key."""
        return nearest_place(self.places, path)
