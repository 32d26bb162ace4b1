"""A sample of a file's rows, with all their columns."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.execution.executor import in_order
from evalpolicy.io.raw import Part
from evalpolicy.io.whole_rows import WholeRows, stack_whole_rows
from evalpolicy.policy.keys.classes import MOST_CLASSES
from evalpolicy.starter import names

_MOST_ROWS = 10_000
_FEWEST_ROWS = 200
_MOST_CELLS = 1_000_000
_FEW_VALUES = 20


class _RareValues:
    """Finds the first row that has each value, in the columns that may hold classes."""

    def __init__(self) -> None:
        self._seen = defaultdict[str, set[object]](set)
        self._with_too_many: set[str] = set()

    def _first_rows(self, name: str, column: pl.Series) -> list[int]:
        most = _FEW_VALUES
        if names.truth_rank(name) or names.is_an_answer(name):
            most = MOST_CLASSES
        first_rows = column.arg_unique()
        seen = self._seen[name]
        if max(len(first_rows), len(seen)) > most:
            self._with_too_many.add(name)
            return []
        rows = dict(zip(column.gather(first_rows), first_rows, strict=True))
        new_values = rows.keys() - seen
        seen |= new_values
        return [rows[value] for value in new_values]

    def first_rows(self, rows: WholeRows) -> list[int]:
        """Those of one more batch."""
        return [
            row
            for name, column in rows.columns.items()
            if name not in self._with_too_many and not column.dtype.is_nested()
            for row in self._first_rows(name, column)
        ]


def _thinned(rows: WholeRows, draws: Floats) -> tuple[WholeRows, Floats]:
    """The rows with the lowest draws, and all whose draw is negative."""
    wanted = min(max(_MOST_CELLS // max(len(rows.columns), 1), _FEWEST_ROWS), _MOST_ROWS)
    wanted += int(np.count_nonzero(draws < 0))
    if len(draws) <= wanted:
        return rows, draws
    kept = pl.Series(np.sort(np.argpartition(draws, wanted)[:wanted]))
    return rows.choose(lambda column: column.gather(kept)), draws[kept]


def sample_rows(parts: Sequence[Part]) -> WholeRows:
    """Random rows from all the parts. However rare a label is, one of them has it."""
    random = np.random.RandomState(0)
    rare_values = _RareValues()
    sample = WholeRows({})
    draws = np.zeros(0)
    for batch in in_order(read for part in parts for read in part.with_whole_rows().batches({})):
        assert batch.whole_rows is not None
        own_draws = random.random_sample(len(batch))
        own_draws[rare_values.first_rows(batch.whole_rows)] = -1
        rows, own_draws = _thinned(batch.whole_rows, own_draws)
        if len(draws):
            rows = stack_whole_rows([sample, rows], [len(draws), len(own_draws)])
        sample, draws = _thinned(rows, np.concatenate([draws, own_draws]))
    return sample
