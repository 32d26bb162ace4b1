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


SURE = {"confidence": "90%"}
SEARCHED = {"threshold": "cheapest_passing", "costs": {"false_negative": 3, "false_positive": 1}}
POLICIES = {
    "a search": SEARCHED | {"rules": [{"require": "fpr <= 0.4", "per": "g"}, "recall >= 0.5"]},
    "every score": SEARCHED | {"rules": [{"require": "gap(fpr) <= 0.2", "per": "g"}]},
    "weights": {"columns": {"weight": "w"}, "rules": [{"require": "f1 >= 0.5", "per": "g"}]},
    "ranking": {"rules": ["roc_auc >= 0.5", {"require": "roc_auc >= 0.5", "per": "g"}]},
    "probabilities": {"rules": ["roc_auc >= 0.5", {"require": "brier <= 0.5", "per": "g"}]},
    "a baseline": {
        "columns": {"baseline_score": "old"},
        "rules": [{"require": f"{name} >= baseline"} | SURE for name in ("roc_auc", "specificity")],
    },
    "clusters": {"columns": {"cluster": "c"}, "rules": [{"require": "fpr <= 0.5"} | SURE]},
}


def figures(result):
    values = [result.threshold.value]
    for rule in result.rules:
        values += [rule.value, rule.bound, *(group.value for group in rule.groups)]
    return values


@pytest.mark.parametrize("form", ["memory", "parquet", "arrow", "csv"])
@pytest.mark.parametrize("name", POLICIES)
def test_they_give_the_result_of_shuffled_rows(name, form, tmp_path):
    rng = np.random.default_rng(0)
    frames = [
        rows_of(label).with_columns(
            w=rng.integers(1, 5, CLASS_ROWS),
            old=pl.col("score") + rng.normal(0, 0.3, CLASS_ROWS),
            c=np.arange(CLASS_ROWS) // 20,
        )
        for label in (0, 1)
    ]
    policy = FIXED | POLICIES[name]
    shuffled = evalpolicy.check(policy, pl.concat(frames).sample(fraction=1, shuffle=True, seed=0))
    result = evalpolicy.check(policy, in_pieces(frames, form, tmp_path))
    assert result.verdict == shuffled.verdict
    assert figures(result) == pytest.approx(figures(shuffled))
