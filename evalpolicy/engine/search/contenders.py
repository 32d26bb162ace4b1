"""The choice among thresholds in many groups at once, by the order of the search for one."""

import math
from collections.abc import Sequence

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints, Scores, run_starts
from evalpolicy.compare import Unit, slack
from evalpolicy.engine.rules.status import PASS, UNMET, WAIVED
from evalpolicy.frozen import frozen
from evalpolicy.policy import Search


def tied_for_least(losses: Floats, among: Bools, starts: Ints, unit: Unit) -> Ints:
    """The positions of each group's least losses, among some. Groups begin at `starts`."""
    if not among.any():
        return np.zeros(0, int)
    losses = np.where(among, losses, math.inf)
    least = np.minimum.reduceat(losses, starts)
    highest_tied = (least + slack(least, unit)).repeat(np.diff(starts, append=len(losses)))
    return np.flatnonzero((losses <= highest_tied) & among)


@frozen
class Contenders:
    """Thresholds of any groups, in the order of the groups and from the highest down in each."""

    group: Ints
    threshold: Scores
    """Minus infinity flags all, and is no choice: a threshold that does the same is listed too."""
    loss: Floats
    """What the search minimises. It is infinite where that is undefined."""
    status: Ints
    """PASS, WAIVED or UNMET."""

    def take(self, positions: Ints) -> "Contenders":
        """Some of them."""
        return Contenders(
            self.group[positions],
            self.threshold[positions],
            self.loss[positions],
            self.status[positions],
        )

    @staticmethod
    def of_chunks(chunks: Sequence["Contenders"]) -> "Contenders":
        """Those of chunks that come from the highest thresholds down."""
        together = Contenders(
            np.concatenate([chunk.group for chunk in chunks]),
            np.concatenate([chunk.threshold for chunk in chunks]),
            np.concatenate([chunk.loss for chunk in chunks]),
            np.concatenate([chunk.status for chunk in chunks]),
        )
        return together.take(np.argsort(together.group, kind="stable"))

    def _has_best_status(self, among: Bools, starts: Ints) -> Bools:
        """Whether each is among some, and no other of those in its group has a better status."""
        best = np.minimum.reduceat(np.where(among, self.status, UNMET), starts)
        return np.asarray(among & (self.status == best.repeat(np.diff(starts, append=len(among)))))

    def shortlist(self, unit: Unit) -> "Contenders":
        """Those that could be the best of their group on the whole curve."""
        starts = run_starts(self.group)
        is_choice = self.threshold > -math.inf
        tied = [
            tied_for_least(self.loss, is_choice & (self.status == status), starts, unit)
            for status in (PASS, WAIVED, UNMET)
        ]
        return self.take(np.sort(np.concatenate(tied)))

    def best(self, search: Search) -> Ints:
        """The position of each group's least loss.

        A tie goes to where the rules hold best, and then to fewer flags.
        """
        starts = run_starts(self.group)
        may_win = self.threshold > -math.inf
        if search.among_passing:
            may_win = self._has_best_status(may_win, starts)
        is_tied = np.zeros(len(may_win), bool)
        is_tied[tied_for_least(self.loss, may_win, starts, search.objective.unit)] = True
        winners = np.flatnonzero(self._has_best_status(is_tied, starts))
        return np.asarray(winners[run_starts(self.group[winners])])
