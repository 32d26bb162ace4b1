"""Decimal marks, thousands and percentages are settled from all the inputs together."""

import json

import polars as pl
import pytest
from support.policies import BY_AMOUNT, FIXED, SMALL_BATCHES

import evalpolicy
from evalpolicy import DataError


def cost_of(write, *texts, **options):
    files = [write(f"{number}.csv", text) for number, text in enumerate(texts)]
    return evalpolicy.check(BY_AMOUNT, files, **options).metrics["cost"]


UNSURE = "label;score;amount\n1;0;5.000\n0;0;1\n"


@pytest.mark.parametrize(
    ("other", "cost"),
    [
        ("label;score;amount\n1;0,9;1\n", 5000),
        ("label;score;amount\n1;0.9;1\n", 5),
        ("label,score,amount\n1,1,1\n", 5),
    ],
)
def test_a_file_with_no_evidence_takes_that_of_the_others(write, other, cost):
    assert cost_of(write, UNSURE, other) == cost_of(write, other, UNSURE) == cost


@pytest.mark.parametrize(
    "others",
    [
        ["label;score;amount\n1;0,9;1\n", "label;score;amount\n1;0.9;1\n"],
        ["label,score,amount\n1,0.9,1\n"],
    ],
    ids=["they disagree", "another separator"],
)
def test_an_ambiguous_number_is_otherwise_refused(write, others):
    with pytest.raises(DataError, match=r"(?s)line 2 \('5.000'\).*decimal mark or their separator"):
        cost_of(write, UNSURE, *others)


def test_a_file_s_own_cells_come_before_those_of_others(write):
    assert cost_of(write, UNSURE + "0;0.25;1\n", "label;score;amount\n1;0,9;1\n") == 5


def test_the_tuning_rows_show_the_format_too(write):
    policy = BY_AMOUNT | {"threshold": "cheapest"}
    tuning = write("t.csv", "label;score;amount\n1;0,9;7\n0;0,1;7\n")
    assert evalpolicy.check(policy, write("d.csv", UNSURE), tune_on=tuning).metrics["cost"] == 5000


@pytest.mark.parametrize("far", ["0;0;1.250.000\n", "0;0,5;1\n"])
def test_evidence_counts_however_far_away(write, far):
    padding = "1;1;20\n" * 500
    assert cost_of(write, UNSURE + padding + far, limits=SMALL_BATCHES) // 1000 == 5
    assert (
        cost_of(write, UNSURE.replace("\n", f"\n{far}{padding}", 1), limits=SMALL_BATCHES) // 1000
        == 5
    )


def test_a_stored_number_is_never_read_as_thousands(write):
    records = [
        {"label": 1, "score": "0,1", "amount": 1.234},
        {"label": 0, "score": "0,2", "amount": "2,5"},
    ]
    assert (
        evalpolicy.check(BY_AMOUNT, write("d.json", json.dumps(records))).metrics["cost"] == 1.234
    )


def test_percent_signs_and_whole_counts_are_looked_for_in_every_part(write):
    pl.DataFrame({"label": [1], "score": [12.0], "amount": [1]}).write_parquet("bare.parquet")
    percentages = write("a.csv", "label,score,amount\n1,90%,1\n0,10%,1\n")
    with pytest.raises(DataError, match=r"(?s)bare\.parquet.*percent sign"):
        evalpolicy.check(BY_AMOUNT, [percentages, "bare.parquet"])
    counted = FIXED | {"columns": {"count": "n"}, "rules": ["recall > 0"]}
    thousands = write("b.csv", "label,score,n\n1,0.1,1.000\n0,0.1,2.000\n")
    assert evalpolicy.check(counted, thousands).metrics["rows"] == 3
    with pytest.raises(DataError, match="could be in thousands"):
        evalpolicy.check(counted, [write("c.csv", "label,score,n\n1,0.9,50\n"), thousands])


def test_a_baseline_in_percent_says_nothing_of_the_model_s_scale(write):
    policy = {"positive_class": 1, "rules": ["auc >= baseline"]}
    data, baseline = write("d.csv", "label,score\n1,7\n0,-3\n"), write("b.csv", "score\n90%\n10%\n")
    assert evalpolicy.check(policy, data, baseline=baseline).passed


@pytest.mark.parametrize(("amount", "cost"), [("1.500", 1500), ("1,500", 1.5), ('"1,5"', 1.5)])
def test_a_point_long_after_the_decimal_commas_sets_off_thousands(write, amount, cost):
    text = "label;score;amount\n" + "1;0,9;2,5\n0;0,1;1\n" * 300 + f"1;0,1;{amount}\n"
    assert cost_of(write, text) == cost_of(write, text, limits=SMALL_BATCHES) == cost
