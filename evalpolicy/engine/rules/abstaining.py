"""The guard against passing by abstaining."""

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.metrics import BY_NAME, CELLS, UNDECIDED_CELLS, quotient
from evalpolicy.metrics.metric import MARGINS
from evalpolicy.policy import Measure
from evalpolicy.policy.undecided import is_guarded_by_class

UNDECIDED_RATE = Measure(BY_NAME["undecided_rate"])
_UNDECIDED_OF = {"positives": "up", "negatives": "un"}
_SHARE_OF = {
    rows: Query.of([quotient(pl.col(cell), pl.col(rows))]) for rows, cell in _UNDECIDED_OF.items()
}


def undecided_share(table: ConfusionTable) -> Floats:
    """At each entry, the share of the rows that are undecided, or of their weight if that is more."""
    of_rows = table.total(UNDECIDED_CELLS) / np.maximum(table.counting("wrong").total(CELLS), 1)
    return np.fmax(of_rows, table.values([UNDECIDED_RATE])[UNDECIDED_RATE])


def undecided_share_of(table: ConfusionTable, rows: str) -> Floats:
    """The same among the "positives" or the "negatives" alone."""
    table = table.counting("wrong")
    of_rows = table.total([_UNDECIDED_OF[rows]]) / np.maximum(table.total(MARGINS[rows]), 1)
    (of_weight,) = table.select(_SHARE_OF[rows])
    return np.fmax(of_rows, of_weight)


def guarded_share(measure: Measure, table: ConfusionTable) -> Floats:
    """At each entry, the undecided share that the guard holds against one half."""
    share = undecided_share(table)
    if not is_guarded_by_class(measure):
        return share
    for rows in _UNDECIDED_OF:
        if measure.rows_read in (rows, "rows"):
            share = np.fmax(share, undecided_share_of(table, rows))
    return share
