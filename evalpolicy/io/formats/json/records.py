"""JSON records, read one at a time in Python.

That is slow, but copes with records that differ from each other.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from evalpolicy.errors import DataError
from evalpolicy.io.evidence import FileColumn
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.formats.mixed_cells import mixed_batch
from evalpolicy.io.nested import JsonObject, decode_json, path_steps, valid_text
from evalpolicy.io.raw import RawBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.vector_columns import OR_SCORES
from evalpolicy.io.vectors import items_in
from evalpolicy.io.whole_rows import WholeRows, series_of_values
from evalpolicy.labels import label_key
from evalpolicy.words import quote

JsonPath: TypeAlias = list[str | int]
"""The names of members, and the indexes of items, that lead from a record to one value."""

_NOT_AN_OBJECT = FaultKind(
    "no valid JSON object", "Is the file cut off? JSON Lines has one object a line."
)


class ItemOfText(NamedTuple):
    """A wanted item of a vector that a record has as a string."""

    text: str
    item: int


def decode_line(line: bytes) -> Any:
    """The value on a line, or None if it is not valid JSON."""
    try:
        return decode_json(line.decode())
    except (ValueError, RecursionError):
        return None


def possible_paths(reading: FileReading) -> dict[str, list[JsonPath]]:
    """By each wanted column's key, the ways to read its name, from the literal one to the most
    deeply nested.
    """
    return {
        key: [[path.column, *path.steps] for path in path_steps(spec.name)]
        for key, spec in reading.specs.items()
    }


def _several_values(reading: FileReading, key: str) -> DataError:
    name = reading.specs[key].name
    remedy = f"Name one value in the policy, as in '{name}[1]' or '{name}.KEY'. {OR_SCORES}"
    return reading.error(f"{quote(name)} holds several values a row", remedy)


def _is_one_number(reading: FileReading, key: str, value: list[Any]) -> bool:
    """Whether a list stands for its only item."""
    if type(value) is not list or len(value) != 1 or isinstance(value[0], list):
        return False
    return reading.specs[key].as_numbers


def find_value(
    reading: FileReading, record: JsonObject, *, key: str, paths: list[JsonPath]
) -> tuple[JsonPath, Any] | None:
    """The first of a column's paths that a record has, as the record spells it, and the value at
    its end.
    """
    for path in paths:
        value: Any = record
        spelling: JsonPath = []
        for position, step in enumerate(path, 1):
            is_last_index = isinstance(step, int) and position == len(path)
            if type(value) is str and is_last_index and reading.specs[key].holds is None:
                return spelling, ItemOfText(value, int(step))
            matches: list[tuple[str | int, Any]] = []
            if type(value) is JsonObject and isinstance(step, str):
                matches = value.by_key().get(step, [])
            elif type(value) is list and isinstance(step, int) and step < len(value):
                matches = [(step, value[step])]
            if not matches:
                break
            if len(matches) > 1:
                reading.refuse(twice=[key], absent=set(), header=[])
            spelt_step, value = matches[0]
            spelling.append(spelt_step)
        else:
            # A JsonObject is a list too.
            is_several = isinstance(value, list) and not _is_one_number(reading, key, value)
            if is_several and reading.specs[key].holds is None:
                raise _several_values(reading, key)
            return spelling, value
    return None


def _cell(reading: FileReading, key: str, value: Any) -> Any:
    """What `find_value` found, as a cell. An item that a list lacks is an empty one."""
    if type(value) is ItemOfText:
        items = items_in(value.text) or []
        if value.item < len(items):
            return items[value.item]
        return None
    if type(value) is list and reading.specs[key].holds is None:
        return value[0]
    return value


def _whole_rows(records: Sequence[JsonObject]) -> WholeRows:
    """A column for each key that any record has, under its first spelling."""
    names: dict[str, str] = {}
    for record in records:
        for key, members in record.by_key().items():
            names.setdefault(key, valid_text(members[0][0]))
    absent = [("", None)]
    columns = [
        series_of_values([record.by_key().get(key, absent)[0][1] for record in records])
        for key in names
    ]
    return WholeRows.of(list(names.values()), columns)


def records_batch(reading: FileReading, records: Iterable[tuple[int, Any]], unit: str) -> RawBatch:
    """Some numbered records as a batch. Each is read on its own terms."""
    paths = possible_paths(reading)
    from_folders = {label_key(name): value for name, value in reading.partitions}
    lines: list[int] = []
    bad_lines: list[int] = []
    first_names: list[str] = []
    values: dict[str, list[Any]] = {key: [] for key in paths}
    found_keys = set()
    sound_records: list[JsonObject] = []
    for line, record in records:
        if type(record) is not JsonObject:
            bad_lines.append(line)
            continue
        lines.append(line)
        if reading.wants_whole_rows:
            sound_records.append(record)
        if not first_names:
            first_names = [name for name, _ in record]
        for key, column in values.items():
            if found := find_value(reading, record, key=key, paths=paths[key]):
                _, value = found
                found_keys.add(key)
                column.append(_cell(reading, key, value))
            else:
                column.append(from_folders.get(key))

    cells = {key: values[key] for key in found_keys | reading.required}
    batch = mixed_batch(reading, cells, lines=lines, unit=unit)
    if reading.wants_whole_rows:
        batch = reading.with_whole_rows(batch, _whole_rows(sound_records))
    # Another batch may have a column that this one lacks, so that is evidence and not yet an error.
    evidence = batch.log.evidence
    evidence.found |= {FileColumn(reading.number, key) for key in found_keys}
    if lines:
        for key in reading.required - found_keys:
            evidence.absent[FileColumn(reading.number, key)] = reading.no_column(key, first_names)
    bad_places = reading.places(pl.Series(bad_lines, dtype=pl.Int64))
    return batch.with_faults(Faults.at(_NOT_AN_OBJECT, bad_places))
