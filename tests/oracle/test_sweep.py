"""A long sweep against counts made with NumPy."""

import numpy as np

import evalpolicy

FIXED = {"positive_class": 1, "negative_class": 0, "threshold": 0.5}


def test_a_sweep_of_millions_of_rows_counts_exactly():
    rng = np.random.default_rng(0)
    label = rng.random(2_100_000) < 0.1
    score = (rng.normal(size=len(label)) + label).astype(np.float32)
    points = evalpolicy.sweep(
        FIXED | {"rules": ["recall >= 0.5"]}, {"label": label, "score": score}, points=12
    )
    assert len(points) >= 10
    assert (points[0].metrics["flag_rate"], points[-1].metrics["flag_rate"]) == (0, 1)
    for point in points[1:]:
        flagged = score >= point.threshold
        assert (point.counts.tp, point.counts.fp) == (
            (flagged & label).sum(),
            (flagged & ~label).sum(),
        )
