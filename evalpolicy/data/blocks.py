"""What every format is read into: the wanted columns under internal names, with each row's place."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias

import polars as pl

from evalpolicy.data.faults import LINE_BITS, Faults, Kind
from evalpolicy.data.numbers import parse_numbers
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.words import listing, quote, suggestion

BLOCK_ROWS = 2**21
PLACE = "@"
_MOST_CLASSES = 10
_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|gesamt\w*|average|mean", re.IGNORECASE)


@dataclass(frozen=True)
class Want:
    """A column that the policy reads, and whether as text, as numbers or as both."""

    name: str
    role: str
    text: bool = False
    number: bool = False
    optional: bool = False


Wants: TypeAlias = dict[str, Want]
"""By the key of the column's name."""


@dataclass(frozen=True)
class Block:
    """Some rows. No name from the data is ever a column name alone, since Polars reads some names as patterns."""

    frame: pl.DataFrame
    faults: Faults = field(default_factory=Faults)
    rows_read: dict[int, int] = field(default_factory=dict)
    """By the number of the file; `units` says what its places count."""
    units: dict[int, str] = field(default_factory=dict)
    joined: dict[str, str] = field(default_factory=dict)
    """For a key that came from another file, the column with its places there."""

    def has(self, key: str) -> bool:
        return f"text:{key}" in self.frame.columns or f"number:{key}" in self.frame.columns

    def cells(self, key: str) -> pl.Series:
        return self.frame[f"text:{key}" if f"text:{key}" in self.frame.columns else f"number:{key}"]

    def numbers(self, key: str) -> pl.Series:
        return self.frame[f"number:{key}"]

    def filter(self, keep: pl.Series) -> "Block":
        return replace(self, frame=self.frame.filter(keep))

    def fault(self, key: str, kind: Kind, bad: pl.Series, shown: pl.Series | None = None) -> Faults:
        places = self.frame[self.joined.get(key, PLACE)].fill_null(self.frame[PLACE])
        return Faults.at(kind, places.filter(bad), (self.cells(key) if shown is None else shown).filter(bad))


Load: TypeAlias = Callable[[], Block]


class Part(Protocol):
    """Rows that one worker can read alone, and read again."""

    def loads(self, wants: Wants) -> Iterator[Load]: ...


@dataclass(frozen=True)
class Reading:
    """One file being read for some columns."""

    name: str
    number: int
    wants: Wants
    partitions: tuple[tuple[str, str | None], ...] = ()
    names: list[str] = field(default_factory=list)
    """With no wants, the reader puts here every name that a policy could use."""

    def error(self, message: str, remedy: str = "") -> DataError:
        return DataError(Problem(f"{self.name}: {message}", remedy))

    @property
    def required(self) -> set[str]:
        given = {label_key(name) for name, _ in self.partitions}
        return {key for key, want in self.wants.items() if not want.optional} - given

    @property
    def number_keys(self) -> set[str]:
        return {key for key, want in self.wants.items() if want.number}

    @property
    def class_keys(self) -> set[str]:
        return {key for key, want in self.wants.items() if want.role in ("label", "prediction")}

    def places(self, lines: pl.Series) -> pl.Series:
        return lines.cast(pl.Int64) + (self.number << LINE_BITS) if self.number else lines.cast(pl.Int64)

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """Each wanted column's position in a header."""
        self.names[:] = header
        keys = [label_key(name) for name in header]
        self.refuse([key for key in self.wants if keys.count(key) > 1], self.required - set(keys), header)
        return {key: keys.index(key) for key in self.wants if key in keys}

    def refuse(self, twice: Sequence[str], absent: set[str], header: Sequence[str]) -> None:
        problems = [
            Problem(f"{self.name}: two columns are named {quote(self.wants[key].name)}", "Rename or remove one.")
            for key in twice
        ]
        present = listing((quote(name) for name in header if name.strip()), most=30) or "none"
        for want in (want for key, want in self.wants.items() if key in absent):
            message = f"{self.name}: no column {quote(want.name)} (the {want.role}); the columns are {present}"
            problems.append(Problem(message, f"{suggestion(want.name, header)}The policy says which column is which."))
        if problems:
            raise DataError(*problems)

    def block(self, columns: dict[str, pl.Series], lines: pl.Series, unit: str, decimal_comma: bool = False) -> Block:
        for name, value in self.partitions:
            if (key := label_key(name)) in self.wants and key not in columns:
                columns = columns | {key: pl.repeat(value, len(lines), dtype=pl.String, eager=True)}
        numbers = parse_numbers({k: c for k, c in columns.items() if self.wants[k].number}, decimal_comma)
        frame = {f"text:{k}": c for k, c in columns.items() if self.wants[k].text or c.dtype == pl.String}
        frame |= {f"number:{key}": column for key, column in numbers.items()}
        frame[PLACE] = self.places(lines)
        return Block(pl.DataFrame(frame), rows_read={self.number: len(lines)}, units={self.number: unit})

    def refuse_totals(self, last_row: Sequence[str], place: str, is_unique: Callable[[str], bool]) -> None:
        first = next((cell.strip() for cell in last_row if cell.strip()), "")
        if _TOTAL.fullmatch(first.rstrip(": ")) and is_unique(first):
            raise self.error(
                f"{place} ({quote(first)}) looks like a totals row", "Delete it: each row is a prediction."
            )


def path_steps(name: str) -> Iterator[tuple[str, list[str | int]]]:
    """The ways to read a name as a column and steps into it, the literal name first."""
    yield label_key(name), []
    for split in reversed(list(re.finditer(r"[.\[]", name))):
        rest = name[split.start() :]
        steps = re.findall(r"\.([^.\[]+)|\[(\d{1,9})\]", rest)
        if "".join(f".{member}" if member else f"[{index}]" for member, index in steps) == rest:
            yield label_key(name[: split.start()]), [label_key(m) if m else int(index) for m, index in steps]


def leaf_names(name: str, value: object) -> list[str]:
    """The path to each plain value in a nested record. A long list is an embedding, not a model's classes."""
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in leaf_names(f"{name}.{key}" if name else key, item)]
    if isinstance(value, list):
        items = list(enumerate(value))[::-1] if len(value) <= _MOST_CLASSES else []
        return [leaf for index, item in items for leaf in leaf_names(f"{name}[{index}]", item)]
    return [name]
