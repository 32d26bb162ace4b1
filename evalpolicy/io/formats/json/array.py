"""A JSON array of objects, cut between its items into short arrays."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from evalpolicy.arrays import Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.formats.chunks import utf8_pieces
from evalpolicy.io.formats.json.nesting import Nesting
from evalpolicy.io.formats.json.records import records_batch
from evalpolicy.io.nested import decode_json
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading

_MOST_ITEM_BYTES = 2**26
_WHITESPACE = b" \t\r\n"


def _commas_between_items(nesting: Nesting, piece: bytes) -> Ints:
    return nesting.marks(piece).find(b",", depth=1)


@frozen
class _Items:
    """Some items, as the text of an array."""

    data: bytes
    first: int
    """The number of the first, from 1."""
    alone: bool
    """Whether they are all the file's items."""


def _short_arrays(reading: FileReading, pieces: Iterable[bytes]) -> Iterator[_Items]:
    """An array, cut at the last comma between items in each piece."""
    nesting = Nesting()
    pending = bytearray()
    first = 1
    # Whole items wait for the next piece, so that a short file is one array.
    commas_pending = 0
    last_comma = 0
    for piece in pieces:
        if not nesting.in_string and not piece.lstrip(_WHITESPACE):
            piece = b" "
        if commas_pending:
            yield _Items(bytes(pending[:last_comma]) + b"]", first, alone=False)
            pending[: last_comma + 1] = b"["
            first += commas_pending
        commas = _commas_between_items(nesting, piece)
        commas_pending = len(commas)
        if commas_pending:
            last_comma = len(pending) + int(commas[-1])
        elif len(pending) > _MOST_ITEM_BYTES:
            raise reading.error(
                f"item {first} is longer than 64 MB", "Write an array with one object a prediction."
            )
        pending += piece
    yield _Items(bytes(pending), first, alone=first == 1)


def _read_batch(reading: FileReading, items: _Items) -> RawBatch:
    text = items.data.decode()
    remedy = "Is the file cut off?"
    try:
        records = decode_json(text)
    except json.JSONDecodeError as error:
        commas_before = _commas_between_items(Nesting(), text[: error.pos].encode())
        item = items.first + len(commas_before)
        raise reading.error(
            f"not valid JSON at item {item}: {error.msg.removesuffix(' at')}", remedy
        ) from None
    except (ValueError, RecursionError) as error:
        raise reading.error(f"not valid JSON: {error}", remedy) from None
    if not records and not items.alone:
        # An empty array was cut from beside a comma that has no item.
        raise reading.error(f"not valid JSON at item {items.first}: Expecting value", remedy)
    return records_batch(reading, enumerate(records, items.first), "item")


def array_batches(reading: FileReading, pieces: Iterable[bytes]) -> Iterator[ReadBatch]:
    """The batches of a JSON array, whose text comes in pieces."""
    for items in _short_arrays(reading, pieces):
        yield partial(_read_batch, reading, items)


def json_array_batches(
    reading: FileReading, stream: IO[bytes], encoding: str
) -> Iterator[ReadBatch]:
    """The batches of a file that is one JSON array."""
    return array_batches(reading, utf8_pieces(stream, encoding, reading.limits.json_array_bytes))
