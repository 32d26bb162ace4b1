"""JSON as every command prints it."""

import json
from typing import Any

from evalpolicy.words import LOG_COMMAND


def to_json(value: Any, *, indent: int | None = 2) -> str:
    """Strict JSON in ASCII. The escape keeps a CI runner from reading a name as a command."""
    text = json.dumps(value, indent=indent, allow_nan=False, default=vars)
    return LOG_COMMAND.sub(r"\1\\u005b", text) + "\n"
