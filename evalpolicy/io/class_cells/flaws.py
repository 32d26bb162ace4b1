"""Why cells cannot be read."""

from collections.abc import Callable

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Ints
from evalpolicy.io.nested import valid_text
from evalpolicy.words import shorten

EMPTY = "an empty cell"
ONLY_GAPS = "no score for any class"
NO_ANSWER = "a word that stands for no answer"
"""These three reasons are no fault where the policy lists such cells under `undecided`."""


class WrongKind(Exception):
    """A column whose type can hold nothing of what is wanted."""

    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(what, remedy)
        self.what = what
        """It ends the sentence "The column ..."."""
        self.remedy = remedy


def shown(name: str) -> str:
    """A name from the data, short enough to leave room in a reason."""
    return valid_text(shorten(name, 36)) or "a blank"


class Flaws:
    """The first reason that was found against each row.

    They become faults only in validation, which knows the rows that the policy leaves out.
    """

    def __init__(self, height: int) -> None:
        self._reasons: list[str | None] = [None]
        self._codes = np.zeros(height, np.int32)

    @property
    def is_flawed(self) -> Bools:
        """Whether each row has a reason against it."""
        return np.asarray(self._codes > 0)

    def note(self, rows: Ints | Bools | int, reason: str) -> None:
        """Note one reason against some rows."""
        self._codes[rows] = np.where(self._codes[rows], self._codes[rows], len(self._reasons))
        self._reasons.append(reason)

    def note_each(self, rows: Ints, details: Ints, word: Callable[[int], str]) -> None:
        """Note a reason against each row, which `word` gives once for each distinct detail."""
        rows, firsts = np.unique(rows, return_index=True)
        is_new = self._codes[rows] == 0
        distinct, codes = np.unique(details[firsts][is_new], return_inverse=True)
        self._codes[rows[is_new]] = codes + len(self._reasons)
        self._reasons += map(word, distinct.tolist())

    def reasons(self) -> pl.Series | None:
        """Each row's reason, or null. None if no row has one."""
        if not self._codes.any():
            return None
        return pl.Series(self._reasons, dtype=pl.String).gather(self._codes)
