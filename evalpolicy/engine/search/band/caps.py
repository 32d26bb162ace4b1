"""How far a band can reach from each threshold, under the caps on its undecided rows."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evalpolicy.arrays import Floats, Ints, count_up_to
from evalpolicy.compare import slack
from evalpolicy.engine.candidates import FLAG_NONE
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.rules.abstaining import (
    CELLS_OF,
    UNDECIDED_CELLS_OF,
    guarded_rows,
    undecided_share_of_weight,
)
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.status import PASS, WAIVED
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import Measure, Policy
from evalpolicy.policy.measure import Rows
from evalpolicy.policy.undecided import MOST_UNDECIDED, is_a_cap, needs_a_cap

_FLAGGED_CELLS = {"positives": ["tp"], "negatives": ["fp"], "rows": ["tp", "fp"]}
_FLAGGED_SHARE = {
    "positives": Measure(BY_NAME["recall"], undecided="negative"),
    "negatives": Measure(BY_NAME["fpr"], undecided="negative"),
    "rows": Measure(BY_NAME["flag_rate"]),
}


@dataclass
class Cap:
    """A limit on the undecided rows in each group of a slice, with the curve as that slice has it."""

    unit: Literal["count", "rate"]
    room: dict[int, Floats]
    """How much the band may hold in each group: for PASS, and for WAIVED."""
    rows: Rows = "rows"
    """Whether it limits the undecided among all the rows, or among one class's."""
    _groups: list[Ints] = field(default_factory=list)
    _candidates: list[Ints] = field(default_factory=list)
    _flagged: list[Floats] = field(default_factory=list)

    def extend(self, table: ConfusionTable, *, first: int, is_first_chunk: bool) -> None:
        """Go on through a chunk, whose first threshold is the curve's candidate `first`."""
        index = table.index
        if self.unit == "count":
            flagged = table.counting("left_out").total(_FLAGGED_CELLS[self.rows])
        else:
            share = _FLAGGED_SHARE[self.rows]
            flagged = np.nan_to_num(table.values([share])[share])
        is_kept = index.candidate < index.candidate_count - 1
        if not is_first_chunk:
            is_kept &= index.candidate != FLAG_NONE
        self._groups.append(index.group[is_kept])
        self._candidates.append(index.candidate[is_kept] + np.int64(first - 1))
        self._flagged.append(flagged[is_kept])

    def reach(self, status: int, candidate_count: int) -> Ints:
        """For each candidate as the flagging end, the first that is too far to be the other end."""
        group = np.concatenate(self._groups)
        order = np.argsort(group, kind="stable") if len(self.room[status]) > 1 else slice(None)
        candidate = np.concatenate(self._candidates)[order]
        flagged = np.concatenate(self._flagged)[order]
        index = TableIndex(group[order], candidate, len(self.room[status]), candidate_count)
        stops = np.zeros(len(index))
        starts = index.starts.tolist()
        for start, end, room in zip(
            starts, [*starts[1:], len(index)], self.room[status], strict=True
        ):
            if room >= 0:
                own = flagged[start:end]
                beyond = count_up_to(own, own + room)
                stops[start:end] = np.append(candidate[start:end], candidate_count)[beyond]
        return index.least_of_groups(stops).astype(np.int64)


def _room_under(evaluation: RuleEvaluation, limit: Floats | float) -> Floats:
    """What a limit leaves, once the rows that are undecided whatever the band are counted."""
    rule = evaluation.rule
    assert rule.operator is not None
    is_strict = rule.operator in ("<", ">")
    room = evaluation.value - limit if rule.wants_high else limit - evaluation.value
    leeway = slack(limit, rule.measure.unit)
    if rule.measure.unit == "count":
        return np.ceil(room - leeway) - 1 if is_strict else np.floor(room + leeway)
    return room - leeway if is_strict else room + leeway


def _stated_cap(evaluation: RuleEvaluation) -> Cap:
    """That of a rule on undecided rows."""
    scope = evaluation.scope
    passing = np.where(scope.skipped, math.inf, _room_under(evaluation, evaluation.limit))
    waived = passing
    if scope.waivers:
        limits = scope.waivers.loosest_limits(wants_high=evaluation.rule.wants_high)
        allowed = np.where(scope.waivers.is_unlimited, math.inf, _room_under(evaluation, limits))
        waived = np.fmax(passing, allowed)
    if scope.obstacle:
        passing = waived = np.full(len(passing), math.nan)
    unit: Literal["count", "rate"] = "count" if evaluation.rule.measure.unit == "count" else "rate"
    return Cap(unit, {PASS: passing, WAIVED: waived})


def _caps_of_the_guard(evaluation: RuleEvaluation, rows: Rows) -> list[Cap]:
    """Those that keep over half of some rows from being undecided, by count and by weight."""
    assert evaluation.measurement.measured is not None
    table = evaluation.measurement.measured.table.counting("wrong")
    most_rows = np.floor(MOST_UNDECIDED * table.total(CELLS_OF[rows]))
    rooms: dict[Literal["count", "rate"], Floats] = {
        "count": most_rows - table.total(UNDECIDED_CELLS_OF[rows])
    }
    if table.is_weighted or table.class_weights:
        most_weight = MOST_UNDECIDED + slack(MOST_UNDECIDED)
        rooms["rate"] = most_weight - undecided_share_of_weight(table, rows)
    caps = []
    for unit, room in rooms.items():
        by_group = np.where(evaluation.scope.skipped, math.inf, room)
        caps.append(Cap(unit, {PASS: by_group, WAIVED: by_group}, rows))
    return caps


def caps_of(evaluation: RuleEvaluation, policy: Policy) -> list[Cap]:
    """Any that a rule states, or that the guard against abstaining sets for it.

    The evaluation is with no band.
    """
    if is_a_cap(evaluation.rule):
        return [_stated_cap(evaluation)]
    if needs_a_cap(policy, evaluation.rule):
        guarded = guarded_rows(evaluation.rule.measure)
        return [cap for rows in guarded for cap in _caps_of_the_guard(evaluation, rows)]
    return []
