"""The policies and the suites of a repository that `diff --against` reviews."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypeAlias

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Reader
from evalpolicy.policy.files.other_files import is_a_suite
from evalpolicy.policy.loading import has_policy_suffix
from evalpolicy.review.found import TELLING_KEYS, Found, looks_like_a_policy
from evalpolicy.review.git import Repository
from evalpolicy.review.repository.pairs import Pair, with_namesakes, with_renames, without_aliases
from evalpolicy.review.repository.suite_changes import FoundSuite, SuitePair, with_moves
from evalpolicy.review.repository.trees import CommitTree, Trees, WorkTree

_TELLING_WORD = re.compile("|".join(["gates", *TELLING_KEYS]))
_Texts: TypeAlias = dict[str, tuple[str | None, str | None]]
"""Some files' texts at the merge base and now, by path."""


def _text(path: str, read: Reader) -> str | None:
    """A file's text: None if there is no such file, and empty if it cannot be read."""
    try:
        return read(path).decode("utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    except OSError:
        return ""


def _load(path: str, text: str | None, read: Reader) -> Found | None:
    if text is None:
        return None
    return Found.load(path, text, read)


def _telling_texts(paths: Sequence[str], trees: Trees) -> _Texts:
    """Only the files that may be policies or suites are worth keeping in memory."""
    texts = {}
    for path in paths:
        old_text = _text(path, trees.old.read)
        new_text = _text(path, trees.new.read)
        if _TELLING_WORD.search(f"{old_text} {new_text}"):
            texts[path] = (old_text, new_text)
    return texts


def _same_path_pairs(texts: _Texts, trees: Trees) -> Iterator[Pair]:
    read_old = cache(trees.old.read)
    read_new = cache(trees.new.read)
    for path, (old_text, new_text) in texts.items():
        pair = Pair(_load(path, old_text, read_old), _load(path, new_text, read_new))
        # One side is enough: a policy must not slip away by ceasing to look like one.
        if any(map(looks_like_a_policy, pair.sides)):
            yield pair


def _check_path(path: str, trees: Trees) -> None:
    """Refuse a path that names nothing in the repository."""
    folder = os.path.dirname(os.path.abspath(path))
    if not any(
        trees.new.real_path(place).is_relative_to(trees.new.root) for place in (path, folder)
    ):
        raise PolicyError(
            Problem(f"{path} is outside this repository", "Run diff from the policy's own.")
        )
    if not any(
        tree.names_in(path) or _text(path, tree.read) is not None for tree in (trees.old, trees.new)
    ):
        raise PolicyError(
            Problem(f"{path}: no such file, now or at the merge base", "Check the path.")
        )


def _check_submodules(paths: Sequence[str], trees: Trees) -> None:
    if problems := trees.missing_submodules(paths):
        raise PolicyError(*problems)


def _watched_pairs(pairs: list[Pair], scopes: Sequence[str], trees: Trees) -> Iterator[Pair]:
    """The policies that lie under `scopes`, or have a parent there."""
    watched = set(map(trees.real_paths, trees.walk(scopes)))
    folders = [scope for scope in scopes if trees.old.names_in(scope)]
    in_folders = set(map(trees.real_paths, trees.walk(folders)))

    def is_watched(found: Found) -> bool:
        return any(trees.real_paths(path) in watched for path in found.paths)

    for pair in pairs:
        if (
            pair.old
            and pair.new
            and trees.real_paths(pair.old.path) in in_folders
            and not is_watched(pair.new)
        ):
            # A policy that moves out of a watched folder could be loosened unseen from then on.
            # A retired one may be deleted, so it must not be brought back under that cover.
            yield pair if pair.old.is_retired else Pair(pair.old, None)
        elif any(map(is_watched, pair.sides)):
            yield pair


def _suite_pairs(texts: _Texts, trees: Trees) -> list[SuitePair]:
    pairs: dict[object, SuitePair] = {}
    for path, (old_text, new_text) in texts.items():
        was_a_suite = is_a_suite(old_text or "")
        # A suite must not slip away by ceasing to look like one.
        if was_a_suite or is_a_suite(new_text or ""):
            old = FoundSuite.load(path, trees.old) if was_a_suite else None
            new = None if new_text is None else FoundSuite.load(path, trees.new)
            pair = SuitePair(old, new)
            pairs.setdefault(tuple(map(trees.real_paths, pair.paths)), pair)
    return with_moves(list(pairs.values()))


def _leading_to(suites: list[SuitePair], paths: Sequence[str], trees: Trees) -> list[SuitePair]:
    """The suites that are among some files, or have a gate whose policy is."""
    wanted = set(map(trees.real_paths, paths))
    return [pair for pair in suites if not wanted.isdisjoint(map(trees.real_paths, pair.paths))]


@frozen
class Reviewed:
    """The files under review, each at the merge base and now."""

    policies: list[Pair]
    suites: list[SuitePair]
    trees: Trees


def files_to_review(repository: Repository, base: str, paths: Sequence[str]) -> Reviewed:
    """Each policy under `paths` (default: everywhere), each that extends one, and each that a suite
    there names. With them come the suites that lie there, or name one of them.
    """
    old_tree = CommitTree(repository, base)
    trees = Trees(old_tree, WorkTree(repository, old_tree.pins))
    root = os.path.relpath(repository.root)
    scopes = [os.path.relpath(os.path.abspath(path)) for path in paths] or [root]
    in_scope = trees.walk(scopes)
    _check_submodules(in_scope, trees)
    for path in paths:
        _check_path(path, trees)

    # Children, renamed files and namesakes may lie anywhere, so the whole repository is read.
    candidates = dict.fromkeys([*in_scope, *trees.walk([root])])
    files = [path for path in candidates if has_policy_suffix(path) or path in scopes]
    texts = _telling_texts(files, trees)
    suites = _suite_pairs(texts, trees)
    scoped = set(map(trees.real_paths, in_scope))
    for suite in suites:
        if any(trees.real_paths(side.path) in scoped for side in suite.sides):
            scopes += suite.paths
    pairs = without_aliases(list(_same_path_pairs(texts, trees)), trees)
    pairs = with_namesakes(with_renames(pairs), trees)
    pairs = list(_watched_pairs(pairs, scopes, trees))
    _check_submodules([path for pair in pairs for path in pair.paths], trees)
    watched = [*scopes, *(found.path for pair in pairs for found in pair.sides)]
    suites = _leading_to(suites, watched, trees)
    if not pairs and not suites:
        message = (
            f"no policy found in {', '.join(paths) or 'this repository'}, now or at the merge base"
        )
        raise PolicyError(Problem(message, "Name a policy file, or a folder that holds some."))
    return Reviewed(sorted(pairs, key=lambda pair: pair.sides[-1].path), suites, trees)
