"""Whether a model that gives every row the same score can pass, tried on made-up test sets."""

from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import product

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.expected import Expectation
from evalpolicy.frozen import frozen
from evalpolicy.policy import Measure, Policy
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN, AboveMedian, Band, GroupThresholds
from evalpolicy.policy.task import Class, Task
from evalpolicy.review.lint.made_up import holds_at, prevalences_for, task_for, when_in_words

_SIZES = (100, 10_000, 1_000_000)


@frozen
class _TestSets:
    """Test sets of several sizes and prevalences, each with every row flagged and with none."""

    prevalences: tuple[float, ...]
    task: Task

    def cases(self) -> tuple[Bools, Floats, Floats]:
        """For each case: whether its rows are flagged, its prevalence, and its size."""
        flags, prevalence, size = np.array(list(product((True, False), self.prevalences, _SIZES))).T
        return flags.astype(bool), prevalence, size

    def table(self, flags: Bools) -> ConfusionTable:
        """A table with each case as a candidate."""
        _, prevalence, size = self.cases()
        positives = size * prevalence
        negatives = size * (1 - prevalence)
        cells = [positives * flags, negatives * flags, positives * ~flags, negatives * ~flags]
        tied = {Class.POSITIVE: positives, Class.NEGATIVE: negatives}
        return replace(ConfusionTable.of_counts(cells, self.task), tied=tied)


def _probability_metric(measure: Measure, prevalence: Floats) -> Floats:
    """The best that a constant score can do, which is to be the prevalence."""

    def on_a_row(label: float) -> Floats:
        rows = pl.DataFrame({"p": prevalence, "y": label})
        return rows.select(measure.expr).to_series().to_numpy()

    return np.asarray(np.abs(prevalence * on_a_row(1.0) + (1 - prevalence) * on_a_row(0.0)))


@lru_cache(maxsize=4096)
def _values(measure: Measure, test_sets: _TestSets) -> Floats:
    """A plain measure in each case, with NaN for undefined."""
    flags, prevalence, size = test_sets.cases()
    if measure.metric.of_totals:
        return Expectation.of_a_true_constant(prevalence, size).values(measure)
    if measure.metric.kind == "probability":
        return _probability_metric(measure, prevalence)
    if measure.metric.kind == "stability":
        # The same model's reference has one score, and so one bin.
        return np.full(len(flags), np.nan)
    if measure.metric.kind == "money" and test_sets.task.costs is None:
        return np.full(len(flags), np.nan)
    if not measure.metric.at_a_point:
        # The curve of a constant score has one point, at which every row is flagged.
        flags = np.ones(len(flags), bool)
    return test_sets.table(flags).values([measure])[measure]


def _fixed_thresholds(policy: Policy) -> list[float]:
    """The policy's one number, or that of every group."""
    fixed = policy.fixed_threshold
    if isinstance(fixed, GroupThresholds):
        numbers = [fixed.default, *(value for _, value in fixed.values)]
    elif isinstance(fixed, Band):
        numbers = [fixed.low, fixed.high]
    elif isinstance(fixed, AboveMedian):
        numbers = []
    else:
        numbers = [fixed]
    return [number for number in numbers if number is not None]


def _passing_cases(policy: Policy, test_sets: _TestSets, today: date) -> Bools:
    flags, prevalence, _ = test_sets.cases()
    gates = [rule for rule in policy.rules if rule.gates]
    passes = np.ones(len(flags), bool)
    if policy.threshold == ABOVE_MEDIAN:
        # No score is beyond the median of a constant.
        passes &= ~flags
    without_costs = replace(test_sets, task=Task())
    for rule in gates:
        # Without their costs, many policies have the same test sets, and share the values.
        tried_on = test_sets if rule.measure.metric.kind == "money" else without_costs
        passes &= holds_at(_values(rule.measure.plain, tried_on), rule, policy, today)
        if not passes.any():
            return passes
    if any(rule.measure.metric.kind == "probability" for rule in gates):
        # The score was taken to be the prevalence, and that decides what is flagged.
        for threshold in _fixed_thresholds(policy):
            if policy.higher_score_means == "positive":
                passes &= flags == (prevalence >= threshold)
            else:
                passes &= flags == (1 - prevalence <= threshold)
    return passes


@np.errstate(all="ignore")
def constant_model_that_passes(policy: Policy, today: date) -> str | None:
    """Such a model in words, with the data that it passes on. The policy has a positive class."""
    has_decisions = any(rule.needs_threshold for rule in policy.rules)
    is_fixed = policy.fixed_threshold is not None or policy.columns.prediction is not None
    if not any(rule.gates for rule in policy.rules):
        return None
    if (has_decisions or policy.search) and not is_fixed:
        # At a threshold that is searched for or given, beats-chance asks for more than a constant
        # score can do.
        return None

    test_sets = _TestSets(prevalences_for(policy), task_for(policy))
    flags, prevalence, _ = test_sets.cases()
    passes = _passing_cases(policy, test_sets, today)
    passes_at = {
        "flags nothing": set(prevalence[passes & ~flags]),
        "flags every row": set(prevalence[passes & flags]),
    }
    model = max(passes_at, key=lambda answer: len(passes_at[answer]))
    prevalences = passes_at[model]
    if not prevalences:
        return None
    if not has_decisions:
        model = "gives every row the same score"
    when = when_in_words(prevalences, policy)
    if not policy.gates_on_decisions:
        return f"a model that {model} passes{when}"
    if policy.needs_labels:
        return f"a model that {model} meets the stated rules{when}, and only beats-chance stops it"
    return f"a model that {model} passes on data without labels"
