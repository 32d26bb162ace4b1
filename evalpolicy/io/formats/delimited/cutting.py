"""The few wanted columns of a wide table, cut out before Polars parses them.

Polars goes through every field of a row, whichever columns it is asked for. The separators have been
found already, so taking the wanted fields out first is quicker.
"""

from dataclasses import replace

import numpy as np

from evalpolicy.arrays import Bools, concatenated_ranges
from evalpolicy.io.formats.chunks import NEWLINE
from evalpolicy.io.formats.delimited.layout import Layout
from evalpolicy.io.formats.delimited.records import Records

# Cutting repays only where a table has so many times the wanted columns, and their bytes.
_TIMES_THE_COLUMNS = 32
_TIMES_THE_BYTES = 16


def cut_out_columns(layout: Layout, records: Records, keep: Bools) -> tuple[Layout, bytes] | None:
    """The kept records as a table of only the wanted columns, or None if that would not repay."""
    columns = sorted(set(layout.positions.values()))
    if not columns or not keep.any() or layout.width < _TIMES_THE_COLUMNS * len(columns):
        return None
    # Neighbouring columns are cut out as one piece, with the mark that ends it.
    firsts = [column for column in columns if column - 1 not in columns]
    lasts = [column for column in columns if column + 1 not in columns]
    indices = np.flatnonzero(keep)
    starts = np.column_stack([records.field_ends(indices, first - 1) + 1 for first in firsts])
    stops = np.column_stack([records.field_ends(indices, last) + 1 for last in lasts])
    line_stops = (stops - starts).sum(axis=1).cumsum()
    if len(records.data) < _TIMES_THE_BYTES * line_stops[-1]:
        return None
    text = np.frombuffer(records.data, np.uint8)
    cut_out = text.take(concatenated_ranges(starts.ravel(), stops.ravel()))
    cut_out[line_stops - 1] = NEWLINE
    narrow = replace(
        layout,
        names=[layout.names[column] for column in columns],
        positions={key: columns.index(column) for key, column in layout.positions.items()},
    )
    return narrow, cut_out.tobytes()
