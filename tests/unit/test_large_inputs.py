"""What keeps large inputs quick and small, against the plain way to do the same."""

import tempfile
from collections import Counter
from contextlib import closing
from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest

import evalpolicy
from evalpolicy.data.profile import LabelOutline
from evalpolicy.data.sorted_lines import sorted_by_line
from evalpolicy.execution.executor import add_up
from evalpolicy.io.formats.byte_mask import ByteMask
from evalpolicy.io.identifiers import id_text
from evalpolicy.io.joining.matching import IdIndex
from evalpolicy.limits import Limits


@pytest.mark.parametrize("size", [1, 64, 2**19 - 1, 2**19, 2**19 + 1, 3 * 2**19 + 77])
@pytest.mark.parametrize("line_share", [0, 0.0001, 0.3])
def test_bytes_are_found_across_blocks(size, line_share):
    shares = [line_share, 0.3, 0.7 - line_share]
    view = np.random.default_rng(size).choice(np.frombuffer(b"\n,a", np.uint8), size, p=shares)
    view[-1] = ord("\n")
    data = view.tobytes()
    ends = np.flatnonzero(view == ord("\n"))
    commas = ByteMask.of(data, ord(","))
    assert np.array_equal(ByteMask.of(data, ord("\n")).positions(), ends)
    assert np.array_equal(commas.counts_before(ends), np.cumsum(view == ord(","))[ends])
    assert commas.count() == data.count(b",")

    places = np.flatnonzero(view == ord(","))
    assert np.array_equal(commas.following().positions(), places + 1)
    assert np.array_equal(commas.preceding().positions(), places[places > 0] - 1)
    enclosed = commas.enclosed().positions()
    is_after_an_odd_number = np.cumsum(view == ord(",")) % 2
    assert np.array_equal(enclosed[enclosed < size], np.flatnonzero(is_after_an_odd_number))


@pytest.mark.parametrize("start", ["a", "7", "x^", "\ufeff", "#"])
@pytest.mark.parametrize("first_end", [",note", ""])
def test_a_chunk_may_start_with_any_text_or_a_short_row(tmp_path, start, first_end):
    path = tmp_path / "d.csv"
    rows = f"id,label,score,note\n{start}1,1,0.9{first_end}\n1,1,0.2,note\n2,0,0.1,note\n"
    path.write_text(rows, encoding="utf-8")
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "columns": {"id": "id"},
        "rules": ["recall >= 0.5"],
    }
    assert evalpolicy.check(policy, path).metrics["recall"] == 0.5


@pytest.mark.parametrize("hashes_collide", [False, True])
@pytest.mark.parametrize("shape", ["shuffled", "overlapping", "disjoint", "none"])
def test_ids_are_matched_as_a_dict_does(monkeypatch, hashes_collide, shape):
    if hashes_collide:
        real_hash = pl.Series.hash
        monkeypatch.setattr(pl.Series, "hash", lambda ids: real_hash(ids) // 2**54 * 2**54)
    rng = np.random.default_rng(0)
    others = [f"a-rather-long-id-{n}" for n in rng.permutation(20_000)]
    ids = {
        "shuffled": sorted(others),
        "overlapping": [None, *(f"a-rather-long-id-{n}" for n in rng.integers(0, 30_000, 25_000))],
        "disjoint": [str(n) for n in range(20_000)],
        "none": [],
    }[shape]
    position_of = {text: position for position, text in enumerate(others)}
    index = IdIndex(pl.Series(others))
    found = index.positions_of(pl.Series(ids, dtype=pl.String))
    assert found.to_list() == [position_of.get(text) for text in ids]
    assert index.is_unique
    assert not IdIndex(pl.Series([*others, others[7]])).is_unique
    assert not IdIndex(pl.Series([*others, None])).is_unique


@pytest.mark.parametrize("missing", [0, 1])
def test_ids_are_matched_across_blocks(missing):
    order = np.random.default_rng(0).permutation(600_000)
    ids = pl.int_range(len(order), eager=True).cast(pl.String)
    found = IdIndex(ids[missing:]).positions_of(ids.gather(order))
    assert np.array_equal(found.fill_null(-1), order - missing)


@pytest.mark.parametrize(
    ("odd", "expected"),
    [(" a", "a"), ("a\x0b", "a"), ("\u00a0a", "a"), ("", None), ("10:00:00.0", "10:00:00")],
)
def test_one_odd_id_among_many_plain_ones_is_still_tidied(odd, expected):
    assert id_text(pl.Series(["b"] * 70_000 + [odd]))[-1] == expected


@pytest.mark.parametrize("count", [1, 2, 127, 128, 129, 130, 5000])
def test_results_are_added_in_order(count):
    assert add_up(([n] for n in range(count)), add) == list(range(count))


def test_adding_ten_times_the_results_copies_about_ten_times_as_much():
    def entries_copied(count):
        sizes = []

        def noting_size(first, second):
            sizes.append(first + second)
            return first + second

        add_up([1] * count, noting_size)
        return sum(sizes)

    assert entries_copied(10_000) < 20 * entries_copied(1000)


def test_an_outline_does_not_depend_on_the_batches():
    def outline(labels):
        rows = np.flatnonzero(labels).tolist()
        return LabelOutline(len(labels), len(rows), sum(rows), sum(row**2 for row in rows))

    labels = np.random.default_rng(0).random(500) < 0.3
    assert reduce(add, map(outline, np.split(labels, [1, 90, 333]))) == outline(labels)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def _frames(lines):
    return pl.DataFrame({"line": lines}).iter_slices(37)


@pytest.mark.parametrize("sorted_bytes", [0, 5000, 2**20])
@pytest.mark.parametrize("distinct", [1, 30, 10**6])
def test_lines_are_sorted_by_their_bytes(temporary, sorted_bytes, distinct):
    numbers = np.random.default_rng(0).integers(0, distinct, 1000)
    lines = [["é", "z", "\U0001f600", "\uffee", "", "a\n"][n % 6] + str(n) for n in numbers]
    limits = Limits(lines_at_once=100, sorted_bytes=sorted_bytes)
    ranges = [each["line"].to_list() for each in sorted_by_line(_frames(lines), limits)]
    assert reduce(add, ranges) == sorted(lines, key=str.encode)
    assert set(Counter(line for each in ranges for line in set(each)).values()) == {1}
    if distinct > len(lines):
        assert max(map(len, ranges)) <= 200
    assert not list(temporary.iterdir())


def test_lines_on_disk_are_private_and_go_when_the_sort_is_cut_short(temporary):
    limits = Limits(lines_at_once=100, sorted_bytes=0)
    with closing(sorted_by_line(_frames(list(map(str, range(2000)))), limits)) as ranges:
        next(ranges)
        (folder,) = temporary.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
    assert not list(temporary.iterdir())
