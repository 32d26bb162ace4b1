"""Frames, Arrow tables and streams, dicts of arrays and lists of dicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, combinations
from typing import Any, NamedTuple, Self

import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.formats.columnar import Header, common_height, table_batches
from evalpolicy.io.formats.inner_values import has_path
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.series import is_pandas, to_series, to_series_of_several
from evalpolicy.labels import label_key
from evalpolicy.limits import Limits
from evalpolicy.words import quote

BY_POSITION = (
    "Rows are paired by position. Put them in one order, "
    "or pass .to_numpy() if that pairing is meant."
)


class _Columns(NamedTuple):
    """All the columns of a table, as its own library holds them."""

    names: list[str]
    values: list[Any]


def _is_arrow_table(table: Any) -> bool:
    """Whether something is an Arrow table or record batch."""
    return hasattr(table, "column_names") and hasattr(table, "columns")


def _columns_of_records(name: str, records: Sequence[Any]) -> dict[Any, list[Any]]:
    """A list for each key that any record has. As in JSON, what one lacks is an empty cell."""
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            message = f"{name}: row {number} is a {type(record).__name__}, not a dict"
            raise DataError(Problem(message, "Pass a dict for each row."))
    keys = dict.fromkeys(chain.from_iterable(records))
    return {key: [record.get(key) for record in records] for key in keys}


def _frame_of_stream(name: str, stream: Any) -> pl.DataFrame:
    try:
        return pl.DataFrame(stream)
    except (Exception, pl.exceptions.PanicException) as error:
        # The stream runs its own library's code, which may raise anything.
        reason = str(error).partition("\n")[0]
        raise DataError(
            Problem(
                f"{name}: cannot read the Arrow stream: {reason}",
                "Pass a stream of a table's record batches that has not been read yet.",
            )
        ) from None


def _in_columns(name: str, table: Any) -> Any:
    """A table whose columns can be read any number of times, which a stream's cannot."""
    if isinstance(table, list | tuple) and table and isinstance(table[0], Mapping):
        return _columns_of_records(name, table)
    is_known = isinstance(table, pl.DataFrame | pl.LazyFrame | pl.Series) or is_pandas(table)
    if is_known or not hasattr(table, "__arrow_c_stream__") or _is_arrow_table(table):
        return table
    return _frame_of_stream(name, table)


def _columns_of(reading: FileReading, table: Any) -> _Columns:
    if isinstance(table, pl.LazyFrame):
        try:
            table = table.collect()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise reading.error(
                f"the query fails: {error}", "Call collect() on it to see why."
            ) from None
    if isinstance(table, pl.DataFrame):
        return _Columns(table.columns, table.get_columns())
    if _is_arrow_table(table):
        return _Columns(list(table.column_names), list(table.columns))
    if isinstance(table, Mapping) or (is_pandas(table) and table.ndim == 2):
        columns = _Columns([], [])
        for name, values in table.items():
            columns.names.append(str(name))
            columns.values.append(values)
        return columns
    remedy = (
        "Pass {'label': y, 'score': scores}. From predict_proba, "
        "pass the positive class's column, [:, 1], or all of it as the policy's scores."
    )
    raise reading.error(
        f"a {type(table).__name__} is not a path, a frame, a dict of arrays or a list of dicts",
        remedy,
    )


def in_different_orders(ours: Any, theirs: Any) -> bool:
    """Whether two pandas objects have the same rows by their indexes, but not in the same places."""
    if not (is_pandas(ours) and is_pandas(theirs)) or len(ours) != len(theirs):
        return False
    if ours.index.equals(theirs.index) or ours.index.nlevels != theirs.index.nlevels:
        return False
    return bool(ours.index.isin(theirs.index).all() and theirs.index.isin(ours.index).all())


def _with_another_index(values: list[Any], positions: Iterable[int]) -> list[int]:
    """The positions of the pandas objects whose index is not that of the one before."""
    kept: list[int] = []
    for position in positions:
        column = values[position]
        if is_pandas(column) and not (kept and column.index.equals(values[kept[-1]].index)):
            kept.append(position)
    return kept


def _refuse_different_orders(reading: FileReading, columns: _Columns, positions: list[int]) -> None:
    names, values = columns
    for first, second in combinations(_with_another_index(values, positions), 2):
        if in_different_orders(values[first], values[second]):
            pair = f"{quote(names[first])} and {quote(names[second])}"
            raise reading.error(
                f"the indexes of {pair} hold the same values in different orders", BY_POSITION
            )


def _is_nested_list(values: Any) -> bool:
    """Whether a column is a Python list whose rows may differ in their keys, or in their types."""
    return isinstance(values, list) and any(isinstance(value, Mapping | list) for value in values)


def _converted(reading: FileReading, columns: _Columns, header: Header) -> dict[int, pl.Series]:
    """The columns that may be wanted as series, by position."""
    of_several = {
        path.column
        for key, path in header.paths().items()
        if reading.specs[key].holds
        or (path.steps and _is_nested_list(columns.values[header.positions[path.column]]))
    }
    series = {}
    try:
        for position in header.candidates():
            convert = to_series_of_several if header.keys[position] in of_several else to_series
            series[position] = convert(columns.values[position])
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise reading.error(
            f"a column cannot be read: {error}", "Give each column values of one type."
        ) from None
    return series


def _refuse_paths_to_nothing(
    reading: FileReading, header: Header, series: dict[int, pl.Series]
) -> None:
    """Python values have no type that would show a misspelt path, and no batch sees them all."""
    for key, path in header.paths().items():
        column = series[header.positions[path.column]]
        if column.dtype != pl.Object or column.is_empty():
            continue
        if not any(has_path(value, path.steps) for value in column):
            raise reading.error(f"no row has {quote(reading.specs[key].name)}", "Check the path.")


def _as_it_can_be_read(values: Any, height: int) -> pl.Series:
    """A column that no policy reads. What is no column, or is of another length, counts as empty."""
    for convert in (to_series, to_series_of_several):
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if len(column := convert(values)) == height:
                return column
    return pl.repeat(None, height, eager=True)


def _read_columns(
    series: dict[int, pl.Series], height: int, positions: list[int], rows: range
) -> list[pl.Series]:
    if len(rows) == height:
        return [series[position] for position in positions]
    return [series[position].slice(rows.start, len(rows)) for position in positions]


@frozen
class InMemory:
    """A Polars or pandas frame, an Arrow table or stream, a dict of arrays or a list of dicts."""

    name: str
    """As messages show it."""
    number: int
    """Its position among all the inputs of a check."""
    table: Any
    limits: Limits
    gives_whole_rows: bool = False

    @classmethod
    def of(cls, given: Any, name: str, *, number: int, limits: Limits) -> Self:
        """The part for what a caller gave. A stream is read now, since it can be read only once."""
        return cls(name, number, table=_in_columns(name, given), limits=limits)

    def with_whole_rows(self) -> Self:
        """The same, with every column in its batches."""
        return replace(self, gives_whole_rows=True)

    def batches(self, specs: ColumnSpecs) -> Iterator[ReadBatch]:
        """Its rows, with the wanted columns. No other column is converted."""
        reading = FileReading(
            self.name,
            self.number,
            specs,
            limits=self.limits,
            wants_whole_rows=self.gives_whole_rows,
        )
        columns = _columns_of(reading, self.table)
        header = Header(columns.names, specs)
        _refuse_different_orders(reading, columns, header.candidates())
        series = _converted(reading, columns, header)
        _refuse_paths_to_nothing(reading, header, series)
        heights = {columns.names[position]: len(column) for position, column in series.items()}
        height = common_height(reading, heights)
        if self.gives_whole_rows:
            for position, values in enumerate(columns.values):
                if position not in series:
                    series[position] = _as_it_can_be_read(values, height)
        yield from table_batches(
            reading, header, height=height, read=partial(_read_columns, series, height)
        )


def pandas_columns(part: object, specs: ColumnSpecs) -> list[Any]:
    """The wanted columns of a part that are pandas objects, without repeats of an index."""
    if not isinstance(part, InMemory) or not hasattr(part.table, "items"):
        return []
    wanted = [values for name, values in part.table.items() if label_key(str(name)) in specs]
    return [wanted[position] for position in _with_another_index(wanted, range(len(wanted)))]
