"""More lines of text than fit in memory, in order.

The lines are put aside as they come, and a sample of them gives ranges that hold about equally many.
The lines are then partitioned by those ranges, and each range is sorted alone.
"""

import io
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from evalpolicy.execution.executor import in_order, in_runs
from evalpolicy.execution.spill import SpillSpace
from evalpolicy.limits import Limits

_SAMPLES_A_RANGE = 256
_BYTES_A_TEXT = 16
"""What Polars holds for each text, and leaves out of a frame's estimated size."""

_Piece = pl.DataFrame | Path
"""Some lines that were put aside, in memory or in a file."""


def _size(frame: pl.DataFrame) -> int:
    return int(frame.estimated_size()) + _BYTES_A_TEXT * frame.height


def _put(space: SpillSpace, frame: pl.DataFrame) -> _Piece:
    if space.reserve(_size(frame)):
        return frame
    contents = io.BytesIO()
    frame.write_ipc_stream(contents, compat_level=pl.CompatLevel.oldest())
    return Path(space.folder.write([contents.getvalue()]))


def _take(space: SpillSpace, piece: _Piece) -> pl.DataFrame:
    if isinstance(piece, pl.DataFrame):
        space.give_back(_size(piece))
        return piece
    return pl.read_ipc_stream(space.folder.take(piece))


def _partition(space: SpillSpace, edges: pl.Series, piece: _Piece) -> dict[int, _Piece]:
    """A piece's lines, by the number of their range."""
    frame = _take(space, piece)
    numbered = frame.with_columns(range=edges.search_sorted(frame["line"], side="right"))
    by_range = numbered.partition_by("range", as_dict=True, include_key=False)
    return {number: _put(space, lines) for (number,), lines in by_range.items()}


def _sort(space: SpillSpace, pieces: list[_Piece]) -> pl.DataFrame:
    return pl.concat(_take(space, piece) for piece in pieces).sort("line")


def _emptying(items: list[_Piece]) -> Iterator[_Piece]:
    """The items in any order. The list lets go of each, so that its memory can be freed."""
    while items:
        yield items.pop()


def sorted_by_line(
    frames: Iterable[pl.DataFrame], limits: Limits
) -> Generator[pl.DataFrame, None, None]:
    """The rows of some frames in the order of their `line`, a range at a time.

    Equal lines are in one range. Close the iterator to remove its temporary files at once.
    """
    space = SpillSpace(limits.sorted_bytes)
    stride = limits.lines_at_once // _SAMPLES_A_RANGE + 1
    try:
        pieces = []
        samples: list[str] = []
        for frame in map(pl.concat, in_runs(frames, len, limits.lines_at_once)):
            samples += frame["line"].gather_every(stride).to_list()
            pieces.append(_put(space, frame))
        samples_a_range = limits.lines_at_once // stride
        edges = pl.Series(sorted(samples)[samples_a_range::samples_a_range], dtype=pl.String)

        ranges: dict[int, list[_Piece]] = {}
        for by_range in in_order(
            partial(_partition, space, edges, piece) for piece in _emptying(pieces)
        ):
            for number, piece in by_range.items():
                ranges.setdefault(number, []).append(piece)
        yield from in_order(partial(_sort, space, ranges.pop(number)) for number in sorted(ranges))
    finally:
        space.clear()
