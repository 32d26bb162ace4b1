"""A wide CSV, whose wanted columns are cut out first, against the same read with all its fields."""

import csv
import io
import random

import numpy as np
import polars as pl
import pytest

import evalpolicy
from evalpolicy.io.formats.byte_mask import ByteMask
from evalpolicy.io.formats.delimited import cutting, reader
from evalpolicy.limits import Limits

WIDTH = 130
UNUSED_CELLS = ["", "unused text", "0.1234567", "a, b; c", 'said "no"', "two\nlines", "é" * 9]
POLICY = {
    "positive_class": "yes",
    "threshold": 0.5,
    "rules": ["roc_auc > 0.1", {"require": "recall > 0", "per": "g"}],
}


def wanted_columns(rng, rows):
    return {
        "label": ["yes", "no", *rng.choices(["yes", "no"], k=rows - 2)],
        "score": [round(rng.random(), 2) for _ in range(rows)],
        "g": rng.choices(["north", 'the "east"', "a,b", "", "x"], k=rows),
    }


def wide_text(rng, columns, *, separator=","):
    """The columns lie first, last, side by side or anywhere, among unused ones."""
    count = len(columns)
    positions = rng.choice(
        [
            range(count),
            range(WIDTH - count, WIDTH),
            [WIDTH - 1, 0, 64][:count],
            rng.sample(range(WIDTH), count),
        ]
    )
    unused = rng.choice([UNUSED_CELLS, UNUSED_CELLS[:3]])
    rows = len(next(iter(columns.values())))
    table = [[f"x{number}", *rng.choices(unused, k=rows)] for number in range(WIDTH)]
    for position, (name, cells) in zip(positions, columns.items(), strict=True):
        table[position] = [name, *cells]
    text = io.StringIO()
    ending = rng.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(zip(*table, strict=True))
    return text.getvalue()


@pytest.fixture
def cuts(monkeypatch):
    """Whether each chunk was cut."""
    found = []

    def noting(*arguments):
        result = cutting.cut_out_columns(*arguments)
        found.append(result is not None)
        return result

    monkeypatch.setattr(reader, "cut_out_columns", noting)
    return found


def outcome_of(policy, data, **options):
    try:
        result = evalpolicy.check(policy, data, **options)
    except evalpolicy.DataError as error:
        return str(error)
    return result.counts, result.metrics, result.rules


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("seed", range(12))
def test_a_wide_table_gives_the_result_of_its_wanted_columns(seed, separator, tmp_path, cuts):
    rng = random.Random(seed)
    columns = wanted_columns(rng, 40)
    path = tmp_path / "wide.csv"
    path.write_text(wide_text(rng, columns, separator=separator), "utf-8", newline="")
    limits = Limits(chunk_bytes=rng.choice([9000, 2**24]))
    assert outcome_of(POLICY, path, limits=limits) == outcome_of(POLICY, pl.DataFrame(columns))
    assert any(cuts)


DAMAGE = [
    lambda line: "",
    lambda line: line + ",",
    lambda line: line[: len(line) // 2],
    lambda line: line.rpartition(",")[0],
    lambda line: line.replace("yes", "").replace("no", ""),
    lambda line: line.replace("0.", "0,"),
    lambda line: "," * (WIDTH - 1),
]


def test_a_damaged_one_is_read_or_refused_as_it_is_uncut(tmp_path, monkeypatch, cuts):
    paths = [tmp_path / f"{seed}.csv" for seed in range(60)]
    for seed, path in enumerate(paths):
        rng = random.Random(seed)
        lines = wide_text(rng, wanted_columns(rng, 12)).splitlines()
        for number in rng.sample([1, 2, len(lines) - 1], 2):
            lines[number] = rng.choice(DAMAGE)(lines[number])
        path.write_text("\n".join(lines), "utf-8")
    cut = [outcome_of(POLICY, path) for path in paths]
    assert sum(cuts) > len(paths) / 2
    monkeypatch.setattr(reader, "cut_out_columns", lambda *arguments: None)
    assert cut == [outcome_of(POLICY, path) for path in paths]


@pytest.mark.parametrize("empty_rows", [[0], [3], [7], [6, 7], [0, 1, 2, 3, 4, 5, 6]])
def test_an_empty_cell_of_the_only_wanted_column_is_still_a_row(empty_rows, tmp_path, cuts):
    scores = ["" if row in empty_rows else 0.9 for row in range(8)]
    path = tmp_path / "wide.csv"
    path.write_text(wide_text(random.Random(0), {"score": scores}), "utf-8", newline="")
    policy = {"positive_class": 1, "threshold": 0.5, "undecided": [""], "rules": ["coverage > 0"]}
    assert evalpolicy.check(policy, path).rules[0].value == 1 - len(empty_rows) / 8
    assert cuts == [True]


@pytest.mark.parametrize("share", [0.002, 0.3, 1])
def test_a_mask_finds_its_positions_by_their_numbers(share):
    rng = np.random.default_rng(0)
    is_set = rng.random(5000) < share
    numbers = np.arange(is_set.sum())
    mask = ByteMask.of(is_set.tobytes(), 1)
    np.testing.assert_array_equal(mask.positions_of(numbers), np.flatnonzero(is_set))


def test_many_names_in_a_header_may_hold_line_breaks(tmp_path):
    questions = ",".join(f'"question\n{number}"' for number in range(20))
    path = tmp_path / "survey.csv"
    path.write_text(f"label,{questions},score\n1,{',' * 20}0.9\n0,{',' * 20}0.1\n")
    policy = {"positive_class": 1, "threshold": 0.5, "rules": ["recall >= 0.5"]}
    counts = evalpolicy.check(policy, path).counts
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (1, 0, 0, 1)
