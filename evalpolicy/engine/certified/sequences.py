"""The thresholds at which rules on precision are certified, by testing in fixed sequences.

A sequence starts at a threshold that the labels have no say in. It flags more, one score at a time,
and stops for good at the first threshold where some rule or group fails its test. It can certify a
bad threshold only by passing the first bad one on its way, so it errs no more often than one test.

A group that a waiver names could not stop a sequence, so it takes no part and is never certified.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalpolicy.arrays import Bools, Floats, Scores
from evalpolicy.data.groups import Groups
from evalpolicy.engine.certified.exact_test import SEQUENCE_COUNT, flags_before_testing, tested
from evalpolicy.engine.counting.curve import Curve, ThresholdChunk
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import CHOOSABLE, Thresholds
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import measures_of
from evalpolicy.engine.ranking import tables_of
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation, Scope
from evalpolicy.policy import Rule


@dataclass
class FixedSequence:
    """One sequence, by the thresholds at which it started and stopped."""

    start: float | None = None
    """None until the walk gets there."""
    first_failure: float | None = None

    def extend(self, thresholds: Thresholds, *, may_start: Bools, passes: Bools) -> None:
        """Go on through a chunk, given for each candidate whether it may start and passes there."""
        if self.first_failure is not None:
            return
        # Candidate 0 flags nothing, and is no threshold of the chunk.
        first = 1
        if self.start is None:
            if not may_start[1:].any():
                return
            first += int(may_start[1:].argmax())
            self.start = thresholds.threshold_of(first)
        if not passes[first:].all():
            self.first_failure = thresholds.threshold_of(first + int(passes[first:].argmin()))

    def covers(self, thresholds: Scores) -> Bools:
        """Whether each threshold flags the same rows as one that the sequence passed."""
        if self.start is None:
            return np.zeros(len(thresholds), bool)
        covered = thresholds <= self.start
        if self.first_failure is not None:
            covered &= thresholds > self.first_failure
        return covered


def waived_groups(scope: Scope) -> Bools:
    """Whether a waiver in force names each group."""
    is_named = np.zeros(len(scope.skipped), bool)
    for _, named_groups in scope.waivers:
        is_named |= named_groups
    return is_named


def _flags_at_start(rule: Rule, groups: Groups, alpha: float) -> Floats:
    """For each sequence and group, how many rows must be flagged before the sequence starts.

    They grow in equal ratios, up to half of the group's rows.
    """
    rows = np.maximum(groups.rows.sum(axis=0), 1)
    fewest = np.minimum(flags_before_testing(rule, alpha), rows)
    counts = np.geomspace(fewest, np.maximum(rows / 2, fewest), SEQUENCE_COUNT)
    return counts.round().astype(np.float64)


class _Walk:
    """Some rules, tested together along a curve."""

    def __init__(
        self,
        curve: Curve,
        rules: Sequence[Rule],
        scopes: Mapping[str, Scope],
        alphas: Mapping[str, float],
    ) -> None:
        self._curve = curve
        self._scopes = {}
        for rule in rules:
            scope = scopes[rule.name]
            self._scopes[rule.name] = Scope(scope.skipped | waived_groups(scope), scope.obstacle)
        self._rules = [rule for rule in rules if not self._scopes[rule.name].skipped.all()]
        self._alphas = alphas
        self.sequences = [FixedSequence() for _ in range(SEQUENCE_COUNT)]

    def _passes(self, rule: Rule, table: ConfusionTable) -> Bools:
        values = table.values([rule.measure])
        measured = MeasuredTable(table, values)
        measurement = Measurement(table.index, values[rule.measure], measured=measured)
        measurement = tested(measurement, rule, self._alphas[rule.name])
        return RuleEvaluation(rule, self._scopes[rule.name], measurement).holds

    def _has_flagged_enough(self, rule: Rule, table: ConfusionTable) -> list[Bools]:
        groups = self._curve.dataset.groups[rule.slice]
        needed = _flags_at_start(rule, groups, self._alphas[rule.name])
        needed[:, self._scopes[rule.name].skipped] = 0
        flagged = table.total(["tp", "fp"])
        return [~table.index.any_group(flagged < counts[table.index.group]) for counts in needed]

    def add(self, chunk: ThresholdChunk) -> None:
        passes = np.ones(chunk.thresholds.size, bool)
        may_start = np.ones((SEQUENCE_COUNT, chunk.thresholds.size), bool)
        for row_slice, table in tables_of(self._curve, chunk, measures_of(self._rules)):
            for rule in self._rules:
                if rule.slice == row_slice:
                    passes &= self._passes(rule, table)
                    may_start &= self._has_flagged_enough(rule, table)
        for sequence, starts in zip(self.sequences, may_start, strict=True):
            sequence.extend(chunk.thresholds, may_start=starts[CHOOSABLE], passes=passes[CHOOSABLE])


def walk_sequences(
    curve: Curve, rules: Sequence[Rule], scopes: Mapping[str, Scope], alphas: Mapping[str, float]
) -> list[FixedSequence]:
    """The sequences of some rules. The curve must have every score."""
    walk = _Walk(curve, rules, scopes, alphas)
    for chunk in curve.chunks():
        walk.add(chunk)
    return walk.sequences
