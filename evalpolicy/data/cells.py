"""A raw batch while it is validated: its columns as categories, finite numbers or dates, and the
faults found in them.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalpolicy.data.outputs import Output
from evalpolicy.io.categories import Categories
from evalpolicy.io.columns import ColumnSpec, ColumnSpecs
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.missing import is_missing
from evalpolicy.io.numbers import Mark, widen
from evalpolicy.io.raw import RawBatch, RawColumn


@dataclass(eq=False, repr=False)
class Column:
    """One column of the rows that are still kept."""

    raw: RawColumn
    spec: ColumnSpec
    row_places: pl.Series
    faults: list[Faults]
    """Those of the whole batch, which this column adds to."""
    _categories: Categories | None = None
    _decimals: pl.Series | None = None
    _moments: pl.Series | None = None
    _has_refused_missing: bool = False
    _has_refused_odd_numbers: bool = False

    @property
    def categories(self) -> Categories:
        """Its distinct values. Once rows have been left out, some of them may no longer occur."""
        if self._categories is None:
            self._categories = self.spec.categories_of(self.raw.cells)
        return self._categories

    @cached_property
    def value_keys(self) -> list[str]:
        """The key of each category as a group value."""
        return [self.spec.key_of(text) for text in self.categories.texts]

    @property
    def numbers(self) -> pl.Series:
        """Its cells as floats, with null where one is no number."""
        assert self.raw.numbers is not None
        return self.raw.numbers

    @property
    def places(self) -> pl.Series:
        """Where each cell is.

        For one that a joined file lacks, that is the place of the prediction.
        """
        if self.raw.joined_places is None:
            return self.row_places
        return self.raw.joined_places.fill_null(self.row_places)

    def faults_at(
        self, is_bad: pl.Series, what: str, remedy: str, *, quoted: pl.Series | None = None
    ) -> Faults:
        """A fault for each bad row. Messages quote its cell, or its value of `quoted`."""
        if quoted is None:
            quoted = self.raw.cells
        return Faults.at(
            FaultKind(what, remedy, self.spec.name),
            self.places.filter(is_bad),
            quoted.filter(is_bad),
        )

    def refuse(
        self, is_bad: pl.Series, what: str, remedy: str, *, quoted: pl.Series | None = None
    ) -> None:
        """Note those faults. Validation goes on, so that one run reports all of them."""
        if is_bad.any():
            self.faults.append(self.faults_at(is_bad, what, remedy, quoted=quoted))

    def _how_to_write_numbers(self) -> str:
        formats = self.spec.formats.values()
        remedy = (
            "Mend these rows. Write plain numbers such as 0.95. "
            "1,234 is refused where it could mean 1234 or 1.234."
        )
        if self._read_dates(self.raw.cells.drop_nulls().head(1)).is_not_null().any():
            remedy = (
                "If the column holds dates, compare it with a date such as 2026-01-31, "
                f"or group it by month. Otherwise: {remedy}"
            )
        if any(found.mark is Mark.DISPUTED for found in formats):
            remedy += (
                " So is 1.234 here, "
                "since the inputs differ in their decimal mark or their separator."
            )
        if any(found.percent for found in formats):
            remedy += (
                " This column has percentages, "
                "so a bare number above 1 may have lost its percent sign."
            )
        return remedy

    def finite_numbers(
        self, noun: str, *, excused: pl.Series | None = None, or_else: str = ""
    ) -> pl.Series:
        """Its numbers. Any other cell stands as 1, and is refused unless its row is `excused`.

        `or_else` ends the remedy.
        """
        numbers = self.numbers
        # A sum is the quickest test, and is finite only if every number is.
        if not numbers.has_nulls() and math.isfinite(numbers.sum()):
            return numbers
        is_bad = ~numbers.is_finite().fill_null(False)
        self.refuse(
            is_bad if excused is None else is_bad & ~excused,
            f"a missing, NaN, infinite or unreadable {noun}",
            self._how_to_write_numbers() + or_else,
        )
        return numbers.set(is_bad, 1)

    def _is_unreadable(self, values: pl.Series) -> pl.Series:
        """Whether each cell gave no value, though it is not missing."""
        is_bad = values.is_null()
        if values.has_nulls():
            rows = is_bad.arg_true()
            is_bad.scatter(rows, ~is_missing(self.raw.cells.gather(rows)))
        return is_bad

    def refuse_odd_numbers(self) -> None:
        """Refuse, once, the cells that are neither a finite number nor missing."""
        numbers = self.numbers
        if self._has_refused_odd_numbers:
            return
        self._has_refused_odd_numbers = True
        if numbers.has_nulls() or not math.isfinite(numbers.sum()):
            what = "an infinite or unreadable number to filter or group by"
            self.refuse(self._is_odd_number(), what, self._how_to_write_numbers())

    def _is_odd_number(self) -> pl.Series:
        return self._is_unreadable(self.numbers) | self.numbers.is_infinite().fill_null(False)

    def decimals(self) -> pl.Series:
        """Its numbers as 64-bit decimals, with null for a missing cell.

        Any other cell is refused, and stands as 1 until the run stops.
        """
        if self._decimals is None:
            self.refuse_odd_numbers()
            numbers = widen(self.numbers)
            if numbers.has_nulls() or not math.isfinite(numbers.sum()):
                numbers = numbers.set(self._is_odd_number(), 1).fill_nan(None)
            self._decimals = numbers
        return self._decimals

    def _read_dates(self, cells: pl.Series) -> pl.Series:
        from evalpolicy.io.dates.moments import read_dates

        return read_dates(cells, self.spec.date_style)

    def _refuse_dates(self, is_bad: pl.Series) -> None:
        from evalpolicy.io.dates.faults import date_faults

        cells = self.raw.cells
        if cells.dtype in (pl.Date, pl.Datetime):
            # Polars cannot print all such dates.
            self.refuse(
                is_bad,
                "a date outside the years 1 to 9999",
                "Check the unit in which the times were stored.",
                quoted=cells.to_physical(),
            )
            return
        for fault, has_it in date_faults(cells, is_bad, self.spec.date_style.date_format):
            self.refuse(has_it, fault.what, fault.remedy)

    def moments(self) -> pl.Series:
        """Its dates as microseconds in UTC, with null for a missing cell.

        Any other cell is refused, once, and stands as the start of 1970 until the run stops.
        """
        if self._moments is None:
            moments = self._read_dates(self.raw.cells)
            is_bad = self._is_unreadable(moments)
            if is_bad.any():
                self._refuse_dates(is_bad)
                moments = moments.to_physical().set(is_bad, 0).cast(moments.dtype)
            self._moments = moments
        return self._moments

    def values_to_compare(self, *, as_dates: bool, may_be_missing: bool) -> pl.Series:
        """What a filter holds against its bounds: decimals, or microseconds since 1970.

        A missing cell is null. Where none may be, it is refused, once.
        """
        if as_dates:
            values = self.moments().to_physical()
            what = "a missing date to filter on"
        else:
            values = self.decimals()
            what = "a missing or NaN number to filter on"
        if not may_be_missing and not self._has_refused_missing:
            self._has_refused_missing = True
            remedy = (
                "Fill these cells. Or add missing: false beside the comparison to leave "
                "their rows out, or missing: true to take them in."
            )
            self.refuse(values.is_null(), what, remedy)
        return values

    def filter(self, keep: pl.Series, row_places: pl.Series) -> "Column":
        """The rows where `keep` is true, whose places are given.

        What was worked out is carried over.
        """
        kept = Column(
            self.raw.choose(lambda series: series.filter(keep)), self.spec, row_places, self.faults
        )
        if self._categories is not None:
            kept._categories = Categories(
                self._categories.texts, self._categories.codes[keep.to_numpy()]
            )
        kept._has_refused_missing = self._has_refused_missing
        kept._has_refused_odd_numbers = self._has_refused_odd_numbers
        if self._decimals is not None:
            kept._decimals = self._decimals.filter(keep)
        if self._moments is not None:
            kept._moments = self._moments.filter(keep)
        return kept


def _of_a_baseline_file(spec: ColumnSpec, raw: RawBatch) -> ColumnSpec:
    """Messages name such a column only where there are several."""
    name = spec.name if len(raw.baseline) > 1 else ""
    return ColumnSpec(
        name, "baseline", holds=spec.holds, letters_are_booleans=spec.letters_are_booleans
    )


class Cells:
    """The columns of a raw batch, from which rows can be left out."""

    def __init__(self, raw: RawBatch, specs: ColumnSpecs) -> None:
        self.places = raw.places
        self.faults: list[Faults] = []
        self._columns = {
            key: Column(column, specs[key], raw.places, self.faults)
            for key, column in raw.columns.items()
        }
        self._baseline_columns = {
            key: Column(column, _of_a_baseline_file(specs[key], raw), raw.places, self.faults)
            for key, column in raw.baseline.items()
        }

    def __len__(self) -> int:
        return len(self.places)

    def has(self, key: str) -> bool:
        """Whether the batch has an optional column."""
        return key in self._columns

    def column(self, key: str) -> Column:
        """A column by its key."""
        return self._columns[key]

    def columns_of(self, output: Output) -> list[Column]:
        """The column of a model's output, or that of each class."""
        columns = self._baseline_columns if output.in_baseline_file else self._columns
        return [columns[key] for key in output.keys]

    def keep(self, rows: pl.Series) -> None:
        """Leave out the rows where `rows` is false."""
        if not rows.all():
            self.places = self.places.filter(rows)
            for columns in (self._columns, self._baseline_columns):
                for key, column in columns.items():
                    columns[key] = column.filter(rows, self.places)
