"""Integer labels and groups of every type are told apart as their text is, against counts made in
plain Python.
"""

import random
from collections import Counter

import polars as pl
import pytest

import evalpolicy
from evalpolicy.limits import Limits

RANGES = {
    **{
        getattr(pl, f"Int{bits}"): (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        for bits in (8, 16, 32, 64, 128)
    },
    **{getattr(pl, f"UInt{bits}"): (0, 2**bits - 1) for bits in (8, 16, 32, 64, 128)},
}
CLOSE_VALUES = [
    [0, 1],
    [-1, 0],
    [-1, 1],
    [3, 4, 5],
    [-7, -5, -2],
    [-64, 0, 64],
    [-128, -1],
    [126, 127, 128],
    [0, 255, 256],
    [-(2**15), 2**15 - 1],
    [-(2**16) + 1, 0, 2**16 - 1],
    [2**16 - 1, 2**16],
    # As floats these would be one value.
    [2**53, 2**53 + 1],
    list(range(100, 128)),
]
POLICY = {"threshold": 0.5, "other_labels": "negative"}
BATCH_ROWS = 32


def sets_of_values(dtype):
    least, greatest = RANGES[dtype]
    ends = [
        [least, greatest],
        [least, least + 1],
        [greatest - 1, greatest],
        [least, 1, 2, 3, greatest - 1, greatest],
    ]
    fitting = [values for values in CLOSE_VALUES if least <= values[0] and values[-1] <= greatest]
    return ends + [values for values in fitting if values not in ends]


CASES = [
    pytest.param(dtype, values, id=f"{dtype} from {values[0]} to {values[-1]} in {len(values)}")
    for dtype in RANGES
    for values in sets_of_values(dtype)
]


def cells_of(values):
    """Three batches: one with every value, one with a single value, and one with missing values
    too.
    """
    rng = random.Random(0)
    every_value = values + rng.choices(values, k=BATCH_ROWS - len(values))
    return every_value + [values[-1]] * BATCH_ROWS + [None, *values, None]


def check(policy, frame):
    return evalpolicy.check(POLICY | policy, frame, limits=Limits(batch_rows=BATCH_ROWS))


@pytest.mark.parametrize(("dtype", "values"), CASES)
def test_groups_and_filters(dtype, values):
    cells = cells_of(values)
    frame = pl.DataFrame({"g": pl.Series(cells, dtype=dtype)}).with_columns(label=1, score=0.9)
    rules = [
        {"require": "rows >= 1", "per": "g"},
        {"require": "rows >= 1", "where": {"g": str(values[0])}},
    ]
    policy = {"positive_class": 1, "rules": rules}
    by_group, listed = check(policy, frame).rules
    sizes = Counter(None if cell is None else str(cell) for cell in cells)
    assert {group.group["g"]: group.rows for group in by_group.groups} == sizes
    assert listed.value == cells.count(values[0])
    assert by_group.groups == check(policy, frame.cast({"g": pl.String})).rules[0].groups


@pytest.mark.parametrize(("dtype", "values"), CASES)
def test_labels(dtype, values):
    cells = cells_of(values)
    flags = [number % 3 == 0 for number in range(len(cells))]
    frame = pl.DataFrame({"label": pl.Series(cells, dtype=dtype), "score": list(map(float, flags))})
    result = check(
        {"positive_class": str(values[0]), "unlabelled": "negative", "rules": ["rows >= 1"]}, frame
    )
    expected = Counter((cell == values[0], flag) for cell, flag in zip(cells, flags, strict=True))
    assert (result.counts.tp, result.counts.fn) == (expected[True, True], expected[True, False])
    assert (result.counts.fp, result.counts.tn) == (expected[False, True], expected[False, False])
    assert result.data.unlabelled == 2
