"""The cheapest pair of ends, in n log n."""

import math
import sys

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints, smallest_int_type
from evalpolicy.compare import slack
from evalpolicy.engine.rules.status import PASS, UNMET, WAIVED
from evalpolicy.engine.search.band.scan import BandCurve
from evalpolicy.frozen import frozen
from evalpolicy.policy.undecided import End

_ROUNDING = 8 * sys.float_info.epsilon
"""Of the largest cost on the curve, since a band's cost is a difference of such."""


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


def _is_cheaper_than_previous(costs: Floats, tolerance: float) -> Bools:
    """Whether each candidate is cheaper than the one before it."""
    return np.append(False, costs[1:] < costs[:-1] - tolerance)


def _best_clearing_ends(costs: Floats, flagging: Ints, stops: Ints, tolerance: float) -> Ints:
    """For each flagging end, the cheapest from itself up to its stop. Of equals, the nearest."""
    # Any other candidate is no better than the one before it, which is nearer.
    is_a_fall = _is_cheaper_than_previous(costs, tolerance)
    is_a_fall[: flagging.min(initial=len(costs))] = False
    is_a_fall[stops.max(initial=0) :] = False
    falls = np.flatnonzero(is_a_fall)
    falls_up_to = is_a_fall.cumsum()
    firsts = falls_up_to[flagging]
    lasts = falls_up_to[stops - 1]
    has_a_fall = np.flatnonzero(firsts < lasts)
    least = falls[_first_least(costs[falls], firsts[has_a_fall], lasts[has_a_fall], tolerance)]
    own = flagging[has_a_fall]
    clearing = flagging.copy()
    clearing[has_a_fall] = np.where(costs[least] < costs[own] - tolerance, least, own)
    return clearing


def _pruned_by_lower_bound(
    flagging: Ints, of_flagging: Floats, of_clearing: Floats, tolerance: float
) -> Ints:
    """The flagging ends that, with the cheapest other end of all, could match the best empty band."""
    own_costs = of_flagging[flagging]
    to_beat = (own_costs + of_clearing[flagging]).min(initial=math.inf)
    at_best = own_costs + of_clearing.min()
    could_match: Bools = at_best <= to_beat + 2 * tolerance + 2 * slack(to_beat, "money")
    return flagging[could_match]


def _tolerance(curve: BandCurve) -> float:
    return _ROUNDING * max(float(np.abs(costs).max()) for costs in curve.costs.values())


def cheapest_band(curve: BandCurve, status: int) -> BandChoice | None:
    """The cheapest of the bands whose status is no worse than one.

    A tie goes to fewer undecided rows, and then to fewer flagged.
    """
    count = len(curve.thresholds)
    stops = np.full(count, count)
    for cap in curve.caps if status != UNMET else ():
        np.minimum(stops, cap.reach(status, count), out=stops)
    allowed = np.flatnonzero((curve.statuses[End.FLAGGING] <= status) & (stops > np.arange(count)))
    of_clearing = np.where(
        curve.statuses[End.CLEARING] <= status, curve.costs[End.CLEARING], math.inf
    )
    tolerance = _tolerance(curve)
    flagging = _pruned_by_lower_bound(allowed, curve.costs[End.FLAGGING], of_clearing, tolerance)
    clearing = _best_clearing_ends(of_clearing, flagging, stops[flagging], tolerance)

    costs = curve.costs[End.FLAGGING][flagging] + of_clearing[clearing]
    least = costs.min(initial=math.inf)
    if least == math.inf:
        return None
    tied = np.flatnonzero(costs <= least + tolerance + slack(least, "money"))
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
