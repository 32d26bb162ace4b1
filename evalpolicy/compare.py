"""The one tolerance, and the comparisons built on it."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Operator: TypeAlias = Literal[">=", ">", "<=", "<"]

TOLERANCE = 1e-12


def slack(limit: Floats | float) -> Floats:
    """How far a value may lie from `limit` and still equal it."""
    return np.asarray(TOLERANCE * np.maximum(1.0, np.abs(limit)))


def is_floor(operator: Operator) -> bool:
    return operator.startswith(">")


def meets(value: Floats | float, operator: Operator, limit: Floats | float) -> Bools:
    """Whether each value meets its limit. NaN stands for undefined and meets nothing."""
    margin = np.subtract(value, limit) if is_floor(operator) else np.subtract(limit, value)
    return np.asarray(margin >= -slack(limit) if operator.endswith("=") else margin > slack(limit))
