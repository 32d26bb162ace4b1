"""The steps from a raw batch to a `Batch`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats, smallest_int_type
from evalpolicy.data.batch import Batch
from evalpolicy.data.cells import Cells
from evalpolicy.data.filters import refuse_unknown_cells
from evalpolicy.data.membership import sum_by_class
from evalpolicy.data.profile import DataProfile
from evalpolicy.data.scale import sign_of
from evalpolicy.data.schema import Schema
from evalpolicy.data.strata import BatchStrata, StratumSizes
from evalpolicy.data.validation.costs import count_false_alarms_that_pay, read_costs
from evalpolicy.data.validation.labels import LabelReader, label_outlines
from evalpolicy.data.validation.outputs import (
    count_unlike,
    count_unscored,
    profile_scores,
    profile_top_scores,
    read_outputs,
    refuse_rows_that_the_baseline_lacks,
)
from evalpolicy.data.validation.selection import note_all_rows, select_rows
from evalpolicy.data.validation.sizes import read_sizes
from evalpolicy.frozen import frozen
from evalpolicy.io.identifiers import cluster_text, id_text
from evalpolicy.io.raw import RawBatch
from evalpolicy.limits import Limits
from evalpolicy.policy.keys.cuts import Periods
from evalpolicy.policy.task import Class, Task


@frozen
class LocalBatch:
    """A batch that still has its own numbers for the strata, and its own precision for the scores."""

    batch: Batch
    strata: dict[int, BatchStrata]


@frozen
class Validated:
    """What came of one raw batch."""

    cells: Cells
    """The judged rows as they were read."""
    rows: LocalBatch | None
    """None if no row is judged."""
    profile: DataProfile
    """It holds the faults. A run that has any stops once the first pass ends."""


def identity_text(cells: Cells, schema: Schema, role: str) -> pl.Series:
    """Each row's id or cluster, as the text by which it is compared."""
    stored = cells.column(schema.role_keys[role]).raw.cells
    if role == "cluster":
        return cluster_text(stored)
    return id_text(stored)


def _hash_identities(cells: Cells, schema: Schema) -> dict[str, pl.Series]:
    hashes = {}
    for role in schema.identifying_roles:
        text = identity_text(cells, schema, role)
        cells.column(schema.role_keys[role]).refuse(
            text.is_null(), f"no {role}", f"Give every row its {role}."
        )
        hashes[role] = text.hash()
    return hashes


def _refuse_what_cannot_be_cut(cells: Cells, schema: Schema) -> None:
    for grouping in schema.groupings:
        if isinstance(grouping.cut, Periods):
            cells.column(grouping.key).moments()
        elif grouping.cut is not None:
            cells.column(grouping.key).refuse_odd_numbers()


def _divide_into_strata(batch: Batch, cells: Cells, schema: Schema) -> LocalBatch:
    _refuse_what_cannot_be_cut(cells, schema)
    for row_slice in schema.slices:
        refuse_unknown_cells(row_slice.where, cells, schema)
    codes = {}
    strata = {}
    for number, stratification in enumerate(schema.stratifications):
        row_codes, strata[number] = stratification.divide(cells)
        codes[number] = pl.Series(
            row_codes.astype(smallest_int_type(strata[number].code_count), copy=False)
        )
    return LocalBatch(replace(batch, strata=codes), strata)


def _read_two_classes(
    cells: Cells, schema: Schema, profile: DataProfile, row_counts: pl.Series | None
) -> Batch:
    labels = LabelReader(cells, schema, profile, row_counts)
    return read_outputs(cells, schema, labels, labels.true_labels())


def _read_rows(cells: Cells, schema: Schema, profile: DataProfile) -> LocalBatch:
    sizes = read_sizes(cells, schema, profile)
    refuse_rows_that_the_baseline_lacks(cells, schema)
    if schema.policy.has_classes:
        from evalpolicy.data.validation.class_outputs import read_class_columns

        no_positives = pl.repeat(False, len(cells), eager=True)
        batch = Batch(no_positives, classes=read_class_columns(cells, schema, profile))
    else:
        batch = _read_two_classes(cells, schema, profile, sizes.get("count"))
    costs = read_costs(cells, Task(schema.policy.cell_costs), batch)
    batch = replace(batch, sizes=sizes, costs=costs, hashes=_hash_identities(cells, schema))
    if schema.may_pool_exports and True in profile.has_label_column:
        profile.label_outlines = label_outlines(batch, cells, schema)
    return _divide_into_strata(batch, cells, schema)


def _sum_by_class(batch: Batch, values: pl.Series | None) -> Counter[Class]:
    """The sum of some values, or the number of rows, in each class."""
    sums: dict[Class, float] = {}
    for truth in Class:
        is_of_class = batch.is_of_class(truth)
        sums[truth] = float(
            is_of_class.sum() if values is None else values.filter(is_of_class).sum()
        )
    return Counter(sums)


def _stratum_sizes(batch: Batch, row_codes: pl.Series, own: BatchStrata) -> StratumSizes:
    # A row's key is twice its code, plus its class.
    keys = row_codes.to_numpy().astype(smallest_int_type(2 * own.code_count))
    keys += keys
    keys += batch.is_positive.to_numpy()

    def by_class_and_stratum(values: pl.Series | None) -> Floats:
        weights = None if values is None else values.to_numpy()
        sums = np.bincount(keys, weights, 2 * own.code_count).astype(np.float64)
        return np.asarray(sums.reshape(-1, 2)[own.codes].T)

    rows = by_class_and_stratum(batch.count)
    weight = rows
    if batch.weight is not None:
        weight = by_class_and_stratum(batch.weighted())
    has_rows = np.flatnonzero(rows.any(axis=0))
    strata = [own.strata[index] for index in has_rows.tolist()]
    return StratumSizes(strata, rows[:, has_rows], weight[:, has_rows])


def _weights_by_class(batch: Batch, weights: pl.Series) -> tuple[Counter[Class], Counter[Class]]:
    """The sum of the weights in each class, and that of their squares."""
    sums = {}
    squares = {}
    for truth in Class:
        is_of_class = batch.is_of_class(truth)
        each = weights.filter(is_of_class)
        counted = each
        if batch.count is not None:
            counted = each * batch.count.filter(is_of_class)
        sums[truth] = float(counted.sum())
        squares[truth] = float(np.einsum("i,i", counted.to_numpy(), each.to_numpy()))
    return Counter(sums), Counter(squares)


def _profile_rows(rows: LocalBatch, schema: Schema, profile: DataProfile, limits: Limits) -> None:
    batch = rows.batch
    profile.class_rows = _sum_by_class(batch, batch.count)
    profile.class_weight = profile.class_rows
    if batch.weight is not None:
        profile.class_weight, profile.class_squared_weight = _weights_by_class(batch, batch.weight)
    for number, strata in rows.strata.items():
        profile.strata[number] = _stratum_sizes(batch, batch.strata[number], strata)
    if batch.classes is not None:
        counts = None if batch.count is None else batch.count.to_numpy()
        shape = (len(schema.policy.classes), 1)
        profile.rows_of_classes = sum_by_class(batch.classes.truth.pairs, counts, None, shape)[:, 0]
        profile.top_scores = profile_top_scores(batch.classes, sample_stride=limits.sample_stride)
    profile.scores = profile_scores(
        batch, sign=sign_of(schema.policy), sample_stride=limits.sample_stride
    )
    profile.unscored = count_unscored(batch)
    if schema.has_baseline:
        profile.unlike_baseline = count_unlike(batch)
    profile.false_alarms_that_pay = count_false_alarms_that_pay(
        batch, Task(schema.policy.cell_costs)
    )


def validate(raw: RawBatch, schema: Schema, *, profile_with: Limits | None = None) -> Validated:
    """Select a batch's judged rows, and check and encode them.

    Only the first pass needs their whole profile.
    """
    cells = Cells(raw, schema.columns)
    profile = DataProfile(raw.log)
    note_all_rows(cells, schema, profile)
    select_rows(cells, schema, profile)
    if profile_with is not None and len(cells) and schema.outputs_named_as_the_label:
        from evalpolicy.data.validation.copies import is_unlike_labels

        profile.unlike_labels = int(is_unlike_labels(cells, schema))
    rows = None
    if len(cells):
        rows = _read_rows(cells, schema, profile)
        if profile_with is not None:
            _profile_rows(rows, schema, profile, profile_with)
    if cells.faults:
        profile.log = replace(raw.log, faults=sum(cells.faults, raw.log.faults))
    return Validated(cells, rows, profile)
