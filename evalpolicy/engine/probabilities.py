"""The metrics that read each score as a probability, such as the Brier score.

One pass gives them all, but for the calibration slope.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.expected import TERMS, Expectation
from evalpolicy.engine.plan import Measures
from evalpolicy.engine.row_sums import RowSums, by_group, sum_rows
from evalpolicy.policy import Measure, Slice
from evalpolicy.policy.task import Model


@dataclass(eq=False, repr=False)
class ProbabilityMetrics:
    """What the passes found. Each array has a value for each group of its slice."""

    values: dict[tuple[Slice, Measure], Floats] = field(default_factory=dict)
    expectations: dict[Slice, Expectation] = field(default_factory=dict)
    """For the slices that have a metric `of_totals`."""


def bins_of(measure: Measure) -> pl.Expr | None:
    """The bins within which a measure's terms are summed, if it has any."""
    if measure.metric.bins is None:
        return None
    return measure.metric.bins(measure.argument)


def _request_key(measure: Measure) -> Measure | None:
    """The measure if it has terms of its own to sum. Those of totals share theirs."""
    if measure.metric.of_totals:
        return None
    return measure


def _request(stratification: int | None, measure: Measure | None) -> RowSums:
    if measure is None:
        return RowSums(TERMS, stratification)
    return RowSums({"term": measure.expr}, stratification, bins_of(measure))


def _mean(sums: pl.DataFrame, group_count: int) -> Floats:
    total = np.bincount(sums["group"], sums["term"].abs(), group_count)
    weight = np.bincount(sums["group"], sums["weight"], group_count)
    return total / np.where(weight > 0, weight, math.nan)


def measure_probabilities(dataset: Dataset, model: Model, measures: Measures) -> ProbabilityMetrics:
    """Each measure in each group of its slice."""
    found = ProbabilityMetrics()
    keys = {
        (row_slice, measure): (dataset.groups[row_slice].stratification, _request_key(measure))
        for row_slice, listed in measures.items()
        for measure in listed
    }
    requests = {key: _request(*key) for key in keys.values()}
    by_stratum = dict(zip(requests, sum_rows(dataset, model, list(requests.values())), strict=True))
    with_a_slope = [row_slice for row_slice, measure in keys if measure.metric.is_fitted]
    slopes = {}
    if with_a_slope:
        from evalpolicy.engine.calibration_slope import calibration_slopes

        slopes = calibration_slopes(dataset, model, list(dict.fromkeys(with_a_slope)))

    for (row_slice, measure), key in keys.items():
        groups = dataset.groups[row_slice]
        sums = by_group(by_stratum[key], groups)
        if measure.metric.of_totals:
            expectation = Expectation.of(sums, groups.count)
            found.expectations[row_slice] = expectation
            found.values[row_slice, measure] = expectation.values(measure, slopes.get(row_slice))
        else:
            found.values[row_slice, measure] = _mean(sums, groups.count)
    return found
