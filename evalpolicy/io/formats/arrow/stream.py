"""Arrow IPC streams, a few record batches at a time.

A stream is a schema, then dictionaries and record batches, then an end marker. Polars reads a
stream whole, so it is given short ones: the schema, the dictionaries in force, and a run of record
batches.

A record batch is Arrow's unit, of whatever size the writer chose. A batch is ours, and the two need
not line up.
"""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import IO

import polars as pl

from evalpolicy.frozen import frozen
from evalpolicy.io.formats.arrow.metadata import MALFORMED, FlatTable
from evalpolicy.io.formats.columnar import Header, table_batches
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.formats.unread import end_to_end
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading

_RUN_ROWS = 2**19
_PREFIX_BYTES = 8
"""A message starts with the continuation marker, and the size of its metadata."""
_CONTINUATION = b"\xff\xff\xff\xff"
_END_MARKER = _CONTINUATION + b"\0\0\0\0"

# The numbers of fields in Arrow's Message.fbs.
_HEADER_TYPE = 1
_HEADER = 2
_BODY_SIZE = 3
_RECORD_BATCH_ROWS = 0
_DICTIONARY_ID = 0
_IS_DELTA = 2


class _Kind(IntEnum):
    """What a message holds."""

    SCHEMA = 1
    DICTIONARY = 2
    RECORD_BATCH = 3


@frozen
class _Message:
    """One of the things of which a stream is a sequence."""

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
    """The bytes of the record batches."""
    rows: range

    def is_full(self, most_bytes: int) -> bool:
        return len(self.span) >= most_bytes or len(self.rows) >= _RUN_ROWS


def _messages(reading: FileReading, file: IO[bytes]) -> Iterator[_Message]:
    file_size = os.fstat(file.fileno()).st_size
    start = 0
    while (prefix := file.read(_PREFIX_BYTES)) != _END_MARKER:
        metadata_size = int.from_bytes(prefix[4:], "little")
        if start + _PREFIX_BYTES + metadata_size > file_size:
            # Cut between two record batches, a stream reads as a shorter table.
            raise EOFError("the Arrow stream has no end marker")
        message = FlatTable.root(file.read(metadata_size))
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
    """The stream's record batches in runs, after a run of no rows that has the schema alone."""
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
        height = last.rows.stop + message.header.number(_RECORD_BATCH_ROWS, "Q")
        if last.span.stop == message.span.start and not last.is_full(most_bytes):
            last.span = range(last.span.start, message.span.stop)
            last.rows = range(last.rows.start, height)
        else:
            preamble = [schema, *(span for spans in dictionaries.values() for span in spans)]
            runs.append(_Run(preamble, message.span, range(last.rows.stop, height)))
    return runs


def _short_stream(path: str, run: _Run) -> bytes:
    """A whole stream that holds one run."""
    pieces = []
    with open(path, "rb") as file:
        for span in [*run.preamble, run.span]:
            file.seek(span.start)
            pieces.append(file.read(len(span)))
    return b"".join([*pieces, _END_MARKER])


def arrow_stream_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of an Arrow IPC stream."""
    try:
        with open(file.path, "rb") as stream:
            runs = _runs(_messages(reading, stream), reading.limits.arrow_stream_bytes)
    except (*MALFORMED, OverflowError, StopIteration):
        raise OSError("the Arrow stream is damaged") from None
    empty = pl.read_ipc_stream(_short_stream(file.path, runs[0]))
    lock = threading.Lock()

    # One record batch can be longer than many of our batches, and is then decoded once for all of
    # them.
    @lru_cache(maxsize=2)
    def decode_run(index: int, positions: tuple[int, ...]) -> pl.DataFrame:
        frame = pl.read_ipc_stream(_short_stream(file.path, runs[index]), columns=list(positions))
        if frame.height != len(runs[index].rows):
            raise OSError("the Arrow stream is damaged")
        return frame

    def read(positions: list[int], rows: range) -> list[pl.Series]:
        frames = [empty.select(pl.nth(positions))]
        for index, run in enumerate(runs):
            shared = range(max(rows.start, run.rows.start), min(rows.stop, run.rows.stop))
            if shared and positions:
                with lock:
                    frame = decode_run(index, tuple(positions))
                frames.append(frame.slice(shared.start - run.rows.start, len(shared)))
        return pl.concat(frames).get_columns()

    yield from table_batches(
        reading, Header(empty.columns, reading.specs), height=runs[-1].rows.stop, read=read
    )
