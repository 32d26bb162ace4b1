"""Bad rows, counted so that one run reports all of them."""

from collections.abc import Mapping
from dataclasses import field
from typing import NamedTuple

import polars as pl

from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen
from evalpolicy.words import counted, quote

EXAMPLES_SHOWN = 5
LINE_BITS = 40
"""A row's place is one integer: the number of its file, and in so many lower bits its line."""


@frozen
class FaultKind:
    """One thing that can be wrong with a row."""

    what: str
    """It ends the sentence "3 rows with ..."."""
    remedy: str
    column: str = ""


class Example(NamedTuple):
    """A bad row's line, and the cell to quote."""

    line: int
    value: str | None


@frozen
class BadRows:
    """The rows of one file that have one kind of fault."""

    count: int = 0
    examples: tuple[Example, ...] = ()
    """The first few."""

    def __add__(self, other: "BadRows") -> "BadRows":
        examples = sorted(self.examples + other.examples, key=lambda example: example.line)
        return BadRows(self.count + other.count, tuple(examples[:EXAMPLES_SHOWN]))

    def listed(self, unit: str) -> str:
        """The examples in words."""
        words = []
        for line, value in self.examples:
            words.append(f"{unit} {line} ({quote(value)})" if value else f"{unit} {line}")
        if self.count > len(self.examples):
            words.append("...")
        return ", ".join(words)


@frozen
class Faults:
    """All the bad rows found so far. It is false while there are none."""

    found: dict[tuple[int, FaultKind], BadRows] = field(default_factory=dict)
    """By the number of the file, and the kind."""

    @staticmethod
    def at(kind: FaultKind, places: pl.Series, values: pl.Series | None = None) -> "Faults":
        """One kind of fault at some places, with the cell to quote for each."""
        if places.is_empty():
            return Faults()
        rows = pl.DataFrame({"file": places // 2**LINE_BITS, "line": places % 2**LINE_BITS})
        rows = rows.with_columns(value=pl.lit(values).cast(pl.String))
        found = {}
        for (file,), of_file in rows.partition_by("file", as_dict=True).items():
            first = of_file.sort("line").head(EXAMPLES_SHOWN).select("line", "value")
            found[file, kind] = BadRows(
                of_file.height, tuple(Example(*row) for row in first.rows())
            )
        return Faults(found)

    def __add__(self, other: "Faults") -> "Faults":
        found = dict(self.found)
        for key, rows in other.found.items():
            found[key] = found.get(key, BadRows()) + rows
        return Faults(found)

    def __bool__(self) -> bool:
        return bool(self.found)

    def problems(self, file_names: Mapping[int, str], units: Mapping[int, str]) -> list[Problem]:
        """One for each file and kind, in the order of the files."""
        problems = []
        for file, kind in sorted(self.found, key=lambda key: key[0]):
            rows = self.found[file, kind]
            where = file_names[file]
            if kind.column:
                where += f": column {quote(kind.column)}"
            message = (
                f"{where}: {counted(rows.count, 'row')} with {kind.what}: "
                f"{rows.listed(units.get(file, 'line'))}"
            )
            problems.append(Problem(message, kind.remedy))
        return problems
