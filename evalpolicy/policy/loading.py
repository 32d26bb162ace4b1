"""A policy and its parents, read through a function that may be the disk, a git ref or a record."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeAlias

from evalpolicy.addresses import is_address, without_credentials
from evalpolicy.errors import Place, PolicyError, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.checks import cross_check
from evalpolicy.policy.classes import with_rules_read_for_classes
from evalpolicy.policy.confidence import with_confidence_in_rules
from evalpolicy.policy.files.other_files import POLICY_COMES_FIRST, mistaken_file
from evalpolicy.policy.files.validation import validate
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import PolicyFile
from evalpolicy.words import quote

Reader: TypeAlias = Callable[[str], bytes]
"""A path's bytes, or OSError."""

Parents: TypeAlias = dict[str, Policy]
"""The parents that have loaded so far, by their paths."""

MOST_BYTES = 1_000_000
MOST_PARENTS = 30
IN_MEMORY = "<policy>"
SUFFIXES = (".yaml", ".yml", ".json")


def has_policy_suffix(path: str) -> bool:
    """Whether a path has a policy's extension."""
    return path.lower().endswith(SUFFIXES)


def read_disk(path: str) -> bytes:
    """A file's content, up to one byte more than a policy may have."""
    with open(path, "rb") as file:
        return file.read(MOST_BYTES + 1)


def noting_paths(read: Reader, paths: list[str]) -> Reader:
    """The same reader, which adds each path that it is asked for to `paths`, readable or not."""

    def read_and_note(path: str) -> bytes:
        paths.append(path)
        return read(path)

    return read_and_note


def _read_content(path: str, read: Reader, kind: str = "policy") -> bytes:
    hint = POLICY_COMES_FIRST if kind == "policy" else "Name its .yaml file."
    if is_address(path):
        message = f"{without_credentials(path)}: cannot read the {kind}: it is an address"
        raise PolicyError(Problem(message, f"A {kind} is a local file. {hint}"))
    try:
        return read(path)
    except IsADirectoryError:
        raise PolicyError(
            Problem(f"{path}: cannot read the {kind}: it is a folder", hint)
        ) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PolicyError(
            Problem(f"{path}: cannot read the {kind}: {reason}", "Check the path.")
        ) from None


def _text_of(path: str, content: bytes, kind: str = "policy") -> str:
    if len(content) > MOST_BYTES:
        remedy = f"Is this the data file? The {kind} is first."
        raise PolicyError(Problem(f"a {kind} is at most 1 MB", remedy, Place(path)))
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(path, content.count(b"\n", 0, error.start) + 1)
        raise PolicyError(
            Problem(f"the {kind} is not UTF-8 text", "Save it as UTF-8.", place)
        ) from None


def read_text(path: str, read: Reader = read_disk, *, kind: str = "policy") -> str:
    """A file's text. Raises PolicyError if it is unreadable, too large or not UTF-8.

    `kind` is what errors call the file.
    """
    return _text_of(path, _read_content(path, read, kind), kind)


def _validate_file(path: str, read: Reader) -> tuple[Policy, list[Problem], set[str]]:
    """What `validate` gives. A file of another kind is named as that, in place of its faults."""
    content = _read_content(path, read)
    try:
        policy, problems, broken = validate(PolicyFile(path, _text_of(path, content)))
    except PolicyError:
        if mistake := mistaken_file(path, content):
            raise PolicyError(mistake) from None
        raise
    has_unknown_keys = not broken <= Policy.model_fields.keys()
    if has_unknown_keys and (mistake := mistaken_file(path, content)):
        raise PolicyError(mistake)
    return policy, problems, broken


def _parent(
    child: Policy, extends: str, *, read: Reader, descendants: tuple[str, ...], parents: Parents
) -> Policy:
    """The policy that `child` extends.

    `descendants` are the paths read so far, ending with the child's.
    """
    if "://" in extends or not has_policy_suffix(extends):
        message = f"{quote(extends)} is not a local policy file"
        raise PolicyError(
            child.problem(("extends",), message, "Name a .yaml file, relative to this one.")
        )
    folder = os.path.dirname(descendants[-1])
    path = os.path.normpath(os.path.join(folder, extends))
    if path in map(os.path.normpath, descendants) or len(descendants) > MOST_PARENTS:
        message = f"extends forms a cycle, or a chain of more than {MOST_PARENTS}"
        raise PolicyError(child.problem(("extends",), message, "Remove one extends."))
    known = parents.get(path)
    if known and len(descendants) + len(known.origin.files) <= MOST_PARENTS:
        return known
    try:
        parents[path] = _resolve(path, read, descendants=descendants, whole=False, parents=parents)
        return parents[path]
    except PolicyError as error:
        place = child.origin.place(("extends",))
        problems = [replace(problem, place=problem.place or place) for problem in error.problems]
        raise PolicyError(*problems) from None


def _position(problem: Problem) -> tuple[int, int]:
    if problem.place is None:
        return 0, 0
    return problem.place.line, problem.place.column


def _resolve(
    path: str, read: Reader, *, descendants: tuple[str, ...], whole: bool | None, parents: Parents
) -> Policy:
    """A file's policy, merged with its parents and checked.

    `whole` is whether it must be usable as it is. None asks that only of a policy that names its
    classes.
    """
    policy, problems, broken = _validate_file(path, read)
    pins_its_own = policy.dataset is not None
    parents_level = None
    if policy.extends:
        from evalpolicy.policy.inheritance.merging import inherit

        try:
            parent = _parent(
                policy, policy.extends, read=read, descendants=(*descendants, path), parents=parents
            )
        except PolicyError as error:
            raise PolicyError(*problems, *error.problems) from None
        policy, refusals = inherit(parent, policy)
        problems += refusals
        parents_level = parent.confidence
    policy = with_confidence_in_rules(with_rules_read_for_classes(policy), parents_level)
    if whole is None:
        whole = policy.complete
    problems += cross_check(policy, broken, whole=whole)
    if problems:
        raise PolicyError(*sorted(problems, key=_position))
    if pins_its_own and policy.dataset:
        pinned = set(map(label_key, policy.dataset.columns))
        unpinned = tuple(name for name in policy.dataset_columns if label_key(name) not in pinned)
        policy = policy.located(replace(policy.origin, unpinned=unpinned))
    return policy.model_copy(update={"name": policy.name or PurePath(path).stem.strip("<>")})


def read_policy(
    path: str,
    read: Reader = read_disk,
    *,
    may_be_incomplete: bool = False,
    parents: Parents | None = None,
) -> Policy:
    """The checked policy at a path, merged with its parents. Raises PolicyError.

    `may_be_incomplete` accepts a file with no classes, which only serves as a parent. Calls that
    share a `parents` read each parent once.
    """
    if parents is None:
        parents = {}
    whole = None if may_be_incomplete else True
    return _resolve(path, read, descendants=(), whole=whole, parents=parents)


def _jsonable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return str(value)


def load_policy(source: "str | os.PathLike[str] | Mapping[str, Any] | Policy") -> Policy:
    """Read and check a policy, given as a path or a dict. Raises PolicyError."""
    if isinstance(source, Policy):
        if not source.origin.files:
            raise PolicyError(
                Problem("this Policy was not checked", "Pass a path or a dict to load_policy.")
            )
        return source
    if isinstance(source, str | os.PathLike):
        return read_policy(os.fspath(source))
    if not isinstance(source, Mapping):
        raise PolicyError(Problem(f"a policy is a path or a dict, not {type(source).__name__}"))
    try:
        # JSON is YAML, so a dict is read like any file and an audit record can hold its text.
        content = json.dumps(source, indent=1, ensure_ascii=False, default=_jsonable).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise PolicyError(
            Problem(f"the policy holds more than text, numbers, lists and dicts: {error}")
        ) from None

    def read(path: str) -> bytes:
        if path == IN_MEMORY:
            return content
        return read_disk(path)

    return read_policy(IN_MEMORY, read)
