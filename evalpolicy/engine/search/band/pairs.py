"""The cheapest pair of ends, in n log n."""

import math
import sys
from typing import NamedTuple

import numpy as np

from evalpolicy.arrays import Floats, Ints, concatenated_ranges, count_up_to, smallest_int_type
from evalpolicy.compare import slack
from evalpolicy.engine.rules.status import PASS, UNMET, WAIVED
from evalpolicy.engine.search.band.scan import BandCurve
from evalpolicy.frozen import frozen
from evalpolicy.policy.undecided import End

_ROUNDING = 8 * sys.float_info.epsilon
"""Of the largest cost on the curve, since a band's cost is a difference of such."""
_SHORTEST_STRETCH = 512


@frozen
class BandChoice:
    """Two thresholds on the dataset's `ScoreScale`. Infinity flags, or holds back, nothing."""

    flagging: float
    clearing: float
    cost: float
    status: int
    """PASS or WAIVED if the steering rules hold so. UNMET if the search did not heed them."""


@frozen
class _Blocks:
    """The least value in each of some runs of values, and where it first occurs."""

    least: Floats
    position: Ints

    def __getitem__(self, chosen: Ints | slice) -> "_Blocks":
        return _Blocks(self.least[chosen], self.position[chosen])

    def or_better(self, later: "_Blocks", tolerance: float) -> "_Blocks":
        is_better = later.least < self.least - tolerance
        return _Blocks(
            np.where(is_better, later.least, self.least),
            np.where(is_better, later.position, self.position),
        )


def _first_least(values: Floats, starts: Ints, stops: Ints, tolerance: float) -> Ints:
    """In each of some ranges that are not empty, the position of the first least value.

    Two blocks of one power-of-two length cover any range, and each block is made of two halves.
    """
    powers = (np.frexp(stops - starts)[1] - 1).astype(np.int8)
    found = np.empty(len(starts), np.int64)
    blocks = _Blocks(values, np.arange(len(values), dtype=smallest_int_type(len(values))))
    for power in range(int(powers.max(initial=-1)) + 1):
        if power:
            half = 2 ** (power - 1)
            blocks = blocks[:-half].or_better(blocks[half:], tolerance)
        ranges = np.flatnonzero(powers == power)
        first_halves = blocks[starts[ranges]]
        found[ranges] = first_halves.or_better(blocks[stops[ranges] - 2**power], tolerance).position
    return found


def _best_clearing_ends(costs: Floats, flagging: Ints, stops: Ints, tolerance: float) -> Ints:
    """For each flagging end, the cheapest from itself up to its stop. Of equals, the nearest."""
    # A candidate at which the cost does not fall is no better than the one before it, which is
    # nearer.
    start = flagging.min(initial=len(costs))
    reached = costs[start : stops.max(initial=0)]
    falls = start + 1 + np.flatnonzero(reached[1:] < reached[:-1] - tolerance)
    firsts = count_up_to(falls, flagging)
    lasts = count_up_to(falls, stops - 1)
    has_a_fall = np.flatnonzero(firsts < lasts)
    least = falls[_first_least(costs[falls], firsts[has_a_fall], lasts[has_a_fall], tolerance)]
    own = flagging[has_a_fall]
    clearing = flagging.copy()
    clearing[has_a_fall] = np.where(costs[least] < costs[own] - tolerance, least, own)
    return clearing


class _Bands(NamedTuple):
    """Some bands: the candidate at each end, and the cost."""

    flagging: Ints
    clearing: Ints
    costs: Floats

    @property
    def least_cost(self) -> float:
        """It is infinite if every band is ruled out."""
        return float(self.costs.min(initial=math.inf))


@frozen
class _Ends:
    """Each candidate as either end of a band. It costs infinity where it is ruled out."""

    as_flagging: Floats
    as_clearing: Floats
    stops: Ints
    """For each flagging end, the first candidate that is too far to be the other end."""
    tolerance: float

    @staticmethod
    def of(curve: BandCurve, status: int) -> "_Ends":
        """Those of the bands whose status is no worse than one."""
        count = len(curve.thresholds)
        stops = np.full(count, count)
        for cap in curve.caps if status != UNMET else ():
            np.minimum(stops, cap.reach(status, count), out=stops)
        may_flag = (curve.statuses[End.FLAGGING] <= status) & (stops > np.arange(count))
        may_clear = curve.statuses[End.CLEARING] <= status
        return _Ends(
            as_flagging=np.where(may_flag, curve.costs[End.FLAGGING], math.inf),
            as_clearing=np.where(may_clear, curve.costs[End.CLEARING], math.inf),
            stops=stops,
            tolerance=_tolerance(curve),
        )

    def _best_from(self, starts: Ints, length: int) -> _Bands:
        """The cheapest band of each flagging end in some stretches of the curve."""
        flagging = concatenated_ranges(starts, np.minimum(starts + length, len(self.stops)))
        flagging = flagging[self.as_flagging[flagging] < math.inf]
        stops = self.stops[flagging]
        clearing = _best_clearing_ends(self.as_clearing, flagging, stops, self.tolerance)
        return _Bands(flagging, clearing, self.as_flagging[flagging] + self.as_clearing[clearing])

    def _lower_bounds(self, starts: Ints) -> Floats:
        """For each stretch, its cheapest flagging end plus the cheapest other end that any may reach."""
        own = np.arange(len(starts))
        beyond_reach = starts.searchsorted(np.maximum.reduceat(self.stops, starts))
        as_clearing = np.minimum.reduceat(self.as_clearing, starts)
        cheapest = _first_least(as_clearing, own, np.maximum(beyond_reach, own + 1), tolerance=0)
        return np.asarray(np.minimum.reduceat(self.as_flagging, starts) + as_clearing[cheapest])

    def contenders(self) -> _Bands:
        """Some bands, among which are all the cheapest.

        A long curve is cut into stretches, and the most promising is searched. Any other needs
        searching only if its lower bound could match what that gave.
        """
        length = max(math.isqrt(len(self.stops)), _SHORTEST_STRETCH)
        starts: Ints = np.arange(0, len(self.stops), length)
        if len(starts) > 1:
            bounds = self._lower_bounds(starts)
            to_beat = self._best_from(starts[[bounds.argmin()]], length).least_cost
            starts = starts[bounds <= to_beat + 2 * self.tolerance + 2 * slack(to_beat, "money")]
        return self._best_from(starts, length)


def _tolerance(curve: BandCurve) -> float:
    largest = max(max(costs.max(), -costs.min()) for costs in curve.costs.values())
    return _ROUNDING * float(largest)


def cheapest_band(curve: BandCurve, status: int) -> BandChoice | None:
    """The cheapest of the bands whose status is no worse than one.

    A tie goes to fewer undecided rows, and then to fewer flagged.
    """
    ends = _Ends.of(curve, status)
    bands = ends.contenders()
    least = bands.least_cost
    if least == math.inf:
        return None
    flagging, clearing, costs = bands
    tied = np.flatnonzero(costs <= least + ends.tolerance + slack(least, "money"))
    best = tied[np.argmin(curve.rows[clearing[tied]] - curve.rows[flagging[tied]])]
    return BandChoice(
        flagging=float(curve.thresholds[flagging[best]]),
        clearing=float(curve.thresholds[clearing[best]]),
        cost=float(costs[best]),
        status=status,
    )


def choose_band(curve: BandCurve, *, among_passing: bool) -> tuple[BandChoice, BandChoice | None]:
    """The band of a search, and the cheapest at which the steering rules hold, if there is one."""
    passing = cheapest_band(curve, PASS)
    if among_passing and passing is not None:
        return passing, passing
    waived = cheapest_band(curve, WAIVED)
    if among_passing and waived is not None:
        return waived, waived
    cheapest = cheapest_band(curve, UNMET)
    assert cheapest is not None
    highest_tied = cheapest.cost + _tolerance(curve) + slack(cheapest.cost, "money")
    tied = [each for each in (passing, waived, cheapest) if each and each.cost <= highest_tied]
    return tied[0], passing or waived
