"""CSV files with no header."""

import pytest

import evalpolicy
from evalpolicy.limits import Limits

POLICY = "positive_class: 1\nthreshold: 0.5\nrules: [recall >= 0.9]\n"
ONE_EACH = {"tp": 1, "fp": 1, "fn": 1, "tn": 1}


@pytest.fixture
def check(run, write):
    def done(text, header, *options):
        arguments = [write("p.yaml", POLICY), write("rows.csv", text), "--header", header]
        return run("check", *arguments, *options)

    return done


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("1,0.9\n1,0.2\n0,0.6\n0,0.1\n", "label,score"),
        ("\ufeff1;0,9\r\n1;0,2\r\n0;0,6\r\n0;0,1", "label,score"),
        ("\n0.9\ta\t1\n0.2\tb\t1\n0.6\tc\t0\n0.1\td\t0\n", "score,,label"),
        ('"1","0.9"\n"1","0.2"\n"0","0.6"\n"0","0.1"\n', "label, score"),
        ("label,score\n1,0.9\n1,0.2\n0,0.6\n0,0.1\n", "label,score"),
        ('\n"a\nb\nc\nd\ne\nf\ng",1,0.9\n,1,0.2\n,0,0.6\n,0,0.1\n', "note,label,score"),
    ],
)
def test_the_first_row_counts(check, text, header):
    assert check(text, header, "--format", "json").json["counts"] == ONE_EACH


def test_labels_keep_their_own_header(check, write):
    labels = write("truth.csv", "label\n1\n1\n0\n0\n")
    done = check("0.9\n0.2\n0.6\n0.1\n", "score", "--labels", labels, "--format", "json")
    assert done.json["counts"] == ONE_EACH


@pytest.mark.parametrize(
    ("text", "header", "words"),
    [
        ("7,1,0.9\n8,0,0.1\n", "label,score", "names 2 columns, but the first row has 3"),
        ("1,0.9\n0,0.1\n", "score", "names 1 column, but the first row has 2"),
        ("y,p\n1,0.9\n0,0.1\n", "label,score", "line 1 ('p')"),
        ("1,0.9\n0,oops\n", "label,score", "line 2 ('oops')"),
    ],
)
def test_names_that_do_not_fit(check, text, header, words):
    done = check(text, header)
    assert done.code == 2
    assert words in done.err


def test_every_command_takes_it(check, run):
    failed = check("1,0.9\n1,0.2\n0,0.6\n0,0.1\n", "label,score", "--report", "r.json")
    assert failed.out.endswith("--header label,score\n")
    assert run("verify", "r.json").code == 0
    for command in (["explain", "p.yaml"], ["sweep", "p.yaml"], ["init", "--positive-class", 1]):
        assert run(*command, "rows.csv", "--header", "label,score").code == 0


def test_many_chunks(write):
    rows = write("rows.csv", "1,0.9\n0,0.1\n" * 2000)
    policy = write("p.yaml", POLICY)
    result = evalpolicy.check(
        policy, rows, header=["label", "score"], limits=Limits(chunk_lines=900)
    )
    assert (result.counts.tp, result.counts.tn) == (2000, 2000)


@pytest.mark.parametrize("command", [["lint"], ["metrics"]])
def test_an_address_in_the_wrong_place_shows_no_credentials(run, command):
    done = run(*command, "s3://key:hunter2@bucket/p.yaml")
    assert done.code == 2
    assert "hunter2" not in done.err
