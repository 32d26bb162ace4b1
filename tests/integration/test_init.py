"""`init` picks the columns that a person would, and `check` accepts what it prints."""

import json
from datetime import timedelta

import polars as pl
import pytest
import yaml
from support.formats import FILES, saved, table, workbook
from support.paths import ROOT


@pytest.fixture
def init(run, write):
    def policy(data, positive, *options):
        done = run("init", data, "--positive-class", positive, *options)
        assert done.code == 0, done.err
        assert run("check", write("policy.yaml", done.out), data).code in (0, 1)
        return yaml.load(done.out, yaml.BaseLoader)

    return policy


@pytest.mark.parametrize("name", [name for name in FILES if name != "bytes.parquet"])
def test_every_format(init, write, name):
    policy = init(write(name, FILES[name](table())), "fraud")
    assert (policy["positive_class"], policy["columns"]) == (
        "fraud",
        {"label": "label", "score": "score"},
    )


@pytest.mark.parametrize(
    ("text", "positive", "columns"),
    [
        ("id,high_risk,p\n1,1,0.9\n2,0,0.2\n3,0,0.1\n", "1", {"label": "high_risk", "score": "p"}),
        ("y_pred,y_true\n1,1\n0,0\n1,0\n", "1", {"label": "y_true", "prediction": "y_pred"}),
        (
            "truth,p_dog,p_cat\ncat,0.1,0.9\ndog,0.8,0.2\n",
            "cat",
            {"label": "truth", "score": "p_cat"},
        ),
        ("Model 7\n\nklasse;wert\nno;0,1\nyes;0,9\n", "yes", {"label": "klasse", "score": "wert"}),
        (",label,score,x,x\n0,1,0.9,a,b\n1,0,0.1,a,b\n", "1", {"label": "label", "score": "score"}),
        ("it's: #1,[p]\nnull,0.9\nb,0.1\n", "null", {"label": "it's: #1", "score": "[p]"}),
        ("sex,selected\nf,1\nf,0\nm,1\nm,0\n", "1", {"prediction": "selected"}),
    ],
)
def test_columns_are_guessed(init, write, text, positive, columns):
    assert init(write("t.csv", text), positive)["columns"] == columns


def test_nested_scores(init, write):
    rows = [{"meta": {"label": n}, "probs": [0.8 - n / 2, 0.2 + n / 2]} for n in (0, 1)]
    lines = write("t.jsonl", "\n".join(map(json.dumps, rows)))
    for data in (lines, write("t.parquet", saved(pl.DataFrame(rows).write_parquet))):
        assert init(data, "1")["columns"] == {"label": "meta.label", "score": "probs[1]"}


def test_columns_of_no_use_are_passed_over(init, write):
    extra = {
        "image": [b"\xff", b""],
        "took": [timedelta(1)] * 2,
        "tags": [None, ["a"]],
        "none": [None, None],
    }
    data = write(
        "t.parquet",
        saved(pl.DataFrame(extra | {"label": [1, 0], "score": [0.9, 0.1]}).write_parquet),
    )
    assert init(data, "1")["columns"] == {"label": "label", "score": "score"}


def test_a_workbook_with_notes_and_a_title(init, write):
    sheets = {"notes": [["About"]], "rows": [["Title"], [], ["truth", "risk"], [1, 0.9], [0, 0.1]]}
    assert init(write("t.xlsx", workbook(sheets)), "1")["columns"] == {
        "label": "truth",
        "score": "risk",
    }


def test_several_classes_and_named_columns(init, write):
    policy = init(
        write("t.csv", "u,v,w\na,0.9,1\nb,0.1,2\nc,0.2,3\n"), "a", "--label", "u", "--score", "w"
    )
    assert (policy["other_labels"], policy["columns"]) == ("negative", {"label": "u", "score": "w"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("label,score\nb,0.1\n", "no column holds 'a'"),
        ("label,site\na,x\nb,y\n", "--score"),
        ("", "empty"),
    ],
)
def test_files_that_give_no_policy(run, write, text, words):
    done = run("init", write("t.csv", text), "--positive-class", "a")
    assert (done.code, done.out) == (2, "")
    assert words in done.err


ROWS = "id,site,label,score,note\n1,Lyon,sick,0.9,a\n2,Lyon,well,0.2,b\n3,Köln,sick,0.8,c\n4,Köln,well,0.1,d\n"


@pytest.mark.parametrize(
    ("name", "positive"),
    [
        ("breast-cancer", "malignant"),
        ("spam-filter", "spam"),
        ("balanced-photos", "cat"),
        ("rare-fraud", "fraud"),
    ],
)
def test_check_accepts_what_init_prints(run, write, name, positive):
    data = ROOT / "fixtures" / f"{name}.csv"
    write("p.yaml", run("init", data, "--positive-class", positive).out)
    assert run("lint", "p.yaml").code == 0
    assert run("check", "p.yaml", data, "--format", "json").json["data"]["positive"] == positive


def test_init_quotes_awkward_names(run, write):
    write("d.csv", 'truth: final,p #1\n"yes: sure",0.9\nno,0.1\n')
    write(
        "p.yaml",
        run(
            "init", "d.csv", "--positive-class=yes: sure", "--label=truth: final", "--score=p #1"
        ).out,
    )
    assert run("check", "p.yaml", "d.csv", "--format", "json").json["counts"] == {
        "tp": 1,
        "fp": 0,
        "fn": 0,
        "tn": 1,
    }


def test_init_refuses_a_class_that_is_not_there(run, write):
    done = run("init", write("d.csv", ROWS), "--positive-class", "ill")
    assert (done.code, done.out) == (2, "")


def test_init_reads_a_stream_and_a_compressed_file(write, run):
    for name in ("t.arrows", "t.parquet.gz"):
        assert run("init", write(name, FILES[name](table())), "--positive-class", "fraud").code == 0
