"""A record that an earlier check wrote, read back."""

import json
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from evalpolicy.policy import Policy, PolicyFile, read_policy
from evalpolicy.report.record_format import FORMAT_VERSION
from evalpolicy.result import Input, Options, Role

ROLES: tuple[Role, ...] = get_args(Role)
UNREADABLE = (OSError, ValueError, RecursionError)
"""What reading something that is no record raises."""


class _StoredPolicy(BaseModel):
    """A record's copy of the policy and its parents."""

    files: list[PolicyFile]


class StoredRun(BaseModel):
    """The part of a record that says how to make the rest."""

    policy: _StoredPolicy
    options: Options
    inputs: list[Input]
    versions: dict[str, str]


_JSON_OBJECT = TypeAdapter(dict[str, Any])


def _no_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(members)
    if len(found) < len(members):
        raise ValueError("a key is repeated")
    return found


def parse_record(content: bytes) -> tuple[dict[str, Any], StoredRun]:
    """A record, and how it was made. Raises one of `UNREADABLE` if it does not say."""
    parsed = json.loads(content, object_pairs_hook=_no_repeats)
    record = _JSON_OBJECT.validate_python(parsed)
    if record.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"this release reads format_version {FORMAT_VERSION}")
    if record.get("verdict") == "error":
        raise ValueError("the run that wrote it could not evaluate")
    run = StoredRun.model_validate(record)
    if not run.policy.files:
        raise ValueError("it holds no policy")
    listed = {item.role for item in run.inputs}
    for role in ROLES:
        was_given = role == "data" or bool(getattr(run.options, role))
        if was_given and role not in listed:
            raise ValueError(f"its inputs leave out the {role}")
    return record, run


def why_unreadable(error: Exception) -> str:
    """One of `UNREADABLE`, in a few words."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON ({error})"
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    location = ".".join(map(str, first["loc"]))
    return f"{location}: {first['msg']}"


def stored_policy(run: StoredRun) -> Policy:
    """The policy that a record holds."""
    # The files stand in the order in which they are read: the policy, then each parent.
    files = run.policy.files
    texts = [file.text.encode(errors="replace") for file in reversed(files)]

    def read(path: str) -> bytes:
        if not texts:
            raise OSError("the record does not hold it")
        return texts.pop()

    return read_policy(files[0].path, read)
