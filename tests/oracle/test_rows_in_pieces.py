"""Rows that are sorted by class, and come in pieces.

Polars can then filter a column by keeping one piece whole, and gives NumPy that very memory as an
array that may be written to.
"""

import numpy as np
import polars as pl
import pytest

import evalpolicy
from evalpolicy.data.batch import Batch
from evalpolicy.policy.task import Model

CLASS_ROWS = 1000
FIXED = {"positive_class": 1, "threshold": 0.5}


def rows_of(label):
    """In group `a`, half of the rows are misjudged. They come first, so sorting would move them."""
    score = np.random.default_rng(label).random(CLASS_ROWS) * 0.4
    score[:50] += 0.55
    if label:
        score = 1 - score
    group = ["a"] * 100 + ["b"] * (CLASS_ROWS - 100)
    return pl.DataFrame({"label": label, "score": score, "g": group})


def in_pieces(frames, form, folder):
    frame = pl.concat(frames, rechunk=False)
    path = folder / f"rows.{form}"
    if form == "memory":
        return frame
    if form == "parquet":
        frame.write_parquet(path, row_group_size=CLASS_ROWS)
    elif form == "arrow":
        frame.write_ipc(path, record_batch_size=CLASS_ROWS)
    else:
        frame.write_csv(path)
    return path


@pytest.mark.parametrize("form", ["memory", "parquet", "arrow", "csv"])
@pytest.mark.parametrize("labels", [(0, 1), (1, 0)])
@pytest.mark.parametrize("metric", ["fpr", "fnr"])
def test_scores_stay_with_their_groups(metric, labels, form, tmp_path):
    data = in_pieces(map(rows_of, labels), form, tmp_path)
    result = evalpolicy.check(
        FIXED | {"rules": [{"require": f"{metric} <= 0.1", "per": "g"}]}, data
    )
    assert result.verdict == "fail"
    assert {group.name: group.value for group in result.rules[0].groups} == {"a": 0.5, "b": 0}


def test_the_callers_rows_stay_in_their_order():
    frame = pl.concat(map(rows_of, (0, 1)), rechunk=False)
    before = frame["score"].to_list()
    evalpolicy.check(FIXED | {"rules": ["roc_auc >= 0.5"]}, frame)
    assert frame["score"].to_list() == before


def test_a_copy_of_a_batch_shares_no_memory_with_a_piece():
    scores = np.linspace(0, 1, 5)
    pieces = pl.concat([pl.Series(scores), pl.Series([0.5])], rechunk=False)
    first_piece = pieces.filter(pl.Series([True] * 5 + [False]))
    batch = Batch(is_positive=first_piece > 0.5, scores={Model.JUDGED: first_piece})
    copied = batch.own_copy().scores[Model.JUDGED]
    scores[:] = 0
    assert copied.to_list() == [0, 0.25, 0.5, 0.75, 1]
