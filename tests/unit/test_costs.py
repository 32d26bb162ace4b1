"""Costs that are taken from a column."""

import pytest
from support.policies import BY_AMOUNT

import evalpolicy
from evalpolicy import DataError


def test_an_error_that_would_cost_less_than_zero_stops_the_run():
    data = {"label": [1, 1, 0], "score": [0.9, 0.1, 0.1], "amount": [-20, -5000, -7]}
    with pytest.raises(
        DataError, match=r"(?s)2 rows with a false negative that would cost less.*times: -1"
    ):
        evalpolicy.check(BY_AMOUNT, data)
    costs = {"false_negative": {"column": "amount", "times": -1}, "false_positive": 1}
    assert evalpolicy.check(BY_AMOUNT | {"costs": costs}, data).metrics["cost"] == 5000
    assert evalpolicy.check(BY_AMOUNT, data | {"amount": [20, 50, -7]}).metrics["cost"] == 50
