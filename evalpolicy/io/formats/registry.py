"""Every input format.

To add one, write a module with its reader, and give it an entry in `FORMATS`.
"""

from evalpolicy.io.formats.format import Clues, PathFormat, StreamFormat


def _opens_json(clues: Clues, bracket: str) -> bool:
    """A table's first cell may start with a bracket too."""
    return clues.text.startswith(bracket) and not clues.has_suffix(".csv", ".tsv")


def _is_json_lines(clues: Clues) -> bool:
    return bool(clues.text) and clues.has_suffix(".jsonl", ".ndjson")


FORMATS: dict[str, StreamFormat | PathFormat] = {
    "Arrow file": PathFormat(
        recognises=lambda clues: clues.head.startswith(b"ARROW1"),
        reader="arrow.files:arrow_file_batches",
        cheap_suffixes=(".arrow", ".ipc", ".feather"),
    ),
    "Arrow stream": PathFormat(
        recognises=lambda clues: clues.head.startswith(b"\xff\xff\xff\xff"),
        reader="arrow.stream:arrow_stream_batches",
    ),
    "Excel workbook or NumPy arrays": PathFormat(
        recognises=lambda clues: clues.head.startswith(b"PK\x03\x04"),
        reader="archives:archive_batches",
    ),
    "NumPy array": PathFormat(
        recognises=lambda clues: clues.head.startswith(b"\x93NUMPY"),
        reader="numpy_files:npy_batches",
        cheap_suffixes=(".npy",),
    ),
    "Parquet": PathFormat(
        recognises=lambda clues: clues.head.startswith(b"PAR1") or clues.name.endswith(".parquet"),
        reader="arrow.files:parquet_batches",
        cheap_suffixes=(".parquet",),
    ),
    "JSON array": StreamFormat(
        recognises=lambda clues: _opens_json(clues, "["), reader="json.array:json_array_batches"
    ),
    "JSON Lines": StreamFormat(recognises=_is_json_lines, reader="json.lines:json_lines_batches"),
    "JSON Lines or a JSON object": StreamFormat(
        recognises=lambda clues: _opens_json(clues, "{"), reader="json.objects:json_object_batches"
    ),
    "CSV or TSV": StreamFormat(
        recognises=lambda clues: True, reader="delimited.reader:delimited_batches"
    ),
}
"""The first that recognises a file reads it.

So those with a signature come first, and the last takes any file.
"""


def recognise(clues: Clues) -> StreamFormat | PathFormat:
    """A file's format."""
    return next(candidate for candidate in FORMATS.values() if candidate.recognises(clues))


def is_cheap_to_read_again(name: str) -> bool:
    """Whether a file's name says that its format is quick to read. The file is not opened."""
    return any(name.lower().endswith(candidate.cheap_suffixes) for candidate in FORMATS.values())
