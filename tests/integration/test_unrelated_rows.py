"""Rows that should not be judged together: two models' exports, tuning rows that recur, shuffled
indexes.
"""

import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support.policies import RECALL, check_in_small_batches

import evalpolicy
from evalpolicy import DataError


def export(seed, labels):
    rng = random.Random(seed)
    return "label,score,id\n" + "".join(
        f"{label},{rng.random()},{seed}-{n}\n" for n, label in enumerate(labels)
    )


SHUFFLED = [int(random.Random(n).random() < 0.4) for n in range(200)]


def test_two_models_exports_are_not_one_test_set(write):
    pl.read_csv(write("a.csv", export(1, SHUFFLED))).write_parquet("a.parquet")
    files = [
        "a.parquet",
        write("other.csv", export(2, SHUFFLED[::-1])),
        write("b.csv", export(3, SHUFFLED)),
    ]
    with pytest.raises(DataError, match=r"a\.parquet and b\.csv have the same 200 labels"):
        check_in_small_batches(RECALL, files)
    with pytest.raises(DataError, match="two models' exports"):
        check_in_small_batches(RECALL, files, baseline=files)
    assert (
        check_in_small_batches(RECALL | {"columns": {"id": "id"}}, files).notes[0]
        == "Read 3 files as one table."
    )


@pytest.mark.parametrize("labels", [sorted(SHUFFLED), SHUFFLED[:20] * 10, SHUFFLED[:25]])
def test_parts_that_are_sorted_dealt_in_turns_or_short_may_have_the_same_labels(write, labels):
    files = [write("a.csv", export(1, labels)), write("b.csv", export(2, labels))]
    assert evalpolicy.check(RECALL, files).metrics["rows"] == 2 * len(labels)


def test_tuning_rows_that_recur_are_refused_where_scores_tell_rows_apart():
    policy = RECALL | {"threshold": {"maximize": "f1"}}
    rows = pl.read_csv(export(1, SHUFFLED).encode())
    for tuning in (rows.head(199), rows.head(20), rows.with_columns(pl.col("score").round(6))):
        with pytest.raises(DataError, match=f"share {tuning.height} rows"):
            evalpolicy.check(policy, rows, tune_on=tuning)
    for tuning in (
        rows.tail(150).cast({"score": pl.Float32}),
        rows.tail(150).with_columns(pl.col("score").round(10)),
    ):
        with pytest.raises(DataError, match=r"share 1\d\d rows"):
            evalpolicy.check(policy, rows, tune_on=tuning)
    rounded = rows.with_columns(pl.col("score").round(1))
    unchecked = evalpolicy.check(policy, rounded.head(100), tune_on=rounded.tail(100))
    assert any("overlap was not checked" in note for note in unchecked.notes)
    checked = evalpolicy.check(
        policy | {"columns": {"id": "id"}}, rounded.head(100), tune_on=rounded.tail(100)
    )
    assert not any("overlap" in note for note in checked.notes)


def test_a_baseline_that_is_the_model_itself_is_noted():
    policy = {
        "positive_class": 1,
        "columns": {"baseline_score": "old"},
        "rules": ["auc >= baseline"],
    }
    data = {"label": [1, 0], "score": [0.9, 0.1]}
    assert (
        "on every row" in evalpolicy.check(policy, data | {"old": np.float32([0.9, 0.1])}).notes[0]
    )
    assert evalpolicy.check(policy, data | {"old": [0.9, 0.2]}).notes == ()


def test_pandas_indexes_in_different_orders_are_refused():
    frame = pd.DataFrame({"label": [1, 0, 1], "score": [0.9, 0.1, 0.8]})
    with pytest.raises(DataError, match="indexes of 'label' and 'score'"):
        evalpolicy.check(RECALL, {"label": frame["label"][::-1], "score": frame["score"]})
    with pytest.raises(DataError, match="indexes of the data and the baseline"):
        evalpolicy.check(RECALL, frame, baseline=frame[::-1])
    with pytest.raises(DataError, match="indexes of the data and the baseline"):
        evalpolicy.check(RECALL, dict(frame), baseline={"score": frame["score"].sort_values()})
    held_out = frame["label"].set_axis([7, 3, 5])
    assert evalpolicy.check(RECALL, {"label": held_out, "score": frame["score"]}).passed
