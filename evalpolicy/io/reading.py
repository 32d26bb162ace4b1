"""What the reader of every format is given, and how it hands its columns back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.categories import categories_of
from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.evidence import ColumnText, Evidence, FileColumn
from evalpolicy.io.faults import LINE_BITS
from evalpolicy.io.numbers import (
    Mark,
    NumberFormat,
    Signs,
    parse_numbers,
    parse_plain,
    signs_in,
    stores_numbers,
)
from evalpolicy.io.raw import RawBatch, RawColumn, ReadLog
from evalpolicy.labels import label_key
from evalpolicy.limits import Limits
from evalpolicy.words import listing, quote, suggestion

_NARROW_BITS: dict[object, int] = {pl.Float16: 16, pl.Float32: 32}
_AMOUNTS = ("count", "weight", "cost")


@dataclass(frozen=True)
class FileReading:
    """One file being read for some columns."""

    name: str
    number: int
    """Its position among all the inputs of a check."""
    specs: ColumnSpecs
    limits: Limits
    partitions: tuple[tuple[str, str | None], ...] = ()
    """The columns that its folders give it, as in site=Lyon/."""
    names: list[str] = field(default_factory=list)
    """With no specs, the reader puts here every name that a policy could use."""
    separator: str | None = None
    first_mark: Mark = Mark.UNKNOWN
    """COMMA where a file's first rows show one."""

    def error(self, message: str, remedy: str = "") -> DataError:
        """An error that names the file."""
        return DataError(Problem(f"{self.name}: {message}", remedy))

    @property
    def required(self) -> set[str]:
        """The keys of the columns that the file itself must have."""
        given = {label_key(name) for name, _ in self.partitions}
        return {key for key, spec in self.specs.items() if not spec.optional} - given

    @property
    def number_keys(self) -> set[str]:
        """The keys of the columns that are read as numbers."""
        return {key for key, spec in self.specs.items() if spec.as_numbers}

    @property
    def class_keys(self) -> set[str]:
        """The keys of the columns that hold classes."""
        return {key for key, spec in self.specs.items() if spec.role in ("label", "prediction")}

    def places(self, lines: pl.Series) -> pl.Series:
        """The places of some lines of this file."""
        if self.number:
            return lines.cast(pl.Int64) + (self.number << LINE_BITS)
        return lines.cast(pl.Int64)

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """Each wanted column's position in a header."""
        self.names[:] = header
        keys = [label_key(name) for name in header]
        self.refuse(
            [key for key in self.specs if keys.count(key) > 1], self.required - set(keys), header
        )
        return {key: keys.index(key) for key in self.specs if key in keys}

    def refuse(self, twice: Sequence[str], absent: set[str], header: Sequence[str]) -> None:
        """Raise if any column is in a header twice, or absent from it."""
        problems = [
            Problem(
                f"{self.name}: two columns are named {quote(self.specs[key].name)}",
                "Rename or remove one.",
            )
            for key in twice
        ]
        problems += [self.no_column(key, header) for key in self.specs if key in absent]
        if problems:
            raise DataError(*problems)

    def no_column(self, key: str, header: Sequence[str]) -> Problem:
        """The problem of a column that is not in the header."""
        spec = self.specs[key]
        present = listing((quote(name) for name in header if name.strip()), most=30) or "none"
        message = (
            f"{self.name}: no column {quote(spec.name)} (the {spec.role}); "
            f"the columns are {present}"
        )
        return Problem(
            message, f"{suggestion(spec.name, header)}The policy says which column is which."
        )

    def format_of(self, key: str) -> NumberFormat:
        """How this file writes a column's numbers, as far as that is known."""
        return self.specs[key].formats.get(self.number) or NumberFormat(self.first_mark)

    def _numbers(self, key: str, cells: pl.Series, evidence: Evidence) -> pl.Series:
        if self.specs[key].role in _AMOUNTS and cells.dtype == pl.Float16:
            # Amounts are added up, never compared with a decimal, and 16 bits are too few to stand
            # for one.
            cells = cells.cast(pl.Float64)
        if bits := _NARROW_BITS.get(cells.dtype.base_type()):
            evidence.narrow_floats.add((key, bits))
        if stores_numbers(cells) or self.number in self.specs[key].formats:
            return parse_numbers(cells, self.format_of(key))
        numbers = parse_plain(cells.cast(pl.String), self.first_mark)
        if numbers is None:
            evidence.marks.add(Mark.DISPUTED)
            # The rows will be read again, once the format is settled.
            return pl.repeat(1.0, len(cells), eager=True)
        evidence.marks.add(self.first_mark)
        return numbers

    def _examine(self, key: str, cells: pl.Series, as_stored: pl.Series) -> ColumnText:
        spec = self.specs[key]
        has_text = not stores_numbers(as_stored)
        signs = Signs.NONE
        if spec.as_numbers and has_text:
            signs = signs_in(as_stored.cast(pl.String))
        fractions: frozenset[str] = frozenset()
        if spec.grouping:
            fractions = categories_of(cells).fractions
        return ColumnText(
            separator=self.separator, signs=signs, has_text=has_text, fractions=fractions
        )

    def _with_partitions(self, columns: dict[str, pl.Series], height: int) -> dict[str, pl.Series]:
        for name, value in self.partitions:
            key = label_key(name)
            if key in self.specs and key not in columns:
                columns = columns | {key: pl.repeat(value, height, dtype=pl.String, eager=True)}
        return columns

    def batch(
        self,
        columns: dict[str, pl.Series],
        lines: pl.Series,
        unit: str,
        stored: Mapping[str, pl.Series] | None = None,
    ) -> RawBatch:
        """Columns by key as a batch.

        `lines` numbers the rows, and `unit` says what it counts, such as "line".

        `stored` holds the numbers of the columns that a reader had to give as text.
        """
        columns = self._with_partitions(columns, len(lines))
        evidence = Evidence()
        if self.separator and self.number_keys & columns.keys():
            evidence.separators.add(self.separator)
            evidence.marks.add(self.first_mark)
        raw_columns = {}
        for key, cells in columns.items():
            spec = self.specs[key]
            as_stored = (stored or {}).get(key, cells)
            numbers = None
            if spec.as_numbers:
                numbers = self._numbers(key, as_stored, evidence)
            if spec.as_text or cells.dtype == pl.String:
                raw_columns[key] = RawColumn(cells, numbers)
            else:
                raw_columns[key] = RawColumn(numbers=numbers)
            if spec.examine:
                evidence.examined[FileColumn(self.number, key)] = self._examine(
                    key, cells, as_stored
                )
        log = ReadLog(
            rows_read=Counter({self.number: len(lines)}),
            units={self.number: unit},
            evidence=evidence,
        )
        return RawBatch(raw_columns, self.places(lines), log)
