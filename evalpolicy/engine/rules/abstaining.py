"""The guard against passing by abstaining."""

from functools import reduce

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.metrics import CELLS, UNDECIDED_CELLS, quotient
from evalpolicy.metrics.columns import negatives, positives, total
from evalpolicy.metrics.metric import MARGINS
from evalpolicy.policy import Measure
from evalpolicy.policy.measure import Rows
from evalpolicy.policy.undecided import is_guarded_within_a_class

CELLS_OF = {"positives": MARGINS["positives"], "negatives": MARGINS["negatives"], "rows": CELLS}
UNDECIDED_CELLS_OF = {"positives": ("up",), "negatives": ("un",), "rows": UNDECIDED_CELLS}
_SHARE_OF_WEIGHT = {
    "positives": Query.of([quotient(pl.col("up"), positives)]),
    "negatives": Query.of([quotient(pl.col("un"), negatives)]),
    "rows": Query.of([quotient(pl.col("up") + pl.col("un"), total)]),
}


def undecided_share_of_weight(table: ConfusionTable, rows: Rows) -> Floats:
    """At each entry, the share of some rows' weight that is undecided, or 0 where they have none."""
    (share,) = table.counting("wrong").select(_SHARE_OF_WEIGHT[rows])
    return np.nan_to_num(share)


def undecided_share(table: ConfusionTable, rows: Rows = "rows") -> Floats:
    """At each entry, the share of some rows that are undecided, or of their weight if that is more."""
    table = table.counting("wrong")
    of_rows = table.total(UNDECIDED_CELLS_OF[rows]) / np.maximum(table.total(CELLS_OF[rows]), 1)
    return np.maximum(of_rows, undecided_share_of_weight(table, rows))


def guarded_rows(measure: Measure) -> list[Rows]:
    """The sets of rows of which, with no cap, at most half may be undecided."""
    if not is_guarded_within_a_class(measure):
        return ["rows"]
    if measure.rows_read == "rows":
        return ["rows", "positives", "negatives"]
    return ["rows", measure.rows_read]


def guarded_share(measure: Measure, table: ConfusionTable) -> Floats:
    """At each entry, the undecided share that the guard holds against one half."""
    return reduce(np.maximum, (undecided_share(table, rows) for rows in guarded_rows(measure)))
