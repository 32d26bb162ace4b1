"""The error rules of a policy, evaluated at every threshold of a chunk."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evalpolicy.arrays import Ints
from evalpolicy.engine.candidates import CHOOSABLE, FLAG_ALL, FLAG_NONE
from evalpolicy.engine.counting.curve import Chunk, Curve, ThresholdChunk
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.chance import chance_rule_in_a_search
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.narrowing import where_rules_may_hold
from evalpolicy.frozen import frozen
from evalpolicy.policy import Rule
from evalpolicy.policy.steering import can_steer

PackedBools = NDArray[np.uint8]
"""Eight to a byte, since a search keeps one for each rule and threshold."""


@frozen
class ChunkScan:
    """How the rules stand at each `CHOOSABLE` candidate of a chunk."""

    status: Ints
    """PASS, WAIVED or UNMET."""
    holds: dict[str, PackedBools] | None
    """By the name of the rule, `beats-chance` included. None unless all were tried everywhere."""


@frozen
class ScanResult:
    """What a walk along a curve found under the rules."""

    passing: Choice | None
    """The best threshold at which they hold."""
    curve: Curve
    rules: list[Rule]
    """The policy's error rules that depend on the threshold."""
    holds: list[dict[str, PackedBools] | None]
    """For each chunk of the curve. Where a threshold passes, it may be incomplete."""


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

    def where_rules_may_hold(self, curve: Curve) -> ScoreRange:
        """A range outside which some rule is sure to be unmet."""
        rules = [_by_value(rule) for rule in self._at_threshold]
        return where_rules_may_hold(self._evaluator, curve, rules)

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

    def scan_within(self, chunk: ThresholdChunk, may_hold: ScoreRange) -> ChunkScan:
        """The same, given `where_rules_may_hold`. The rules are evaluated only there."""
        if may_hold == ALL_SCORES:
            return self.scan(chunk)
        ascending = chunk.thresholds.ascending
        start, stop = (
            bisect_left(ascending, end, key=float) for end in (may_hold.low, may_hold.high)
        )
        inside = np.arange(len(ascending) - stop, len(ascending) - start) + 1
        candidates = np.concatenate([[FLAG_NONE], inside, [FLAG_ALL]])
        thresholds = replace(chunk.thresholds, ascending=ascending[start:stop])
        scanned = self.scan(Chunk(thresholds, chunk.table.of_candidates(candidates)))
        status = np.full(chunk.thresholds.size - 1, UNMET, np.int8)
        status[candidates[CHOOSABLE]] = scanned.status
        return ChunkScan(status, None)
