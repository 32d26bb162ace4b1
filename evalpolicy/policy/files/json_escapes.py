"""The one escape that JSON has and YAML lacks: a surrogate pair, as for an emoji."""

import json
import re

_STRING = r'"(?:[^"\\]|\\.)*"'
_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_PAIR_OR_OTHER_ESCAPE = rf"({_PAIR.pattern})|\\."


def _escape_in_yaml(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[0]
    character = json.loads(f'"{escape[0]}"')
    return f"\\U{ord(character):08x}"


def _string_in_yaml(string: re.Match[str]) -> str:
    """Spaces make up its length, so that what follows keeps its position."""
    return re.sub(_PAIR_OR_OTHER_ESCAPE, _escape_in_yaml, string[0]).ljust(len(string[0]))


def with_yaml_escapes(text: str) -> str:
    """JSON text as YAML with the same values. Any other text is left as it is."""
    if not _PAIR.search(text):
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return re.sub(_STRING, _string_in_yaml, text)
