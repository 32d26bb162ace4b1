"""Files that are several Parquet or Arrow files end to end, as `cat` makes them.

Polars takes the last footer, whose positions count from the start of the last file, and can read
the first file's rows with it. That footer leaves at least as many bytes unexplained as come before
the last file. So only that many bytes need searching for the start of another file, and in a sound
file they are few or none.
"""

import os
import re
from contextlib import suppress
from typing import IO

from evalpolicy.io.formats.arrow.metadata import MALFORMED, FlatTable, ThriftReader

# The magic, and then the first bytes of a page's header, or of the footer if there are no pages.
_PARQUET_START = re.compile(rb"PAR1(?:PAR1|\x15[\x00\x02\x04\x06][\x15\x19])")
_ARROW_START = re.compile(rb"ARROW1\0\0")
_START_BYTES = 8
_WINDOW_BYTES = 2**20
_SEARCH_SPEEDUP = 500
"""About how many bytes are searched in the time that decoding one byte of a Parquet footer takes.
"""

# The numbers of fields in parquet.thrift.
_ROW_GROUPS = 4
_COLUMNS = 1
_COLUMN_METADATA = 3
_COMPRESSED_SIZE = 7
_DATA_PAGE = 9
_DICTIONARY_PAGE = 11
# Each of these is two fields: a position and a size.
_BLOOM_FILTER = (14, 15)
_OFFSET_INDEX = (4, 5)
_COLUMN_INDEX = (6, 7)

# The numbers of fields in Arrow's File.fbs.
_DICTIONARIES = 2
_RECORD_BATCHES = 3
_BLOCK = "<qi4xq"
"""The layout of a Block there: the position of a message, the size of its metadata, and that of its
body.
"""


def _footer(file: IO[bytes], magic: bytes) -> tuple[int, int]:
    """Where a footer starts, and its size.

    Both formats end with the footer, its size and the magic.
    """
    end = file.seek(0, os.SEEK_END) - 4 - len(magic)
    file.seek(max(end, 0))
    size = int.from_bytes(file.read(4), "little")
    if file.read() != magic or size > end:
        raise ValueError("the file has no footer")
    return end - size, size


def _starts_again(file: IO[bytes], file_start: re.Pattern[bytes], latest: int) -> bool:
    """Whether a file starts after the first byte, and no later than a position."""
    for position in range(1, latest + 1, _WINDOW_BYTES):
        file.seek(position)
        window = file.read(min(_WINDOW_BYTES, latest - position) + _START_BYTES)
        if file_start.search(window):
            return True
    return False


def _parquet_data_end(footer: bytes) -> int:
    """The end of the last page, index or Bloom filter that a footer lists."""
    ends = [0]
    for row_group in ThriftReader(footer).struct()[_ROW_GROUPS]:
        for column in row_group[_COLUMNS]:
            metadata = column[_COLUMN_METADATA]
            first_page = metadata.get(_DICTIONARY_PAGE) or metadata[_DATA_PAGE]
            ends.append(first_page + metadata[_COMPRESSED_SIZE])
            ends.append(sum(metadata.get(field, 0) for field in _BLOOM_FILTER))
            ends.append(sum(column.get(field, 0) for field in _OFFSET_INDEX))
            ends.append(sum(column.get(field, 0) for field in _COLUMN_INDEX))
    return max(ends)


def is_several_parquet_files(path: str) -> bool:
    """Whether another Parquet file starts inside this one."""
    with open(path, "rb") as file:
        try:
            footer_start, footer_size = _footer(file, b"PAR1")
        except ValueError:
            # Polars says what is wrong with it.
            return False
        is_quicker_to_search_all = footer_start < footer_size * _SEARCH_SPEEDUP
        if is_quicker_to_search_all and not _starts_again(file, _PARQUET_START, footer_start):
            return False
        unexplained = footer_start
        with suppress(*MALFORMED):
            file.seek(footer_start)
            unexplained -= _parquet_data_end(file.read(footer_size))
        return _starts_again(file, _PARQUET_START, unexplained)


def is_several_arrow_files(path: str) -> bool:
    """Whether another Arrow file starts inside this one."""
    with open(path, "rb") as file:
        try:
            footer_start, footer_size = _footer(file, b"ARROW1")
        except ValueError:
            return False
        unexplained = footer_start
        with suppress(*MALFORMED):
            file.seek(footer_start)
            footer = FlatTable.root(file.read(footer_size))
            blocks = footer.structs(_DICTIONARIES, _BLOCK) + footer.structs(_RECORD_BATCHES, _BLOCK)
            unexplained -= max(map(sum, blocks), default=0)
        return _starts_again(file, _ARROW_START, unexplained)
