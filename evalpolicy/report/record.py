"""The JSON record, and its schema."""

import json
from typing import Any

from evalpolicy.result import FORMAT_VERSION, Input, Outcome, plain, recorded_fields
from evalpolicy.words import LOG_COMMAND


def to_json(value: Any) -> str:
    """Strict JSON in ASCII. The escape keeps a CI runner from reading a name as a command."""
    return LOG_COMMAND.sub(r"\1\\u005b", json.dumps(plain(value), indent=2, allow_nan=False)) + "\n"


def render(outcome: Outcome) -> str:
    return to_json(outcome.to_dict())


def render_error(message: str) -> str:
    return to_json({"format_version": FORMAT_VERSION, "verdict": "error", "error": message})


def record_schema() -> dict[str, Any]:
    from pydantic import create_model

    from evalpolicy.policy import PolicyFile

    name = str | None
    policy = create_model(
        "StoredPolicy", name=str, version=name, description=name, resolved=dict[str, Any], files=list[PolicyFile]
    )
    members: dict[str, Any] = {field.name: field.type for field in recorded_fields(Outcome)}
    members |= {"policy": policy, "inputs": list[Input], "versions": dict[str, str]}
    record: Any = create_model("Record", format_version=int, **members)
    schema = record.model_json_schema()
    del schema["$defs"]["Place"], schema["$defs"]["RuleResult"]["properties"]["place"]
    schema["properties"]["format_version"] = {"const": FORMAT_VERSION}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "evalpolicy record"}
