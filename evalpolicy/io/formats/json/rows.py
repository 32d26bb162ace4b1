"""JSON records, and files that hold one a line."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
import polars as pl

from evalpolicy.io.evidence import FileColumn
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.formats.lines import NEWLINE, Chunk, chunks
from evalpolicy.io.formats.mixed_cells import mixed_batch
from evalpolicy.io.nested import leaf_names, path_steps
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key
from evalpolicy.words import quote

_NOT_AN_OBJECT = FaultKind("no valid JSON object", "Is the file cut off? JSON Lines has one object a line.")
_Path = list[str | int]
_key = lru_cache(maxsize=4096)(label_key)


class _Object(list[tuple[str, Any]]):
    """An object's members in order, so that a repeated key stays visible."""


decode = json.JSONDecoder(object_pairs_hook=_Object).decode


def _follow(reading: FileReading, key: str, record: _Object, paths: list[_Path]) -> tuple[_Path, Any] | None:
    """The path to a wanted value as this record spells it, and the value."""
    for path in paths:
        value: Any = record
        spelled: _Path = []
        found: list[tuple[str | int, Any]]
        for step in path:
            if isinstance(step, str):
                found = [member for member in value if _key(member[0]) == step] if type(value) is _Object else []
            else:
                found = [(step, item) for item in value[step : step + 1]] if type(value) is list else []
            if len(found) > 1:
                reading.refuse([key], set(), [])
            if not found:
                break
            spelled.append(found[0][0])
            value = found[0][1]
        else:
            if isinstance(value, list):
                name = reading.specs[key].name
                remedy = f"Name one value in the policy, as in '{name}[1]' or '{name}.KEY'."
                raise reading.error(f"{quote(name)} holds several values a row", remedy)
            return spelled, value
    return None


def _paths(reading: FileReading) -> dict[str, list[_Path]]:
    return {key: [[top, *steps] for top, steps in path_steps(spec.name)] for key, spec in reading.specs.items()}


def read_records(reading: FileReading, records: Iterable[tuple[int, Any]], unit: str) -> RawBatch:
    """Some numbered records as a batch. Each is read on its own terms."""
    paths = _paths(reading)
    from_folders = {label_key(name): value for name, value in reading.partitions}
    lines: list[int] = []
    bad_lines: list[int] = []
    header: list[str] = []
    values: dict[str, list[Any]] = {key: [] for key in paths}
    seen = set()
    for line, record in records:
        if type(record) is not _Object:
            bad_lines.append(line)
            continue
        lines.append(line)
        header = header or [name for name, _ in record]
        for key, column in values.items():
            if found := _follow(reading, key, record, paths[key]):
                seen.add(key)
                column.append(found[1])
            else:
                column.append(from_folders.get(key))
    cells = {key: values[key] for key in seen | reading.required}
    batch = mixed_batch(reading, cells, lines, unit)
    batch.log.evidence.found |= {FileColumn(reading.number, key) for key in seen}
    for key in reading.required - seen if lines else ():
        batch.log.evidence.absent[FileColumn(reading.number, key)] = reading.no_column(key, header)
    return batch.with_faults(Faults.at(_NOT_AN_OBJECT, reading.places(pl.Series(bad_lines, dtype=pl.Int64))))


def _parsed(line: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return decode(line.decode())


def _nest(schema: Any, path: _Path, leaf: Any) -> Any:
    if not path:
        return leaf
    if isinstance(path[0], int):
        return pl.List(_nest(getattr(schema, "inner", None), path[1:], leaf))
    fields = dict(schema.to_schema()) if isinstance(schema, pl.Struct) else {}
    return pl.Struct(fields | {path[0]: _nest(fields.get(path[0]), path[1:], leaf)})


def _has_the_keys_of_its_first_line(data: bytes, rows: int, keys: set[str], rivals: set[str]) -> bool:
    """Whether no line can hold one of `keys` twice, in any case, or one of their `rivals`. Polars would not say."""
    first = data[: data.index(b"\n")]
    view = np.frombuffer(data, np.uint8)
    if np.count_nonzero(view == NEWLINE) != rows:
        return False
    if first.count(b":") == len(keys) and np.count_nonzero(view == ord(":")) == rows * len(keys):
        return True
    spelt = {
        json.dumps(key, ensure_ascii=escaped).encode().lower() for key in keys | rivals for escaped in (True, False)
    }
    lowered = data.lower()
    return all(lowered.count(key) == rows * first.lower().count(key) for key in spelt)


def _read_columns(data: bytes, paths: dict[str, _Path], as_text: Container[str]) -> dict[str, pl.Series] | None:
    """The values at some paths, as text or as floats. None where Polars cannot read them so."""
    schema = None
    for key, path in paths.items():
        schema = _nest(schema, path, pl.String if key in as_text else pl.Float64)
    try:
        frame = pl.read_ndjson(data, schema=schema.to_schema())  # type: ignore[union-attr]
    except pl.exceptions.PolarsError:
        return None
    columns = {}
    for key, path in paths.items():
        column = frame[path[0]] if isinstance(path[0], str) else pl.Series()
        for step in path[1:]:
            column = column.struct.unnest()[step] if isinstance(step, str) else column.list.get(step, null_on_oob=True)
        columns[key] = column
    return columns


def _may_hold(data: bytes, name: str) -> bool:
    """Whether some line could have this key, in any spelling."""
    words = re.findall(r"[a-z]+", label_key(name))
    return not name.isascii() or all(word.encode() in data.lower() for word in words)


def _uniform(reading: FileReading, chunk: Chunk) -> RawBatch | None:
    """Read at Polars' speed, if every line spells its keys as the first does and has a value for each."""
    first_line = chunk.data[: chunk.data.index(b"\n")]
    if type(first := _parsed(first_line)) is not _Object:
        return None
    found = {key: _follow(reading, key, first, paths) for key, paths in _paths(reading).items()}
    paths = {key: path[0] for key, path in found.items() if path}
    absent = found.keys() - paths.keys()
    if not paths or absent & reading.required or any(_may_hold(chunk.data, reading.specs[k].name) for k in absent):
        return None
    columns = _read_columns(chunk.data, paths, as_text={key for key in paths if reading.specs[key].as_text})
    if columns is None or any(column.has_nulls() for column in columns.values()):
        return None
    rows = len(next(iter(columns.values())))
    keys = {name for path in paths.values() for name in path if isinstance(name, str)}
    # A key that is the whole name, such as "output.fraud", wins over a path into nested values.
    if not _has_the_keys_of_its_first_line(chunk.data, rows, keys, rivals={reading.specs[key].name for key in paths}):
        return None
    # Asked for text, Polars turns a list or an object into text too.
    texts = [column for column in columns.values() if column.dtype == pl.String]
    if any(text.str.starts_with(bracket).any() for text in texts for bracket in "[{"):
        return None
    stored: dict[str, pl.Series] = {}
    for key, path in paths.items():
        spec = reading.specs[key]
        if spec.as_text and (spec.as_numbers or spec.examine):
            stored |= _read_columns(chunk.data, {key: path}, as_text=()) or {}
    batch = reading.batch(columns, pl.int_range(chunk.first_line, chunk.first_line + rows, eager=True), "line", stored)
    batch.log.evidence.found |= {FileColumn(reading.number, key) for key in paths}
    return batch


def _load_lines(reading: FileReading, chunk: Chunk) -> RawBatch:
    if batch := _uniform(reading, chunk):
        return batch
    lines = enumerate(chunk.data.split(b"\n"), chunk.first_line)
    return read_records(reading, ((number, _parsed(line)) for number, line in lines if line.strip()), "line")


def note_names(reading: FileReading, text: str) -> None:
    with suppress(ValueError, RecursionError):
        reading.names[:] = leaf_names("", json.JSONDecoder().raw_decode(text)[0])


def json_lines_batches(reading: FileReading, stream: IO[bytes], encoding: str) -> Iterator[ReadBatch]:
    for chunk in chunks(reading, stream, encoding, quoted=False):
        if not reading.specs:
            note_names(reading, chunk.data.lstrip().partition(b"\n")[0].decode())
        yield partial(_load_lines, reading, chunk)
