"""What a filter that matches no row is blamed on."""

import pytest
from support.policies import FIXED

import evalpolicy


@pytest.mark.parametrize(
    ("where", "blamed"),
    [
        ({"site": "Lyon", "sex": "m"}, "site = Lyon and sex = m"),
        ({"site": "Lyon", "sex": "x"}, "sex = x"),
        ({"site": ["Lyon", "Oslo"], "sex": "f"}, "site = Oslo and sex = f"),
    ],
)
def test_an_empty_filter_is_blamed_on_what_is_absent(where, blamed):
    data = {"label": [1, 0], "score": [1, 0], "site": ["Lyon", "Oslo"], "sex": ["f", "m"]}
    result = evalpolicy.check(FIXED | {"rules": [{"require": "rows >= 1", "where": where}]}, data)
    assert result.rules[0].reason == f"no row matches {blamed}"
