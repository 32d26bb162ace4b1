"""A repository's files at a commit and in the work tree, with submodules included and links
followed.
"""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.loading import has_policy_suffix, read_disk
from evalpolicy.review.git import Entry, Repository
from evalpolicy.walk import walk

_MOST_LINKS = 40
"""How many links one path may pass through, as on Linux."""
_UPDATE = (
    "Run git submodule update --init --recursive, or give actions/checkout submodules: recursive."
)


def _link_on_disk(path: Path) -> str | None:
    if os.path.islink(path):
        return os.readlink(path)
    return None


class Tree(ABC):
    """One state of a repository's files.

    A `str` is a path from the current folder, and a `Path` is absolute.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.missing_submodules: dict[Path, Problem] = {}
        """The submodules whose files are unknown, and why."""
        self._folders: dict[Path, set[str]] = {}
        self._real_paths: dict[str, Path] = {}

    @abstractmethod
    def read(self, path: str) -> bytes:
        """A file's content, or OSError."""

    @abstractmethod
    def link_target(self, path: Path) -> str | None:
        """What a link points to, or None if the path is not a link."""

    def real_path(self, path: str) -> Path:
        """`os.path.realpath`, by the links that this tree has."""
        if path not in self._real_paths:
            self._real_paths[path] = self._follow_links(Path(os.path.abspath(path)))
        return self._real_paths[path]

    def real_folder(self, path: str) -> Path | None:
        """The real path of a folder that may hold a policy, and None for anything else."""
        if self.names_in(path):
            return self.real_path(path)
        return None

    def names_in(self, folder: str) -> set[str]:
        """The names in a folder that can lead to a policy."""
        return self._folders.get(self.real_path(folder), set())

    def _follow_links(self, path: Path) -> Path:
        real = Path()
        parts = deque(path.parts)
        links = 0
        while parts:
            part = parts.popleft()
            if part == "..":
                real = real.parent
            elif links < _MOST_LINKS and (target := self.link_target(real / part)):
                parts.extendleft(reversed(Path(target).parts))
                links += 1
            else:
                real /= part
        return real

    def _list(self, path: Path) -> None:
        while path != self.root:
            self._folders.setdefault(path.parent, set()).add(path.name)
            path = path.parent

    def _note_missing(self, submodule: Entry, fault: str, remedy: str) -> None:
        self._list(submodule.path)
        message = f"the submodule {os.path.relpath(submodule.path)} {fault}"
        self.missing_submodules[submodule.path] = Problem(message, remedy)


class CommitTree(Tree):
    """The files of a commit, and of the commits that it pins its submodules to."""

    def __init__(self, repository: Repository, commit: str) -> None:
        super().__init__(repository.root)
        self.pins: dict[Path, str] = {}
        """The commit of each submodule."""
        self._entries: dict[Path, Entry] = {}
        self._add_commit(repository, commit)

    def _add_commit(self, repository: Repository, commit: str) -> None:
        for entry in repository.entries_at(commit):
            if entry.is_submodule:
                self._add_submodule(entry)
                continue
            self._entries[entry.path] = entry
            if entry.is_link or has_policy_suffix(entry.path.name):
                self._list(entry.path)

    def _add_submodule(self, entry: Entry) -> None:
        self.pins[entry.path] = entry.object_id
        submodule = entry.repository.submodule(entry)
        if submodule is None:
            remedy = (
                "Name only paths outside it. If it held policies, "
                "a reviewer must approve the change."
            )
            self._note_missing(entry, "was moved or removed, so what it held is unknown", remedy)
        elif submodule.has_commit(entry.object_id):
            self._add_commit(submodule, entry.object_id)
        else:
            remedy = f"In that folder, run: git fetch origin {entry.object_id}"
            self._note_missing(entry, "lacks the commit that it had at the merge base", remedy)

    def link_target(self, path: Path) -> str | None:
        """What a link pointed to at the commit. Outside the repository, what it points to now."""
        if not path.is_relative_to(self.root):
            return _link_on_disk(path)
        entry = self._entries.get(path)
        if entry and entry.is_link:
            return os.fsdecode(entry.read())
        return None

    def read(self, path: str) -> bytes:
        """A file's content at the commit, or OSError."""
        real = self.real_path(path)
        if not real.is_relative_to(self.root):
            raise OSError("it lies outside the repository, so its past is unknown")
        if real not in self._entries:
            raise FileNotFoundError("the merge base has no such file")
        if self._entries[real].is_link:
            raise OSError("at the merge base its links form a loop")
        return self._entries[real].read()


class WorkTree(Tree):
    """The files on disk, added or not.

    Those that a sparse checkout leaves out are read from the index.
    """

    def __init__(self, repository: Repository, old_pins: dict[Path, str]) -> None:
        super().__init__(repository.root)
        self._old_pins = old_pins
        self._left_out: dict[Path, Entry] = {}
        self._add_repository(repository)

    def _add_repository(self, repository: Repository) -> None:
        paths = repository.untracked()
        for entry in repository.entries_in_index():
            paths.append(entry.path)
            if entry.is_submodule:
                self._add_submodule(entry)
            elif entry.sparse and not os.path.lexists(entry.path):
                self._left_out[entry.path] = entry
        for path in paths:
            if has_policy_suffix(path.name) or self.link_target(path):
                self._list(path)

    def _add_submodule(self, entry: Entry) -> None:
        submodule = entry.repository.submodule(entry)
        pin_moved = entry.object_id != self._old_pins.get(entry.path)
        if submodule is None:
            self._note_missing(entry, "is not checked out", _UPDATE)
        elif pin_moved and submodule.commit_of("HEAD") != entry.object_id:
            # Its files on disk would hide what the new pin brings.
            remedy = (
                "Run git submodule update --recursive, "
                "or pin the commit that it is at with git add."
            )
            self._note_missing(entry, "is not at the commit that it is now pinned to", remedy)
        else:
            self._add_repository(submodule)

    def link_target(self, path: Path) -> str | None:
        """What a link points to, on disk or else in the index."""
        entry = self._left_out.get(path)
        if entry and entry.is_link:
            return os.fsdecode(entry.read())
        return _link_on_disk(path)

    def read(self, path: str) -> bytes:
        """A file's content, from disk or else from the index, or OSError."""
        real = self.real_path(path)
        if real in self._left_out:
            return self._left_out[real].read()
        return read_disk(str(real))


@frozen
class Trees:
    """The two states of a repository that `diff --against` compares."""

    old: CommitTree
    new: WorkTree

    def real_paths(self, path: str) -> tuple[Path, Path]:
        """Where a path led, and where it leads now. Paths that agree in both name the same file."""
        return self.old.real_path(path), self.new.real_path(path)

    def walk(self, starts: Sequence[str]) -> list[str]:
        """`starts`, and the folders, links and possible policies below them in either tree.

        A link to a folder is entered only if it shows something more, as it does once it is
        repointed.
        """
        return walk(
            starts,
            children_of=self._children,
            identity_of=self._real_folders,
            is_link=self._is_link,
        )

    def _children(self, folder: str) -> list[str]:
        names = self.old.names_in(folder) | self.new.names_in(folder)
        return [os.path.relpath(os.path.join(folder, name)) for name in names]

    def _real_folders(self, path: str) -> tuple[Path | None, Path | None]:
        return self.old.real_folder(path), self.new.real_folder(path)

    def _is_link(self, path: str) -> bool:
        """Whether it is one in either tree."""
        folder, name = os.path.split(os.path.abspath(path))
        return self.real_paths(path) != tuple(real / name for real in self.real_paths(folder))

    def missing_submodules(self, paths: Sequence[str]) -> list[Problem]:
        """The fault of each submodule that one of the paths leads into, and whose files are
        unknown.
        """
        real_paths = {real for path in paths for real in self.real_paths(path)}
        missing = self.old.missing_submodules | self.new.missing_submodules
        return [
            fault
            for folder, fault in missing.items()
            if any(real.is_relative_to(folder) for real in real_paths)
        ]
