"""What can be told of a run of several gates whose suite, or command line, may not parse."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from evalpolicy.addresses import is_address
from evalpolicy.errors import PolicyError
from evalpolicy.frozen import frozen
from evalpolicy.policy.files.document import parse_document
from evalpolicy.policy.loading import MOST_BYTES
from evalpolicy.policy.origin import PolicyFile

_NEVER_PATHS = ("name", "meta", "header", "encoding", "as_of")
_BETWEEN_VALUES = re.compile(r"""[\n,{}"']|: |(?:^|\s)[-#\[]|\](?!\S)""", re.MULTILINE)


@frozen
class Mentions:
    """Its earlier records must come to say `error`, and its inputs must be left alone."""

    names: tuple[str, ...] = ()
    """What could be a gate's name."""
    suites: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """What could be an input."""

    @staticmethod
    def in_suite(path: str) -> "Mentions":
        """Those of a suite file, which need not be valid or exist."""
        values = [value for value in _values_in(path) if "\0" not in value]
        folder = os.path.dirname(path)
        inputs = [
            os.path.join(folder, value) for value in values if value and not is_address(value)
        ]
        return Mentions(suites=(path,), paths=(path, *inputs))


def _could_be_paths(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _could_be_paths(item)
    elif isinstance(value, dict):
        yield from _could_be_paths([item for key, item in value.items() if key not in _NEVER_PATHS])


def _values_in(path: str) -> list[str]:
    text = ""
    # A pipe must be left for the loader.
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(2 * MOST_BYTES)
    with suppress(PolicyError):
        document = parse_document(PolicyFile(path, text))
        # A repeated key would hide one of its values.
        if not document.problems:
            return list(_could_be_paths(document.value))
    return [piece.strip().rstrip("]") for piece in _BETWEEN_VALUES.split(text)]
