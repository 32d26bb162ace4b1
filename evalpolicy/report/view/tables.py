"""A table of text, and names that are cut to fit one."""

from evalpolicy.frozen import frozen
from evalpolicy.words import printable, without_middle

LONGEST_NAME = 30


def abridge(name: str, most: int = LONGEST_NAME) -> str:
    """A printable name in at most `most` characters.

    The middle goes, since the names of a taxonomy begin alike.
    """
    return without_middle(printable(name), most)


@frozen
class Table:
    """A header and rows of text, each starting with one name or more."""

    header: list[str]
    rows: list[list[str]]
    name_columns: int = 1
    hidden: int = 0
    """How many rows are left out."""
