"""JSON Lines at Polars' speed, where every line spells its keys as the first does and has a value
for each.

Whatever is in doubt is left to `records.py`, so that both give the same rows.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from evalpolicy.io.columns import CLASS_ROLES, ColumnSpec, ScoresOfClasses
from evalpolicy.io.evidence import FileColumn
from evalpolicy.io.formats.byte_mask import ByteMask
from evalpolicy.io.formats.chunks import Chunk
from evalpolicy.io.formats.inner_values import unnamed
from evalpolicy.io.formats.json.records import (
    ItemOfText,
    JsonPath,
    decode_line,
    find_value,
    possible_paths,
)
from evalpolicy.io.nested import JsonObject
from evalpolicy.io.raw import RawBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.whole_rows import WholeRows
from evalpolicy.labels import label_key

_MOST_COLUMNS = 200
"""The tests for doubt go over the whole chunk once for each column."""


def _first_line(data: bytes) -> bytes:
    return data[: data.index(b"\n")]


def _may_hold(data: bytes, name: str) -> bool:
    """Whether some line could have this key, in any spelling."""
    words = re.findall(r"[a-z]+", label_key(name))
    return not name.isascii() or all(word.encode() in data.lower() for word in words)


def _holds_only_classes(spec: ColumnSpec) -> bool:
    is_read_otherwise = spec.holds or spec.as_numbers or spec.as_dates or spec.examine
    return spec.role in CLASS_ROLES and not is_read_otherwise


def _type_to_read(spec: ColumnSpec, first_value: Any) -> pl.DataType | None:
    """None for scores that name their classes: Polars would drop a name that it does not expect."""
    if isinstance(spec.holds, ScoresOfClasses):
        has_an_order = spec.holds.is_every_class or spec.holds.names_key is not None
        is_list = type(first_value) is list and JsonObject not in map(type, first_value)
        if has_an_order and is_list:
            return pl.List(pl.Float64)
        return None
    if spec.holds is not None and type(first_value) is list:
        return pl.List(pl.String)
    if type(first_value) in (list, ItemOfText) and spec.as_text:
        return None
    if type(first_value) is list:
        return pl.List(pl.Float64)
    if type(first_value) is ItemOfText:
        return pl.String()
    if type(first_value) is int and _holds_only_classes(spec):
        return pl.Int64()
    if spec.holds is not None or spec.as_text:
        return pl.String()
    return pl.Float64()


class _Field(NamedTuple):
    """Where a wanted value is in a record, and the type in which it is read."""

    path: JsonPath
    dtype: pl.DataType
    item: int | None = None
    """The index of the value, if the path leads to a vector in a string."""


def _fields_of_first_line(reading: FileReading, data: bytes) -> dict[str, _Field]:
    """That of each wanted value, by key.

    Empty if the first line cannot speak for the others.
    """
    record = decode_line(_first_line(data))
    if type(record) is not JsonObject:
        return {}
    fields = {}
    for key, possible in possible_paths(reading).items():
        if found := find_value(reading, record, key=key, paths=possible):
            path, value = found
            dtype = _type_to_read(reading.specs[key], value)
            if dtype is None:
                return {}
            fields[key] = _Field(path, dtype)
            if type(value) is ItemOfText:
                fields[key] = _Field(path, dtype, value.item)
    absent = reading.specs.keys() - fields.keys()
    if absent & reading.required or any(_may_hold(data, reading.specs[key].name) for key in absent):
        return {}
    return fields


def _overlap(paths: list[JsonPath]) -> bool:
    """Whether one path leads into another's value, as p[0] does into p. It has one type only."""
    wholes = {tuple(path) for path in paths}
    return any(tuple(path[:end]) in wholes for path in paths for end in range(1, len(path)))


def _with_path(dtype: Any, path: JsonPath, leaf: pl.DataType) -> Any:
    """A nested type, extended so that a path leads to a value of the type `leaf`."""
    if not path:
        return leaf
    step, *rest = path
    if isinstance(step, int):
        return pl.List(_with_path(getattr(dtype, "inner", None), rest, leaf))
    fields = {}
    if isinstance(dtype, pl.Struct):
        fields = dict(dtype.to_schema())
    fields[step] = _with_path(fields.get(step), rest, leaf)
    return pl.Struct(fields)


def _column_at(frame: pl.DataFrame, path: JsonPath) -> pl.Series:
    name, *steps = path
    column = unnamed(frame[str(name)])
    for step in steps:
        if isinstance(step, str):
            column = unnamed(column.struct.unnest()[step])
        else:
            column = column.list.get(step, null_on_oob=True)
    return column


def _read_columns(data: bytes, fields: Mapping[str, _Field]) -> dict[str, pl.Series] | None:
    """The values of some fields. None where Polars cannot read them in their types."""
    record_type = pl.Struct({})
    for field in fields.values():
        record_type = _with_path(record_type, field.path, field.dtype)
    try:
        frame = pl.read_ndjson(data, schema=dict(record_type.to_schema()))
    except pl.exceptions.PolarsError:
        # Integers are only quicker than text, which any class can be read as.
        as_text = {
            key: field._replace(dtype=pl.String())
            for key, field in fields.items()
            if field.dtype == pl.Int64
        }
        if as_text:
            return _read_columns(data, {**fields, **as_text})
        return None
    return {key: _column_at(frame, field.path) for key, field in fields.items()}


def _has_the_keys_of_its_first_line(
    data: bytes, *, rows: int, keys: set[str], rivals: set[str]
) -> bool:
    """Whether no line can hold one of `keys` twice, in any case, or one of their `rivals`.

    Polars would not say.
    """
    first_line = _first_line(data)
    # With one colon for each key, no line has room for another.
    has_no_other_keys = first_line.count(b":") == len(keys)
    if has_no_other_keys and ByteMask.of(data, ord(":")).count() == rows * len(keys):
        return True
    spellings = {
        json.dumps(key, ensure_ascii=escaped).encode().lower()
        for key in keys | rivals
        for escaped in (True, False)
    }
    lowered = data.lower()
    return all(
        lowered.count(spelling) == rows * first_line.lower().count(spelling)
        for spelling in spellings
    )


def _may_be_nested(column: pl.Series) -> bool:
    """Asked for text, Polars turns a list or an object into text too."""
    return column.dtype == pl.String and any(
        column.str.starts_with(bracket).any() for bracket in "[{"
    )


def _stored_numbers(
    reading: FileReading, data: bytes, paths: dict[str, JsonPath]
) -> dict[str, pl.Series]:
    """The numbers of the columns that were read as text, where the file stores them as numbers."""
    stored: dict[str, pl.Series] = {}
    for key, path in paths.items():
        spec = reading.specs[key]
        if spec.as_text and (spec.as_numbers or spec.examine):
            stored |= _read_columns(data, {key: _Field(path, pl.Float64())}) or {}
    return stored


def _whole_rows(data: bytes, rows: int) -> WholeRows | None:
    """Every column, unless Polars finds no one type for some, or a key in several spellings."""
    try:
        frame = pl.read_ndjson(data, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != rows or len(set(map(label_key, frame.columns))) < frame.width:
        return None
    return WholeRows.of(frame.columns, frame.get_columns())


def uniform_batch(reading: FileReading, chunk: Chunk) -> RawBatch | None:
    """A chunk as a batch, or None if its lines may not all be alike."""
    if len(reading.specs) > _MOST_COLUMNS:
        return None
    fields = _fields_of_first_line(reading, chunk.data)
    paths = {key: field.path for key, field in fields.items()}
    if not paths or _overlap(list(paths.values())):
        return None
    columns = _read_columns(chunk.data, fields)
    if columns is None or any(column.has_nulls() for column in columns.values()):
        return None
    rows = chunk.line_count
    if any(len(column) != rows for column in columns.values()):
        return None
    keys = {step for path in paths.values() for step in path if isinstance(step, str)}
    # A key that is the whole name, such as "output.fraud", wins over a path into nested values.
    rivals = {reading.specs[key].name for key in paths}
    if not _has_the_keys_of_its_first_line(chunk.data, rows=rows, keys=keys, rivals=rivals):
        return None
    indexes = {key: field.item for key, field in fields.items() if field.item is not None}
    if any(_may_be_nested(column) for key, column in columns.items() if key not in indexes):
        return None
    lines = pl.int_range(chunk.first_line, chunk.first_line + rows, eager=True)
    batch = reading.batch(
        columns, lines, "line", stored=_stored_numbers(reading, chunk.data, paths), indexes=indexes
    )
    batch.log.evidence.found |= {FileColumn(reading.number, key) for key in paths}
    if not reading.wants_whole_rows:
        return batch
    whole_rows = _whole_rows(chunk.data, rows)
    if whole_rows is None:
        return None
    return reading.with_whole_rows(batch, whole_rows)
