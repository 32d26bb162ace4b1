"""What `per` lists: columns, columns that are cut into groups, or the policy's classes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.policy.keys.cuts import CUT_PARSERS, CUT_SCHEMAS, Cut, Quantiles
from evalpolicy.policy.values import (
    SCALAR,
    Invalid,
    ParsedBy,
    at_least_one,
    one_or_many,
    parse_text,
)
from evalpolicy.policy.yaml_syntax import yaml_flow
from evalpolicy.words import listing, quote, suggestion

CLASS = "class"
"""Under `per`, the classes of a policy that has no positive class. Otherwise it names a column."""
_FORMS = (
    "Write a column's name, {column: seen, by: month}, {column: age, edges: [18, 65]} "
    "or {column: score, quantiles: 10}."
)


def is_class(name: Any) -> bool:
    """Whether a name is the word `class`."""
    return isinstance(name, str) and label_key(name) == CLASS


@frozen
class Grouping:
    """One item of a `per`."""

    column: str
    """As the policy spells it. Results give each group's value under this name."""
    cut: Cut | None = None
    """Without one, each value of the column is a group."""
    is_classes: bool = False
    """Whether it stands for the policy's classes, and `column` is only the word for them."""

    @property
    def key(self) -> str:
        """That of its column."""
        return label_key(self.column)

    @property
    def meaning(self) -> tuple[str, Cut | None]:
        """A key that is equal for groupings of rows which differ only in spelling."""
        return self.key, self.cut

    @property
    def has_quantiles(self) -> bool:
        """Whether a row's group depends on the other rows."""
        return isinstance(self.cut, Quantiles)

    def __str__(self) -> str:
        if self.cut is None:
            return self.column
        return f"{self.column} {self.cut}"

    def as_written(self) -> str | dict[str, Any]:
        """The form that a policy states it in."""
        if self.cut is None:
            return self.column
        return {"column": self.column, **self.cut.as_written()}

    def order_of(self, key: str) -> tuple[int, float, str]:
        """What its groups sort by: a cut's own order, or numbers and then text. Missing is last."""
        if not key:
            return 2, 0, key
        if self.cut is not None:
            return 0, self.cut.position_of(key), key
        try:
            number = float(key)
        except ValueError:
            return 1, 0, key
        if math.isfinite(number):
            return 0, number, key
        return 1, 0, key

    def check_name(self, name: str, *, at: str) -> None:
        """Refuse a name that none of a cut's groups can have. A blank names the missing group."""
        key = spelling_key(name)
        if key and self.cut is not None and not self.cut.has_group(key):
            message = f"{self} has no group {quote(name)}"
            raise Invalid(message, self.cut.how_groups_are_named, at=at)

    def names_for(self, key: str) -> list[str]:
        """The keys of the names that a policy may give a group. A quantile has its rank too."""
        if key and self.has_quantiles:
            return [key, key.partition(":")[0]]
        return [key]


Groupings = tuple[Grouping, ...]
"""Those that a `per` crosses."""
CLASSES = Grouping(CLASS, is_classes=True)


def as_columns(per: Groupings) -> Groupings:
    """The same groupings where `class` names a column."""
    return tuple(replace(grouping, is_classes=False) for grouping in per)


def columns_of(per: Groupings) -> tuple[str, ...]:
    """The name of each one's column."""
    return tuple(grouping.column for grouping in per)


def meaning_of(per: Groupings) -> frozenset[tuple[str, Cut | None]]:
    """A key that is equal for crossings which differ only in spelling or order."""
    return frozenset(grouping.meaning for grouping in per)


def has_cut(per: Groupings) -> bool:
    """Whether the groups have an order of their own."""
    return any(grouping.cut is not None for grouping in per)


def sorted_groups(per: Groupings, groups: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Some groups of a crossing, each given by its keys, in their order."""

    def order_of(keys: Sequence[str]) -> list[tuple[int, float, str]]:
        return list(map(Grouping.order_of, per, keys))

    return sorted(groups, key=order_of)


def in_words(per: Groupings) -> str:
    """A crossing as prose, such as `site and seen by month`."""
    return listing(map(str, per))


def as_yaml(per: Groupings) -> str:
    """A crossing as text to paste after `per:`."""
    if len(per) == 1:
        return yaml_flow(per[0].as_written())
    return yaml_flow(_per_as_written(per))


def _parse_cut(item: dict[str, Any]) -> Cut | None:
    stated = [key for key in item if key in CUT_PARSERS]
    if not stated:
        return None
    if len(stated) > 1:
        raise Invalid(f"a column is cut in one way, not by {listing(map(quote, stated))}", _FORMS)
    return CUT_PARSERS[stated[0]](item[stated[0]])


def _parse_grouping(item: Any) -> Grouping:
    if not isinstance(item, dict):
        return Grouping(parse_text(item), is_classes=is_class(item))
    known = ["column", *CUT_PARSERS]
    for key in item:
        if key not in known:
            message = f"expected a column, and {quote(key)} is an unknown key"
            raise Invalid(message, suggestion(key, known) + _FORMS)
    if "column" not in item:
        raise Invalid("expected a column", _FORMS)
    return Grouping(parse_text(item["column"]), _parse_cut(item))


def parse_per(value: Any) -> Groupings:
    """What a `per` lists. Several spellings of one item count once."""
    by_key: dict[str, Grouping] = {}
    for grouping in map(_parse_grouping, at_least_one(value)):
        earlier = by_key.get(grouping.key, grouping)
        if earlier.is_classes != grouping.is_classes:
            raise Invalid(
                "the classes and a column named class cannot be crossed", "Rename the column."
            )
        if earlier.cut != grouping.cut:
            message = f"the column {quote(grouping.column)} cannot be crossed with itself"
            raise Invalid(message, "Keep one, or write a rule for each.")
        by_key[grouping.key] = grouping
    return tuple(by_key.values())


def _per_as_written(per: Groupings) -> list[Any]:
    return [grouping.as_written() for grouping in per]


_COLUMN_SCHEMA = {
    "type": "object",
    "properties": {"column": SCALAR, **CUT_SCHEMAS},
    "required": ["column"],
    "maxProperties": 2,
    "additionalProperties": False,
}
PER_SCHEMA = one_or_many({"anyOf": [SCALAR, _COLUMN_SCHEMA]})
Per = Annotated[Groupings, ParsedBy(parse_per, PER_SCHEMA, write=_per_as_written)]
