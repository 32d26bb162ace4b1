"""What batches show about how their files are written.

No batch decides alone: the evidence is added up first.
"""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, NamedTuple

from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.absent import AbsentColumn, absent_problems
from evalpolicy.io.numbers import Mark, Signs

if TYPE_CHECKING:
    from evalpolicy.io.dates.order import OrderEvidence


class FileColumn(NamedTuple):
    """One column of one file, by the file's number and the key of the column's name."""

    file: int
    key: str


@frozen
class ColumnText:
    """What a close look at the cells of one file's column finds."""

    separator: str | None = None
    signs: Signs = Signs.NONE
    has_text: bool = False
    """Whether any cell is stored as text. A stored number has no spelling of its own."""
    fractions: frozenset[str] = frozenset()
    """The spellings of its decimal fractions, if it is a column to group or filter by."""

    def __or__(self, other: "ColumnText") -> "ColumnText":
        return ColumnText(
            separator=self.separator,
            signs=self.signs | other.signs,
            has_text=self.has_text or other.has_text,
            fractions=self.fractions | other.fractions,
        )


@dataclass(eq=False, repr=False)
class Evidence:
    """The evidence of some batches."""

    marks: set[Mark] = field(default_factory=set)
    """The marks by which text was read as numbers.

    DISPUTED stands for text that needs a close look.
    """
    separators: set[str] = field(default_factory=set)
    """Those of the files that hold such text."""
    fractions: set[tuple[str, str]] = field(default_factory=set)
    """Each spelling of a decimal fraction among the group values, after the key of its column."""
    narrow_floats: set[tuple[str, int]] = field(default_factory=set)
    """The keys of columns with 16- or 32-bit floats, and their bits."""
    found: set[FileColumn] = field(default_factory=set)
    """The columns that some JSON records have."""
    absent: dict[FileColumn, AbsentColumn] = field(default_factory=dict)
    """The required columns that a whole batch of JSON records lacks."""
    examined: dict[FileColumn, ColumnText] = field(default_factory=dict)
    """Filled only in the pass that looks closely."""
    date_orders: dict[tuple[str, str], "OrderEvidence"] = field(default_factory=dict)
    """By the key of a column of dates, and a spelling in it that leaves their order open."""

    def __add__(self, other: "Evidence") -> "Evidence":
        # On the right of |, the earlier batch's entry wins.
        unions = {
            member.name: getattr(other, member.name) | getattr(self, member.name)
            for member in fields(self)
        }
        total = Evidence(**unions)
        for column in self.examined.keys() & other.examined.keys():
            total.examined[column] = self.examined[column] | other.examined[column]
        for key in self.date_orders.keys() & other.date_orders.keys():
            total.date_orders[key] = self.date_orders[key] | other.date_orders[key]
        return total

    @property
    def absent_columns(self) -> list[Problem]:
        """The problems of the required columns that no record of its file has."""
        columns = sorted(self.absent.keys() - self.found)
        return absent_problems([self.absent[column] for column in columns])

    def fractions_in(self, key: str) -> set[str]:
        """The spellings of the decimal fractions among one column's group values."""
        return {spelling for column, spelling in self.fractions if column == key}
