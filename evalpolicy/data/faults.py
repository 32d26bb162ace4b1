"""Bad cells, tallied so that one run reports all of them."""

from dataclasses import dataclass, field

import polars as pl

from evalpolicy.errors import Problem
from evalpolicy.words import counted, quote

SHOWN = 5
LINE_BITS = 40
"""A row's place is one integer: the number of its file, then its line."""


@dataclass(frozen=True)
class Kind:
    """One thing that can be wrong, as the end of the sentence '3 rows ...'."""

    what: str
    remedy: str
    column: str = ""


@dataclass(frozen=True)
class Faults:
    found: dict[tuple[int, Kind], tuple[int, list[tuple[int, str | None]]]] = field(default_factory=dict)
    """By file and kind: how many rows, and the first few lines with their values."""

    @staticmethod
    def at(kind: Kind, places: pl.Series, values: pl.Series | None = None) -> "Faults":
        if places.is_empty():
            return Faults()
        rows = pl.DataFrame({"file": places // 2**LINE_BITS, "line": places % 2**LINE_BITS})
        rows = rows.with_columns(value=None if values is None else values.cast(pl.String))
        return Faults(
            {
                (file, kind): (part.height, part.sort("line").head(SHOWN).select("line", "value").rows())
                for (file,), part in rows.partition_by("file", as_dict=True).items()
            }
        )

    def __add__(self, other: "Faults") -> "Faults":
        found = dict(self.found)
        for key, (count, first) in other.found.items():
            before, earlier = found.get(key, (0, []))
            found[key] = before + count, sorted(earlier + first, key=lambda row: row[0])[:SHOWN]
        return Faults(found)

    def __bool__(self) -> bool:
        return bool(self.found)

    def problems(self, files: dict[int, str], units: dict[int, str]) -> list[Problem]:
        problems = []
        for (file, kind), (count, first) in sorted(self.found.items(), key=lambda item: item[0][0]):
            unit = units.get(file, "line")
            rows = [f"{unit} {line}" + (f" ({quote(value)})" if value else "") for line, value in first]
            column = f"column {quote(kind.column)}: " if kind.column else ""
            listed = ", ".join(rows) + (", ..." if count > len(first) else "")
            message = f"{files[file]}: {column}{counted(count, 'row')} with {kind.what}: {listed}"
            problems.append(Problem(message, kind.remedy))
        return problems
