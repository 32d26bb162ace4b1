"""A policy and its parents, read through a function that may be the disk, a git ref or a record."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeAlias

from evalpolicy.errors import Place, PolicyError, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.checks import cross_check
from evalpolicy.policy.inheritance import inherit
from evalpolicy.policy.model import Policy, PolicyFile
from evalpolicy.policy.validation import validate
from evalpolicy.words import quote

Reader: TypeAlias = Callable[[str], bytes]
"""A path's bytes, or OSError."""

MOST_BYTES = 1_000_000
MOST_PARENTS = 30
IN_MEMORY = "<policy>"
SUFFIXES = (".yaml", ".yml", ".json")


def read_disk(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(MOST_BYTES + 1)


def read_text(path: str, read: Reader = read_disk) -> str:
    try:
        content = read(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PolicyError(Problem(f"{path}: cannot read the policy: {reason}", "Check the path.")) from None
    if len(content) > MOST_BYTES:
        raise PolicyError(
            Problem("a policy is at most 1 MB", "Is this the data file? The policy is first.", Place(path))
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(path, content.count(b"\n", 0, error.start) + 1)
        raise PolicyError(Problem("the policy is not UTF-8 text", "Save it as UTF-8.", place)) from None


def _parent(child: Policy, extends: str, read: Reader, below: tuple[str, ...]) -> Policy:
    path = os.path.normpath(os.path.join(os.path.dirname(below[-1]), extends))
    if "://" in extends or not extends.lower().endswith(SUFFIXES):
        fault = f"{quote(extends)} is not a local policy file", "Name a .yaml file, relative to this one."
    elif path in map(os.path.normpath, below) or len(below) > MOST_PARENTS:
        fault = f"extends forms a cycle, or a chain of more than {MOST_PARENTS}", "Remove one extends."
    else:
        try:
            return _resolve(path, read, below, whole=False)
        except PolicyError as error:
            place = child.origin.place(("extends",))
            raise PolicyError(*(replace(p, place=p.place or place) for p in error.problems)) from None
    raise PolicyError(child.problem(("extends",), *fault))


def _resolve(path: str, read: Reader, below: tuple[str, ...], whole: bool | None) -> Policy:
    policy, problems, broken = validate(PolicyFile(path, read_text(path, read)))
    pins_its_own = policy.dataset is not None
    if policy.extends:
        try:
            parent = _parent(policy, policy.extends, read, (*below, path))
        except PolicyError as error:
            raise PolicyError(*problems, *error.problems) from None
        policy, refusals = inherit(parent, policy)
        problems += refusals
    problems += cross_check(policy, broken, whole=policy.complete if whole is None else whole)
    if problems:
        raise PolicyError(*sorted(problems, key=lambda p: (p.place.line, p.place.column) if p.place else (0, 0)))
    if pins_its_own and policy.dataset:
        pinned = set(map(label_key, policy.dataset.columns))
        unpinned = tuple(name for name in policy.dataset_columns if label_key(name) not in pinned)
        policy = policy.located(replace(policy.origin, unpinned=unpinned))
    return policy.model_copy(update={"name": policy.name or PurePath(path).stem.strip("<>")})


def read_policy(path: str, read: Reader = read_disk, *, may_be_incomplete: bool = False) -> Policy:
    return _resolve(path, read, (), whole=None if may_be_incomplete else True)


def _jsonable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def load_policy(source: "str | os.PathLike[str] | Mapping[str, Any] | Policy") -> Policy:
    """Read and check a policy, given as a path or a dict. Raises PolicyError."""
    if isinstance(source, Policy):
        if not source.origin.files:
            raise PolicyError(Problem("this Policy was not checked", "Pass a path or a dict to load_policy."))
        return source
    if isinstance(source, str | os.PathLike):
        return read_policy(os.fspath(source))
    if not isinstance(source, Mapping):
        raise PolicyError(Problem(f"a policy is a path or a dict, not {type(source).__name__}"))
    try:
        # JSON is YAML, so a dict is read like any file and an audit record can hold its text.
        content = json.dumps(source, indent=1, ensure_ascii=False, default=_jsonable).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise PolicyError(Problem(f"the policy holds more than text, numbers, lists and dicts: {error}")) from None
    return read_policy(IN_MEMORY, lambda path: content if path == IN_MEMORY else read_disk(path))
