"""Which confidence bound a rule gets, and the figures that each method takes."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.fixed_metrics import FixedMetrics
from evalpolicy.engine.plan import AUC
from evalpolicy.engine.rules.against import bounds_against
from evalpolicy.engine.rules.evaluation import Measurement, Scope
from evalpolicy.engine.rules.spread import spread_between, spread_of
from evalpolicy.engine.rules.trials import effective_trials
from evalpolicy.frozen import frozen
from evalpolicy.metrics import CELLS
from evalpolicy.policy import Rule
from evalpolicy.policy.task import CELL_OF, Action, Class, Model
from evalpolicy.stats.auc import auc_bound, paired_auc_margin
from evalpolicy.stats.average_precision import average_precision_bound
from evalpolicy.stats.between_groups import gap_bound, holds_at, ratio_bound
from evalpolicy.stats.methods import Method
from evalpolicy.stats.observed_to_expected import observed_to_expected_bound
from evalpolicy.stats.posterior import dirichlet_bound
from evalpolicy.stats.proportions import paired_difference_bound

_METHODS = {
    "proportion": Method.CLOPPER_PEARSON,
    "cells": Method.DIRICHLET,
    "flagged_cells": Method.DIRICHLET,
    "auc": Method.DELONG_NEWCOMBE,
    "average_precision": Method.JACKKNIFE_BETA,
    "observed_to_expected": Method.MOVER_RATIO,
}
_PAIRED_METHODS = {"proportion": Method.PAIRED_CLOPPER_PEARSON, "auc": Method.PAIRED_DELONG}


def _method_of(rule: Rule, measurement: Measurement) -> Method:
    """The method that bounds a rule."""
    kind = str(rule.measure.metric.bound)
    has_clusters = measurement.measured is not None and measurement.measured.clusters is not None
    if rule.measure.spread:
        assert measurement.alpha is not None
        if has_clusters:
            # Groups that can share a cluster are not independent.
            return Method.CLUSTERED_BONFERRONI
        # Nor are classes, which are measured on the same rows.
        if holds_at(measurement.alpha) and not rule.has_class_groups:
            return Method.MOVER
        return Method.BONFERRONI
    if has_clusters:
        return Method.CLUSTERED_KORN_GRAUBARD
    if rule.uses_baseline:
        return _PAIRED_METHODS[kind]
    if measurement.trials is not None and measurement.trials.units is not None:
        return Method.KORN_GRAUBARD
    return _METHODS[kind]


@frozen
class _Bounder:
    """The methods, each of which gives one end for each of a rule's values."""

    rule: Rule
    scope: Scope
    measurement: Measurement
    groups: Groups
    fixed: FixedMetrics
    alpha: float

    @property
    def table(self) -> ConfusionTable:
        assert self.measurement.measured is not None
        return self.measurement.measured.table

    def bound(self, method: Method, *, lower: bool) -> Floats:
        if self.rule.measure.against:
            return bounds_against(
                self.rule.measure, self.scope.named, self.measurement, lower=lower
            )
        if method is Method.MOVER:
            return self._spread_of_independent_groups(lower)
        if method in (Method.BONFERRONI, Method.CLUSTERED_BONFERRONI):
            return self._spread_of_any_groups(lower)
        methods = {
            Method.CLOPPER_PEARSON: self._proportion,
            Method.KORN_GRAUBARD: self._proportion,
            Method.CLUSTERED_KORN_GRAUBARD: self._proportion,
            Method.PAIRED_CLOPPER_PEARSON: self._paired_proportion,
            Method.DIRICHLET: self._cells,
            Method.DELONG_NEWCOMBE: self._auc,
            Method.PAIRED_DELONG: self._paired_auc,
            Method.JACKKNIFE_BETA: self._average_precision,
            Method.MOVER_RATIO: self._observed_to_expected,
        }
        bound = methods[method](lower)
        # A bound never lies on the wrong side of the value itself.
        keep_to_its_side = np.minimum if lower else np.maximum
        return np.asarray(keep_to_its_side(bound, self.measurement.values))

    def _proportion(self, lower: bool) -> Floats:
        assert self.measurement.trials is not None
        require = self.rule.require
        if require is None or self.measurement.index.candidate_count == 1:
            return self.measurement.trials.bound(self.alpha, lower=lower)
        # Across many thresholds only the status is read, and a value that misses the limit needs no
        # bound for that.
        is_met = meets(self.measurement.values, require.operator, require.limit.number)
        return self.measurement.trials.bound(self.alpha, lower=lower, only=is_met)

    def _paired_proportion(self, lower: bool) -> Floats:
        """The baseline plus the bound on the difference, so that it compares directly with the
        limit.
        """
        proportion = self.rule.measure.metric.proportion
        assert proportion is not None and self.measurement.standard is not None
        gained = np.zeros(len(self.measurement.values))
        lost = np.zeros(len(self.measurement.values))
        for truth in Class:
            flagged = [CELL_OF[truth, Action.FLAG]]
            cleared = [CELL_OF[truth, Action.CLEAR]]
            if flagged[0] not in proportion.denominator:
                continue
            only_ours = self.table.total(flagged) - self.table.total(
                flagged, Sum.FLAGGED_BY_BASELINE
            )
            only_theirs = self.table.total(cleared, Sum.FLAGGED_BY_BASELINE)
            if flagged[0] in proportion.numerator:
                gained += only_ours
                lost += only_theirs
            else:
                gained += only_theirs
                lost += only_ours
        trials = self.table.total(proportion.denominator)
        difference = paired_difference_bound(
            gained, lost, trials=trials, alpha=self.alpha, lower=lower
        )
        return self.measurement.standard + difference

    def _spread_of_independent_groups(self, lower: bool) -> Floats:
        """It is undefined unless two or more groups are compared, and each has trials."""
        assert self.measurement.trials is not None
        index = self.measurement.index
        bound = {"gap": gap_bound, "ratio": ratio_bound}[str(self.rule.measure.spread)]
        compared = np.flatnonzero(~self.scope.skipped)
        bounds = np.full(index.candidate_count, math.nan)
        if len(compared) < 2:
            return bounds
        for candidate in range(index.candidate_count):
            trials = self.measurement.trials.take(index.entries(compared, candidate))
            if np.all(trials.trials > 0):
                bounds[candidate] = bound(trials, self.alpha, lower=lower)
        return bounds

    def _spread_of_any_groups(self, lower: bool) -> Floats:
        """A gap is widest at its upper end, and a ratio at its lower."""
        is_ratio = self.rule.measure.spread == "ratio"
        if lower == is_ratio:
            return self._widest_spread()
        return self._narrowest_spread()

    def _widest_spread(self) -> Floats:
        """Only the truly highest and lowest groups can make it wider than this, so two bounds could
        be wrong.
        """
        trials = self.measurement.trials
        assert trials is not None
        lows = trials.bound(self.alpha / 2, lower=True)
        highs = trials.bound(self.alpha / 2, lower=False)
        return spread_between(
            self.rule.measure, self.measurement.index, self.scope.skipped, lows=lows, highs=highs
        )

    def _narrowest_spread(self) -> Floats:
        """From the least upper end to the greatest lower end.

        Any group's two bounds could make it narrower.
        """
        trials = self.measurement.trials
        assert trials is not None
        measure = self.rule.measure
        index = self.measurement.index
        skipped = self.scope.skipped
        alpha = self.alpha / (2 * max(int(np.count_nonzero(~skipped)), 1))
        upper_ends = trials.bound(alpha, lower=False)
        lower_ends = trials.bound(alpha, lower=True)
        narrowest = spread_between(measure, index, skipped, lows=upper_ends, highs=lower_ends)
        # Where the groups' bounds show nothing, the groups may all be alike.
        no_spread = {"gap": 0.0, "ratio": 1.0}[str(measure.spread)]
        value = spread_of(measure, index, skipped, self.measurement.values)
        return np.where(np.isnan(narrowest) & ~np.isnan(value), no_spread, narrowest)

    def _cells(self, lower: bool) -> Floats:
        measure = self.rule.measure

        def metric(draws: list[Floats]) -> Floats:
            return ConfusionTable.of_counts(draws, self.table.task).values([measure])[measure]

        adverse = lower == (measure.better == "higher")
        bound = cache(
            partial(
                dirichlet_bound,
                metric=metric,
                alpha=self.alpha,
                lower=lower,
                adverse=adverse,
                of_flags=measure.metric.bound == "flagged_cells",
            )
        )
        matrices = zip(*(self.table.total([cell]).tolist() for cell in CELLS), strict=True)
        return np.array([bound(cells) for cells in matrices])

    def _from_auc(self, auc: Floats) -> Floats:
        from_auc = self.rule.measure.metric.from_auc
        assert from_auc is not None
        return from_auc(auc)

    def _auc(self, lower: bool) -> Floats:
        bound = auc_bound(
            self.fixed.values(self.rule.slice, AUC),
            self.fixed.ranking[Model.JUDGED].auc_variance[self.rule.slice],
            positives=self.groups.rows[Class.POSITIVE],
            negatives=self.groups.rows[Class.NEGATIVE],
            alpha=self.alpha,
            lower=lower,
        )
        return self._from_auc(bound)

    def _paired_auc(self, lower: bool) -> Floats:
        auc = self.fixed.values(self.rule.slice, AUC)
        margin = partial(
            paired_auc_margin,
            self.fixed.paired_auc_variance[self.rule.slice],
            smaller_class=self.groups.rows.min(axis=0),
            alpha=self.alpha,
        )
        if lower:
            baseline = self.fixed.values(self.rule.slice, AUC, Model.BASELINE)
            return self._from_auc(auc - margin(at_stake=baseline))
        return self._from_auc(auc + margin(at_stake=auc))

    def _observed_to_expected(self, lower: bool) -> Floats:
        expectation = self.measurement.expectation
        assert expectation is not None
        return observed_to_expected_bound(
            expectation.observed,
            expectation.expected,
            rows=expectation.rows,
            squares=expectation.squares,
            expected_of_positives=expectation.expected_of_positives,
            alpha=self.alpha,
            lower=lower,
        )

    def _average_precision(self, lower: bool) -> Floats:
        values = self.measurement.values
        bounds = np.full(len(values), math.nan)
        blocks = self.fixed.ranking[Model.JUDGED].precision_blocks[self.rule.slice]
        for (group,), ends in blocks.partition_by("group", as_dict=True).items():
            positives = np.diff(ends["tp"], prepend=0, append=ends["tp"][-1])
            negatives = np.diff(
                ends["fp"], prepend=0, append=self.groups.rows[Class.NEGATIVE, group]
            )
            bounds[group] = average_precision_bound(
                values[group], positives, negatives, alpha=self.alpha, lower=lower
            )
        return bounds


def with_bounds(
    measurement: Measurement, rule: Rule, scope: Scope, *, dataset: Dataset, fixed: FixedMetrics
) -> Measurement:
    """A measurement with the ends that the rule's `confidence` asks for."""
    confidence = rule.confidence
    assert confidence is not None
    measurement = replace(measurement, alpha=confidence.alpha)
    proportion = rule.measure.metric.proportion
    if proportion is not None and measurement.measured is not None and not rule.uses_baseline:
        measurement = replace(
            measurement, trials=effective_trials(proportion, measurement.measured, confidence.alpha)
        )
    method = _method_of(rule, measurement)
    measurement = replace(measurement, method=method.value)
    bounder = _Bounder(
        rule, scope, measurement, dataset.groups[rule.slice], fixed, confidence.alpha
    )
    # The far end never changes a status, so it is left out across many thresholds.
    both_ends = confidence.two_sided and measurement.index.candidate_count == 1
    if rule.wants_high or both_ends:
        measurement = replace(measurement, lower_bound=bounder.bound(method, lower=True))
    if not rule.wants_high or both_ends:
        measurement = replace(measurement, upper_bound=bounder.bound(method, lower=False))
    return measurement
