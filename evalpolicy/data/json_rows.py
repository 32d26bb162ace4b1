"""JSON records, and files that hold one a line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
import polars as pl

from evalpolicy.data.blocks import Block, Load, Reading, leaf_names, path_steps
from evalpolicy.data.faults import Faults, Kind
from evalpolicy.data.lines import NEWLINE, Chunk, chunks
from evalpolicy.labels import label_key
from evalpolicy.words import exact, quote

_NOT_AN_OBJECT = Kind("no valid JSON object", "Is the file cut off? JSON Lines has one object a line.")
_Path = list[str | int]
_key = lru_cache(maxsize=4096)(label_key)


class _Object(list[tuple[str, Any]]):
    """An object's members in order, so that a repeated key stays visible."""


decode = json.JSONDecoder(object_pairs_hook=_Object).decode


def _follow(reading: Reading, key: str, record: _Object, paths: list[_Path]) -> tuple[_Path, Any] | None:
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
                name = reading.wants[key].name
                remedy = f"Name one value in the policy, as in '{name}[1]' or '{name}.KEY'."
                raise reading.error(f"{quote(name)} holds several values a row", remedy)
            return spelled, value
    return None


def _paths(reading: Reading) -> dict[str, list[_Path]]:
    return {key: [[top, *steps] for top, steps in path_steps(want.name)] for key, want in reading.wants.items()}


def _column(values: list[Any], numbers_only: bool) -> pl.Series:
    if numbers_only and set(map(type, values)) <= {float, int, type(None)}:
        return pl.Series([str(value) for value in values]).cast(pl.Float64, strict=False)
    # NaN is how Python's json module writes a missing value from pandas.
    texts = [None if v is None or v != v else exact(v) if type(v) is float else str(v) for v in values]
    return pl.Series([text and text.encode(errors="replace").decode() for text in texts], dtype=pl.String)


def read_records(reading: Reading, records: Iterable[tuple[int, Any]], unit: str, alone: bool = True) -> Block:
    """Read each record on its own terms. With `alone`, these are all the file's records."""
    paths, lines, bad, header = _paths(reading), [], [], dict[str, Any]()
    values: dict[str, list[Any]] = {key: [] for key in paths}
    seen = set()
    for line, record in records:
        if type(record) is not _Object:
            bad.append(line)
            continue
        lines.append(line)
        header = header or dict(record)
        for key, column in values.items():
            found = _follow(reading, key, record, paths[key])
            column.append(found and found[1])
            if found:
                seen.add(key)
    if alone and lines:
        reading.refuse([], reading.required - seen, list(header))
    columns = {key: _column(values[key], not reading.wants[key].text) for key in seen | reading.required}
    faults = Faults.at(_NOT_AN_OBJECT, reading.places(pl.Series(bad, dtype=pl.Int64)))
    return replace(reading.block(columns, pl.Series(lines, dtype=pl.Int64), unit), faults=faults)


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


def _repeats_its_first_line(data: bytes, rows: int, names: list[str]) -> bool:
    """A key that occurs more often than the first line suggests may be repeated, and Polars would keep one silently."""
    first, view = data[: data.index(b"\n")], np.frombuffer(data, np.uint8)
    if np.count_nonzero(view == NEWLINE) != rows:
        return False
    if first.count(b":") == len(set(names)) and np.count_nonzero(view == ord(":")) == rows * len(set(names)):
        return True
    return all(data.count(key) == rows * first.count(key) for key in {json.dumps(name).encode() for name in names})


def _uniform(reading: Reading, chunk: Chunk) -> Block | None:
    """Read at Polars' speed, if every line spells its keys as the first does and has a value for each."""
    first_line = chunk.data[: chunk.data.index(b"\n")]
    if type(first := _parsed(first_line)) is not _Object:
        return None
    found = {key: _follow(reading, key, first, paths) for key, paths in _paths(reading).items()}
    paths, schema = {key: path[0] for key, path in found.items() if path}, None
    if len(paths) < len(found):
        absent = [reading.wants[key].name.lower().encode() for key in found.keys() - paths.keys()]
        if not paths or reading.required - paths.keys() or any(name in chunk.data.lower() for name in absent):
            return None
    for key, path in paths.items():
        schema = _nest(schema, path, pl.String if reading.wants[key].text else pl.Float64)
    try:
        frame = pl.read_ndjson(chunk.data, schema=schema.to_schema())  # type: ignore[union-attr]
    except pl.exceptions.PolarsError:
        return None
    columns = {}
    for key, path in paths.items():
        column = frame[path[0]] if isinstance(path[0], str) else pl.Series()
        for step in path[1:]:
            column = column.struct.unnest()[step] if isinstance(step, str) else column.list.get(step, null_on_oob=True)
        columns[key] = column
    names = [name for path in paths.values() for name in path if isinstance(name, str)]
    if not _repeats_its_first_line(chunk.data, frame.height, names) or any(c.has_nulls() for c in columns.values()):
        return None
    # Asked for text, Polars turns a list or an object into text too.
    texts = [column for column in columns.values() if column.dtype == pl.String]
    if any(text.str.starts_with(bracket).any() for text in texts for bracket in "[{"):
        return None
    return reading.block(columns, pl.int_range(chunk.first_line, chunk.first_line + frame.height, eager=True), "line")


def _load_lines(reading: Reading, chunk: Chunk) -> Block:
    if block := _uniform(reading, chunk):
        return block
    lines = enumerate(chunk.data.split(b"\n"), chunk.first_line)
    records = ((number, _parsed(line)) for number, line in lines if line.strip())
    return read_records(reading, records, "line", alone=chunk.last and chunk.first_line == 1)


def note_names(reading: Reading, text: str) -> None:
    with suppress(ValueError, RecursionError):
        reading.names[:] = leaf_names("", json.JSONDecoder().raw_decode(text)[0])


def json_lines_loads(reading: Reading, stream: IO[bytes], encoding: str) -> Iterator[Load]:
    for chunk in chunks(reading, stream, encoding, quoted=False):
        if not reading.wants:
            note_names(reading, chunk.data.lstrip().partition(b"\n")[0].decode())
        yield partial(_load_lines, reading, chunk)
