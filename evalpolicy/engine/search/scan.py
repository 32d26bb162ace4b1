"""The error rules of a policy, evaluated at every threshold of a chunk."""

import math

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import Ints
from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.counting.curve import Curve, ThresholdChunk
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.chance import chance_rule_in_a_search
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.curves import needs_every_score
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.steering import can_steer
from evalpolicy.policy.task import Model

PackedBools = NDArray[np.uint8]
"""Eight to a byte, since a search keeps one for each rule and threshold."""


@frozen
class ChunkScan:
    """How the rules stand at each `CHOOSABLE` candidate of a chunk."""

    status: Ints
    """PASS, WAIVED or UNMET."""
    holds: dict[str, PackedBools]
    """By the name of the rule, `beats-chance` included."""


@frozen
class ScanResult:
    """What a walk along a curve found under the rules."""

    passing: Choice | None
    """The best threshold at which they hold."""
    curve: Curve
    rules: list[Rule]
    """The policy's error rules that depend on the threshold."""
    holds: list[dict[str, PackedBools]]
    """For each chunk of the curve. Where a threshold passes, some may be left out."""


def _by_value(rule: Rule) -> Rule:
    """A rule without its `confidence`. It holds wherever the rule itself does."""
    return rule.with_options(confidence=None, id=rule.name)


def for_tuning(rule: Rule) -> Rule:
    """On tuning rows a proportion must pass by its bound, which leaves headroom.

    Other rules count by their value.
    """
    if rule.bounds_a_proportion:
        return rule
    return _by_value(rule)


class RuleScanner:
    """Evaluates a plan's error rules, and `beats-chance`, chunk by chunk."""

    def __init__(self, evaluator: Evaluator, *, tuning: bool = False) -> None:
        self._evaluator = evaluator
        gates = [rule for rule in evaluator.plan.rules if rule.constrains_a_search]
        if evaluator.policy.searches_by_group:
            # The one threshold that some groups fall back on heeds the rules that the others do.
            gates = [rule for rule in gates if can_steer(evaluator.policy, rule)]
        self.rules = [rule for rule in gates if rule.needs_threshold]
        """Those of the policy that depend on the threshold."""
        if tuning:
            gates = [for_tuning(rule) for rule in gates]
        self._at_threshold = [rule for rule in gates if rule.needs_threshold]
        if chance := chance_rule_in_a_search(evaluator.dataset):
            self._at_threshold.append(chance)
        fixed = [
            int(evaluator.evaluate(rule).status_by_candidate[0])
            for rule in gates
            if not rule.needs_threshold
        ]
        self._fixed_status = max(fixed, default=PASS)

    def where_rules_may_hold(self) -> ScoreRange:
        """A range outside which some rule is sure to be unmet.

        A rule that no false alarm helps holds at a negative's score only if it does at the next
        positive's score above, so the short curve tells where it cannot.
        """
        evaluator = self._evaluator
        short_curve = evaluator.curves[Model.JUDGED]
        of_all_rows = [_by_value(rule) for rule in self._at_threshold if rule.slice == WHOLE]
        rules = [
            rule
            for rule in of_all_rows
            if not needs_every_score(evaluator.dataset, None, [rule], certifies=False)
        ]
        if not rules or short_curve.ranges() != [ALL_SCORES]:
            return ALL_SCORES
        chunk = short_curve.chunk()
        holds = np.ones(chunk.thresholds.size, bool)
        for evaluation in evaluator.evaluate_at(chunk.thresholds, rules, all_rows=chunk.table):
            holds &= evaluation.holds
        candidates = holds[CHOOSABLE].nonzero()[0]
        if not len(candidates):
            return ALL_SCORES
        highest = chunk.thresholds.threshold_of(int(candidates[0]))
        next_below_lowest = chunk.thresholds.threshold_of(int(candidates[-1]) + 1)
        return ScoreRange(next_below_lowest, math.nextafter(highest, math.inf))

    def scan(self, chunk: ThresholdChunk) -> ChunkScan:
        """The rules at a chunk's thresholds.

        Those with a filter or groups share one pass; the others need none.
        """
        status = np.full(chunk.thresholds.size - 1, self._fixed_status, np.int8)
        holds = {}
        for evaluation in self._evaluator.evaluate_at(
            chunk.thresholds, self._at_threshold, all_rows=chunk.table
        ):
            np.maximum(status, evaluation.status_by_candidate[CHOOSABLE], out=status)
            holds[evaluation.rule.name] = np.packbits(evaluation.holds[CHOOSABLE])
        np.minimum(status, UNMET, out=status)
        return ChunkScan(status, holds)
