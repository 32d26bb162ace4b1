"""Where two joined files disagree on a column that both have."""

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints
from evalpolicy.io.columns import ColumnSpec, ScoresOfClasses, Tags
from evalpolicy.io.dates.moments import read_dates
from evalpolicy.io.numbers import widen, widen_array
from evalpolicy.io.raw import RawColumn
from evalpolicy.labels import label_key

_BLANK = 0


def _values_differ(ours: RawColumn, theirs: RawColumn, spec: ColumnSpec) -> pl.Series:
    """A blank label disagrees with nothing."""
    is_label = spec.role == "label"
    key_of = label_key if is_label else spec.key_of
    numbering = {"": _BLANK}

    def numbered(column: RawColumn) -> Ints:
        categories = spec.categories_of(column.cells)
        numbers = [numbering.setdefault(key_of(text), len(numbering)) for text in categories.texts]
        return np.array(numbers, int)[categories.codes]

    our_values = numbered(ours)
    their_values = numbered(theirs)
    differ = our_values != their_values
    if is_label:
        differ &= (our_values != _BLANK) & (their_values != _BLANK)
    return pl.Series(differ)


def _scores_differ(ours: pl.Series, theirs: pl.Series) -> pl.Series:
    our_scores = widen_array(ours.to_numpy())
    their_scores = widen_array(theirs.to_numpy())
    are_missing = np.isnan(our_scores) & np.isnan(their_scores)
    return pl.Series(((our_scores != their_scores) & ~are_missing).any(axis=1))


def _reasons(column: RawColumn) -> pl.Series:
    """Why each row's tags cannot be read, or null."""
    if column.stored is None:
        return pl.repeat(None, len(column.cells), dtype=pl.String, eager=True)
    return column.stored


def differs(ours: RawColumn, theirs: RawColumn, spec: ColumnSpec) -> pl.Series:
    """Whether the two disagree on each row."""
    if spec.as_dates and not spec.grouping and spec.role != "label":
        our_dates = read_dates(ours.cells, spec.date_style)
        return our_dates.ne_missing(read_dates(theirs.cells, spec.date_style))
    if ours.numbers is None or theirs.numbers is None or spec.grouping:
        return _values_differ(ours, theirs, spec)
    if isinstance(spec.holds, ScoresOfClasses):
        return _scores_differ(ours.numbers, theirs.numbers)
    if isinstance(spec.holds, Tags):
        # An empty cell says that the row has no class, so it can disagree.
        other_classes = ours.numbers.fill_null([]) != theirs.numbers.fill_null([])
        return other_classes | (_reasons(ours).is_null() != _reasons(theirs).is_null())
    return widen(ours.numbers).ne_missing(widen(theirs.numbers))


def cells_to_quote(column: RawColumn, spec: ColumnSpec) -> pl.Series:
    """What a message shows of each row."""
    if spec.holds is None:
        return column.cells
    if isinstance(spec.holds, Tags):
        assert column.numbers is not None
        names = pl.element().replace_strict(dict(enumerate(spec.holds.classes)))
        return _reasons(column).fill_null(column.numbers.list.eval(names).list.join("|"))
    return _reasons(column)
