"""Raw batches of several files as one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import add

import polars as pl

from evalpolicy.execution.executor import add_up
from evalpolicy.io.dates.standard_text import standard_text
from evalpolicy.io.identifiers import id_text
from evalpolicy.io.numbers import widen, widen_array
from evalpolicy.io.raw import RawBatch, RawColumn
from evalpolicy.io.whole_rows import stack_whole_rows


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float16:
        cells = widen(cells)
    if cells.dtype.is_float():
        return id_text(cells)
    if cells.dtype == pl.Time:
        # A plain cast would drop the fraction of a second.
        return standard_text(cells)
    return cells.cast(pl.String)


def _in_64_bits(numbers: pl.Series) -> pl.Series:
    if numbers.dtype == pl.Array:
        return pl.Series(widen_array(numbers.to_numpy()))
    return widen(numbers)


def _stack_series(
    pieces: Sequence[pl.Series | None],
    heights: Sequence[int],
    to_one_type: Callable[[pl.Series], pl.Series],
) -> pl.Series | None:
    """Pieces end to end, with nulls for one that is absent. None if all are."""
    present = {number: piece for number, piece in enumerate(pieces) if piece is not None}
    if not present:
        return None
    if len({piece.dtype for piece in present.values()}) > 1:
        present = {number: to_one_type(piece) for number, piece in present.items()}
    nulls = next(iter(present.values())).clear
    return pl.concat(
        [present[n] if n in present else nulls(height) for n, height in enumerate(heights)],
        rechunk=False,
    )


def stack(batches: Sequence[RawBatch]) -> RawBatch:
    """All the rows of some batches, whose columns may differ in type."""
    heights = [len(batch) for batch in batches]
    columns = {}
    for key in dict.fromkeys(key for batch in batches for key in batch.columns):
        pieces = [batch.columns.get(key, RawColumn()) for batch in batches]
        stored = _stack_series([piece.stored for piece in pieces], heights, _as_text)
        numbers = _stack_series([piece.numbers for piece in pieces], heights, _in_64_bits)
        columns[key] = RawColumn(stored, numbers)
    places = pl.concat([batch.places for batch in batches], rechunk=False)
    stacked = RawBatch(columns, places, add_up((batch.log for batch in batches), add))
    if whole_rows := [batch.whole_rows for batch in batches if batch.whole_rows is not None]:
        return replace(stacked, whole_rows=stack_whole_rows(whole_rows, heights))
    return stacked
