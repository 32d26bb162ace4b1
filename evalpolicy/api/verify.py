"""A record, recomputed from the policy, options and date inside it."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from evalpolicy.analysis.sweep import points_at
from evalpolicy.api.check import evaluate
from evalpolicy.api.inputs import evaluator_of, make_options, open_datasets, open_sources
from evalpolicy.api.record_differences import RecordComparison
from evalpolicy.engine.plan import Plan
from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import Executor, Progress
from evalpolicy.limits import DEFAULT_LIMITS
from evalpolicy.policy import Policy, PolicyFile, read_policy
from evalpolicy.report.record_format import FORMAT_VERSION
from evalpolicy.result import Input, Options, Role, blocks_release
from evalpolicy.version import __version__

_ROLES: tuple[Role, ...] = get_args(Role)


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
    """What recomputing a record showed."""

    verdict: str
    """The one in the record."""
    changed_bytes: tuple[str, ...]
    changed_results: tuple[str, ...]
    remarks: tuple[str, ...]
    """What was not compared exactly, and why another release's verdict may not be this one's."""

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
    beside_the_record, *above = Path(record).absolute().parents
    for base in [beside_the_record, Path(), *above]:
        if all((base / path).exists() for path in paths):
            return [os.path.relpath(base / path) for path in paths]
    raise DataError(Problem(f"cannot find the record's {role}, {', '.join(paths)}", f"Give its place as {option}."))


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
    options = record["options"] | {role: [] for role in _ROLES}
    inputs = [item | {"path": None} for item in record["inputs"] if same_bytes]
    files = [file | {"path": None} for file in record["policy"]["files"]]
    return record | {
        "options": options,
        "inputs": inputs,
        "versions": {},
        "policy": record["policy"] | {"files": files},
    }


def _flag_the_same_rows(policy: Policy, paths: Mapping[Role, Any], options: Options, thresholds: list[float]) -> bool:
    judged, *_ = open_datasets(policy, open_sources(policy, paths, options.encoding), Executor(), DEFAULT_LIMITS)
    first, second = points_at(evaluator_of(judged, Plan(policy, []), options), thresholds)
    return first.metrics == second.metrics


def _searched_thresholds(record: dict[str, Any], fresh: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Where the two records each hold a number that a search printed, and the numbers differ."""
    places = [("alternative", "threshold")]
    if fresh["threshold"]["source"] in ("search", "tuned"):
        places.append(("threshold", "value"))
    for part, key in places:
        values = [side[part].get(key) for side in (record, fresh) if isinstance(side.get(part), dict)]
        if len(values) == 2 and all(type(v) is float and math.isfinite(v) for v in values) and len(set(values)) == 2:
            yield part, key


def _causes(record: dict[str, Any], fresh: dict[str, Any]) -> Iterator[str]:
    """What this release says that the record does not."""
    if record.get("verdict") != fresh["verdict"]:
        yield f"This release's verdict is {fresh['verdict']}."
        for rule in fresh["rules"]:
            if blocks_release(rule["status"], rule["severity"]):
                yield f"  {rule['id']}: {rule['reason']}"
    yield from (f"Note: {note}" for note in fresh["notes"] if note not in (record.get("notes") or ()))
    yield "CHANGELOG.md lists what has changed since."


def verify(path: str, given: Mapping[Role, Sequence[str] | None], progress: Progress | None = None) -> Verification:
    """`given` says where inputs are now. The others are looked for at their recorded paths."""
    record, recipe = _read(path)
    policy, options = _stored_policy(recipe.policy.files), recipe.options
    paths: dict[Role, Any] = {r: given.get(r) or _locate(path, r, getattr(options, r), recipe.inputs) for r in _ROLES}
    if any("-" in (found or ()) for found in paths.values()):
        raise DataError(Problem("verify reads files, not standard input", "Save the data to a file."))
    changed = tuple(_changed_bytes(policy, paths, recipe))
    verdict = str(record.get("verdict"))
    release = recipe.versions.get("evalpolicy", __version__)
    other_release = release != __version__
    again = make_options(options.threshold, options.baseline_threshold, options.as_of, options.encoding)
    try:
        fresh = evaluate(policy, paths, replace(again, as_of_given=options.as_of_given), progress=progress).to_dict()
    except DataError as error:
        if not (changed or other_release):
            raise
        refusals = tuple(f"the data is now refused: {problem.message}" for problem in error.problems)
        return Verification(verdict, changed, refusals, ())

    remarks = []
    for part, key in _searched_thresholds(record, fresh):
        then, now = record[part][key], fresh[part][key]
        if _flag_the_same_rows(policy, paths, options, [then, now]):
            remarks.append(f"{part}.{key} is {then!r} in the record and {now!r} now, which make the same decisions.")
            fresh[part][key] = then
    comparison = RecordComparison(other_release)
    comparison.compare(_comparable(record, not changed), _comparable(fresh, not changed))
    remarks += comparison.remarks
    if other_release:
        remarks.append(f"Release {release} made the record, so its wording was not compared.")
        if comparison.differences and not changed:
            remarks += _causes(record, fresh)
    return Verification(verdict, changed, tuple(comparison.differences), tuple(remarks))
