"""Right-to-left names in the left-to-right sentences of a report.

Left alone, such a name draws the numbers and the names beside it into its own direction, so that
'A: 3 of 6' or 'A, B' reads backwards. Reasons reach a report as whole sentences, which the record
stores too. So the names are looked for in the finished report, and set apart there.
"""

import re
from collections.abc import Callable, Collection
from functools import cached_property

from evalpolicy.words import one_line, printable, shorten

_BLOCKS = r"\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
"""The parts of Unicode that are set aside for right-to-left scripts."""
# These are slow to compile and few reports need them, so `re` compiles each on first use.
_WORD = rf"[{_BLOCKS}]+"
_PASSAGE = rf"[{_BLOCKS}](?:(?:(?!  )[^{_BLOCKS}A-Za-z|\n])*[{_BLOCKS}])*"
"""Right-to-left words and what is between them, up to a Latin letter or the end of a cell."""
_LETTERS_AND_DIGITS = rf"[{_BLOCKS}](?:.*[{_BLOCKS}0-9]\)*)?"
_MARKUP_OR_TEXT = r"(?s)<(svg|script|style|title)\b.*?</\1>|<[^>]*>|(?P<text>[^<]+)"
_LEFT_TO_RIGHT_MARK = "\u200e"


def _has_right_to_left(text: str) -> bool:
    return not text.isascii() and re.search(_WORD, text) is not None


class RightToLeftNames:
    """Sets apart those of the users' `texts` that have right-to-left letters.

    Other right-to-left words are set apart a passage at a time.
    """

    def __init__(self, texts: Collection[str] = ()) -> None:
        self._texts = texts

    def isolate_in_text(self, text: str) -> str:
        """Printable text or Markdown with a left-to-right mark on each side of each name.

        The marks take no room, and need no partner, so a line may be cut anywhere.
        """
        return self._rewrite(text, name=_between_marks, other=str)

    def isolate_in_html(self, page: str) -> str:
        """A page with each name of its text in a `bdi` element."""
        import html

        def in_an_element(name: str) -> str:
            return f"<bdi>{html.escape(name)}</bdi>"

        def isolate(match: re.Match[str]) -> str:
            if not _has_right_to_left(match["text"] or ""):
                return match[0]
            text = html.unescape(match["text"])
            return self._rewrite(text, name=in_an_element, other=html.escape)

        return re.sub(_MARKUP_OR_TEXT, isolate, page)

    @cached_property
    def _as_printed(self) -> set[str]:
        texts = filter(_has_right_to_left, self._texts)
        return {printable(form) for text in texts for form in (one_line(text), shorten(text))}

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted(set(map(len, self._as_printed)), reverse=True)

    def _name_at(self, text: str, start: int) -> str:
        """The longest name that starts here, or else a passage such as part of one, or nothing."""
        for length in self._lengths:
            name = text[start : start + length]
            end = start + len(name)
            if name in self._as_printed and not text[end : end + 1].isalnum():
                return name
        if passage := re.compile(_PASSAGE).match(text, start):
            return passage[0]
        return ""

    def _rewrite(
        self, text: str, *, name: Callable[[str], str], other: Callable[[str], str]
    ) -> str:
        """The text with one function applied to each name, and another to all else."""
        if not _has_right_to_left(text):
            return other(text)
        parts = []
        position = 0
        while position < len(text):
            if found := self._name_at(text, position):
                parts.append(name(found))
                position += len(found)
            else:
                parts.append(other(text[position]))
                position += 1
        return "".join(parts)


def most_bytes_of_marks(text: str) -> int:
    """The most that `isolate_in_text` can add to a text, in UTF-8."""
    words = re.findall(_WORD, text)
    return 2 * len(words) * len(_LEFT_TO_RIGHT_MARK.encode())


def _between_marks(name: str) -> str:
    # Before a letter or after a word, a mark cannot come between a backslash and what it escapes.
    return re.sub(_LETTERS_AND_DIGITS, rf"{_LEFT_TO_RIGHT_MARK}\g<0>{_LEFT_TO_RIGHT_MARK}", name)
