"""NumPy's files: .npy, which is one array, and .npz, which is a zip archive of them.

Arrays are memory-mapped a batch at a time, and nothing is ever unpickled.
"""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from tokenize import TokenError
from typing import Any, TypeAlias
from zipfile import ZipFile, ZipInfo

import numpy as np
import polars as pl

from evalpolicy.errors import DataError
from evalpolicy.frozen import frozen
from evalpolicy.io.formats import zips
from evalpolicy.io.formats.columnar import Header, common_height, table_batches
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.formats.inflation import refuse_inflation
from evalpolicy.io.formats.unread import end_to_end
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading
from evalpolicy.io.sources.series import to_series
from evalpolicy.io.sources.spool import Spool, pieces_of
from evalpolicy.labels import label_key
from evalpolicy.words import listing, quote

_AnyArray: TypeAlias = "np.typing.NDArray[Any]"
_PLAIN_KINDS = "biufUSMm"
"""NumPy's codes for booleans, numbers, text and times."""
_MALFORMED = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)
"""What NumPy raises for a damaged file."""


@frozen
class _Column:
    """An array in a .npy file, or one field of a structured array."""

    name: str
    path: str
    shape: tuple[int, ...]
    field: str | None = None
    spool: Spool | None = None
    """The temporary file, which lasts as long as something refers to it."""

    def values(self, rows: range) -> _AnyArray:
        """A copy of some rows. With it made, the mapped pages are given back."""
        array: _AnyArray = np.lib.format.open_memmap(self.path, mode="r")
        if self.field is not None:
            array = array[self.field]
        dtype = array.dtype.newbyteorder("=")
        if dtype == np.longdouble:
            dtype = np.dtype(np.float64)
        return np.array(array[rows.start : rows.stop], dtype, order="C")


def _mapped(reading: FileReading, path: str, what: str) -> _AnyArray:
    """The array in a .npy file, which must have rows. `what` names it in messages."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except _MALFORMED as error:
        if "Python objects" in str(error):
            raise reading.error(
                f"{what} holds pickled Python objects, which are never loaded",
                "Save it as text or numbers, as with .astype(str) or .astype(float).",
            ) from None
        raise OSError(f"{what} is damaged: {error}") from None
    if array.offset + array.nbytes < os.path.getsize(path):
        raise end_to_end(reading, "arrays")
    if array.ndim == 0 or (len(array) and not array.nbytes):
        raise reading.error(
            f"{what} has the shape {array.shape}, so it is no column", "Save a value for each row."
        )
    return array


def _refuse_other_types(reading: FileReading, array: _AnyArray, what: str) -> None:
    if array.dtype.kind not in _PLAIN_KINDS:
        raise reading.error(f"{what} has the type {array.dtype}", "Save it as text or numbers.")


def _batches(reading: FileReading, columns: Sequence[_Column], height: int) -> Iterator[ReadBatch]:
    header = Header([column.name for column in columns], reading.specs)
    with_items = {
        path.column
        for key, path in header.paths().items()
        if path.steps or reading.specs[key].holds
    }

    def read_column(position: int, rows: range) -> pl.Series:
        values = columns[position].values(rows)
        if values.ndim > 1 and header.keys[position] in with_items:
            return pl.Series(values)
        return to_series(values)

    def read(positions: list[int], rows: range) -> list[pl.Series]:
        return [read_column(position, rows) for position in positions]

    values_a_row = sum(math.prod(column.shape[1:]) for column in columns)
    reading = replace(reading, limits=reading.limits.for_classes(max(values_a_row, 1)))
    return table_batches(reading, header, height=height, read=read)


def _name_of_lone_array(reading: FileReading, array: _AnyArray) -> str:
    """That of the one column which the file must have."""
    if not reading.specs:
        return "array"
    names = {}
    for key, spec in reading.specs.items():
        if key not in reading.required:
            continue
        name = spec.name
        if array.ndim > 1 and key in reading.item_paths:
            name = name.rpartition("[")[0]
        names[label_key(name)] = name
    if len(names) != 1:
        needed = listing(map(quote, names.values()), most=10) or "none"
        raise reading.error(
            f"a lone array is one column, and those that the policy needs here are {needed}",
            "Name each, as in numpy.savez('rows.npz', label=y, score=scores). "
            "With no id, the labels can be an array of their own, under --labels.",
        )
    return names.popitem()[1]


def npy_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of a .npy file. The fields of a structured array are its columns."""
    array = _mapped(reading, file.path, "the array")
    columns = []
    for field in array.dtype.names or ():
        _refuse_other_types(reading, array[field], f"the field {quote(field)}")
        columns.append(_Column(field, file.path, array[field].shape, field))
    if not columns:
        _refuse_other_types(reading, array, "the array")
        columns.append(_Column(_name_of_lone_array(reading, array), file.path, array.shape))
    return _batches(reading, columns, len(array))


def _array_name(member: ZipInfo) -> str:
    return member.filename.removesuffix(".npy")


def _unpacked(reading: FileReading, archive: ZipFile, member: ZipInfo) -> _Column:
    """An array of an archive, in a temporary file."""
    with zips.open_member(reading, archive, member) as stream:
        spool = Spool(reading.name, pieces_of(stream))
    name = _array_name(member)
    what = f"the array {quote(name)}"
    array = _mapped(reading, spool.path, what)
    _refuse_other_types(reading, array, what)
    return _Column(name, spool.path, array.shape, spool=spool)


def _commonest_height(columns: Sequence[_Column]) -> int:
    counts = Counter(column.shape[0] for column in columns)
    return max(counts, key=lambda height: (counts[height], height), default=0)


def npz_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of a .npz file. An array that no policy reads need not be a column."""
    with zips.open_zip(reading, file.path) as archive:
        members = zips.members_of(reading, archive)
        header = Header(list(map(_array_name, members)), reading.specs)
        wanted = header.wanted_positions(reading)
        positions = wanted
        if reading.wants_whole_rows:
            positions = list(range(len(members)))
        inflated_bytes = sum(members[position].file_size for position in positions)
        refuse_inflation(reading, inflated_bytes=inflated_bytes, given_bytes=file.given_bytes)
        by_position = {at: _unpacked(reading, archive, members[at]) for at in wanted}
        heights = {column.name: column.shape[0] for column in by_position.values()}
        for position in set(positions).difference(wanted):
            with suppress(DataError):
                by_position[position] = _unpacked(reading, archive, members[position])
    columns = [by_position[position] for position in sorted(by_position)]
    if wanted:
        height = common_height(reading, heights)
    else:
        height = _commonest_height(columns)
    return _batches(reading, [column for column in columns if column.shape[0] == height], height)
