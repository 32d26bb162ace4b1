"""The version of a policy, and the dataset that it pins."""

import re
from typing import Annotated, Any

from pydantic import Field

from evalpolicy.policy.values import (
    SCALAR,
    Invalid,
    Model,
    ParsedBy,
    Texts,
    parse_text,
)
from evalpolicy.words import quote


def _version(value: Any) -> str:
    text = parse_text(value)
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){0,2}", text):
        raise Invalid(f"{quote(text)} is not a version", "Write MAJOR.MINOR.PATCH, such as 1.0.0.")
    numbers = [int(part) for part in text.split(".")]
    major, minor, patch = [*numbers, 0, 0][:3]
    return f"{major}.{minor}.{patch}"


def _sha256(value: Any) -> str:
    text = parse_text(value)
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise Invalid(
            "a SHA-256 has 64 hexadecimal digits",
            "Paste the block that `evalpolicy fingerprint` prints.",
        )
    return text.lower()


Version = Annotated[str, ParsedBy(_version, {"type": ["string", "number"]})]


class DatasetPin(Model):
    """The rows that the policy must be checked on, as `evalpolicy fingerprint` prints them."""

    columns: Texts = Field(description="The columns that the fingerprint covers.")
    sha256: Annotated[str, ParsedBy(_sha256, SCALAR)] = Field(description="The fingerprint.")
