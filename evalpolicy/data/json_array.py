"""A JSON array of objects."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from evalpolicy.data.blocks import Load, Reading
from evalpolicy.data.json_rows import decode, note_names, read_records
from evalpolicy.data.lines import chunks


def json_array_loads(reading: Reading, stream: IO[bytes], encoding: str) -> Iterator[Load]:
    text = b"".join(chunk.data for chunk in chunks(reading, stream, encoding, quoted=False)).decode()
    try:
        records = decode(text)
    except (ValueError, RecursionError) as error:
        raise reading.error(f"not valid JSON: {error}", "Is the file cut off?") from None
    if not reading.wants:
        note_names(reading, text.lstrip()[1:].lstrip())
    yield partial(read_records, reading, enumerate(records, 1), "item")
