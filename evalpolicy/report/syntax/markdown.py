"""Markdown's syntax: users' text made safe, and the lines of a table."""

import re
from collections.abc import Iterable, Sequence

from evalpolicy.words import printable

_WORD = re.compile(r"[^ `|]+|[`|]")
_ENTITIES = {"`": "&#96;", "|": "&#124;"}
# GitHub and GitLab find mentions, references, links, emoji and maths after backslashes are gone;
# only code is spared.
_LIVE = re.compile(r"[@$]|[#!%&~][\w\"]|:\S|www\.|gh-\d|^/\w", re.IGNORECASE)
_MARKUP = re.compile(r"[\\*\[\]~#&{]|<(?!=)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?=[>=]|[-+](?!\d))|^\d+(?=[.)]( |$))")


def escape(text: str) -> str:
    """One line of Markdown that shows as this text, in a paragraph, a heading or a table's cell."""
    line = printable(text).strip()
    escaped = _WORD.sub(_escape_word, line)
    return _BLOCK_START.sub(r"\g<0>\\", escaped)


def _escape_word(match: re.Match[str]) -> str:
    word = match[0]
    if word in _ENTITIES:
        return _ENTITIES[word]
    if _LIVE.search(word):
        return f"`{word}`"
    return _MARKUP.sub(r"\\\g<0>", word)


def table_row(cells: Iterable[str]) -> str:
    """One row of a table, from cells that are escaped already."""
    return f"| {' | '.join(cells)} |"


def table_header(names: Sequence[str]) -> str:
    """The two lines that start a table."""
    underline = table_row("---" for _ in names)
    return f"{table_row(names)}\n{underline}"
