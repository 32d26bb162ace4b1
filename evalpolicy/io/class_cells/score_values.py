"""The values that should be scores, as floats. 32-bit ones stay so, unless others are wider."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Scores
from evalpolicy.frozen import frozen
from evalpolicy.io.class_cells.lists import is_none_or_nan
from evalpolicy.io.numbers import NARROW_BITS, NumberFormat, parse_numbers, widen, widen_array


@frozen
class ScoreValues:
    """Some values, end to end."""

    floats: Scores
    """NaN where a value is missing, or is no number."""
    is_no_number: Bools
    """Whether each is something else, such as text or a boolean."""
    narrow_bits: frozenset[int] = frozenset()
    """The sizes of the 16- and 32-bit floats among them."""


def _no_numbers(is_present: Bools) -> ScoreValues:
    """In 32 bits, so that they widen no others."""
    return ScoreValues(np.full(len(is_present), np.nan, np.float32), is_present)


def values_of_column(column: pl.Series) -> ScoreValues:
    """Those of a typed column. Floats with no null are not copied."""
    if not column.dtype.is_numeric():
        return _no_numbers(column.is_not_null().to_numpy())
    narrow_bits = frozenset(bits for dtype, bits in NARROW_BITS.items() if column.dtype == dtype)
    numbers = parse_numbers(column, NumberFormat())
    if numbers.dtype == pl.Float16:
        numbers = widen(numbers)
    return ScoreValues(numbers.to_numpy(), np.zeros(len(column), bool), narrow_bits)


def end_to_end(pieces: Sequence[ScoreValues]) -> ScoreValues:
    """Several as one."""
    if not pieces:
        return _no_numbers(np.zeros(0, bool))
    floats = [piece.floats for piece in pieces]
    if len({each.dtype for each in floats}) > 1:
        floats = list(map(widen_array, floats))
    return ScoreValues(
        np.concatenate(floats),
        np.concatenate([piece.is_no_number for piece in pieces]),
        frozenset().union(*(piece.narrow_bits for piece in pieces)),
    )


def _values_of_one_type(values: Sequence[Any], kind: type) -> ScoreValues:
    if kind in (np.float16, np.float32):
        return values_of_column(pl.Series(np.array(values, kind)))
    if kind is int:
        # As a Decimal, one too large for a float is infinite rather than an error.
        values = list(map(Decimal, values))
    if kind is not bool and issubclass(kind, Real | Decimal):
        return ScoreValues(np.array(values, np.float64), np.zeros(len(values), bool))
    return _no_numbers(np.array([not is_none_or_nan(value) for value in values], bool))


def values_of_objects(values: Sequence[Any]) -> ScoreValues:
    """Those of a Python list, in which each has a type of its own."""
    kinds = list(set(map(type, values)))
    if len(kinds) == 1:
        return _values_of_one_type(values, kinds[0])
    codes = np.fromiter(map(kinds.index, map(type, values)), np.int32, len(values))
    objects = np.fromiter(values, object, len(values))
    by_kind = end_to_end(
        [
            _values_of_one_type(objects[codes == code].tolist(), kind)
            for code, kind in enumerate(kinds)
        ]
    )
    back = codes.argsort(kind="stable").argsort()
    return ScoreValues(by_kind.floats[back], by_kind.is_no_number[back], by_kind.narrow_bits)
