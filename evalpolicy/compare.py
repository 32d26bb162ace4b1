"""When two numbers count as equal, and the comparisons built on that."""

import sys
from typing import Literal, TypeAlias

import numpy as np

from evalpolicy.arrays import Bools, Floats

Operator: TypeAlias = Literal[">=", ">", "<=", "<"]
Unit: TypeAlias = Literal["rate", "count", "money", "p_value"]
"""What a number measures. Every metric that has no unit of its own is a rate."""

TOLERANCE = 1e-12

LEAST_PROBABILITY = -0.0001
GREATEST_PROBABILITY = 1.0001
"""Rounding can carry a probability a little past 0 or 1."""


def slack(limit: Floats | float, unit: Unit = "rate") -> Floats:
    """How far a value may lie from `limit` and still equal it."""
    size = np.abs(limit)
    if unit == "count":
        # Counts are exact. Only a limit such as baseline * 1.1 can be off, in its last bit.
        return np.asarray(np.minimum(sys.float_info.epsilon * size, 0.25))
    if unit in ("money", "p_value"):
        # Costs come in any unit, and a p-value is read by its exponent, so none is small in itself.
        return np.asarray(TOLERANCE * size)
    return np.asarray(TOLERANCE * np.maximum(1.0, size))


def without_rounding_error(total: Floats, gross: Floats) -> Floats:
    """A sum of terms of both signs, with 0 where they cancel. `gross` is the size of the terms."""
    return np.where(np.abs(total) <= TOLERANCE * gross, 0.0, total)


def gap_between(low: Floats | float, high: Floats | float, unit: Unit) -> Floats:
    """How far `high` lies above `low`, if it does."""
    gap: Floats = np.maximum(np.subtract(high, low), 0)
    if unit == "money":
        return without_rounding_error(gap, np.abs(high))
    return gap


def is_floor(operator: Operator) -> bool:
    """Whether an operator asks for values above its limit."""
    return operator.startswith(">")


def meets(
    value: Floats | float, operator: Operator, limit: Floats | float, unit: Unit = "rate"
) -> Bools:
    """Whether each value meets its limit. NaN stands for undefined and meets nothing."""
    if is_floor(operator):
        margin = np.subtract(value, limit)
    else:
        margin = np.subtract(limit, value)
    if operator.endswith("="):
        return np.asarray(margin >= -slack(limit, unit))
    return np.asarray(margin > slack(limit, unit))
