"""The positives that each group has, beside those that its scores expect."""

import math
from dataclasses import KW_ONLY

import numpy as np
import polars as pl

from evalpolicy.arrays import Floats
from evalpolicy.frozen import frozen
from evalpolicy.metrics.calibration import p, y
from evalpolicy.policy import Measure

TERMS = {"observed": y, "expected": p, "squares": p * p, "expected_of_positives": p * y}


@frozen
class Expectation:
    """Sums over the scored rows of each group. All but `rows` are weighted."""

    _: KW_ONLY
    rows: Floats
    weight: Floats
    observed: Floats
    expected: Floats
    squares: Floats
    expected_of_positives: Floats

    @staticmethod
    def of(sums: pl.DataFrame, group_count: int) -> "Expectation":
        """From the sums of `TERMS` by `group`. A group that is absent has no rows."""
        by_group = {
            name: np.bincount(sums["group"], sums[name], group_count).astype(np.float64)
            for name in ("rows", "weight", *TERMS)
        }
        return Expectation(**by_group)

    def values(self, measure: Measure, slope: Floats | None = None) -> Floats:
        """A metric that is `of_totals`, in each group."""
        totals = {
            "total": self.weight,
            "observed": self.observed,
            "expected": self.expected,
            "slope": np.full(len(self.rows), math.nan) if slope is None else slope,
        }
        return pl.DataFrame(totals).select(measure.expr).to_series().to_numpy()

    @staticmethod
    def of_a_true_constant(prevalence: Floats, rows: Floats) -> "Expectation":
        """That of a model whose every score is the share of positives."""
        positives = prevalence * rows
        return Expectation(
            rows=rows,
            weight=rows,
            observed=positives,
            expected=positives,
            squares=prevalence * positives,
            expected_of_positives=prevalence * positives,
        )
