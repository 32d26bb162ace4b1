"""Several names in one piece of text, and in one Python value."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from evalpolicy.io.nested import JsonObject

_ESCAPE = r"""\\[\\'"nrtxuU]"""
_QUOTED = rf"""'(?:[^'\\]|{_ESCAPE})*+'|"(?:[^"\\]|{_ESCAPE})*+\""""
_ITEM = rf"{_QUOTED}|-?[0-9]++(?:\.[0-9]*+)?|True|False"
# NumPy prints no commas. Python's own parser would take its ['1' '2'] for ['12'].
_ITEMS = rf"\s*+(?:(?:{_ITEM})(?:\s*+,\s*+|\s++|(?=[\])}}])))*+"
_PRINTED_LIST = rf"\[{_ITEMS}\]|\({_ITEMS}\)|\{{{_ITEMS}\}}|set\(\)"


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" in item:
        return str(ast.literal_eval(item))
    return item[1:-1]


def list_in_text(text: str) -> list[Any] | None:
    """The items of a list as JSON, Python or NumPy writes it. None for any other text."""
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(text))
    if re.fullmatch(_PRINTED_LIST, text):
        with suppress(ValueError, SyntaxError):
            return list(map(_unquoted, re.findall(_ITEM, text)))
    return None


def list_in_value(value: Any) -> list[Any] | None:
    """The items of a list, a tuple or an array. None for any other Python value."""
    if isinstance(value, Mapping | JsonObject):
        return None
    if isinstance(value, list | tuple):
        return list(value)
    if hasattr(value, "__array__") and np.ndim(value) > 0:
        return list(np.asarray(value))
    return None
