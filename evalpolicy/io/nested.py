"""Names such as output.fraud and probs[1], which reach into nested data."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalpolicy.labels import label_key

_MOST_CLASSES = 10
_STEP_START = re.compile(r"[.\[]")
_STEP = re.compile(r"\.(?P<member>[^.\[]+)|\[(?P<index>\d{1,9})\]")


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


def leaf_names(name: str, value: object) -> list[str]:
    """The name of each plain value in a nested record.

    A list's last item comes first, as the likely positive class.
    """
    leaves = []
    if isinstance(value, dict):
        for member, item in value.items():
            leaves += leaf_names(f"{name}.{member}" if name else member, item)
    elif not isinstance(value, list):
        leaves.append(name)
    elif len(value) <= _MOST_CLASSES:
        # A longer list is an embedding, not a model's classes.
        for index in reversed(range(len(value))):
            leaves += leaf_names(f"{name}[{index}]", value[index])
    return leaves
