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
from evalpolicy.engine.rules.abstaining import UNDECIDED_RATE
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.status import PASS, WAIVED
from evalpolicy.metrics import BY_NAME, CELLS, UNDECIDED_CELLS
from evalpolicy.policy import Measure, Policy
from evalpolicy.policy.undecided import MOST_UNDECIDED, is_a_cap, needs_a_cap

_FLAG_RATE = Measure(BY_NAME["flag_rate"])


@dataclass
class Cap:
    """A limit on the undecided rows in each group of a slice, with the curve as that slice has it."""

    unit: Literal["count", "rate"]
    room: dict[int, Floats]
    """How much the band may hold in each group: for PASS, and for WAIVED."""
    _groups: list[Ints] = field(default_factory=list)
    _candidates: list[Ints] = field(default_factory=list)
    _flagged: list[Floats] = field(default_factory=list)

    def extend(self, table: ConfusionTable, *, first: int, is_first_chunk: bool) -> None:
        """Go on through a chunk, whose first threshold is the curve's candidate `first`."""
        index = table.index
        if self.unit == "count":
            flagged = table.counting("left_out").total(["tp", "fp"])
        else:
            flagged = np.nan_to_num(table.values([_FLAG_RATE])[_FLAG_RATE])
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


def _caps_of_the_guard(evaluation: RuleEvaluation) -> list[Cap]:
    """Those that keep a rule from being inconclusive for its undecided rows, by count and by weight."""
    assert evaluation.measurement.measured is not None
    table = evaluation.measurement.measured.table.counting("wrong")
    rooms: dict[Literal["count", "rate"], Floats] = {
        "count": np.floor(MOST_UNDECIDED * table.total(CELLS)) - table.total(UNDECIDED_CELLS),
        "rate": MOST_UNDECIDED
        + slack(MOST_UNDECIDED)
        - table.values([UNDECIDED_RATE])[UNDECIDED_RATE],
    }
    if not table.is_weighted and not table.class_weights:
        del rooms["rate"]
    return [
        Cap(unit, dict.fromkeys((PASS, WAIVED), np.where(evaluation.scope.skipped, math.inf, room)))
        for unit, room in rooms.items()
    ]


def caps_of(evaluation: RuleEvaluation, policy: Policy) -> list[Cap]:
    """Any that a rule states, or that the guard against abstaining sets for it.

    The evaluation is with no band.
    """
    if is_a_cap(evaluation.rule):
        return [_stated_cap(evaluation)]
    if needs_a_cap(policy, evaluation.rule):
        return _caps_of_the_guard(evaluation)
    return []
