"""What every format is read into: the wanted columns under internal names, with each row's place."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias

import polars as pl

from evalpolicy.data.evidence import ColumnText, Evidence, FileColumn
from evalpolicy.data.faults import LINE_BITS, Faults, Kind
from evalpolicy.data.levels import levels_of
from evalpolicy.data.numbers import Mark, NumberFormat, Signs, parse_numbers, parse_plain, signs_in, stores_numbers
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key, spelling_key, value_key
from evalpolicy.words import listing, quote, suggestion

BLOCK_ROWS = 2**21
PLACE = "@"
_MOST_CLASSES = 10
_NARROW_BITS: dict[object, int] = {pl.Float16: 16, pl.Float32: 32}
_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|gesamt\w*|average|mean", re.IGNORECASE)


@dataclass(frozen=True)
class Want:
    """A column that the policy reads, and whether as text, as numbers or as both."""

    name: str
    role: str
    text: bool = False
    number: bool = False
    optional: bool = False
    grouping: bool = False
    """Whether its values name groups, or are listed in a filter."""
    examine: bool = False
    """Whether this is the pass that looks closely at how it is written."""
    formats: Mapping[int, NumberFormat] = field(default_factory=dict)
    """By file, once settled. Until then numbers are taken to be written plainly."""
    told_apart: frozenset[str] = frozenset()
    """The numbers that the column spells in several ways, as 4.1 and 4.10. Each spelling is a value of its own."""

    def key_of(self, text: str) -> str:
        """The form in which this column's group values are compared."""
        key = value_key(text)
        return spelling_key(text) if key in self.told_apart else key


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
    evidence: Evidence = field(default_factory=Evidence)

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
    separator: str | None = None
    first_mark: Mark = Mark.UNKNOWN
    """COMMA where a file's first rows show one."""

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
        problems += [self.no_column(key, header) for key in self.wants if key in absent]
        if problems:
            raise DataError(*problems)

    def no_column(self, key: str, header: Sequence[str]) -> Problem:
        """The problem of a column that is not in the header."""
        want = self.wants[key]
        present = listing((quote(name) for name in header if name.strip()), most=30) or "none"
        message = f"{self.name}: no column {quote(want.name)} (the {want.role}); the columns are {present}"
        return Problem(message, f"{suggestion(want.name, header)}The policy says which column is which.")

    def format_of(self, key: str) -> NumberFormat:
        """How this file writes a column's numbers, as far as that is known."""
        return self.wants[key].formats.get(self.number) or NumberFormat(self.first_mark)

    def _numbers(self, key: str, cells: pl.Series, evidence: Evidence) -> pl.Series:
        if cells.dtype == pl.Float16 and self.wants[key].role in ("count", "weight", "cost"):
            # Amounts are added up, never compared with a decimal, and 16 bits are too few to stand for one.
            cells = cells.cast(pl.Float64)
        if bits := _NARROW_BITS.get(cells.dtype.base_type()):
            evidence.narrow_floats.add((key, bits))
        if stores_numbers(cells) or self.number in self.wants[key].formats:
            return parse_numbers(cells, self.format_of(key))
        numbers = parse_plain(cells.cast(pl.String), self.first_mark)
        if numbers is None:
            evidence.marks.add(Mark.DISPUTED)
            # The rows will be read again, once the format is settled.
            return pl.repeat(1.0, len(cells), eager=True)
        evidence.marks.add(self.first_mark)
        return numbers

    def _examine(self, key: str, cells: pl.Series, as_stored: pl.Series) -> ColumnText:
        want = self.wants[key]
        has_text = not stores_numbers(as_stored)
        return ColumnText(
            separator=self.separator,
            signs=signs_in(as_stored.cast(pl.String)) if want.number and has_text else Signs.NONE,
            has_text=has_text,
            fractions=levels_of(cells).fractions if want.grouping else frozenset(),
        )

    def block(
        self, columns: dict[str, pl.Series], lines: pl.Series, unit: str, stored: Mapping[str, pl.Series] | None = None
    ) -> Block:
        """The columns as a block. `stored` holds the numbers of those that a reader had to give as text."""
        for name, value in self.partitions:
            if (key := label_key(name)) in self.wants and key not in columns:
                columns = columns | {key: pl.repeat(value, len(lines), dtype=pl.String, eager=True)}
        frame = {PLACE: self.places(lines)}
        evidence = Evidence()
        if self.separator and self.number_keys & columns.keys():
            evidence.separators.add(self.separator)
            evidence.marks.add(self.first_mark)
        for key, cells in columns.items():
            want = self.wants[key]
            as_stored = (stored or {}).get(key, cells)
            if want.text or cells.dtype == pl.String:
                frame[f"text:{key}"] = cells
            if want.number:
                frame[f"number:{key}"] = self._numbers(key, as_stored, evidence)
            if want.examine:
                evidence.examined[FileColumn(self.number, key)] = self._examine(key, cells, as_stored)
        rows_read = {self.number: len(lines)}
        return Block(pl.DataFrame(frame), rows_read=rows_read, units={self.number: unit}, evidence=evidence)

    def refuse_totals(self, last_row: Sequence[str], place: str, is_unique: Callable[[str], bool]) -> None:
        if (word := totals_word(last_row)) and is_unique(word):
            raise self.error(f"{place} ({quote(word)}) looks like a totals row", "Delete it: each row is a prediction.")


def totals_word(row: Sequence[str]) -> str | None:
    """A row's first cell, if it is a word such as Total."""
    first = next((cell.strip() for cell in row if cell.strip()), "")
    return first if _TOTAL.fullmatch(first.rstrip(": ")) else None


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
