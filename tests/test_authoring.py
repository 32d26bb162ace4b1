"""`test`, `fingerprint` and `init`."""

import hashlib
from pathlib import Path

import polars as pl
import pytest
import yaml

ROOT = Path(__file__).parent.parent
HEAD = "positive_class: sick\nthreshold: 0.5\n"
PINNED = HEAD + "columns: {id: id}\nrules: [{require: recall >= 0.5, per: site}]\n"
ROWS = "id,site,label,score,note\n1,Lyon,sick,0.9,a\n2,Lyon,well,0.2,b\n3,Köln,sick,0.8,c\n4,Köln,well,0.1,d\n"
# Users keep fingerprints in their policies, so this may never change.
SHA256 = "85331c71a8c54cbd9d1e78ea575a420e663ef769f051be1f78cd030157027532"


def case(expect, tp, fp, fn, tn):
    return f"tests: [{{name: a case, given: {{tp: {tp}, fp: {fp}, fn: {fn}, tn: {tn}}}, expect: {expect}}}]\n"


@pytest.mark.parametrize(
    ("policy", "counts", "verdict"),
    [
        (HEAD + "rules: [recall >= 0.9]", (9, 5, 1, 5), "pass"),
        (HEAD + "rules: [recall >= 0.9]", (8, 0, 2, 10), "fail"),
        (HEAD + "rules: [fp <= 2, fn <= 3, tp >= 7, tn >= 11]", (7, 2, 3, 11), "pass"),
        (HEAD + "rules: [precision >= 0.5]", (0, 0, 5, 5), "fail"),
        (HEAD + "rules: [precision >= 0.5]", (5, 0, 0, 0), "inconclusive"),
        (HEAD + "rules: [{require: recall >= 0.99, confidence: 95%}]", (298, 0, 0, 5), "inconclusive"),
        (HEAD + "rules: [{require: recall >= 0.99, confidence: 95%}]", (299, 0, 0, 5), "pass"),
        (HEAD + "prevalence: 1%\nrules: [precision >= 0.5]", (90, 10, 10, 90), "fail"),
        (HEAD + "costs: {false_negative: 10, false_positive: 1}\nrules: [cost <= 22]", (5, 3, 2, 5), "fail"),
        (HEAD + "higher_score_means: negative\nrules: [recall >= 0.9]", (9, 0, 1, 5), "pass"),
        ("positive_class: sick\nthreshold: {maximize: f1}\nrules: [recall >= 0.9]", (5, 5, 0, 0), "fail"),
    ],
)
def test_four_counts_get_one_verdict(run, write, policy, counts, verdict):
    for expect in ("pass", "fail", "inconclusive"):
        done = run("test", write("p.yaml", f"{policy}\n{case(expect, *counts)}"))
        assert done.code == (0 if expect == verdict else 1), done.err


def test_a_failed_case_says_why(run, write):
    done = run("test", write("p.yaml", HEAD + "rules: [recall >= 0.9]\n" + case("pass", 8, 0, 2, 10)))
    assert "expected pass, got fail" in done.out
    assert "caught 8 of 10 sick" in done.out
    assert done.out.endswith("0 passed, 1 failed\n")


@pytest.mark.parametrize(
    "rule",
    [
        "roc_auc >= 0.9",
        "recall >= baseline",
        "{require: recall >= 0.5, per: site}",
        "{require: recall >= 0.5, where: {site: Lyon}}",
    ],
)
def test_four_counts_cannot_pass_a_rule_that_they_do_not_decide(run, write, rule):
    policy = f"{HEAD}rules: [recall >= 0.9, {rule}]\n"
    done = run("test", write("p.yaml", policy + case("pass", 10, 0, 0, 10)))
    assert done.code == 2
    assert "four counts cannot show a pass" in done.err
    assert run("test", write("p.yaml", policy + case("fail", 1, 0, 9, 10))).code == 0
    assert run("test", write("p.yaml", policy + case("fail", 10, 0, 0, 10))).code == 1


def test_waivers_apply_as_of_the_date(run, write):
    waiver = "waivers: [{rule: r, until: 2030-01-01, owner: us, reason: soon}]\n"
    write("p.yaml", HEAD + "rules: [{id: r, require: recall >= 0.9}]\n" + waiver + case("pass", 8, 0, 2, 10))
    assert [run("test", "p.yaml", "--as-of", day).code for day in ("2030-01-01", "2030-01-02")] == [0, 1]


def test_a_case_s_data_lies_beside_the_policy_and_is_not_pinned(run, write):
    write("team/cases/good.csv", ROWS)
    dataset = f"dataset: {{columns: [id, label, site], sha256: '{'0' * 64}'}}\n"
    write("team/p.yaml", PINNED + dataset + "tests: [{name: good, data: cases/good.csv, expect: pass}]")
    assert run("test", "team/p.yaml").code == 0


def test_unreadable_data_is_not_the_failure_that_a_case_expects(run, write):
    write("p.yaml", PINNED + "tests: [{name: bad, data: gone.csv, expect: fail}]")
    assert run("test", "p.yaml").code == 2


def test_every_policy_is_tried(run, write):
    write("good.yaml", HEAD + "rules: [recall >= 0.9]\n" + case("pass", 9, 0, 1, 9))
    done = run("test", write("broken.yaml", "rulez: 1"), write("parent.yaml", "rules: [tp >= 1]"), "good.yaml")
    assert done.code == 2
    assert done.out == "parent.yaml: no tests\ngood.yaml\n  pass  a case\n1 passed, 0 failed\n"


@pytest.fixture
def pinned(run, write):
    return write("p.yaml", PINNED + run("fingerprint", write("p.yaml", PINNED), write("d.csv", ROWS)).out)


def test_the_fingerprint_never_changes(pinned):
    assert yaml.safe_load(Path(pinned).read_text())["dataset"] == {"columns": ["id", "label", "site"], "sha256": SHA256}
    lines = "1:14:sick4:lyon 1\n1:24:well4:lyon 1\n1:34:sick5:köln 1\n1:44:well5:köln 1\n"
    assert hashlib.sha256(lines.encode()).hexdigest() == SHA256


@pytest.mark.parametrize("format", ["csv", "parquet", "ndjson", "json", "ipc"])
def test_order_format_scores_and_unused_columns_do_not_matter(run, pinned, format):
    frame = pl.read_csv("d.csv").reverse().select("site", pl.col("score") * 0.9, "label", "id")
    getattr(frame, f"write_{format}")(f"other.{format}")
    assert SHA256 in run("fingerprint", pinned, f"other.{format}").out
    assert run("check", pinned, f"other.{format}").code == 0


def test_parts_and_joined_labels_give_the_same_fingerprint(run, pinned):
    frame = pl.read_csv("d.csv")
    frame.head(1).write_csv("a.csv")
    frame.tail(3).write_parquet("b.parquet")
    frame.select("id", "score").write_csv("scores.csv")
    frame.drop("score").reverse().write_csv("labels.csv")
    assert SHA256 in run("fingerprint", pinned, "b.parquet", "a.csv").out
    assert SHA256 in run("fingerprint", pinned, "scores.csv", "--labels", "labels.csv").out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("4,Köln,well,0.1,d\n", ""),
        ("d\n", "d\n5,Köln,well,0.1,e\n"),
        ("2,Lyon,well", "2,Lyon,sick"),
        ("2,Lyon", "2,Köln"),
        ("2,Lyon", "02,Lyon"),
    ],
    ids=["dropped", "added", "relabelled", "regrouped", "another id"],
)
def test_other_rows_stop_the_check(run, write, pinned, old, new):
    done = run("check", pinned, write("other.csv", ROWS.replace(old, new)))
    assert (done.code, done.out) == (2, "")
    assert "not the dataset that the policy pins" in done.err
    assert run("fingerprint", pinned, "other.csv").code == 0


def test_a_pin_needs_an_id(run, write):
    policy = HEAD + "rules: [recall >= 0.5]\n"
    write("d.csv", ROWS)
    write("pinned.yaml", policy + f"dataset: {{columns: [label], sha256: {SHA256}}}")
    for done in (run("fingerprint", write("p.yaml", policy), "d.csv"), run("check", "pinned.yaml", "d.csv")):
        assert (done.code, done.out) == (2, "")
        assert "needs columns.id" in done.err
    assert run("diff", "pinned.yaml", "pinned.yaml").code == 0


def test_a_column_read_since_the_pin_is_an_error(run, write, pinned):
    write(pinned, Path(pinned).read_text().replace("per: site", "per: [site, note]"))
    done = run("check", pinned, "d.csv")
    assert done.code == 2
    assert "leaves out 'note'" in done.err


def test_scores_alone_cannot_be_pinned(run, write):
    done = run("fingerprint", write("p.yaml", HEAD + "rules: [flag_rate <= 0.5]"), write("d.csv", "score\n0.1\n"))
    assert (done.code, done.out) == (2, "")


@pytest.mark.parametrize(
    ("name", "positive"),
    [("breast-cancer", "malignant"), ("spam-filter", "spam"), ("balanced-photos", "cat"), ("rare-fraud", "fraud")],
)
def test_check_accepts_what_init_prints(run, write, name, positive):
    data = ROOT / "fixtures" / f"{name}.csv"
    write("p.yaml", run("init", data, "--positive-class", positive).out)
    assert run("lint", "p.yaml").code == 0
    assert run("check", "p.yaml", data, "--format", "json").json["data"]["positive"] == positive


def test_init_quotes_awkward_names(run, write):
    write("d.csv", 'truth: final,p #1\n"yes: sure",0.9\nno,0.1\n')
    write("p.yaml", run("init", "d.csv", "--positive-class=yes: sure", "--label=truth: final", "--score=p #1").out)
    assert run("check", "p.yaml", "d.csv", "--format", "json").json["counts"] == {"tp": 1, "fp": 0, "fn": 0, "tn": 1}


def test_init_refuses_a_class_that_is_not_there(run, write):
    done = run("init", write("d.csv", ROWS), "--positive-class", "ill")
    assert (done.code, done.out) == (2, "")
