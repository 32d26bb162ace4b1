"""`--report` writes every file, replaces every earlier pass, and overwrites no input."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.command import (
    DATA,
    REPORTING,
    REPORTS,
    assert_reports_say_error,
    policy,
    raising,
)


@pytest.fixture
def files(write):
    return write("p.yaml", policy("recall >= 0.6")), write("d.csv", DATA)


def test_a_failure_is_reported_in_every_file(run, write, old_passes):
    done = run(
        "check",
        write("p.yaml", policy("recall >= 0.7")),
        write("d.csv", DATA),
        "--format=json",
        *REPORTING,
    )
    assert done.code == 1
    assert Path("r.json").read_text() == done.out
    assert "FAIL" in Path("r.md").read_text(encoding="utf-8")
    assert ElementTree.parse("r.xml").find(".//failure") is not None
    assert Path("r.html").read_text(encoding="utf-8").rstrip().endswith("</html>")
    assert sorted(os.listdir()) == sorted(["p.yaml", "d.csv", *REPORTS])


def test_a_report_s_folder_is_made(run, files):
    assert run("check", *files, "--report", "out/today/r.JSON").code == 0
    assert json.loads(Path("out/today/r.JSON").read_text())["verdict"] == "pass"


@pytest.mark.parametrize(
    "words",
    [
        "check gone.yaml d.csv",
        "check broken.yaml d.csv",
        "check p.yaml gone.csv",
        "check p.yaml broken.csv",
        "check p.yaml",
        "check p.yaml d.csv --nope",
        "check p.yaml d.csv --format pdf",
        "check p.yaml d.csv --threshold nan",
        "check p.yaml d.csv --report r.pdf",
        "check p.yaml d.csv --report d.csv/r.json",
        "--format json check p.yaml d.csv",
    ],
)
def test_every_exit_2_replaces_an_old_pass(run, files, write, old_passes, words):
    write("broken.yaml", "rules: [")
    write("broken.csv", DATA + "yes,\n")
    done = run(*words.split(), *REPORTING)
    assert (done.code, done.out) == (2, "")
    assert_reports_say_error()


@pytest.mark.parametrize("slip", [["--nope"], ["p.yaml"]])
def test_real_reports_of_a_pass_are_recognised_and_replaced(run, files, slip):
    assert run("check", *files, *REPORTING).code == 0
    Path("p.yaml").unlink()
    assert run("check", *slip, "d.csv", *REPORTING).code == 2
    assert_reports_say_error()


def test_one_report_that_cannot_be_made_fails_them_all(run, files, old_passes, monkeypatch):
    monkeypatch.setattr("evalpolicy.report.junit.render", raising(ValueError()))
    assert run("check", *files, *REPORTING).code == 2
    assert_reports_say_error()


@pytest.mark.parametrize(
    "words",
    [
        "p.json d.json --report p.json",
        "p.json d.json --report d.json",
        "p.json d.json --report parts/../d.json",
        "p.json d.csv --labels d.json --report d.json",
        "p.json d.csv --baseline d.json --report d.json",
        "p.json d.csv --tune-on d.json --report d.json",
        "p.json parts --report parts/a.json",
        "p.json parts --report parts/new.json",
        "child.yaml d.csv --report p.json",
        "broken-child.yaml d.csv --report p.json",
        "p.json --report d.json",
        "--report p.json d.csv",
        "p.json d.json --report ./d.json --nope",
    ],
)
def test_a_report_never_overwrites_an_input(run, write, words):
    rows = '{"label": "pass", "score": 0.9}\n{"label": "fail", "score": 0.1}\n'
    write("p.json", '{"positive_class": "pass", "threshold": 0.5, "rules": ["recall >= 0.5"]}')
    write("child.yaml", "extends: p.json")
    write("broken-child.yaml", "extends: p.json\nrulez: []")
    write("d.csv", "label,score\npass,0.9\nfail,0.1\n")
    write("d.json", rows)
    write("parts/a.json", rows)

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    before = contents()
    assert run("check", *words.split()).code == 2
    assert contents() == before
