"""Sums and extremes across groups at every step, without ever laying out groups × steps."""

import math

import numpy as np

from evalpolicy.compare import Bools, Floats
from evalpolicy.engine.table import Grid


def count_across(grid: Grid, flags: Bools) -> Floats:
    """How many groups are flagged at each step: note where each starts and stops, and take a running sum."""
    change = np.diff(flags.view(np.int8), prepend=np.int8(0))
    change[grid.starts] = flags[grid.starts]
    rows = np.flatnonzero(change)
    return np.bincount(grid.step[rows], change[rows], grid.steps).astype(float).cumsum()


def least_across(grid: Grid, values: Floats) -> Floats:
    """The least value of any group at each step, passing over NaN. NaN where no group has one."""
    if len(values) == grid.groups * grid.steps:
        return np.asarray(np.fmin.reduce(values.reshape(grid.groups, grid.steps), axis=0))
    values = np.where(np.isnan(values), math.inf, values)
    rows = np.flatnonzero((values != np.roll(values, 1)) | (grid.step == 0))
    start, values = grid.step[rows], values[rows]
    end = np.roll(start, -1)
    end[end == 0] = grid.steps
    # Two blocks of one power-of-two length cover any run of steps. Long blocks then pass their value to their halves.
    level = (np.frexp(end - start)[1] - 1).astype(np.uint8)
    order = np.argsort(level, kind="stable")
    edges = np.searchsorted(level[order], np.arange(level.max() + 2, dtype=np.uint8))
    least = np.full(grid.steps, math.inf)
    for power in range(int(level.max()), -1, -1):
        size, chosen = 2**power, order[edges[power] : edges[power + 1]]
        least[size:] = np.minimum(least[size:], least[:-size])
        np.minimum.at(least, start[chosen], values[chosen])
        np.minimum.at(least, end[chosen] - size, values[chosen])
    return np.where(least == math.inf, math.nan, least)


def most_across(grid: Grid, values: Floats) -> Floats:
    return -least_across(grid, -values)
