"""What the reader of every format is given, and how it hands its columns back."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.absent import MOST_COLUMNS_REPORTED, AbsentColumn, absent_problems
from evalpolicy.io.categories import categories_of
from evalpolicy.io.class_cells.flaws import WrongKind
from evalpolicy.io.columns import CLASS_ROLES, ColumnSpecs, NamesOfScores, ScoresOfClasses, Tags
from evalpolicy.io.evidence import ColumnText, Evidence, FileColumn
from evalpolicy.io.faults import LINE_BITS
from evalpolicy.io.nested import ItemPath, item_path
from evalpolicy.io.numbers import (
    NARROW_BITS,
    Mark,
    NumberFormat,
    Signs,
    parse_numbers,
    parse_plain,
    signs_in,
    stores_numbers,
)
from evalpolicy.io.raw import RawBatch, RawColumn, ReadLog
from evalpolicy.io.vector_columns import NotOneValue, read_vectors
from evalpolicy.labels import label_key
from evalpolicy.limits import Limits
from evalpolicy.words import quote

if TYPE_CHECKING:
    from evalpolicy.io.whole_rows import WholeRows

_AMOUNTS = ("count", "weight", "cost")


@frozen
class FileReading:
    """One file being read for some columns."""

    name: str
    number: int
    """Its position among all the inputs of a check."""
    specs: ColumnSpecs
    limits: Limits
    partitions: tuple[tuple[str, str | None], ...] = ()
    """The columns that its folders give it, as in site=Lyon/."""
    header: tuple[str, ...] = ()
    """The names of its columns, if it is a CSV file that has none of its own."""
    separator: str | None = None
    first_mark: Mark = Mark.UNKNOWN
    """COMMA where a file's first rows show one."""
    wants_whole_rows: bool = False
    """Whether each batch must also pass through `with_whole_rows`."""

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
        return {key for key, spec in self.specs.items() if spec.role in CLASS_ROLES}

    @cached_property
    def item_paths(self) -> dict[str, ItemPath]:
        """By key, the wanted names that may mean an item of a column, as probs[1] may."""
        paths = {key: item_path(spec.name) for key, spec in self.specs.items() if not spec.holds}
        return {key: path for key, path in paths.items() if path}

    def keys_in(self, header: Iterable[str]) -> set[str]:
        """The keys of the wanted columns that a table of text with this header has."""
        keys = set(map(label_key, header))
        items = {key for key, path in self.item_paths.items() if path.column in keys}
        return (self.specs.keys() & keys) | items

    def indexes_in(self, header: Iterable[str]) -> dict[str, int]:
        """By key, the index of each wanted value that is an item of one of a header's columns.

        A column that has the whole name wins.
        """
        keys = set(map(label_key, header))
        return {
            key: path.item
            for key, path in self.item_paths.items()
            if key not in keys and path.column in keys
        }

    def holds_only_tags(self, positions: Mapping[str, int], width: int) -> bool:
        """Whether every column of a table lists classes, so that a row of it can be all empty."""
        return sum(isinstance(self.specs[key].holds, Tags) for key in positions) == width

    def places(self, lines: pl.Series) -> pl.Series:
        """The places of some lines of this file."""
        if self.number:
            return lines.cast(pl.Int64) + (self.number << LINE_BITS)
        return lines.cast(pl.Int64)

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """Each wanted column's position in a header, or that of the column it is an item of."""
        keys = [label_key(name) for name in header]
        counts = Counter(keys)
        columns = {key: key for key in self.specs if key in counts}
        columns |= {key: self.item_paths[key].column for key in self.indexes_in(header)}
        twice = [key for key, column in columns.items() if counts[column] > 1]
        self.refuse(twice, self.required - columns.keys(), header)
        positions = {key: position for position, key in enumerate(keys)}
        return {key: positions[columns[key]] for key in self.specs if key in columns}

    def refuse(self, twice: Sequence[str], absent: set[str], header: Sequence[str]) -> None:
        """Raise if any column is in a header twice, or absent from it."""
        problems = [
            Problem(
                f"{self.name}: two columns are named {quote(self.specs[key].name)}",
                "Rename or remove one.",
            )
            for key in twice[:MOST_COLUMNS_REPORTED]
        ]
        problems += absent_problems(
            [self.no_column(key, header) for key in self.specs if key in absent]
        )
        if problems:
            raise DataError(*problems)

    def no_column(self, key: str, header: Sequence[str]) -> AbsentColumn:
        """A column that is not in the header."""
        return AbsentColumn(self.name, self.specs[key], header)

    def format_of(self, key: str) -> NumberFormat:
        """How this file writes a column's numbers, as far as that is known."""
        return self.specs[key].formats.get(self.number) or NumberFormat(self.first_mark)

    def _numbers(self, key: str, cells: pl.Series, evidence: Evidence) -> pl.Series:
        if self.specs[key].role in _AMOUNTS and cells.dtype == pl.Float16:
            # Amounts are added up, never compared with a decimal, and 16 bits are too few to stand
            # for one.
            cells = cells.cast(pl.Float64)
        if bits := NARROW_BITS.get(cells.dtype.base_type()):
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

    def _scores(
        self, key: str, holds: ScoresOfClasses, columns: dict[str, pl.Series], evidence: Evidence
    ) -> RawColumn:
        from evalpolicy.io.class_cells.scores import read_scores

        names = None
        if holds.names_key is not None:
            no_names = pl.repeat(None, len(columns[key]), eager=True)
            names = columns.get(holds.names_key, no_names)
        column, narrow_bits = read_scores(columns[key], holds, names)
        evidence.narrow_floats |= {(key, bits) for bits in narrow_bits}
        return column

    def _several_values(
        self, key: str, columns: dict[str, pl.Series], evidence: Evidence
    ) -> RawColumn:
        from evalpolicy.io.class_cells.tags import read_tags

        spec = self.specs[key]
        try:
            if isinstance(spec.holds, ScoresOfClasses):
                return self._scores(key, spec.holds, columns, evidence)
            assert isinstance(spec.holds, Tags)
            may_have_decimal_commas = self.separator not in (None, ",")
            return read_tags(
                columns[key], spec.holds, may_have_decimal_commas=may_have_decimal_commas
            )
        except WrongKind as wrong:
            raise self.error(f"column {quote(spec.name)} {wrong.what}", wrong.remedy) from None

    def _with_partitions(self, columns: dict[str, pl.Series], height: int) -> dict[str, pl.Series]:
        for name, value in self.partitions:
            key = label_key(name)
            if key in self.specs and key not in columns:
                columns = columns | {key: pl.repeat(value, height, dtype=pl.String, eager=True)}
        return columns

    def with_whole_rows(self, batch: RawBatch, rows: "WholeRows") -> RawBatch:
        """A batch with every column of its file, and those that its folders give it."""
        folders = {
            name: pl.repeat(value, len(batch), dtype=pl.String, eager=True)
            for name, value in self.partitions
        }
        return replace(batch, whole_rows=rows.with_text_columns(folders))

    def batch(
        self,
        columns: dict[str, pl.Series],
        lines: pl.Series,
        unit: str,
        *,
        stored: Mapping[str, pl.Series] | None = None,
        indexes: Mapping[str, int] | None = None,
    ) -> RawBatch:
        """Columns by key as a batch.

        `lines` numbers the rows, and `unit` says what it counts, such as "line".

        `stored` holds the numbers of the columns that a reader had to give as text.

        `indexes` says which item is wanted of the columns that are given as vectors in text.
        """
        columns = self._with_partitions(columns, len(lines))
        try:
            columns, stored = read_vectors(self.specs, columns, stored or {}, indexes or {})
        except NotOneValue as wrong:
            raise self.error(wrong.message, wrong.remedy) from None
        evidence = Evidence()
        if self.separator and self.number_keys & columns.keys():
            evidence.separators.add(self.separator)
            evidence.marks.add(self.first_mark)
        raw_columns = {}
        for key, cells in columns.items():
            spec = self.specs[key]
            if isinstance(spec.holds, NamesOfScores):
                continue
            if spec.holds is not None:
                raw_columns[key] = self._several_values(key, columns, evidence)
                continue
            as_stored = stored.get(key, cells)
            numbers = None
            if spec.as_numbers:
                numbers = self._numbers(key, as_stored, evidence)
            if spec.as_dates and spec.date_style.date_format is None:
                from evalpolicy.io.dates.order import order_evidence

                evidence.date_orders |= {
                    (key, each.spelling): each for each in order_evidence(cells)
                }
            # Where a cell can be unreadable, only the cell itself tells that from a missing one.
            if spec.as_text or not stores_numbers(cells) or self.format_of(key).percent:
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
