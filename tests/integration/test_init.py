"""`init` picks the columns that a person would, and `check` accepts what it prints."""

import json
import shlex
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
        {"id": "id", "label": "label", "score": "score"},
    )


@pytest.mark.parametrize(
    ("text", "positive", "columns"),
    [
        (
            "id,high_risk,p\n1,1,0.9\n2,0,0.2\n3,0,0.1\n",
            "1",
            {"id": "id", "label": "high_risk", "score": "p"},
        ),
        ("y_pred,y_true\n1,1\n0,0\n1,0\n", "1", {"label": "y_true", "prediction": "y_pred"}),
        (
            "truth,p_dog,p_cat\ncat,0.1,0.9\ndog,0.8,0.2\n",
            "cat",
            {"label": "truth", "score": "p_cat"},
        ),
        ("Model 7\n\nklasse;wert\nno;0,1\nyes;0,9\n", "yes", {"label": "klasse", "score": "wert"}),
        (",label,score,x,x\n0,1,0.9,a,b\n1,0,0.1,a,b\n", "1", {"label": "label", "score": "score"}),
        ("it's: #1,[p]\nnull,0.9\nb,0.1\n", "null", {"label": "it's: #1", "score": "[p]"}),
        ("sex,age,hired\nf,31,1\nf,45,0\nm,28,1\nm,52,0\n", "1", {"prediction": "hired"}),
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


def test_columns_that_are_named_are_taken(init, write):
    data = write("t.csv", "u,v,w\na,0.9,1\nb,0.1,2\nc,0.2,3\n")
    policy = init(data, "a", "--label", "u", "--score", "w", "--other-labels", "negative")
    assert (policy["other_labels"], policy["columns"]) == ("negative", {"label": "u", "score": "w"})


def labelled(*labels):
    return "label,score\n" + "".join(f"{each},0.{n % 7 + 1}\n" for n, each in enumerate(labels))


@pytest.mark.parametrize("stray", ["-100", "maybe", "", "NA"])
def test_one_stray_label_among_many_rows_is_a_question_whose_option_works(run, write, stray):
    data = write("t.csv", labelled(*[0, 1] * 15_000, stray))
    asked = run("init", data, "--positive-class", 1)
    assert (asked.code, asked.out) == (2, "")
    options = shlex.split(asked.err.partition("help: Add ")[2].partition(" or ")[0])
    policy = write("p.yaml", run("init", data, "--positive-class", 1, *options).out)
    assert run("check", policy, data, "--format", "json").json["metrics"]["rows"] == 30_000


def test_two_classes_need_the_one_to_catch(run, write):
    done = run("init", write("t.csv", labelled("ham", "spam", "spam", "ham")))
    assert done.code == 2
    assert "--positive-class spam or --positive-class ham" in done.err


def test_a_stray_label_among_several_classes(run, write):
    data = write("t.csv", "label,pred\n0,0\n1,2\n2,2\n1,1\n-100,1\n")
    assert "--leave-out=-100" in run("init", data).err
    policy = yaml.safe_load(run("init", data, "--leave-out=-100").out)
    assert (policy["classes"], policy["confidence"]) == ([0, 1, 2], "95%")


def test_a_class_that_is_scored_but_has_no_row_is_listed(run, write):
    rows = "label,p_a,p_b,p_c\na,0.5,0.2,0.3\nb,0.1,0.6,0.3\nb,0.5,0.4,0.1\n"
    assert yaml.safe_load(run("init", write("t.csv", rows)).out)["classes"] == ["a", "b", "c"]


def test_an_id_that_repeats_beyond_the_sample_is_not_named(init, write):
    rows = 40_000
    frame = pl.DataFrame({"id": [*range(rows - 1), 7], "label": [0, 1] * (rows // 2)})
    frame = frame.with_columns(score=pl.col("id") % 7 / 10)
    assert "id" not in init(write("t.csv", frame.write_csv()), "1")["columns"]


def test_a_name_cannot_break_out_of_a_comment(init, write):
    data = write("t.csv", '"weight\n",label,score\n1,1,0.9\n2,0,0.1\n')
    assert init(data, "1")["columns"] == {"label": "label", "score": "score"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("label,score\nb,0.1\n", "no column holds 'a'"),
        ("label,site\na,x\nb,y\n", "--score"),
        ("sex,dose,ill\nf,1,a\nm,7,b\nf,3,b\n", "--score dose"),
        ("sex,decision\nf,a\nm,b\n", "--prediction decision"),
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


def test_a_copy_of_the_labels_is_not_offered_as_the_answers(run, write):
    rows = "".join(f"{'abc'[n % 3]},{'abc'[n % 3]},{n % 2}\n" for n in range(60))
    done = run("init", write("t.csv", "label,label_name,output\n" + rows))
    assert done.code == 2
    assert "--prediction label_name" not in done.err
    assert "'output' are not spelt as the labels are" in done.err


SCORES = [n / 100 for n in range(1, 100)]
FLAGS = [int(score >= 0.3) for score in SCORES]
THIRDS = [(0.6, 0.3, 0.1), (0.1, 0.6, 0.3), (0.3, 0.1, 0.6)] * 10 + [(0.4, 0.4, 0.2)]
TAGS = ["cat|owl", "dog", "dog|owl", "cat", "cat|dog|owl"] * 10
POSITIVE = ["--positive-class", "1"]
OWN_ANSWERS = {
    "an unnamed score": ({"flag": FLAGS, "anomaly": SCORES}, POSITIVE),
    "whole scores": ({"label": FLAGS, "risk": list(range(1, 100))}, POSITIVE),
    "a score named after its class": (
        {"label": ["fraud" if flag else "ok" for flag in FLAGS], "fraud": SCORES},
        ["--positive-class", "fraud"],
    ),
    "lists of scores": ({"label": FLAGS, "probs": [f"[{1 - s}, {s}]" for s in SCORES]}, POSITIVE),
    "a score that is given": ({"label": FLAGS, "x": SCORES}, [*POSITIVE, "--score", "x"]),
    "answers that are given": ({"label": FLAGS, "x": FLAGS}, [*POSITIVE, "--prediction", "x"]),
    "a tie for the highest score": (
        {"label": [*"abc" * 10, "b"]}
        | {f"p_{name}": [row[at] for row in THIRDS] for at, name in enumerate("abc")},
        [],
    ),
    "several labels": ({"tags": TAGS, "predicted": TAGS}, []),
}


@pytest.mark.parametrize("case", OWN_ANSWERS)
def test_the_model_s_own_answers_are_not_taken_for_the_truth_unasked(run, write, case):
    columns, options = OWN_ANSWERS[case]
    data = write("t.csv", pl.DataFrame(columns).write_csv())
    label = next(iter(columns))
    asked = run("init", data, *options)
    assert asked.code == 2
    assert "the model's" in asked.err
    assert f"--label {label}" in asked.err
    assert run("init", data, *options, "--label", label).code == 0


@pytest.mark.parametrize(("name", "is_doubted"), [("label", True), ("y_true", False)])
def test_labels_that_nearly_follow_from_the_scores_get_a_comment(run, write, name, is_doubted):
    labels = [*FLAGS[:27], 1, 0, *FLAGS[29:]]
    data = write("t.csv", pl.DataFrame({name: labels, "score": SCORES}).write_csv())
    done = run("init", data, *POSITIVE)
    assert done.code == 0
    assert ("not the model's own answer" in done.out) == is_doubted


def test_tags_joined_by_bars_do_not_hide_the_header(run, write):
    data = pl.DataFrame({"tags": TAGS, "predicted": TAGS[1:] + TAGS[:1]}).write_csv()
    policy = yaml.safe_load(run("init", write("t.csv", data)).out)
    assert policy["columns"] == {"label": "tags", "prediction": "predicted"}
