"""The values of the keys by which an organisation governs its policies."""

from typing import Annotated, Any

from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.grouping import is_class
from evalpolicy.policy.values import (
    SCALAR,
    Invalid,
    ParsedBy,
    as_list,
    blaming,
    parse_count,
    parse_text,
    refuse_repeats,
)
from evalpolicy.words import quote, suggestion

GRANTABLE = ("where", "prevalence")
"""The keys that can void a parent's floors, so that a child needs its leave to set them."""


@frozen
class Rename:
    """A column's name in inherited rules, and its name in a child's data."""

    old: str
    new: str

    @property
    def old_key(self) -> str:
        """The old name, in the form in which columns are compared."""
        return label_key(self.old)

    @property
    def new_key(self) -> str:
        """The same of the new name."""
        return label_key(self.new)

    def __str__(self) -> str:
        return f"{self.old} to {self.new}"


def _parse_rename(old: str, new: Any) -> Rename:
    rename = Rename(parse_text(old), parse_text(new))
    if rename.old_key == rename.new_key:
        raise Invalid(f"{quote(old)} is renamed to itself", "Remove it. Case does not count.")
    if is_class(rename.old) or is_class(rename.new):
        message = "a column cannot be renamed to or from class, which may mean the classes"
        raise Invalid(message, "Rename it in the data.")
    return rename


def _parse_renames(value: Any) -> tuple[Rename, ...]:
    if not isinstance(value, dict):
        message = "rename maps the parent's name for a column to the data's"
        raise Invalid(message, "Write, for example: rename: {sex: gender}")
    refuse_repeats(value)
    by_new_key: dict[str, Rename] = {}
    for old, new in value.items():
        with blaming(old):
            rename = _parse_rename(old, new)
        if other := by_new_key.get(rename.new_key):
            message = f"{quote(new)} cannot stand for both {quote(other.old)} and {quote(old)}"
            raise Invalid(message, "Give each its own column.", at=old)
        by_new_key[rename.new_key] = rename
    return tuple(by_new_key.values())


def _renames_as_written(renames: tuple[Rename, ...]) -> dict[str, str]:
    return {rename.old: rename.new for rename in renames}


def _parse_reason(value: Any) -> str:
    if not isinstance(value, str) or value.strip().lower() in ("", "true", "false", "yes", "no"):
        remedy = (
            "Write, for example: retired: Replaced by fraud-v2. A policy in use has no such key."
        )
        raise Invalid("retired gives the reason", remedy)
    return parse_text(value)


def _parse_days(value: Any) -> int:
    try:
        return parse_count(value)
    except Invalid:
        raise Invalid(
            "max_waiver_days is a whole number of days, 0 or more",
            "Write, for example: max_waiver_days: 180",
        ) from None


def _parse_grants(value: Any) -> tuple[str, ...]:
    keys = [parse_text(item) for item in as_list(value)]
    for key in keys:
        if key not in GRANTABLE:
            remedy = f"{suggestion(key, GRANTABLE)}List where, prevalence or both."
            raise Invalid(f"children_may_set cannot list {quote(key)}", remedy)
    return tuple(key for key in GRANTABLE if key in keys)


_GRANT = {"enum": list(GRANTABLE)}
Reason = Annotated[str, ParsedBy(_parse_reason, {"type": "string"})]
Days = Annotated[int, ParsedBy(_parse_days, {"type": "integer", "minimum": 0})]
Renames = Annotated[
    tuple[Rename, ...],
    ParsedBy(
        _parse_renames,
        {"type": "object", "additionalProperties": SCALAR},
        write=_renames_as_written,
    ),
]
Grants = Annotated[
    tuple[str, ...],
    ParsedBy(_parse_grants, {"anyOf": [_GRANT, {"type": "array", "items": _GRANT}]}),
]
