"""More rules cost no more passes over the rows."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import evalpolicy
from evalpolicy.limits import Limits

ROWS = 1600
MOST_RULES = 80
SCOPES = {
    "a listed value": lambda number: {"where": {"site": number}},
    "a range": lambda number: {"where": {"site": {"at_least": number}}},
    "a filter on a column of its own": lambda number: {"where": {f"c{number}": 1}},
    "per a column of its own": lambda number: {"per": f"c{number}"},
    "a filter with per": lambda number: {"where": {"site": {"at_least": number}}, "per": "c0"},
}
# Every rule is met, since one that is not sets off a search for a better threshold.
POLICIES = {
    "fixed": ({"threshold": 0.5}, {"require": "recall >= 0.1"}),
    "searched": (
        {"threshold": {"maximize": "f1", "among": "passing"}},
        {"require": "recall >= 0.1"},
    ),
    "ranking": ({}, {"require": "roc_auc >= 0.1"}),
    "probability": ({}, {"require": "brier <= 0.9"}),
    "baseline": (
        {"threshold": 0.5, "columns": {"baseline_score": "old"}},
        {"require": "recall >= baseline - 0.9"},
    ),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng = np.random.default_rng(0)
    label = np.arange(ROWS) % 2
    columns = {"label": label, "site": np.arange(ROWS) * MOST_RULES // ROWS}
    columns |= {name: (rng.random(ROWS) * 0.6 + label * 0.4).round(2) for name in ("score", "old")}
    columns |= {
        f"c{number}": np.arange(ROWS) // (2 + number % 3) % 2 for number in range(MOST_RULES)
    }
    path = tmp_path_factory.mktemp("passes") / "rows.parquet"
    pl.DataFrame(columns).write_parquet(path)
    return path


def passes_over(data, policy):
    rows_done = []
    limits = Limits(batch_rows=ROWS // 2, kept_bytes=0)
    assert evalpolicy.check(
        policy, data, progress=lambda done, total: rows_done.append(done), limits=limits
    ).passed
    return rows_done.count(ROWS)


@pytest.mark.parametrize(
    ("scope", "kind"),
    [
        *product(SCOPES, ["fixed", "searched"]),
        *product(
            ["a listed value", "per a column of its own"], ["ranking", "probability", "baseline"]
        ),
    ],
)
def test_eighty_rules_take_as_many_passes_as_one(data, scope, kind):
    settings, rule = POLICIES[kind]
    rules = [rule | SCOPES[scope](number) for number in range(MOST_RULES)]
    policy = {"positive_class": 1} | settings
    one, ten, eighty = (
        passes_over(data, policy | {"rules": rules[:count]}) for count in (1, 10, MOST_RULES)
    )
    # The outlook takes one more pass for the rules that have too many groups to resample.
    assert 0 < one <= ten <= eighty <= one + 1
