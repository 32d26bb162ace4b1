"""The command that says where the errors are."""

import csv
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from markdown_it import MarkdownIt

import evalpolicy
from evalpolicy.limits import Limits

POLICY = {"positive_class": 1, "threshold": 0.5, "rules": ["recall >= 0.99"]}
ROWS = 2000


@pytest.fixture
def data():
    """At the site `c`, every score is too low to be flagged."""
    rng = np.random.default_rng(0)
    label = rng.random(ROWS) < 0.4
    site = rng.choice(["a", "b", "c", "d"], ROWS)
    old = np.clip(0.25 + 0.5 * label + rng.normal(0, 0.13, ROWS), 0, 1)
    score = np.where(site == "c", old / 3, old)
    return pl.DataFrame({"label": label.astype(int), "score": score, "old": old, "site": site})


@pytest.fixture
def policy(write):
    return write("policy.yaml", yaml.dump(POLICY))


def saved(data, name="rows.csv"):
    data.write_csv(name)
    return name


def misjudged(data):
    return data.filter((pl.col("score") >= 0.5) != (pl.col("label") == 1))


def test_it_exits_0_after_a_failure_and_names_the_site(data, policy, run):
    done = run("explain", policy, saved(data.drop("old")))
    positives = data.filter(site="c", label=1).height
    assert done.code == 0
    assert done.out.startswith("FAIL")
    assert f"{positives} of {positives} positives (100%)" in done.out
    assert "where: {site: [c]}" in done.out


def test_a_failing_check_ends_with_a_command_that_runs(data, write, run):
    policy = write("policy.yaml", "positive_class: 1\nrules: [recall >= 0.99]")
    failed = run("check", policy, saved(data, "my rows.csv"), "--threshold", "0.6")
    program, *arguments = shlex.split(failed.out.splitlines()[-1].removeprefix("To see why: "))
    assert (program, arguments[0]) == ("evalpolicy", "explain")
    confused = run(*arguments, "--format", "json").json["confused"]
    assert confused[0]["rows"] == data.filter(pl.col("score") < 0.6, label=1).height
    assert "explain" not in run("check", policy, "my rows.csv", "--threshold", "0.001").out


def test_rows_gained_and_lost_against_the_baseline(data):
    found = evalpolicy.explain(POLICY | {"columns": {"baseline_score": "old"}}, data)
    is_right, was_right = ((data[name] >= 0.5) == (data["label"] == 1) for name in ("score", "old"))
    assert found.gained == (is_right & ~was_right).sum()
    assert found.lost == (was_right & ~is_right).sum()
    lost = next(segment for segment in found.segments if segment.kind == "lost")
    assert lost.where == {"site": ["c"]}
    assert lost.rows == (was_right & (data["site"] == "c")).sum()


def test_the_most_confident_errors_lie_furthest_from_the_threshold(data):
    data = data.with_row_index("id")
    found = evalpolicy.explain(POLICY | {"columns": {"id": "id"}}, data)
    furthest = misjudged(data).sort((pl.col("score") - 0.5).abs(), descending=True).head(10)
    assert [(int(error.id), error.score) for error in found.confident_errors] == furthest.select(
        "id", "score"
    ).rows()


SAID = (pl.col("score") >= 0.5).cast(pl.Int8)
GIVEAWAYS = {
    "x": SAID,
    "answer_in_words": SAID.replace_strict({0: "clear", 1: "flag"}),
    "fine": pl.col("label") == SAID,
    "risky": pl.col("score") > 0.7,
    "remark": pl.when(pl.col("label") != SAID).then("site"),
    "truth_again": pl.col("label") * 7,
    "other_class": 1 - pl.col("score"),
    "z": (pl.col("score") * 1000).round(),
    "band": (pl.col("score") * 5).floor().cast(pl.String) + "th",
    "loss": (pl.col("score") - pl.col("label")).abs(),
}


@pytest.mark.parametrize("name", GIVEAWAYS)
def test_a_column_that_gives_away_the_answer_is_no_finding(data, name):
    data = data.drop("old").with_columns(GIVEAWAYS[name].alias(name))
    found = evalpolicy.explain(POLICY, data)
    assert found.passed_over == {name: "gives away the answer"}
    assert found.segments[0].where == {"site": ["c"]}
    assert evalpolicy.explain(POLICY, data, by=name).searched == (name,)


def test_a_site_with_one_score_for_every_row_is_a_finding(data):
    broken = data.with_columns(score=pl.when(site="c").then(0.0).otherwise("score")).drop("old")
    assert evalpolicy.explain(POLICY, broken).segments[0].where == {"site": ["c"]}


def test_ids_free_text_and_nested_columns_are_passed_over_and_named(data):
    number = pl.int_range(pl.len())
    found = evalpolicy.explain(
        POLICY,
        data.drop("old").with_columns(
            serial=number,
            key="k" + number.cast(pl.String),
            review="this is review " + number.cast(pl.String),
            vector=pl.concat_list("score", "label"),
            same=pl.lit("x"),
        ),
    )
    assert found.searched == ("site",)
    assert found.passed_over == {
        "serial": "an id",
        "key": "an id, or too many values",
        "review": "free text",
        "vector": "nested or binary",
        "same": "one value",
    }
    assert "review (free text)" in " ".join(str(found).split())


def test_of_many_columns_the_strongest_are_paired_and_a_note_says_so(data):
    rng = np.random.default_rng(1)
    noise = {f"n{number}": rng.choice(["u", "v"], ROWS) for number in range(30)}
    wide = pl.DataFrame(noise).hstack(data.drop("old"))
    wide = wide.with_columns(score=pl.when(n29="u").then("score").otherwise(data["old"]))
    found = evalpolicy.explain(POLICY, wide)
    assert found.segments[0].where == {"n29": ["u"], "site": ["c"]}
    assert "Of 31 columns, the 20" in found.notes[0]


def test_a_difference_that_is_significant_but_slight_is_not_listed():
    counts = {"label": [1, 1, 1, 1, 0], "score": [0, 1, 0, 1, 0], "site": list("aabbb")}
    policy = POLICY | {"columns": {"count": "n"}}
    slight = counts | {"n": [110_000, 890_000, 100_000, 900_000, 5]}
    assert evalpolicy.explain(policy, slight).segments == ()
    clear = counts | {"n": [200_000, 800_000, 100_000, 900_000, 5]}
    assert evalpolicy.explain(policy, clear).segments[0].where == {"site": ["a"]}


def test_a_segment_that_a_stronger_one_masks_has_its_rates_without_it():
    counts = {"label": [1] * 6 + [0], "score": [0, 1] * 3 + [0], "site": list("aabbccc")}
    counts["n"] = [900, 100, 200, 800, 20, 980, 5]
    found = evalpolicy.explain(POLICY | {"columns": {"count": "n"}}, counts)
    assert "against 46% elsewhere; without the stronger segments, 20% against 2%" in " ".join(
        str(found).split()
    )


def test_with_weights_segments_are_untested(data):
    found = evalpolicy.explain(POLICY | {"columns": {"weight": "w"}}, data.with_columns(w=2.0))
    assert not found.segments[0].tested
    assert "untested" in str(found)


def test_columns_of_the_labels_file_are_searched_and_filtered_rows_are_not(data):
    data = data.with_row_index("id")
    policy = POLICY | {"columns": {"id": "id"}, "where": {"id": {"below": 1000}}}
    labels = data.select("id", "label", "site").reverse()
    found = evalpolicy.explain(policy, data.select("id", "score"), labels=labels)
    assert found.segments[0].where == {"site": ["c"]}
    assert found.segments[0].rows == data.head(1000).filter(site="c", label=1).height
    assert sorted(found.rows()["id"]) == misjudged(data.head(1000))["id"].to_list()


@pytest.mark.parametrize("multi_label", [False, True])
def test_several_classes(data, multi_label):
    rng = np.random.default_rng(2)
    label = rng.choice(["x", "y", "z"], ROWS)
    said = np.where((data["site"] == "c").to_numpy() & (label == "x"), "y", label)
    policy = {
        "classes": ["x", "y", "z"],
        "multi_label": multi_label,
        "columns": {"prediction": "said"},
        "rules": ["macro(f1) >= 0.99"],
    }
    found = evalpolicy.explain(policy, {"label": label, "said": said, "site": data["site"]})
    (segment,) = found.segments
    assert (segment.kind, segment.where) == ("wrong", {"site": ["c"]})
    assert segment.errors == found.rows().height == np.count_nonzero(said != label)
    assert set(found.rows()["error"]) == {"wrong"}


def test_by_a_column_that_is_not_there(data, policy, run):
    done = run("explain", policy, saved(data), "--by", "sight")
    assert done.code == 2
    assert "sight" in done.err


def test_without_labels_no_row_is_wrong():
    policy = POLICY | {"rules": ["flag_rate <= 0.1"]}
    found = evalpolicy.explain(policy, {"score": [0.9, 0.1]})
    assert "no labels" in str(found)
    with pytest.raises(evalpolicy.DataError, match="no misjudged rows"):
        found.rows()


def test_a_value_stays_text_in_every_format(data, policy, run):
    value = "``` <b>x</b>\n::error::y ##[z] \x1b[31m"
    rows = saved(data.drop("old").with_columns(pl.col("site").replace("c", value)))
    text = run("explain", policy, rows).out
    assert not any(each in text for each in ("\n::", "##[", "\x1b"))
    (pasted,) = (line for line in text.splitlines() if "where:" in line and "<b>" in line)
    assert yaml.safe_load(pasted) == {"where": {"site": [value]}}
    assert "<b>" not in MarkdownIt().render(
        run("explain", policy, rows, "--format", "markdown").out
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_misjudged_rows_have_all_their_columns(data, policy, run, suffix):
    assert run("explain", policy, saved(data), "--rows", f"out/errors.{suffix}").code == 0
    kind = pl.col("label").replace_strict({1: "missed", 0: "false_alarm"})
    written = getattr(pl, f"read_{suffix}")(f"out/errors.{suffix}")
    assert written.equals(misjudged(data).with_columns(error=kind))


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers(policy, run, write):
    rows = write(
        "rows.csv", "label,score,=head,change,zip,error\n1,0.1,@x,-2.5,01234,e\n0,0.2,y,1,2,f\n"
    )
    run("explain", policy, rows, "--rows", "errors.csv")
    assert list(csv.reader(Path("errors.csv").read_text().splitlines())) == [
        ["label", "score", "'=head", "change", "zip", "error (in the data)", "error"],
        ["1", "0.1", "'@x", "-2.5", "01234", "e", "missed"],
    ]


def test_no_misjudged_rows_leave_a_header(policy, run, write):
    run("explain", policy, write("rows.csv", "label,score\n1,0.9\n0,0.2\n"), "--rows", "errors.csv")
    assert Path("errors.csv").read_text() == "label,score,error\n"


@pytest.mark.parametrize("target", ["parts/rows.csv", "link.csv", "parts/new.csv", "errors.txt"])
def test_rows_never_replace_or_join_an_input(data, policy, run, target):
    Path("parts").mkdir()
    before = Path(saved(data, "parts/rows.csv")).read_bytes()
    Path("link.csv").symlink_to("parts/rows.csv")
    assert run("explain", policy, "parts", "--rows", target).code == 2
    assert [path.read_bytes() for path in Path("parts").iterdir()] == [before]


def test_rows_never_replace_the_record_that_gives_the_threshold(data, write, run):
    policy = write("policy.yaml", "positive_class: 1\nrules: [recall >= 0.5]")
    run("check", policy, saved(data), "--threshold", "0.5", "--report", "gate.json")
    record = Path("gate.json").read_bytes()
    Path("link.csv").symlink_to("gate.json")
    done = run("explain", policy, "rows.csv", "--threshold", "gate.json", "--rows", "link.csv")
    assert done.code == 2
    assert "--rows would overwrite an input" in done.err
    assert Path("gate.json").read_bytes() == record


def test_a_write_that_fails_leaves_the_earlier_file(data, policy, run, write, monkeypatch):
    def write_half(judged, file):
        file.write(b"label,")
        raise OSError("the disk is gone")

    monkeypatch.setattr("evalpolicy.analysis.explain.export.write_csv", write_half)
    done = run("explain", policy, saved(data), "--rows", write("out/errors.csv", "earlier"))
    assert done.code == 2
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"]


def with_a_weak_range(values, is_weak):
    label = np.arange(len(is_weak)) % 2
    return pl.DataFrame({"label": label, "score": label * ~is_weak, "x": values})


DAYS = np.datetime64("2026-01-01") + np.random.default_rng(3).integers(0, 200, ROWS)
IS_MAY = DAYS.astype("datetime64[M]") == np.datetime64("2026-05")
MAY = {"at_least": "2026-05-01", "at_most": "2026-05-31"}


@pytest.mark.parametrize("spelling", ["%Y%m%d", "%m/%d/%Y", "%s000", "%d %B %Y %H:%M"])
def test_dates_in_any_spelling_give_the_month(spelling):
    data = with_a_weak_range(pl.Series(DAYS).cast(pl.Datetime).dt.strftime(spelling), IS_MAY)
    assert evalpolicy.explain(POLICY, data).segments[0].where == {"x": MAY}


def test_a_batch_with_no_dates_leaves_the_column_in():
    days = pl.Series(DAYS).scatter(range(600), None)
    data = with_a_weak_range(days, IS_MAY & (np.arange(ROWS) >= 600))
    found = evalpolicy.explain(POLICY, data, limits=Limits(batch_rows=500))
    assert found.segments[0].where == {"x": MAY | {"missing": False}}


@pytest.mark.parametrize(
    ("values", "stray", "reason"),
    [
        (DAYS.astype(str), "TBD", "dates, but for cells such as 'TBD'"),
        (np.linspace(0, 9, ROWS).astype(str), "?", "numbers, but for cells such as '?'"),
        (np.linspace(0, 9, ROWS), np.inf, "numbers, but for cells such as 'inf'"),
    ],
)
def test_a_stray_cell_is_named(values, stray, reason):
    data = with_a_weak_range(pl.Series(values).scatter(7, stray), IS_MAY)
    assert evalpolicy.explain(POLICY, data).passed_over == {"x": reason}


def test_codes_too_long_for_a_float_and_versions_are_categories():
    for values in ([2**60, 2**60 + 1, 2**60 + 2], ["4.1", "4.10", "4.2"]):
        column = pl.Series(values).gather(np.arange(ROWS) % 3)
        data = with_a_weak_range(column, (column == values[1]).to_numpy())
        assert evalpolicy.explain(POLICY, data).segments[0].where == {"x": [str(values[1])]}


def test_a_column_with_points_in_a_file_with_decimal_commas(policy, run, write):
    lines = [f"{n % 2};0,{9 if n % 2 and n < 1800 else 1};{n / 2 + 0.25}" for n in range(ROWS)]
    rows = write("rows.csv", "\n".join(["label;score;x", *lines]))
    (segment, *_) = run("explain", policy, rows, "--format", "json").json["segments"]
    assert segment["where"] == {"x": {"at_least": 900}}


def test_a_feature_that_is_only_named_like_a_probability_is_searched(data):
    data = data.drop("old").with_columns(p_value=np.random.default_rng(4).random(ROWS))
    assert evalpolicy.explain(POLICY, data).searched == ("site", "p_value")
