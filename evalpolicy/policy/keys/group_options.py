"""The options of a rule that name groups: `against` and `skip_groups`."""

from typing import Annotated, Any

from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.policy.values import (
    SCALAR,
    SCALAR_OR_NULL,
    Invalid,
    ParsedBy,
    at_least_one,
    one_or_many,
    parse_text,
    parse_text_or_missing,
    refuse_repeats,
)
from evalpolicy.policy.yaml_syntax import yaml_flow
from evalpolicy.words import listing


@frozen
class NamedGroup:
    """The group that a rule compares the others with."""

    values: tuple[str, ...]
    """Empty text stands for a missing value."""
    columns: tuple[str, ...] = ()
    """That of each value. A rule with one column need not say it."""

    @property
    def keys(self) -> tuple[str, ...]:
        """A key that is equal for names which differ only in spelling or order."""
        by_column = self.by_column(self.columns or ("",))
        return tuple(spelling_key(by_column[column]) for column in sorted(by_column, key=label_key))

    def by_column(self, columns: tuple[str, ...]) -> dict[str, str]:
        """Its value in each of the columns that make the rule's groups."""
        return dict(zip(self.columns or columns, self.values, strict=True))

    def check_columns(self, columns: tuple[str, ...]) -> None:
        """Refuse a name that is not of exactly one of the groups that some columns make."""
        if not self.columns and len(columns) == 1:
            return
        if sorted(map(label_key, self.columns)) != sorted(map(label_key, columns)):
            example = yaml_flow(dict.fromkeys(columns, "VALUE"))
            message = f"against names one group, by its {listing(columns)}"
            raise Invalid(message, f"Write against: {example}", at="against")

    def as_written(self) -> str | dict[str, str | None]:
        """The form that a policy states it in."""
        if not self.columns:
            return self.values[0]
        return {column: value or None for column, value in self.by_column(self.columns).items()}

    def __str__(self) -> str:
        if not self.columns:
            return self.values[0]
        return " and ".join(
            f"{column} = {value or '(missing)'}"
            for column, value in self.by_column(self.columns).items()
        )


def _parse_named_group(value: Any) -> NamedGroup:
    if isinstance(value, str) and label_key(value):
        return NamedGroup((parse_text(value),))
    if not isinstance(value, dict) or not value:
        raise Invalid(
            "expected one group", "Write its value, or for a crossing: {sex: male, race: White}"
        )
    columns = tuple(map(parse_text, value))
    refuse_repeats(value)
    return NamedGroup(tuple(map(parse_text_or_missing, value.values())), columns)


def _parse_skipped_values(value: Any) -> tuple[str, ...]:
    values = at_least_one(value)
    if None in values or "" in values:
        raise Invalid("expected a value", "For the group that has none, write skip_missing: true.")
    return tuple(map(parse_text, values))


_NAMED_GROUP_SCHEMA = {
    "anyOf": [
        SCALAR,
        {"type": "object", "additionalProperties": SCALAR_OR_NULL, "minProperties": 1},
    ]
}

Against = Annotated[
    NamedGroup, ParsedBy(_parse_named_group, _NAMED_GROUP_SCHEMA, write=NamedGroup.as_written)
]
SkippedValues = Annotated[
    tuple[str, ...], ParsedBy(_parse_skipped_values, one_or_many(SCALAR), write=list)
]
