"""Which of a batch's rows are judged."""

import polars as pl

from evalpolicy.data.cells import Cells
from evalpolicy.data.filters import matching_rows
from evalpolicy.data.profile import DataProfile
from evalpolicy.data.schema import Schema
from evalpolicy.data.validation.sizes import SIZE_ROLES, count_whole_counts
from evalpolicy.labels import label_key


def note_all_rows(cells: Cells, schema: Schema, profile: DataProfile) -> None:
    """Note what all the rows show about their columns, before any is left out."""
    for key, spec in schema.columns.items():
        if spec.grouping:
            profile.log.evidence.fractions |= {
                (key, spelling) for spelling in cells.column(key).categories.fractions
            }
    for key, listed in schema.listed_by_column.items():
        profile.listed_values_read |= {
            (key, value) for value in listed.intersection(cells.column(key).value_keys)
        }
    if "count" in schema.role_keys:
        profile.whole_counts = count_whole_counts(cells.column(schema.role_keys["count"]))


def _count_rows(cells: Cells, schema: Schema, chosen: pl.Series) -> float:
    """How many rows the chosen ones stand for.

    Their counts are not validated, so a bad one is taken for 1.
    """
    if "count" not in schema.role_keys:
        return float(chosen.sum())
    counts = cells.column(schema.role_keys["count"]).numbers.filter(chosen)
    return float(counts.fill_nan(1).fill_null(1).clip(0, 2**53).sum())


def select_rows(cells: Cells, schema: Schema, profile: DataProfile) -> None:
    """Leave out the rows of count or weight 0, and those that the policy's filter does not match."""
    for role in SIZE_ROLES:
        if role in schema.role_keys:
            cells.keep(cells.column(schema.role_keys[role]).numbers.ne_missing(0))
    where = schema.policy.where
    if not where:
        return
    matches = pl.Series(matching_rows(where, cells, schema))
    profile.left_out = _count_rows(cells, schema, ~matches)
    cells.keep(matches)
    for key in {label_key(condition.column) for condition in where if condition.values}:
        column = cells.column(key)
        counts = zip(column.value_keys, column.categories.counts(), strict=True)
        profile.listed_values_judged |= {(key, value) for value, count in counts if count}
