"""The policies of a repository, at a ref and now, paired up."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.policy import Policy, PolicyFile, Reader, read_policy
from evalpolicy.policy.document import parse_document
from evalpolicy.policy.loading import SUFFIXES, read_disk
from evalpolicy.policy.validation import validate
from evalpolicy.review.changes import Side, overall
from evalpolicy.review.diff import compare
from evalpolicy.review.git import Snapshot

_TELLING_WORD = re.compile("positive_class|rules|extends|costs")
_TELLING_LINE = re.compile(r"""^\{?["']?(positive_class["']? *:|extends: .*\.ya?ml\b)""", re.MULTILINE)
_LEAST_LIKENESS = 0.5


@dataclass(frozen=True)
class Found:
    """A file on one side, with its policy or the reasons why it has none."""

    path: str
    text: str
    policy: Policy | None
    problems: tuple[Problem, ...] = ()

    @classmethod
    def of(cls, policy: Policy) -> "Found":
        return cls(policy.origin.files[0].path, policy.origin.files[0].text, policy)

    @property
    def side(self) -> Side:
        try:
            policy, _, broken = (self.policy, [], set()) if self.policy else validate(PolicyFile(self.path, self.text))
        except PolicyError:
            return Side(self.path, None, None)
        return Side(self.path, policy.name, None if "version" in broken else policy.version or "0.0.0")

    @property
    def paths(self) -> list[str]:
        """The file and the parents that it is known to have."""
        parents = [file.path for file in self.policy.origin.files] if self.policy else []
        return [self.path, *parents, *(problem.place.file for problem in self.problems if problem.place)]


Pair = tuple[Found | None, Found | None]


def _looks_like_a_policy(found: Found) -> bool:
    """Other tools' files have `rules` and `extends` too, and a training config may have `positive_class`."""
    if found.policy:
        return bool(found.policy.complete or found.policy.rules or found.policy.extends or found.policy.costs)
    file = PolicyFile(found.path, found.text)
    try:
        keys, (sound, _, broken) = parse_document(file).value, validate(file)
    except PolicyError:
        return bool(_TELLING_LINE.search(found.text))
    mostly_ours = 2 * len(keys.keys() - Policy.model_fields.keys()) <= len(keys)
    extends = (sound.extends or "").lower().endswith(SUFFIXES) and not isinstance(keys.get("rules"), dict)
    classifies = "positive_class" in keys and (mostly_ours or "rules" in keys)
    return bool(sound.rules) or classifies or (extends and (not broken or "waivers" in keys))


def _text(path: str, read: Reader) -> str | None:
    try:
        return read(path).decode("utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    except OSError:
        return ""


def _load(path: str, text: str | None, read: Reader) -> Found | None:
    try:
        return None if text is None else Found(path, text, read_policy(path, read, may_be_incomplete=True))
    except PolicyError as error:
        return Found(path, text or "", None, error.problems)


def _same_path_pairs(paths: Sequence[str], snapshot: Snapshot) -> Iterator[Pair]:
    then, now = cache(snapshot.read), cache(read_disk)
    for path in paths:
        before, after = _text(path, snapshot.read), _text(path, read_disk)
        if _TELLING_WORD.search(f"{before} {after}"):
            pair = _load(path, before, then), _load(path, after, now)
            # One side is enough: a policy must not slip away by ceasing to look like one.
            if any(found and _looks_like_a_policy(found) for found in pair):
                yield pair


def _kinship(old: Found, new: Found) -> float:
    """Above 0 where the new file may be the old one, moved."""
    if not (old.policy and new.policy):
        return float(old.text == new.text)
    likeness = difflib.SequenceMatcher(None, old.text.split(), new.text.split()).quick_ratio()
    if old.policy.name == new.policy.name:
        return 1 + likeness
    # Policies look much alike, so one with a name of its own is not taken for another unless they mean the same.
    unnamed = ("name",) not in old.policy.origin.places
    alike = likeness >= _LEAST_LIKENESS and (unnamed or overall(compare(old.policy, new.policy)) == "same")
    return likeness if alike else 0


def _with_renames(pairs: list[Pair]) -> list[Pair]:
    gone = {old.path: old for old, new in pairs if old and not new}
    added = {new.path: new for old, new in pairs if new and not old}
    scores = sorted((-_kinship(old, new), old.path, new.path) for old in gone.values() for new in added.values())
    paired: list[Pair] = [(old, new) for old, new in pairs if old and new]
    for score, old_path, new_path in scores:
        if score and old_path in gone and new_path in added:
            paired.append((gone.pop(old_path), added.pop(new_path)))
    return [*paired, *((old, None) for old in gone.values()), *((None, new) for new in added.values())]


def _within(path: str, scopes: Sequence[str]) -> bool:
    return any(PurePath(os.path.abspath(path)).is_relative_to(os.path.abspath(scope)) for scope in scopes)


def _local(path: str) -> str:
    """The path as git knows it: from the current folder, and not through a linked folder."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.relpath(
        os.path.realpath(path) if os.path.isdir(path) else os.path.join(os.path.realpath(folder), name)
    )


def policy_pairs(ref: str, paths: Sequence[str]) -> list[Pair]:
    """Each policy under `paths` (default: the whole repository), and each that extends one of them."""
    scopes = [_local(path) for path in paths]
    folders = [scope for scope in scopes if not scope.lower().endswith(SUFFIXES)]
    with Snapshot(ref) as snapshot:
        files = snapshot.paths(SUFFIXES)
        for path, scope in zip(paths, scopes, strict=True):
            if not _within(scope, [snapshot.root]):
                raise PolicyError(Problem(f"{path} is outside this repository", "Run diff from the policy's own."))
            if scope not in files and not os.path.isdir(scope) and not any(_within(file, [scope]) for file in files):
                if _text(scope, read_disk) is None and _text(scope, snapshot.read) is None:
                    raise PolicyError(Problem(f"{path}: no such file, now or at {ref}", "Check the path."))
                files.append(scope)
        pairs = _with_renames(list(_same_path_pairs(files, snapshot)))

    def watched(found: Found | None) -> bool:
        return found is not None and any(_within(path, scopes) for path in found.paths)

    if scopes:
        # A policy that moves out of a watched folder could be loosened unseen from then on.
        left = [(old, new) for old, new in pairs if old and new and _within(old.path, folders) and not watched(new)]
        pairs = [(pair[0], None) if pair in left else pair for pair in pairs if any(map(watched, pair))]
    if not pairs:
        message = f"no policy found in {', '.join(paths) or 'this repository'}, now or at {ref}"
        raise PolicyError(Problem(message, "Name a policy file, or a folder that holds some."))
    return pairs
