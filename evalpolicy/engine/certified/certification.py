"""What one dataset certifies, and the evaluation of a rule under that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalpolicy.engine.certified.sequences import TestSequence, walk_sequences
from evalpolicy.engine.certified.tests import error_rates, tested
from evalpolicy.engine.counting.curve import Curve
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation, Scope
from evalpolicy.policy import Rule
from evalpolicy.policy.certifiable import Family, family_of


class Certification:
    """The certified thresholds of some rules. Making one walks the curve if any is on precision."""

    def __init__(self, rules: Sequence[Rule], curve: Curve, scopes: Mapping[str, Scope]) -> None:
        self._scopes = scopes
        self._alphas = error_rates(rules)
        self._sequences: dict[str, list[TestSequence]] = {}
        on_precision = [rule for rule in rules if family_of(rule) is Family.MOVED_EITHER_WAY]
        # Error rules are tested together, and each warning by itself.
        gates = [rule for rule in on_precision if rule.gates]
        warnings = [[rule] for rule in on_precision if not rule.gates]
        for together in filter(None, [gates, *warnings]):
            sequences = walk_sequences(curve, together, scopes, self._alphas)
            self._sequences |= {rule.name: sequences for rule in together}

    def evaluate_test(self, rule: Rule, measurement: Measurement) -> RuleEvaluation:
        """A rule by its exact test alone, whether or not a sequence gets to the threshold."""
        measurement = tested(measurement, rule, self._alphas[rule.name])
        return RuleEvaluation(rule, self._scopes[rule.name], measurement)

    def evaluate(self, rule: Rule, measurement: Measurement) -> RuleEvaluation:
        """A rule that passes only where it is certified."""
        evaluation = self.evaluate_test(rule, measurement)
        if rule.name not in self._sequences:
            return evaluation
        assert measurement.measured is not None and measurement.measured.thresholds is not None
        is_covered = np.zeros(measurement.index.candidate_count, bool)
        for sequence in self._sequences[rule.name]:
            is_covered |= sequence.covers(measurement.measured.thresholds)
        if is_covered.all():
            return evaluation
        nowhere = replace(evaluation.measurement, certified=np.zeros(len(measurement.index), bool))
        uncertified = RuleEvaluation(rule, evaluation.scope, nowhere)
        # An entry of a sparse table spans candidates on both sides of a sequence's end, so only the
        # statuses by candidate can be mixed.
        uncertified.status_by_candidate = np.where(
            is_covered, evaluation.status_by_candidate, uncertified.status_by_candidate
        )
        return uncertified
