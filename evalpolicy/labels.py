"""The one way to tell whether two labels, group values or column names are the same."""

import re
import unicodedata

_DECIMAL = re.compile(r"([+-]?\d+)(?:\.(\d*)|,00?)")
_SYNONYMS = {"true": "1", "false": "0", "-0": "0"}


def label_key(text: str) -> str:
    """The form in which labels are compared. It is empty for a blank."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = text.replace("\ufeff", "").replace("\u200b", "")
    key = text.rstrip("\0").strip().lower()
    if number := _DECIMAL.fullmatch(key):
        key = f"{number[1]}.{(number[2] or '').rstrip('0')}".rstrip(".")
    return _SYNONYMS.get(key, key)
