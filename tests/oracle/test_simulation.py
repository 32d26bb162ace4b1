"""A slice of benchmarks/simulate.py: bounds against populations whose true values are known."""

import numpy as np
import pytest
import simulate


@pytest.mark.parametrize("kind", simulate.KINDS)
def test_a_slice_of_the_simulation_keeps_the_promise(kind, monkeypatch):
    monkeypatch.setattr(simulate, "POPULATION", 200_000)
    worlds, measures = simulate.KINDS[kind]
    small = [world for world in worlds if world.rows <= 300]
    monkeypatch.setitem(simulate.KINDS, kind, (small[1::3][:3], measures))
    found = np.array([row[2:] for row in simulate.rates(kind, 120)])
    assert found[:, :2].mean() <= 0.05
    assert found[:, :2].max() <= 0.1
    assert found[:, 2].mean() >= (0.25 if kind == "gap and ratio" else 0.5)
