"""Ids that repeat, and rows that tuning and judging share.

Hashes find the suspects, a range of them at a time so that memory stays bounded. Only suspects are read as text.
"""

import operator
from collections.abc import Iterator

import numpy as np
import polars as pl

from evalpolicy.compare import Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.blocks import PLACE
from evalpolicy.data.faults import SHOWN, Faults
from evalpolicy.data.join import repeated_id
from evalpolicy.data.rows import Rows
from evalpolicy.errors import DataError, Problem
from evalpolicy.words import counted, listing, quote

HASHES_AT_ONCE = 2**24


def _sorted_hashes(rows: Rows, role: str, shares: int) -> Iterator[Ints]:
    for share in range(shares):

        def tally(frame: pl.DataFrame, share: int = share) -> list[Ints]:
            hashes = frame[role] if shares == 1 else frame[role].filter(frame[role] % shares == share)
            return [hashes.to_numpy()]

        hashes = np.concatenate(rows.fold(tally, operator.add))
        hashes.sort()
        yield hashes


def _suspects(rows: Rows, role: str, hashes: Ints) -> pl.DataFrame:
    def tally(batch: Batch) -> list[pl.DataFrame]:
        found = pl.DataFrame({"text": batch.identity(role), "place": batch.block.frame[PLACE]})
        return [found.filter(batch.frame[role].is_in(pl.Series(hashes).implode())).drop_nulls()]

    frames: list[pl.DataFrame] = rows.fold_batches(tally, operator.add)
    return pl.concat(frames)


def repeated_ids(rows: Rows) -> Faults:
    faults = Faults()
    for hashes in _sorted_hashes(rows, "id", rows.survey.judged // HASHES_AT_ONCE + 1):
        if len(twice := hashes[1:][hashes[1:] == hashes[:-1]]):
            found = _suspects(rows, "id", twice).filter(pl.col("text").is_duplicated())
            faults += Faults.at(repeated_id(rows.plan.policy.roles["id"]), found["place"], found["text"])
    return faults


def _content(rows: Rows) -> int:
    """The same for the same labels and scores, in any order, format, precision or grouping into counts."""

    def tally(frame: pl.DataFrame) -> int:
        hashes = frame.select(pl.col("score").cast(pl.Float32), "positive").hash_rows().to_numpy()
        return int((hashes * frame["count"].to_numpy().astype(np.uint64) if "count" in frame else hashes).sum())

    return int(rows.fold(tally, operator.add)) % 2**64


def check_disjoint(judged: Rows, tuning: Rows) -> None:
    remedy = "Tune on rows that are held apart from the judged ones."
    shares = max(judged.survey.judged, tuning.survey.judged) // HASHES_AT_ONCE + 1
    for role in (role for role in ("id", "cluster") if role in judged.plan.keys):
        for ours, theirs in zip(*(_sorted_hashes(rows, role, shares) for rows in (judged, tuning)), strict=True):
            if len(theirs) and len(both := ours[theirs[np.searchsorted(theirs[:-1], ours)] == ours]):
                first, second = (_suspects(rows, role, both)["text"].unique() for rows in (judged, tuning))
                if len(shared := first.filter(first.is_in(second.implode())).sort()):
                    names = listing(map(quote, shared.head(SHOWN + 1)), most=SHOWN + 1)
                    message = (
                        f"{tuning.name} and {judged.name} share the same {counted(len(shared), role)}, such as {names}"
                    )
                    raise DataError(Problem(message, remedy))
    if not judged.plan.keys.keys() & {"id", "cluster"} and _content(judged) == _content(tuning):
        raise DataError(Problem(f"{tuning.name} holds the same rows as {judged.name}", remedy))
