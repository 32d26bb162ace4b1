"""A record, recomputed from the policy, options and date inside it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalpolicy.addresses import is_address, without_credentials
from evalpolicy.api.check import evaluate
from evalpolicy.api.inputs import Sources, make_options, open_sources
from evalpolicy.api.stored_records import (
    ROLES,
    UNREADABLE,
    StoredRun,
    parse_record,
    stored_policy,
    why_unreadable,
)
from evalpolicy.api.verify.input_differences import input_differences, table_remarks
from evalpolicy.api.verify.provenance_differences import (
    model_differences,
    policy_differences,
    recorded_model,
)
from evalpolicy.api.verify.record_differences import RecordComparison
from evalpolicy.api.verify.same_decisions import adopt_equivalent_thresholds
from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import Progress
from evalpolicy.frozen import frozen
from evalpolicy.io.sources.delta import PathAtVersion, TableVersion
from evalpolicy.policy import Policy
from evalpolicy.result import Role, blocks_release
from evalpolicy.version import __version__

_PROVENANCE = ("created", "commit", "model", "meta", "gate")


@frozen
class Verification:
    """What recomputing a record showed."""

    verdict: str
    """The one in the record."""
    changed_bytes: tuple[str, ...]
    changed_results: tuple[str, ...]
    remarks: tuple[str, ...]
    """What was not compared exactly, and why another release's verdict may not be this one's."""
    changed_model: tuple[str, ...] | None = None
    """None where no model was given to compare, and likewise for the policy."""
    changed_policy: tuple[str, ...] | None = None

    @property
    def reproduced(self) -> bool:
        """Whether the inputs and the results are both as recorded."""
        return not (self.changed_bytes or self.changed_results)

    @property
    def verified(self) -> bool:
        """Whether it is reproduced, and is the record of any model and policy that were given."""
        return self.reproduced and not (self.changed_model or self.changed_policy)


def _read(path: str) -> tuple[dict[str, Any], StoredRun]:
    try:
        return parse_record(Path(path).read_bytes())
    except UNREADABLE as error:
        message = (
            f"{without_credentials(path)} is not a record that can be verified: "
            f"{why_unreadable(error)}"
        )
        raise DataError(Problem(message, "Give the JSON that `evalpolicy check` wrote.")) from None


def _locate(record: str, role: Role, run: StoredRun) -> list[str] | None:
    """Where the recorded files of a role are now, or None if it had none.

    A record's paths start where the check ran: here, or in the record's folder or one above it.
    """
    if not any(item.role == role for item in run.inputs):
        return None
    paths = getattr(run.options, role)
    if role == "data":
        option = "DATA"
    else:
        option = f"--{role.replace('_', '-')}"
    if not paths or "-" in paths:
        message = f"the record's {role} came from memory or standard input"
        raise DataError(Problem(message, f"Give the file as {option}."))
    beside_the_record, *above = Path(record).absolute().parents
    for base in [beside_the_record, Path(), *above]:
        if all(is_address(path) or (base / path).exists() for path in paths):
            return [path if is_address(path) else os.path.relpath(base / path) for path in paths]
    shown = ", ".join(map(without_credentials, paths))
    raise DataError(
        Problem(f"cannot find the record's {role}, {shown}", f"Give its place as {option}.")
    )


def _at_recorded_versions(
    paths: Sequence[str], role: Role, run: StoredRun
) -> Sequence[str | PathAtVersion]:
    """Paths, with the recorded version of each that stands in the place of a Delta table."""
    recorded_paths = getattr(run.options, role)
    if len(paths) != len(recorded_paths):
        return paths
    versions = {
        item.path: TableVersion(item.table_id, item.table_version)
        for item in run.inputs
        if item.role == role and item.table_id is not None and item.table_version is not None
    }
    return [
        PathAtVersion(path, versions[recorded]) if recorded in versions else path
        for path, recorded in zip(paths, recorded_paths, strict=True)
    ]


def _open_inputs(
    record: str, given: Mapping[Role, Sequence[str] | None], *, policy: Policy, run: StoredRun
) -> Sources:
    """They are opened once, so that the bytes that are compared are those that are judged."""
    paths: dict[Role, Any] = {}
    for role in ROLES:
        found = given.get(role) or _locate(record, role, run)
        if found is None:
            continue
        if "-" in found:
            raise DataError(
                Problem("verify reads files, not standard input", "Save the data to a file.")
            )
        paths[role] = _at_recorded_versions(found, role, run)
    return open_sources(policy, paths, run.options)


def _comparable(record: dict[str, Any], *, same_bytes: bool) -> dict[str, Any]:
    """A record without what may rightly differ: its provenance, versions, and where the files are."""
    record = {key: value for key, value in record.items() if key not in _PROVENANCE}
    options = record["options"] | {role: [] for role in ROLES}
    inputs = [item | {"path": None} for item in record["inputs"] if same_bytes]
    files = [file | {"path": None} for file in record["policy"]["files"]]
    return record | {
        "options": options,
        "inputs": inputs,
        "versions": {},
        "policy": record["policy"] | {"files": files},
    }


def _causes(record: dict[str, Any], fresh: dict[str, Any]) -> Iterator[str]:
    """What this release says that the record does not."""
    if record.get("verdict") != fresh["verdict"]:
        yield f"This release's verdict is {fresh['verdict']}."
        for rule in fresh["rules"]:
            if blocks_release(rule["status"], rule["severity"]):
                yield f"  {rule['id']}: {rule['reason']}"
    recorded_notes = record.get("notes") or ()
    for note in fresh["notes"]:
        if note not in recorded_notes:
            yield f"Note: {note}"
    yield "CHANGELOG.md lists what has changed since."


def verify(
    path: str,
    given: Mapping[Role, Sequence[str] | None],
    progress: Progress | None = None,
    *,
    model: str | None = None,
    policy: str | None = None,
) -> Verification:
    """Recompute the record at a path, and say what differs.

    `given` says where inputs are now. The others are looked for at their recorded paths.
    `model` and `policy` are paths to hold against those that the record names.
    """
    record, run = _read(path)
    recorded_policy = stored_policy(run)
    changed_model = None if model is None else model_differences(record, model)
    changed_policy = None if policy is None else policy_differences(recorded_policy, policy)
    sources = _open_inputs(path, given, policy=recorded_policy, run=run)
    found = _recompute(record, run, policy=recorded_policy, sources=sources, progress=progress)
    remarks = found.remarks
    if run.options.as_of_given and record.get("waivers"):
        remarks += (f"Its waivers were judged as of {run.options.as_of}, which --as-of gave.",)
    if model is None and recorded_model(record) is not None:
        remarks += ("The record names a model. To compare one with it, add --model PATH.",)
    return replace(
        found, remarks=remarks, changed_model=changed_model, changed_policy=changed_policy
    )


def _recompute(
    record: dict[str, Any],
    run: StoredRun,
    *,
    policy: Policy,
    sources: Sources,
    progress: Progress | None,
) -> Verification:
    options = run.options
    changed = tuple(input_differences(run.inputs, sources))
    verdict = str(record.get("verdict"))
    release = run.versions.get("evalpolicy", __version__)
    other_release = release != __version__
    checked_options = make_options(
        threshold=options.threshold,
        baseline=options.baseline_threshold,
        as_of=options.as_of,
        encoding=options.encoding,
        header=options.header,
    )
    checked_options = replace(
        checked_options, as_of_given=options.as_of_given, threshold_record=options.threshold_record
    )
    try:
        result, judged = evaluate(policy, sources, checked_options, progress=progress)
        fresh = result.to_dict()
    except DataError as error:
        if not (changed or other_release):
            raise
        refusals = tuple(
            f"the data is now refused: {problem.message}" for problem in error.problems
        )
        return Verification(verdict, changed_bytes=changed, changed_results=refusals, remarks=())

    remarks = list(table_remarks(sources))
    remarks += adopt_equivalent_thresholds(record, fresh, outcome=result, dataset=judged.dataset)
    comparison = RecordComparison(other_release)
    comparison.compare(
        _comparable(record, same_bytes=not changed), _comparable(fresh, same_bytes=not changed)
    )
    remarks += comparison.remarks
    if other_release:
        remarks.append(f"Release {release} made the record, so its wording was not compared.")
        if comparison.differences and not changed:
            remarks += _causes(record, fresh)
    differences = tuple(comparison.differences)
    return Verification(
        verdict, changed_bytes=changed, changed_results=differences, remarks=tuple(remarks)
    )
