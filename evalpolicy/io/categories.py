"""A column as its distinct values and a code for each row, so that text is handled once a value."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints, smallest_int_type
from evalpolicy.frozen import frozen
from evalpolicy.io.dates.standard_text import standard_text
from evalpolicy.io.numbers import widen
from evalpolicy.labels import label_key, spelling_key

_FEW_VALUES = 4
_SAMPLE_SIZE = 4096
_SHORT_RANGE = 2**16


@frozen
class Categories:
    """Like a pandas Categorical. Two texts may be spellings of one value."""

    texts: list[str]
    """Trimmed, and empty for a missing value."""
    codes: Ints
    """Each row's index into `texts`."""

    @cached_property
    def labels(self) -> list[str]:
        """The `label_key` of each text."""
        return [label_key(text) for text in self.texts]

    @property
    def fractions(self) -> frozenset[str]:
        """The spellings of the values that may be decimal fractions."""
        return frozenset(spelling_key(text) for text in self.texts if "." in text or "," in text)

    def has_label_among(self, labels: Collection[str]) -> Bools:
        """Whether each row holds one of some labels, given by their keys."""
        return self.rows_with([label in labels for label in self.labels])

    def rows_with(self, is_chosen: list[bool]) -> Bools:
        """Whether each row holds one of the chosen texts."""
        if is_chosen.count(True) == 1:
            return np.asarray(self.codes == is_chosen.index(True))
        return np.array(is_chosen, dtype=bool)[self.codes]

    def counts(self, row_counts: Floats | None = None) -> list[float]:
        """How many rows have each text. `row_counts` says how many rows each stands for."""
        if row_counts is None and len(self.texts) <= _FEW_VALUES:
            return [int(np.count_nonzero(self.codes == code)) for code in range(len(self.texts))]
        return list(np.bincount(self.codes, row_counts, len(self.texts)).tolist())


def _texts(values: pl.Series) -> list[str]:
    texts = [(text or "").strip() for text in standard_text(values)]
    if values.dtype.is_float():
        # Polars keeps whichever of the two zeros it meets first.
        return ["0.0" if text == "-0.0" else text for text in texts]
    return texts


def _of_close_integers(column: pl.Series) -> Categories | None:
    """Integers that lie close together, such as the labels 0 and 1, are nearly their own codes."""
    if column.has_nulls():
        return None
    lowest = column.min()
    highest = column.max()
    if (
        not isinstance(lowest, int)
        or not isinstance(highest, int)
        or max(highest, -lowest) >= _SHORT_RANGE
    ):
        return None
    # A column in several pieces would be copied whole on its way to NumPy.
    narrow = smallest_int_type(abs(highest) + abs(lowest))
    offsets = np.concatenate(
        [piece.to_numpy() for piece in column.get_chunks()], dtype=narrow, casting="unsafe"
    )
    offsets -= lowest
    if highest - lowest <= 1:
        return Categories([str(value) for value in range(lowest, highest + 1)], offsets)
    occurs = np.bincount(offsets) > 0
    texts = [str(value) for value in (occurs.nonzero()[0] + lowest).tolist()]
    if occurs.all():
        return Categories(texts, offsets)
    return Categories(texts, (occurs.cumsum() - 1).astype(offsets.dtype)[offsets])


def _of_few_values(column: pl.Series, sampled: pl.Series) -> Categories | None:
    """Comparing with each of a few values is several times quicker than hashing.

    None if the sample missed a value.
    """
    masks = [column.eq_missing(sampled[index : index + 1]) for index in range(len(sampled))]
    if sum(mask.sum() for mask in masks) < len(column):
        return None
    codes = np.zeros(len(column), np.int8)
    for code, mask in enumerate(masks[1:], 1):
        codes += mask.to_numpy().view(np.int8) * np.int8(code)
    return Categories(_texts(sampled), codes)


def _of_many_values(column: pl.Series, sampled: pl.Series) -> Categories:
    if column.dtype == pl.String:
        values = sampled.drop_nulls()
        codes = column.cast(pl.Enum(values), strict=False)
        if codes.null_count() > column.null_count():
            values = column.unique().drop_nulls()
            codes = column.cast(pl.Enum(values))
        codes = codes.to_physical()
    else:
        values = column.unique().drop_nulls()
        numbers = pl.int_range(len(values), dtype=pl.Int32, eager=True)
        codes = column.to_physical().replace_strict(values.to_physical(), numbers, default=None)
    texts = _texts(values)
    if column.has_nulls():
        texts.append("")
    return Categories(texts, codes.cast(pl.Int32).fill_null(len(values)).to_numpy())


def categories_of(column: pl.Series) -> Categories:
    """The categories of a column of any type. Each of their texts occurs in it."""
    dtype = column.dtype
    if dtype.is_integer():
        if dtype not in (pl.Int128, pl.UInt128) and (found := _of_close_integers(column)):
            return found
    elif dtype.is_float():
        if dtype == pl.Float16:
            column = widen(column)
        column = column.fill_nan(None)
    elif dtype not in (pl.Boolean, pl.Time):
        column = column.cast(pl.String)
    sampled = column.gather_every(len(column) // _SAMPLE_SIZE + 1).unique()
    if len(sampled) <= _FEW_VALUES and (found := _of_few_values(column, sampled)):
        return found
    return _of_many_values(column, sampled)
