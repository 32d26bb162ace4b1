"""Names such as output.fraud and probs[1], which reach into nested data."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from evalpolicy.labels import label_key

_STEP_START = re.compile(r"[.\[]")
_STEP = re.compile(r"\.(?P<member>[^.\[]+)|\[(?P<index>\d{1,9})\]")
_cached_key = lru_cache(maxsize=2**16)(label_key)

Member: TypeAlias = tuple[Any, Any]
"""A name in a mapping, and its value."""


def _by_key(members: Iterable[Member]) -> dict[str, list[Member]]:
    by_key: dict[str, list[Member]] = {}
    for member in members:
        by_key.setdefault(_cached_key(str(member[0])), []).append(member)
    return by_key


class JsonObject(list[tuple[str, Any]]):
    """An object's members in order, so that a repeated key stays visible."""

    _by_key: dict[str, list[Member]] | None = None

    def by_key(self) -> dict[str, list[Member]]:
        """Its members, by the keys of their names."""
        if self._by_key is None:
            self._by_key = _by_key(self)
        return self._by_key


decode_json = json.JSONDecoder(object_pairs_hook=JsonObject).decode


def valid_text(text: str) -> str:
    """The text with ? for each half of a surrogate pair, which JSON can hold and Polars cannot."""
    return text.encode(errors="replace").decode()


def members_of(value: Any) -> Iterable[Member] | None:
    """Those of a JSON object or of a Python mapping. None for any other value."""
    if isinstance(value, JsonObject):
        return value
    if hasattr(value, "items"):
        return list(value.items())
    return None


def members_by_key(value: Any) -> dict[str, list[Member]]:
    """The same by the keys of their names. Any other value has none."""
    return _by_key(members_of(value) or ())


class NestedPath(NamedTuple):
    """The key of a column, and the keys of members and the indexes of items that lead into it."""

    column: str
    steps: list[str | int]


def _steps(text: str) -> list[str | int] | None:
    """None unless the text is nothing but steps."""
    matches = list(_STEP.finditer(text))
    if "".join(match[0] for match in matches) != text:
        return None
    return [
        label_key(match["member"]) if match["member"] else int(match["index"]) for match in matches
    ]


def path_steps(name: str) -> Iterator[NestedPath]:
    """The ways to read a name, from the literal one to the most deeply nested."""
    yield NestedPath(label_key(name), [])
    for start in reversed([match.start() for match in _STEP_START.finditer(name)]):
        if steps := _steps(name[start:]):
            yield NestedPath(label_key(name[:start]), steps)


class ItemPath(NamedTuple):
    """The key of a column, and the index of one item in each of its cells."""

    column: str
    item: int


def item_path(name: str) -> ItemPath | None:
    """A name such as probs[1], read as an item of a column. None for any other name."""
    for path in path_steps(name):
        if len(path.steps) == 1 and isinstance(path.steps[0], int):
            return ItemPath(path.column, path.steps[0])
    return None
