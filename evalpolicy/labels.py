"""The one way to tell whether two labels, group values or column names are the same."""

import re
import unicodedata
from decimal import Decimal

_DECIMAL = re.compile(r"([+-]?\d+)(?:\.(\d*)|,00?)")
# As numpy.savetxt writes every number.
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]+e[+-][0-9]{2}")
_SYNONYMS = {"true": "1", "false": "0", "-0": "0"}


def label_key(text: str) -> str:
    """The form in which labels are compared. It is empty for a blank."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = text.replace("\ufeff", "").replace("\u200b", "")
    key = text.rstrip("\0").strip().lower()
    if _SCIENTIFIC.fullmatch(key):
        key = format(Decimal(key), "f")
    if number := _DECIMAL.fullmatch(key):
        key = f"{number[1]}.{(number[2] or '').rstrip('0')}".rstrip(".")
    return _SYNONYMS.get(key, key)
