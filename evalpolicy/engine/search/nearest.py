"""The search for the passing threshold nearest to a given one, for a policy that has nothing to
optimise.
"""

import math
from dataclasses import replace

from evalpolicy.arrays import Ints
from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.counting.curve import ThresholdChunk
from evalpolicy.engine.counting.ranges import ScoreRange
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.status import PASS, WAIVED
from evalpolicy.engine.search.choices import Choice, best_where_rules_hold
from evalpolicy.engine.search.curves import curve_to_search
from evalpolicy.engine.search.scan import RuleScanner, ScanResult
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.frozen import frozen
from evalpolicy.policy.task import Model


@frozen
class _Neighbour:
    """A passing threshold on one side of the given one."""

    choice: Choice
    next_lower: float
    """The next threshold down that was tried."""


def _neighbours(
    chunk: ThresholdChunk, statuses: Ints, start: float, *, above: bool
) -> list[_Neighbour]:
    """A chunk's nearest threshold on one side that passes, and its nearest that is waived."""
    thresholds = chunk.thresholds.descending()[CHOOSABLE]
    on_that_side = thresholds >= start if above else thresholds <= start
    found = []
    for status in (PASS, WAIVED):
        candidates = (on_that_side & (statuses == status)).nonzero()[0]
        if len(candidates):
            nearest = int(candidates[-1] if above else candidates[0])
            found.append(
                _Neighbour(
                    Choice.of(chunk, nearest, status=status),
                    chunk.thresholds.threshold_of(nearest + 1),
                )
            )
    return found


def _lowest(neighbours: list[_Neighbour]) -> _Neighbour:
    return min(
        neighbours, key=lambda neighbour: (neighbour.choice.status, neighbour.choice.threshold)
    )


def _highest(neighbours: list[_Neighbour]) -> _Neighbour:
    return min(
        neighbours, key=lambda neighbour: (neighbour.choice.status, -neighbour.choice.threshold)
    )


def search_nearest(evaluator: Evaluator, stated_threshold: float) -> ScanResult:
    """The nearest is measured between the numbers that a user would write."""
    start = evaluator.dataset.scales[Model.JUDGED].threshold_for(stated_threshold)
    scanner = RuleScanner(evaluator)
    curve = curve_to_search(evaluator, None, scanner.rules)
    above = []
    below = []
    holds = []
    for chunk in curve.chunks():
        scanned = scanner.scan(chunk)
        holds.append(scanned.holds)
        above += _neighbours(chunk, scanned.status, start, above=True)
        below += _neighbours(chunk, scanned.status, start, above=False)

    choices = []
    if above:
        nearest = _lowest(above)
        if not curve.every_score:
            # Negatives' scores between that threshold and the next one down may pass too, and lie
            # nearer.
            between = evaluator.full_curve.chunk(
                ScoreRange(max(nearest.next_lower, start), nearest.choice.threshold)
            )
            nearest = _lowest(
                [nearest, *_neighbours(between, scanner.scan(between).status, start, above=True)]
            )
        choices.append(nearest.choice)
    if below:
        choices.append(_highest(below).choice)

    stated = stated_thresholds(evaluator.dataset, [choice.threshold for choice in choices])
    by_distance = []
    for choice, value in zip(choices, stated, strict=True):
        by_distance.append(
            replace(choice, loss=math.inf if value is None else abs(value - stated_threshold))
        )
    return ScanResult(best_where_rules_hold(by_distance, "rate"), curve, scanner.rules, holds)
