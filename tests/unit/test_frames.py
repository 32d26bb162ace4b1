"""Frames and arrays in memory: one result from every kind, and the ones that are refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support.formats import POLICY, counts, same_as_frame, table
from support.policies import RECALL

import evalpolicy
from evalpolicy import DataError

FRAMES = {
    "lazy": lambda t: t.lazy(),
    "pandas": lambda t: t.to_pandas(),
    "object": lambda t: t.to_pandas().astype(object),
    "category": lambda t: t.to_pandas().astype("category"),
    "nullable": lambda t: t.to_pandas().convert_dtypes(),
    "arrow dtypes": lambda t: t.to_pandas(use_pyarrow_extension_array=True),
    "arrow": lambda t: t.to_arrow(),
    "lists": lambda t: t.to_dict(as_series=False),
    "arrays": lambda t: {column.name: column.to_numpy() for column in t},
}


def test_the_frame_that_formats_are_compared_with_gets_the_cheapest_cost():
    rows = table().to_dicts()
    costs = [
        sum(
            r["amount"] * (r["score"] < at) if r["label"] == "fraud" else 300 * (r["score"] >= at)
            for r in rows
        )
        for at in table()["score"]
    ]
    assert evalpolicy.check(POLICY, table()).metrics["cost"] == min(costs)


@pytest.mark.parametrize("name", FRAMES)
def test_every_frame(name):
    same_as_frame(FRAMES[name](table()))


PROBA = np.array([[0.1, 0.9], [0.8, 0.2]])


@pytest.mark.parametrize("score", [PROBA, PROBA.tolist(), list(PROBA), pd.DataFrame(PROBA)])
def test_predict_proba_is_told_which_column_to_pass(score):
    with pytest.raises(DataError, match=r"\[:, 1\]"):
        counts({"label": [1, 0], "score": score})


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (PROBA, r"\[:, 1\]"),
        ({"label": [1, 0], "score": [0.9]}, "differ in length"),
        ({"label": [1, 0], "score": 0.9}, "a list or an array"),
        ({"label": [1, 0], "score": np.ma.array([0.9, 0.1], mask=[0, 1])}, "score: row 2"),
        ({"label": [1, 0], "score": [0.9, float("nan")]}, "score: row 2"),
        ({"label": [1.0, float("nan")], "score": [0.9, 0.1]}, "missing label: row 2"),
        ({"label": [b"\xff", b"1"], "score": [0.9, 0.1]}, "not text"),
        ({"label": [], "score": []}, "no rows"),
        ({"label": [1, 0.9, 0], "score": [1, 1, 1]}, "'0.9'"),
        (pd.DataFrame([[1, 0.9, 0.1]], columns=["label", "score", "score"]), "two columns"),
        (pl.LazyFrame({"label": [1]}).select("absent"), "the query fails"),
    ],
)
def test_frames_that_are_refused(data, words):
    with pytest.raises(DataError, match=words):
        counts(data)


def test_lists_keep_their_fractions_and_a_single_column_is_a_column():
    assert counts({"label": [False, True], "score": [0, 0.9]}) == (1, 0, 0, 1)
    assert counts({"label": np.array([1, 0]), "score": PROBA[:, 1:]}) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    "table", [dict, pl.DataFrame, lambda arrays: pd.DataFrame(arrays, copy=False)]
)
def test_charts_show_the_rows_that_were_judged(table):
    arrays = {
        "label": np.array([1, 1, 0, 0]),
        "score": np.array([0.9, 0.8, 0.2, 0.1]),
        "w": np.ones(4),
    }
    policy = RECALL | {"columns": {"weight": "w"}}
    expected = evalpolicy.check(policy, table(arrays), charts=True).curves()
    result = evalpolicy.check(policy, table(arrays))
    for array in arrays.values():
        array[0] = 0
    assert result.curves() == expected
