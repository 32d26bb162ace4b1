"""Arrow IPC streams, a few record batches at a time.

A stream is a schema, then dictionaries and record batches, then an end marker. Polars reads a stream whole, so it is
given short ones: the schema, the dictionaries in force, and a run of batches.
"""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import IO

import polars as pl

from evalpolicy.io.formats.arrow.concatenation import end_to_end
from evalpolicy.io.formats.arrow.files import note_leaf_names
from evalpolicy.io.formats.arrow.metadata import MALFORMED, FlatTable
from evalpolicy.io.formats.columnar import table_batches
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading

_RUN_ROWS = 2**19
_CONTINUATION = b"\xff\xff\xff\xff"
_END_MARKER = _CONTINUATION + b"\0\0\0\0"

# The numbers of fields in Arrow's Message.fbs.
_HEADER_TYPE = 1
_HEADER = 2
_BODY_SIZE = 3
_BATCH_ROWS = 0
_DICTIONARY_ID = 0
_IS_DELTA = 2


class _Kind(IntEnum):
    SCHEMA = 1
    DICTIONARY = 2
    BATCH = 3


@dataclass(frozen=True)
class _Message:
    kind: _Kind
    header: FlatTable
    span: range
    """The positions of its bytes in the file."""


@dataclass
class _Run:
    """Record batches that follow each other."""

    preamble: list[range]
    """The bytes of the schema and the dictionaries."""
    span: range
    rows: range

    def is_full(self, most_bytes: int) -> bool:
        return len(self.span) >= most_bytes or len(self.rows) >= _RUN_ROWS


def _messages(reading: FileReading, file: IO[bytes]) -> Iterator[_Message]:
    file_size = os.fstat(file.fileno()).st_size
    start = 0
    while (prefix := file.read(8)) != _END_MARKER:
        size = int.from_bytes(prefix[4:], "little")
        if start + 8 + size > file_size:
            # Cut between two batches, a stream reads as a shorter table.
            raise EOFError("the Arrow stream has no end marker")
        message = FlatTable.root(file.read(size))
        kind = _Kind(message.number(_HEADER_TYPE, "B"))
        end = file.tell() + message.number(_BODY_SIZE, "Q")
        if not prefix.startswith(_CONTINUATION) or (start == 0 and kind != _Kind.SCHEMA):
            raise ValueError("no message starts here")
        if start > 0 and kind == _Kind.SCHEMA:
            raise end_to_end(reading, "Arrow streams")
        yield _Message(kind, message.table(_HEADER), range(start, end))
        start = file.seek(min(end, file_size))
    if file.read(1):
        raise end_to_end(reading, "Arrow streams")


def _runs(messages: Iterator[_Message], most_bytes: int) -> list[_Run]:
    """The stream's batches in runs, after a run of no rows that has the schema alone."""
    schema = next(messages).span
    runs = [_Run([schema], range(0), range(0))]
    dictionaries: dict[int, list[range]] = {}
    for message in messages:
        if message.kind == _Kind.DICTIONARY:
            spans = dictionaries.setdefault(message.header.number(_DICTIONARY_ID, "q"), [])
            if not message.header.number(_IS_DELTA, "B"):
                spans.clear()
            spans.append(message.span)
            continue
        last = runs[-1]
        height = last.rows.stop + message.header.number(_BATCH_ROWS, "Q")
        if last.span.stop == message.span.start and not last.is_full(most_bytes):
            last.span = range(last.span.start, message.span.stop)
            last.rows = range(last.rows.start, height)
        else:
            preamble = [schema, *(span for spans in dictionaries.values() for span in spans)]
            runs.append(_Run(preamble, message.span, range(last.rows.stop, height)))
    return runs


def _short_stream(path: str, run: _Run) -> bytes:
    pieces = []
    with open(path, "rb") as file:
        for span in [*run.preamble, run.span]:
            file.seek(span.start)
            pieces.append(file.read(len(span)))
    return b"".join([*pieces, _END_MARKER])


def arrow_stream_batches(reading: FileReading, path: str) -> Iterator[ReadBatch]:
    try:
        with open(path, "rb") as file:
            runs = _runs(_messages(reading, file), reading.limits.arrow_stream_bytes)
    except (*MALFORMED, OverflowError, StopIteration):
        raise OSError("the Arrow stream is damaged") from None
    lock = threading.Lock()

    # One batch can be longer than many batches, and is then decoded once for all of them.
    @lru_cache(maxsize=2)
    def decode(index: int, positions: tuple[int, ...]) -> pl.DataFrame:
        frame = pl.read_ipc_stream(_short_stream(path, runs[index]), columns=list(positions))
        if frame.height != len(runs[index].rows):
            raise OSError("the Arrow stream is damaged")
        return frame

    def read(positions: list[int], start: int, length: int) -> list[pl.Series]:
        frames = [empty.select(pl.nth(positions))]
        for index, run in enumerate(runs):
            shared = range(max(start, run.rows.start), min(start + length, run.rows.stop))
            if shared and positions:
                with lock:
                    frame = decode(index, tuple(positions))
                frames.append(frame.slice(shared.start - run.rows.start, len(shared)))
        return pl.concat(frames).get_columns()

    empty = pl.read_ipc_stream(_short_stream(path, runs[0]))
    if not reading.specs:
        first = next((run for run in runs if run.rows), runs[0])
        note_leaf_names(reading, pl.read_ipc_stream(_short_stream(path, first)).lazy())
    yield from table_batches(reading, empty.columns, runs[-1].rows.stop, read)
