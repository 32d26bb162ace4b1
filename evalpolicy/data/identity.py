"""Ids that repeat, and rows that tuning and judging share.

Hashes find the suspects, a range of them at a time so that memory stays bounded. Only suspects are read as text.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial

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
_Hashes = Callable[[pl.DataFrame], pl.Series]
_NEARLY_ALL = 0.9
_ENOUGH_TO_COMPARE = 100_000
_IN_32_BITS = pl.col("score").cast(pl.Float32)
_IN_64_BITS = pl.col("score").cast(pl.Float64)
_PRECISIONS = (_IN_64_BITS.round(6), _IN_32_BITS, _IN_64_BITS)
_TUNING_REMEDY = "Tune on rows that are held apart from the judged ones."


def _sorted_hashes(rows: Rows, hashes_of: _Hashes, shares: int) -> Iterator[Ints]:
    for share in range(shares):

        def tally(frame: pl.DataFrame, share: int = share) -> list[Ints]:
            hashes = hashes_of(frame)
            return [(hashes if shares == 1 else hashes.filter(hashes % shares == share)).to_numpy()]

        hashes = np.concatenate(rows.fold(tally, operator.add))
        hashes.sort()
        yield hashes


def _side_by_side(judged: Rows, tuning: Rows, hashes_of: _Hashes) -> Iterator[tuple[Ints, Ints]]:
    shares = max(judged.survey.judged, tuning.survey.judged) // HASHES_AT_ONCE + 1
    return zip(_sorted_hashes(judged, hashes_of, shares), _sorted_hashes(tuning, hashes_of, shares), strict=True)


def _shared(ours: Ints, theirs: Ints) -> Ints:
    """Those of our sorted hashes that are among theirs."""
    if not len(theirs):
        return theirs
    return np.asarray(ours[theirs[np.searchsorted(theirs[:-1], ours)] == ours])


def _suspects(rows: Rows, role: str, hashes: Ints) -> pl.DataFrame:
    def tally(batch: Batch) -> list[pl.DataFrame]:
        found = pl.DataFrame({"text": batch.identity(role), "place": batch.block.frame[PLACE]})
        return [found.filter(batch.frame[role].is_in(pl.Series(hashes).implode())).drop_nulls()]

    frames: list[pl.DataFrame] = rows.fold_batches(tally, operator.add)
    return pl.concat(frames)


def repeated_ids(rows: Rows) -> Faults:
    faults = Faults()
    for hashes in _sorted_hashes(rows, operator.itemgetter("id"), rows.survey.judged // HASHES_AT_ONCE + 1):
        if len(twice := hashes[1:][hashes[1:] == hashes[:-1]]):
            found = _suspects(rows, "id", twice).filter(pl.col("text").is_duplicated())
            faults += Faults.at(repeated_id(rows.plan.policy.roles["id"]), found["place"], found["text"])
    return faults


def _row_hashes(score: pl.Expr, frame: pl.DataFrame) -> pl.Series:
    return frame.select(score, "positive").hash_rows()


def _content(rows: Rows) -> int:
    """The same for the same labels and scores, in any order, format, precision or grouping into counts."""

    def tally(frame: pl.DataFrame) -> int:
        hashes = _row_hashes(_IN_32_BITS, frame).to_numpy()
        return int((hashes * frame["count"].to_numpy().astype(np.uint64) if "count" in frame else hashes).sum())

    return int(rows.fold(tally, operator.add)) % 2**64


def _refuse_shared(judged: Rows, tuning: Rows, role: str) -> None:
    for ours, theirs in _side_by_side(judged, tuning, operator.itemgetter(role)):
        if len(both := _shared(ours, theirs)):
            first, second = (_suspects(rows, role, both)["text"].unique() for rows in (judged, tuning))
            if len(shared := first.filter(first.is_in(second.implode())).sort()):
                names = listing(map(quote, shared.head(SHOWN + 1)), most=SHOWN + 1)
                message = f"{tuning.name} and {judged.name} share the same {counted(len(shared), role)}"
                raise DataError(Problem(f"{message}, such as {names}", _TUNING_REMEDY))


def _sampled_hashes(score: pl.Expr, one_in: int, frame: pl.DataFrame) -> pl.Series:
    hashes = _row_hashes(score, frame)
    return hashes.filter(hashes // 2**32 % one_in == 0)


def _refuse_recurring(judged: Rows, tuning: Rows) -> None:
    """Where scores seldom repeat, a label and a score are nearly as good as an id.

    A copy may have been rounded, so scores are compared at the coarsest precision that still tells rows apart.
    """
    one_in = min(judged.survey.judged, tuning.survey.judged) // _ENOUGH_TO_COMPARE + 1
    for score in _PRECISIONS:
        sizes = np.zeros(2)
        distinct = np.zeros(2)
        recurring = 0
        for sides in _side_by_side(judged, tuning, partial(_sampled_hashes, score, one_in)):
            ours, theirs = map(np.unique, sides)
            sizes += [len(side) for side in sides]
            distinct += [len(ours), len(theirs)]
            recurring += len(_shared(ours, theirs))
        if (distinct < _NEARLY_ALL * sizes).any():
            continue
        if 2 * recurring > sizes.min():
            shared = f"about {recurring * one_in:,} rows" if one_in > 1 else counted(recurring, "row")
            message = f"{tuning.name} and {judged.name} share {shared}, by their labels and scores"
            raise DataError(Problem(message, f"{_TUNING_REMEDY} If they are, name columns.id to show it."))
        return


def check_disjoint(judged: Rows, tuning: Rows) -> None:
    """Refuse tuning rows that are also judged, as far as that can be seen."""
    roles = [role for role in ("id", "cluster") if role in judged.plan.keys]
    for role in roles:
        _refuse_shared(judged, tuning, role)
    if not roles:
        if _content(judged) == _content(tuning):
            raise DataError(Problem(f"{tuning.name} holds the same rows as {judged.name}", _TUNING_REMEDY))
        _refuse_recurring(judged, tuning)
