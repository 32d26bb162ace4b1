"""The thresholds that a search has singled out, and the choice among them."""

import math
from collections.abc import Sequence

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.compare import Unit, slack
from evalpolicy.engine.candidates import FLAG_ALL, FLAG_NONE
from evalpolicy.engine.counting.curve import ThresholdChunk
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.rules.status import PASS, WAIVED
from evalpolicy.engine.search.neighbourhood import Neighbourhood
from evalpolicy.frozen import frozen


@frozen
class Choice:
    """One threshold of a curve."""

    threshold: float
    neighbourhood: Neighbourhood
    """It is kept for the outlook, since a long curve is not."""
    status: int = PASS
    """PASS, WAIVED or UNMET."""
    loss: float = 0.0
    """What the search minimises. It is infinite where that is undefined."""

    @staticmethod
    def of(
        chunk: ThresholdChunk, candidate: int, *, status: int = PASS, loss: float = 0.0
    ) -> "Choice":
        """One candidate of a chunk."""
        threshold = chunk.thresholds.threshold_of(candidate)
        return Choice(threshold, Neighbourhood.around(chunk, candidate), status, loss)

    @property
    def table(self) -> ConfusionTable:
        """That of all the rows, with the threshold as a `SingleDecision`."""
        candidates = np.array([FLAG_NONE, self.neighbourhood.centre, FLAG_ALL])
        return self.neighbourhood.table.of_candidates(candidates)

    @property
    def rules_hold(self) -> bool:
        """Whether every rule passes or is waived there."""
        return self.status <= WAIVED


def ties_with(losses: Floats | float, least: Floats | float, unit: Unit) -> Bools:
    """Whether each loss is as good as the least, but for rounding."""
    return np.asarray(losses <= least + slack(least, unit))


def _tied_for_least(losses: Floats, unit: Unit) -> list[int]:
    """The positions of the least losses.

    Of those that are exactly equal, only the first, which flags fewest rows.
    """
    least = float(np.fmin.reduce(losses))
    if not math.isfinite(least):
        return [0]
    tied = ties_with(losses, least, unit).nonzero()[0]
    if len(tied) > 1:
        tied = tied[np.unique(losses[tied], return_index=True)[1]]
    return list(tied.tolist())


def shortlist(
    chunk: ThresholdChunk,
    losses: Floats,
    unit: Unit,
    *,
    among: Ints | None = None,
    status: int = PASS,
) -> list[Choice]:
    """Those of a chunk's candidates, or of some `among` them, that could be the best of the whole
    curve.
    """
    if among is not None:
        losses = losses[among]
    if not len(losses):
        return []
    choices = []
    for position in _tied_for_least(losses, unit):
        candidate = position if among is None else int(among[position])
        loss = float(losses[position])
        choices.append(
            Choice.of(chunk, candidate, status=status, loss=math.inf if math.isnan(loss) else loss)
        )
    return choices


def best_of(choices: Sequence[Choice], unit: Unit) -> Choice:
    """The least loss. A tie goes to where the rules hold best, and then to fewer flags."""
    least = min(choice.loss for choice in choices)
    tied = [each for each in choices if each.loss == least or ties_with(each.loss, least, unit)]
    return min(tied, key=lambda choice: (choice.status, -choice.threshold))


def best_where_rules_hold(choices: Sequence[Choice], unit: Unit) -> Choice | None:
    """The same among those that pass, or failing that among those that a waiver lets through."""
    for status in (PASS, WAIVED):
        if holding := [choice for choice in choices if choice.status == status]:
            return best_of(holding, unit)
    return None
