"""Ids that repeat.

Hashes find the suspects, a share of them at a time so that memory stays bounded. Only suspects are
read as text.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.schema import Schema
from evalpolicy.data.validation.validate import Validated, identity_text
from evalpolicy.execution.partitions import Columns, Partitions
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.identifiers import repeated_id

RowHashes = Callable[[Batch], pl.Series]


def role_hashes(role: str, batch: Batch) -> pl.Series:
    """The hash of each row's id or cluster."""
    return batch.hashes[role]


def _hashes_in_share(
    hashes_of: RowHashes, share: int, share_count: int, batch: Batch
) -> list[Ints]:
    hashes = hashes_of(batch)
    if share_count > 1:
        hashes = hashes.filter(hashes % share_count == share)
    return [hashes.to_numpy()]


def shares_needed(dataset: Dataset) -> int:
    """In how many shares a dataset's hashes must be taken."""
    return dataset.profile.stored_rows // dataset.limits.hashes_at_once + 1


def _hash_column(hashes_of: RowHashes, batch: Batch) -> Columns:
    return {"hash": hashes_of(batch).to_numpy()}


def _split_by_share(share_count: int, columns: Columns) -> tuple[Ints, Columns]:
    return columns["hash"] % share_count, columns


def _shares(dataset: Dataset, hashes_of: RowHashes, share_count: int) -> Iterator[list[Ints]]:
    """Each share's hashes. Dask workers keep nothing, so there each share takes a pass."""
    if share_count == 1 or dataset.raw.executor.is_remote:
        for share in range(share_count):
            yield dataset.map_reduce(partial(_hashes_in_share, hashes_of, share, share_count), add)
        return
    partitions = Partitions(
        dataset.map(partial(_hash_column, hashes_of)),
        partial(_split_by_share, share_count),
        count=share_count,
        space=dataset.spill_space(),
        batch_rows=dataset.limits.batch_rows,
    )
    for share in range(share_count):
        yield [read()["hash"] for read in partitions.readers(share)]


def sorted_hashes(dataset: Dataset, hashes_of: RowHashes, share_count: int) -> Iterator[Ints]:
    """Each share of the rows' hashes, in ascending order."""
    for pieces in _shares(dataset, hashes_of, share_count):
        hashes = np.concatenate(pieces or [np.zeros(0, np.uint64)])
        pieces.clear()
        hashes.sort()
        yield hashes


def _rows_with(schema: Schema, role: str, hashes: Ints, validated: Validated) -> list[pl.DataFrame]:
    text = identity_text(validated.cells, schema, role)
    rows = pl.DataFrame({"text": text, "place": validated.cells.places})
    return [rows.filter(text.hash().is_in(pl.Series(hashes).implode())).drop_nulls()]


def rows_with_hashes(dataset: Dataset, role: str, hashes: Ints) -> pl.DataFrame:
    """The `text` and `place` of the ids or clusters that have some hashes."""
    frames: list[pl.DataFrame] = dataset.map_reduce_cells(
        partial(_rows_with, dataset.schema, role, hashes), add
    )
    return pl.concat(frames)


def _fault_kind(dataset: Dataset) -> FaultKind:
    kind = repeated_id(dataset.policy.roles["id"])
    if len(dataset.sources["data"].paths) < 2:
        return kind
    remedy = f"{kind.remedy} If the files are several models' exports, use check --each."
    return replace(kind, remedy=remedy)


def repeated_ids(dataset: Dataset) -> Faults:
    """A fault for each row whose id another has too."""
    faults = Faults()
    for hashes in sorted_hashes(dataset, partial(role_hashes, "id"), shares_needed(dataset)):
        suspects = hashes[1:][hashes[1:] == hashes[:-1]]
        if len(suspects):
            repeated = rows_with_hashes(dataset, "id", suspects).filter(
                pl.col("text").is_duplicated()
            )
            faults += Faults.at(_fault_kind(dataset), repeated["place"], repeated["text"])
    return faults
