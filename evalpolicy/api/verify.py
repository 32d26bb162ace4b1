"""A record, recomputed from the policy, options and date inside it."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from evalpolicy.api.check import check
from evalpolicy.api.inputs import open_sources
from evalpolicy.data import Progress
from evalpolicy.errors import DataError, Problem
from evalpolicy.policy import Policy, PolicyFile, read_policy
from evalpolicy.result import FORMAT_VERSION, Input, Options, Role
from evalpolicy.version import __version__
from evalpolicy.words import shorten

_ROLES: tuple[Role, ...] = ("data", "labels", "baseline", "tune_on")
_PROSE = re.compile(r"rules\[\d+\]\.reason|threshold\.how|advice|notes")
_MAY_GROW = re.compile(r"(metrics|options|policy\.resolved)\..*")
"""Where a later release may record more than an earlier one did."""
_ROUNDING = 1e-9
"""Sums of weights may differ this much between machines. Counts and thresholds may not differ at all."""


class _StoredPolicy(BaseModel):
    files: list[PolicyFile]


class _Recipe(BaseModel):
    """The part of a record that says how to make the rest."""

    policy: _StoredPolicy
    options: Options
    inputs: list[Input]
    versions: dict[str, str]


@dataclass(frozen=True)
class Verification:
    verdict: str
    """The one in the record."""
    changed_bytes: tuple[str, ...]
    changed_results: tuple[str, ...]
    other_release: str | None
    """The release that made the record, if it is not this one. Its wording is then not compared."""

    @property
    def reproduced(self) -> bool:
        return not (self.changed_bytes or self.changed_results)


def _no_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(members)) < len(members):
        raise ValueError("a key is repeated")
    return found


def _read(path: str) -> tuple[dict[str, Any], _Recipe]:
    try:
        record = json.loads(Path(path).read_bytes(), object_pairs_hook=_no_repeats)
        if TypeAdapter(dict[str, Any]).validate_python(record).get("format_version") != FORMAT_VERSION:
            raise ValueError(f"this release reads format_version {FORMAT_VERSION}")
        if record.get("verdict") == "error":
            raise ValueError("the run that wrote it could not evaluate")
        recipe = _Recipe.model_validate(record)
        if not recipe.policy.files:
            raise ValueError("it holds no policy")
        listed = {item.role for item in recipe.inputs}
        if unlisted := [
            role for role in _ROLES if role not in listed and (role == "data" or getattr(recipe.options, role))
        ]:
            raise ValueError(f"its inputs leave out the {unlisted[0]}")
    except (OSError, ValueError, RecursionError) as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        reason = f"{'.'.join(map(str, first['loc']))}: {first['msg']}" if first else error
        remedy = "Give the JSON that `evalpolicy check` wrote."
        raise DataError(Problem(f"{path} is not a record that can be verified: {reason}", remedy)) from None
    return record, recipe


def _stored_policy(files: list[PolicyFile]) -> Policy:
    # The files stand in the order in which they are read: the policy, then each parent.
    texts = [file.text.encode(errors="replace") for file in reversed(files)]

    def read(path: str) -> bytes:
        if not texts:
            raise OSError("the record does not hold it")
        return texts.pop()

    return read_policy(files[0].path, read)


def _locate(record: str, role: Role, paths: Sequence[str], inputs: list[Input]) -> list[str] | None:
    """A record's paths start where the check ran: here, or in the record's folder or one above it."""
    recorded = [item for item in inputs if item.role == role]
    if not recorded:
        return None
    option = "DATA" if role == "data" else f"--{role.replace('_', '-')}"
    if not paths or "-" in paths:
        raise DataError(
            Problem(f"the record's {role} came from memory or standard input", f"Give the file as {option}.")
        )
    bases = [*Path(record).absolute().parents, Path()]
    for base in sorted(bases, key=lambda base: base != bases[0] and base != bases[-1]):
        if all((base / path).exists() for path in paths):
            return [os.path.relpath(base / path) for path in paths]
    raise DataError(Problem(f"cannot find the record's {role}, {', '.join(paths)}", f"Give its place as {option}."))


def _differences(stored: Any, fresh: Any, path: str, other_release: bool) -> Iterator[str]:
    if other_release and (_MAY_GROW if stored is ... else _PROSE).fullmatch(path):
        return
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in stored | fresh:
            below = f"{path}.{key}" if path else key
            yield from _differences(stored.get(key, ...), fresh.get(key, ...), below, other_release)
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, (then, now) in enumerate(zip(stored, fresh, strict=True)):
            yield from _differences(then, now, f"{path}[{index}]", other_release)
    elif type(fresh) is float and type(stored) in (int, float) and "threshold" not in path:
        if not abs(stored - fresh) <= _ROUNDING * min(abs(fresh), max(1.0, abs(fresh) / 100)) + 1e-14:
            yield f"{path} is {stored!r} in the record and {fresh!r} now"
    elif stored != fresh or isinstance(stored, bool) != isinstance(fresh, bool):
        then, now = ("absent" if value is ... else shorten(json.dumps(value)) for value in (stored, fresh))
        yield f"{path} is {then} in the record and {now} now"


def _changed_bytes(policy: Policy, given: Mapping[Role, Any], recipe: _Recipe) -> Iterator[str]:
    for role, source in open_sources(policy, given, recipe.options.encoding).items():
        recorded = [item for item in recipe.inputs if item.role == role]
        if len(recorded) != len(source.files):
            yield f"the record lists {len(recorded)} {role} files, and there are {len(source.files)}"
        for item, file in zip(recorded, source.files, strict=False):
            if item.sha256 is None:
                yield f"{file.name}: the record holds no SHA-256 to compare with"
            elif (item.size, item.sha256) != (file.size, file.sha256()):
                yield f"{file.name} has another size or SHA-256 than the record's {item.path}"


def _comparable(record: dict[str, Any], same_bytes: bool) -> dict[str, Any]:
    """Without what may rightly differ: the versions, and where the files are."""
    options = {key: value for key, value in record["options"].items() if key not in _ROLES}
    inputs = [item | {"path": None} for item in record["inputs"] if same_bytes]
    files = [file["text"] for file in record["policy"]["files"]]
    return record | {
        "options": options,
        "inputs": inputs,
        "versions": None,
        "policy": record["policy"] | {"files": files},
    }


def verify(path: str, given: Mapping[Role, Sequence[str] | None], progress: Progress | None = None) -> Verification:
    """`given` says where inputs are now. The others are looked for at their recorded paths."""
    record, recipe = _read(path)
    policy, options = _stored_policy(recipe.policy.files), recipe.options
    paths: dict[Any, Any] = {r: given.get(r) or _locate(path, r, getattr(options, r), recipe.inputs) for r in _ROLES}
    if any("-" in (found or ()) for found in paths.values()):
        raise DataError(Problem("verify reads files, not standard input", "Save the data to a file."))
    changed = tuple(_changed_bytes(policy, paths, recipe))
    release = recipe.versions.get("evalpolicy", __version__)
    other = None if release == __version__ else release
    try:
        fresh = check(
            policy,
            **paths,
            threshold=options.threshold,
            baseline_threshold=options.baseline_threshold,
            as_of=options.as_of,
            encoding=options.encoding,
            progress=progress,
        ).to_dict()
    except DataError as error:
        if not changed:
            raise
        return Verification(str(record.get("verdict")), changed, tuple(p.message for p in error.problems), other)
    fresh["options"]["as_of_given"] = options.as_of_given
    sides = (_comparable(side, not changed) for side in (record, fresh))
    differences = _differences(next(sides), next(sides), "", other is not None)
    return Verification(str(record.get("verdict")), changed, tuple(differences), other)
