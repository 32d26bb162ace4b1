"""The thresholds at which rules on precision are certified, by testing in fixed sequences.

A sequence starts at a threshold that the labels have no say in. It flags more, one score at a time,
and stops for good at the first threshold where some rule or group fails its test. It can certify a
bad threshold only by passing the first bad one on its way, so it errs no more often than one test.

A group that a waiver names could not stop a sequence, so it takes no part and is never certified.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints, Scores
from evalpolicy.data.groups import Groups
from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.certified.exact_test import (
    SEQUENCE_COUNT,
    fails_from_here_down,
    flags_before_testing,
    tested,
)
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import by_slice, measures_of
from evalpolicy.engine.ranking import tables_of
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation, Scope
from evalpolicy.policy import Rule


class Sequences:
    """The sequences of some searches, by the thresholds at which each started and stopped.

    Arrays are by sequence and search, and hold minus infinity until the walk gets there.
    """

    def __init__(self, search_count: int) -> None:
        self._start = np.full((SEQUENCE_COUNT, search_count), -math.inf)
        self._first_failure = np.full(self._start.shape, -math.inf)

    def extend(self, thresholds: Scores, firsts: Ints, *, may_start: Bools, passes: Bools) -> None:
        """Go on through a chunk, whose `thresholds` descend from each search's entry in `firsts`.

        `may_start` is by sequence and entry.
        """
        stops = np.append(firsts[1:], len(thresholds))

        def first_of(mask: Bools, begins: Ints) -> Ints:
            """Each search's first entry in a mask from some entry on, or else the end of them all."""
            turns_true = np.append(np.flatnonzero(mask[1:] > mask[:-1]) + 1, len(thresholds))
            next_turn = turns_true[turns_true.searchsorted(begins)]
            found = np.where(mask.take(begins, mode="clip"), begins, next_turn)
            return np.where(found < stops, found, len(thresholds))

        with_end = np.append(thresholds, -math.inf)
        fails = ~passes
        for start, first_failure, may in zip(
            self._start, self._first_failure, may_start, strict=True
        ):
            # A search's first entry flags nothing, and is no threshold of the chunk.
            begins = np.where(start > -math.inf, firsts + 1, first_of(may, firsts + 1))
            np.maximum(start, with_end[begins], out=start, where=begins < stops)
            np.maximum(first_failure, with_end[first_of(fails, begins)], out=first_failure)

    def cover(self, thresholds: Scores, searches: Ints | int = 0) -> Bools:
        """Whether each threshold flags the same rows as one that a sequence of its search passed."""
        covered = np.zeros(len(thresholds), bool)
        for start, first_failure in zip(self._start, self._first_failure, strict=True):
            has_not_failed = (thresholds > first_failure[searches]) | np.isinf(
                first_failure[searches]
            )
            has_started = (thresholds <= start[searches]) & np.isfinite(start[searches])
            covered |= has_started & has_not_failed
        return covered


def waived_groups(scope: Scope) -> Bools:
    """Whether a waiver in force names each group."""
    if scope.waivers is None:
        return np.zeros(len(scope.skipped), bool)
    return scope.waivers.is_named


def _flags_at_start(rule: Rule, groups: Groups, alpha: float) -> Floats:
    """For each sequence and group, how many rows must be flagged before the sequence starts.

    They grow in equal ratios, up to half of the group's rows.
    """
    rows = np.maximum(groups.rows.sum(axis=0), 1)
    fewest = np.minimum(flags_before_testing(rule, alpha), rows)
    counts = np.geomspace(fewest, np.maximum(rows / 2, fewest), SEQUENCE_COUNT)
    return counts.round().astype(np.float64)


def taking_part(scope: Scope) -> Scope:
    """A rule's scope in a sequence, which passes over the groups that a waiver names."""
    return Scope(scope.skipped | waived_groups(scope), scope.obstacle)


def evaluate_exactly(
    rule: Rule, scope: Scope, table: ConfusionTable, alpha: float
) -> RuleEvaluation:
    """A rule by its exact test at each entry of a table."""
    table = table.counting(rule.measure.counting)
    values = table.values([rule.measure])
    measurement = Measurement(
        table.index, values[rule.measure], measured=MeasuredTable(table, values)
    )
    return RuleEvaluation(rule, scope, tested(measurement, rule, alpha))


def flags_too_few(
    rule: Rule, scope: Scope, table: ConfusionTable, *, groups: Groups, alpha: float
) -> list[Bools]:
    """For each sequence, whether each entry of a table flags too few rows for it to start."""
    needed = _flags_at_start(rule, groups, alpha)
    needed[:, scope.skipped] = 0
    flagged = table.counting("left_out").total(["tp", "fp"])
    if groups.count == 1:
        return list(flagged < needed)
    return [flagged < counts[table.index.group] for counts in needed]


def walk_sequences(
    curve: Curve, rules: Sequence[Rule], scopes: Mapping[str, Scope], alphas: Mapping[str, float]
) -> Sequences:
    """The sequences of one search, which all groups of some rules share.

    The curve must have every score. The walk ends once no lower threshold could pass.
    """
    scopes = {rule.name: taking_part(scopes[rule.name]) for rule in rules}
    rules_by_slice = by_slice(rule for rule in rules if not scopes[rule.name].skipped.all())
    measures = {each: measures_of(listed)[each] for each, listed in rules_by_slice.items()}
    sequences = Sequences(search_count=1)
    for chunk in curve.chunks():
        passes = np.ones(chunk.thresholds.size, bool)
        may_start = np.ones((SEQUENCE_COUNT, chunk.thresholds.size), bool)
        is_over = False
        for row_slice, table in tables_of(curve, chunk, measures):
            groups = curve.dataset.groups[row_slice]
            for rule in rules_by_slice[row_slice]:
                scope = scopes[rule.name]
                alpha = alphas[rule.name]
                passes &= evaluate_exactly(rule, scope, table, alpha).holds
                too_few = flags_too_few(rule, scope, table, groups=groups, alpha=alpha)
                may_start &= [~table.index.any_group(each) for each in too_few]
                is_over |= bool(fails_from_here_down(rule, table)[~scope.skipped].any())
        sequences.extend(
            chunk.thresholds.descending()[CHOOSABLE],
            np.zeros(1, int),
            may_start=may_start[:, CHOOSABLE],
            passes=passes[CHOOSABLE],
        )
        if is_over:
            break
    return sequences
