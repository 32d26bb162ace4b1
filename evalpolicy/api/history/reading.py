"""Files read as records, and told from JSON of other kinds."""

import errno
import json
import os
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict

from evalpolicy.api.history.files import JsonFiles
from evalpolicy.api.stored_records import UNREADABLE, StoredRun, parse_record, why_unreadable
from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.files.other_files import RECORD_KEYS
from evalpolicy.provenance import ModelFile
from evalpolicy.report import record_format
from evalpolicy.report.history.timeline import Record, RuleValue
from evalpolicy.result import Threshold, Verdict, blocks_release
from evalpolicy.words import quote

_ALL_RECORD_KEYS = record_format.Record.__required_keys__
_MOST_KEYS_BY_CHANCE = 4
"""How many of a record's keys a policy, or another program's results, may have."""
_REMEDY = "Give the JSON that `evalpolicy check` wrote. If this file is not needed, move it away."


class _PolicyTitle(BaseModel):
    """What a record calls its policy."""

    name: str
    version: str | None
    digest: str | None = None


class _Findings(BaseModel):
    """What a record found, and when and of what. Release 0.1.0 wrote no key that has a default."""

    model_config = ConfigDict(allow_inf_nan=False)

    verdict: Verdict
    policy: _PolicyTitle
    threshold: Threshold
    rules: tuple[RuleValue, ...]
    created: AwareDatetime | None = None
    commit: str | None = None
    model: ModelFile | None = None
    meta: dict[str, str] = {}


@frozen
class Run:
    """A record, with the policy files and the inputs that it lists."""

    record: Record
    stored: StoredRun


@dataclass
class Reading:
    """What some files turned out to be."""

    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def _other_kind(content: bytes) -> str | None:
    """What a file is, if it is whole JSON that was never a record. None if it may have been one."""
    try:
        parsed = json.loads(content)
    except UNREADABLE:
        return None
    if not isinstance(parsed, dict):
        return "JSON of another kind"
    if len(_ALL_RECORD_KEYS & parsed.keys()) > _MOST_KEYS_BY_CHANCE:
        return None
    if "gates" in parsed:
        return "a suite, or its overview"
    if parsed.get("verdict") == "error" or parsed.keys() >= RECORD_KEYS:
        return None
    return "JSON of another kind"


def _parse(path: str, content: bytes) -> Run:
    """Raises one of `UNREADABLE` if the content is not a sound record."""
    parsed, stored = parse_record(content)
    findings = _Findings.model_validate(parsed)
    for rule in findings.rules:
        if findings.verdict == "pass" and blocks_release(rule.status, rule.severity):
            raise ValueError(f"it says pass, though its rule {quote(rule.id)} is not met")
    try:
        created = findings.created and findings.created.astimezone(UTC)
    except OverflowError:
        raise ValueError("created: the time is out of range") from None
    record = Record(
        path=path,
        created=created,
        as_of=stored.options.as_of,
        as_of_given=stored.options.as_of_given,
        baseline_threshold=stored.options.baseline_threshold,
        policy_name=findings.policy.name,
        policy_version=findings.policy.version,
        policy_digest=findings.policy.digest,
        verdict=findings.verdict,
        threshold=findings.threshold,
        rules=findings.rules,
        commit=findings.commit,
        model=findings.model,
        meta=findings.meta,
    )
    return Run(record, stored)


def _read_into(reading: Reading, path: str, *, is_named: bool) -> None:
    """A file that is named must be a record. One in a folder may be JSON of another kind."""
    try:
        if not is_named and os.path.exists(path) and not os.path.isfile(path):
            raise OSError(errno.EINVAL, "it is a pipe, a socket or a device")
        content = Path(path).read_bytes()
    except OSError as error:
        message = f"{path}: cannot read the record: {why_unreadable(error)}"
        reading.problems.append(Problem(message, "Check the path."))
        return
    try:
        reading.runs.append(_parse(path, content))
    except UNREADABLE as error:
        kind = _other_kind(content)
        if kind and not is_named:
            reading.passed_over.append(path)
            return
        reason = f"it is {kind}" if kind else why_unreadable(error)
        reading.problems.append(Problem(f"{path} is not a record: {reason}", _REMEDY))


def read_runs(files: JsonFiles) -> Reading:
    """Read each file once, however many paths lead to it."""
    reading = Reading(problems=list(files.problems))
    named = set(files.named)
    real_paths = {path: os.path.realpath(path) for path in files.paths}
    first_paths: dict[str, str] = {}
    for path, real_path in real_paths.items():
        first_paths.setdefault(real_path, path)
    for path in first_paths.values():
        _read_into(reading, path, is_named=path in named)

    records = {real_paths[run.record.path] for run in reading.runs}
    for folder, paths in files.by_folder.items():
        if not any(real_paths[path] in records for path in paths):
            remedy = "Write one with: evalpolicy check POLICY DATA --report FOLDER/NAME.json"
            reading.problems.append(Problem(f"{folder}: the folder holds no record", remedy))
    return reading
