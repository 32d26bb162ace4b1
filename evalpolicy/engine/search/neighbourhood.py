"""A curve, thinned to the thresholds around one: all the nearest, and ever fewer further off."""

import numpy as np

from evalpolicy.engine.candidates import FLAG_ALL, FLAG_NONE, Thresholds
from evalpolicy.engine.counting.curve import ThresholdChunk
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.frozen import frozen

_DISTANCES = sorted({int(np.ceil(1.1**power)) for power in range(180)})
OFFSETS = np.array([*(-distance for distance in reversed(_DISTANCES)), 0, *_DISTANCES])
REACH = 100_000
"""How many thresholds of the curve a `Neighbourhood` spans on each side."""
KEPT_ON_A_SIDE = sum(distance <= REACH for distance in _DISTANCES)
_OFFSETS_IN_REACH = OFFSETS[np.abs(OFFSETS) <= REACH]


@frozen
class Neighbourhood:
    """A few hundred thresholds at most, with the table of all the rows at them."""

    thresholds: Thresholds
    table: ConfusionTable
    centre: int
    """The candidate that they lie around."""

    @property
    def next_lower(self) -> float | None:
        """The curve's next threshold below the centre, which is always kept if its chunk has one."""
        if 0 < self.centre < len(self.thresholds.ascending):
            return self.thresholds.threshold_of(self.centre + 1)
        return None

    @staticmethod
    def around(chunk: ThresholdChunk, candidate: int) -> "Neighbourhood":
        """That of one candidate of a chunk."""
        ascending = chunk.thresholds.ascending
        near = candidate + _OFFSETS_IN_REACH
        kept = near[near.searchsorted(1) : near.searchsorted(len(ascending) + 1)]
        thresholds = Thresholds(chunk.thresholds.model, ascending[-kept[::-1]])
        table = chunk.table.of_candidates(np.concatenate([[FLAG_NONE], kept, [FLAG_ALL]]))
        return Neighbourhood(thresholds, table, int(kept.searchsorted(candidate, side="right")))
