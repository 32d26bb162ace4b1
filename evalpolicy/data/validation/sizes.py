"""The count and weight columns."""

import polars as pl

from evalpolicy.data.cells import Cells, Column
from evalpolicy.data.profile import DataProfile
from evalpolicy.data.schema import Schema
from evalpolicy.io.numbers import widen

LARGEST_AMOUNT = 1e30
"""Of a weight or a cost, so that the products in a metric stay finite."""
SIZE_ROLES = ("count", "weight")
_LIKE_THOUSANDS = r"^\s*[1-9]\d{0,2}\.000\s*$"


def count_whole_counts(column: Column) -> int:
    """How many cells of the count column have no decimal point."""
    cells = column.raw.cells
    if cells.dtype != pl.String:
        return len(cells)
    return len(cells) - int(cells.str.contains(".", literal=True).sum())


def _size(column: Column, role: str) -> pl.Series:
    sizes = widen(column.finite_numbers(role))
    is_negative = sizes < 0
    is_huge = sizes > LARGEST_AMOUNT
    column.refuse(is_negative, f"a negative {role}", f"A {role} is 0 or more.")
    column.refuse(is_huge, f"a {role} above {LARGEST_AMOUNT:g}", "Scale the column down.")
    if is_negative.any() or is_huge.any():
        # The run goes on to find other faults, and refused sizes must not overflow its sums.
        return sizes.abs().clip(0, LARGEST_AMOUNT)
    return sizes


def _check_counts(column: Column, counts: pl.Series, profile: DataProfile) -> None:
    column.refuse(counts != counts.floor(), "a fractional count", "Use weight for fractions.")
    if column.raw.cells.dtype == pl.String:
        is_doubtful = column.raw.cells.str.contains(_LIKE_THOUSANDS) & (counts < 1000)
        what = "a count that could be in thousands"
        profile.counts_like_thousands = column.faults_at(is_doubtful, what, "Write 1000, or 1.")


def read_sizes(cells: Cells, schema: Schema, profile: DataProfile) -> dict[str, pl.Series]:
    """Those of the two that the policy names, by role."""
    keys = schema.role_keys
    sizes = {role: _size(cells.column(keys[role]), role) for role in SIZE_ROLES if role in keys}
    profile.stored_rows = len(cells)
    profile.rows = len(cells)
    if "count" in sizes:
        _check_counts(cells.column(keys["count"]), sizes["count"], profile)
        profile.rows = float(sizes["count"].sum())
    return sizes
