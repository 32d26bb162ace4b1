"""Extremes across the groups of a sparse table, against the table laid out in full."""

import numpy as np
import pytest

from evalpolicy.engine.counting.index import TableIndex


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("candidates", [1, 2, 7, 64, 300])
def test_extremes_across_groups_equal_the_full_layout(candidates, seed):
    rng = np.random.default_rng(seed)
    present = (rng.random((9, candidates)) < 0.1) | (np.arange(candidates) == 0)
    index = TableIndex(*np.nonzero(present), 9, candidates)
    values = np.where(rng.random(present.sum()) < 0.2, np.nan, rng.random(present.sum()))
    full = values[present.cumsum().reshape(9, candidates) - 1]
    np.testing.assert_array_equal(index.least_of_groups(values), np.fmin.reduce(full))
    np.testing.assert_array_equal(index.greatest_of_groups(values), np.fmax.reduce(full))
    for floor in (0.5, 0.8, 0.95):
        np.testing.assert_array_equal(index.any_group(values > floor), (full > floor).any(axis=0))
