"""One walk along the curve, for all that a search for a band needs of each threshold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalpolicy.arrays import Floats, Ints, Scores
from evalpolicy.engine.candidates import FLAG_NONE, Thresholds
from evalpolicy.engine.counting.curve import ThresholdChunk
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.counting.undecided import with_flagged_rows_undecided
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.plan import measures_of
from evalpolicy.engine.ranking import tables_of
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.band.caps import Cap, caps_of
from evalpolicy.frozen import frozen
from evalpolicy.policy import Rule, Slice
from evalpolicy.policy.keys.thresholds import CHEAPEST
from evalpolicy.policy.task import Model
from evalpolicy.policy.undecided import End, end_of, is_a_cap, needs_a_cap


@frozen
class BandCurve:
    """Each array has a value for every candidate, from flagging nothing down to the lowest score."""

    thresholds: Scores
    rows: Floats
    """Those at or above the threshold."""
    costs: dict[End, Floats]
    """A band's cost is the sum of the two ends' own."""
    statuses: dict[End, Ints]
    """PASS, WAIVED or UNMET, under the rules that depend on that end."""
    caps: list[Cap]


def costs_of_ends(table: ConfusionTable) -> dict[End, Floats]:
    """Two terms that sum to a band's cost.

    One is the cost of abstaining from the clearing end up. The other is the change from flagging
    instead, from the flagging end up.
    """
    cost = CHEAPEST.objective
    if_flagged = table.values([cost])[cost]
    reviewed = replace(table, sums=with_flagged_rows_undecided(table.sums))
    if_undecided = reviewed.values([cost])[cost]
    return {End.FLAGGING: if_flagged - if_undecided, End.CLEARING: if_undecided}


def _caps(evaluator: Evaluator, rules: Sequence[Rule]) -> dict[Slice, list[Cap]]:
    """Those that some rules state, or that the guard against abstaining sets for them."""
    rules = [rule for rule in rules if is_a_cap(rule) or needs_a_cap(evaluator.policy, rule)]
    no_thresholds = Thresholds(Model.JUDGED, evaluator.dataset.scales[Model.JUDGED].array([]))
    tables = dict(evaluator.measure(no_thresholds, measures_of(rules)))
    caps = defaultdict[Slice, list[Cap]](list)
    for rule in rules:
        evaluation = evaluator.evaluate(rule, tables[rule.slice].at(FLAG_NONE))
        caps[rule.slice] += caps_of(evaluation, evaluator.policy)
    return caps


def _statuses(
    evaluator: Evaluator, rules: Sequence[Rule], chunk: ThresholdChunk
) -> dict[End, Ints]:
    statuses = {end: np.full(chunk.thresholds.size, PASS, np.int8) for end in End}
    for evaluation in evaluator.evaluate_at(chunk.thresholds, rules, all_rows=chunk.table):
        end = end_of(evaluation.rule)
        assert end is not None
        np.maximum(statuses[end], evaluation.status_by_candidate, out=statuses[end])
    return {end: np.minimum(each, UNMET) for end, each in statuses.items()}


def scan_for_a_band(evaluator: Evaluator, steering: Sequence[Rule]) -> BandCurve:
    """The curve of every score, under the rules that steer the search."""
    caps = _caps(evaluator, steering)
    of_one_end = [rule for rule in steering if end_of(rule)]
    pieces: list[BandCurve] = []
    for chunk in evaluator.full_curve.chunks():
        first = sum(len(piece.thresholds) for piece in pieces) or 1
        of_the_caps = {row_slice: [CHEAPEST.objective] for row_slice in caps}
        for row_slice, table in tables_of(evaluator.full_curve, chunk, of_the_caps):
            for cap in caps[row_slice]:
                cap.extend(table, first=first, is_first_chunk=not pieces)
        # Every chunk starts with flagging nothing, and ends with flagging all.
        own = slice(1 if pieces else 0, -1)
        piece = BandCurve(
            thresholds=chunk.thresholds.descending()[own],
            rows=chunk.table.counting("left_out").total(["tp", "fp"])[own],
            costs={end: each[own] for end, each in costs_of_ends(chunk.table).items()},
            statuses={
                end: each[own] for end, each in _statuses(evaluator, of_one_end, chunk).items()
            },
            caps=[],
        )
        pieces.append(piece)
    return BandCurve(
        thresholds=np.concatenate([piece.thresholds for piece in pieces]),
        rows=np.concatenate([piece.rows for piece in pieces]),
        costs={end: np.concatenate([piece.costs[end] for piece in pieces]) for end in End},
        statuses={end: np.concatenate([piece.statuses[end] for piece in pieces]) for end in End},
        caps=[cap for of_slice in caps.values() for cap in of_slice],
    )
