"""The text that the command prints."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from support import examples
from support.command import (
    CANCER,
    COMMAND,
    DATA,
    counted_rows,
    policy,
    posix,
)
from support.paths import ROOT

from evalpolicy.report.syntax.terminal import cells_in


@pytest.fixture
def files(write):
    return write("p.yaml", policy("recall >= 0.6")), write("d.csv", DATA)


@posix
@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_on_a_terminal(variables, coloured):
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    shown = b""
    with subprocess.Popen([*COMMAND, "check", *CANCER], stdout=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert shown.startswith(b"\x1b[1;32mPASS\x1b[0m  cancer" if coloured else b"PASS  cancer")
    assert (b"\x1b" in shown) == coloured


def test_no_colour_in_a_pipe(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in run("check", *CANCER).out


def test_an_ascii_locale(write):
    write("p.yaml", policy({"require": "recall ≥ 0.5", "per": "site"}))
    write("d.csv", counted_rows(("Zürich", "yes", 0.9, 1), ("Zürich", "no", 0.1, 1)))
    ascii_only = os.environ | {
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "PYTHONIOENCODING": "",
    }
    done = subprocess.run(
        [*COMMAND, "check", "p.yaml", "d.csv", "--report=r.md"], capture_output=True, env=ascii_only
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert "recall >= 0.5 per site" in done.stdout.decode("ascii")
    assert "Z\\xfcrich" in done.stdout.decode("ascii")
    assert "Zürich" in Path("r.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", examples.NAMES)
def test_the_examples_fit_80_columns(run, name):
    lines = run("check", *examples.arguments(name)).out.splitlines()
    assert max(len(line) for line in lines if not line.startswith("To see why")) <= 80
    assert [line for line in lines if line != line.rstrip()] == []


@pytest.mark.parametrize(
    "name", ["a long name " * 20, "x" * 300, "東京都" * 40], ids=["words", "one word", "wide"]
)
def test_long_names_fit_80_columns(run, write, name):
    rule = {
        "id": name,
        "require": "recall >= 0.99",
        "per": "site",
        "confidence": "95% two-sided",
        "rationale": name,
    }
    document = {
        "name": name,
        "description": name,
        "positive_class": name,
        "threshold": 0.5,
        "rules": [rule],
    }
    data = counted_rows((name, name, 0.9, 20), (name, name, 0.1, 3), ("b", "no", 0.1, 1))
    done = run(
        "check", write("p.yaml", json.dumps(document, ensure_ascii=False)), write("d.csv", data)
    )
    assert done.code == 1
    assert max(map(cells_in, done.out.splitlines())) <= 80


def test_options_are_printed_beside_the_verdict(run):
    done = run("check", *CANCER, "--threshold", "0.5", "--as-of", "2030-01-02")
    assert done.out.startswith(
        "FAIL  cancer-screening 1.0.0 (--threshold 0.5 --as-of 2030-01-02)\n"
    )


def test_a_long_report_ends_with_its_verdict(run):
    done = run("check", ROOT / "policies/equalised-odds.yaml", ROOT / "fixtures/equalised-odds.csv")
    *_, verdict, command = done.out.split("\n\n")
    assert verdict == "FAIL  3 of 4 rules met; failed: equal-false-alarms"
    assert command.startswith("To see why: evalpolicy explain ")


@pytest.mark.parametrize(
    ("rule", "caught", "missed", "line"),
    [
        ("recall >= 0.99", 98, 1, "fail recall >= 0.99 0.9899"),
        ("recall >= 0.99", 98_999, 1_001, "fail recall >= 0.99 0.98999"),
        ("recall >= 1", 9_999_999, 1, "fail recall >= 1 0.9999999"),
        ("recall > 0.95", 95, 5, "fail recall > 0.95 0.95"),
        ("recall > 0.95", 950_001, 49_999, "pass recall > 0.95 0.950001"),
        ("fnr <= 0.01", 989_999, 10_001, "fail fnr <= 0.01 0.010001"),
        ("recall >= 0.66667", 2, 1, "fail recall >= 0.66667 0.666667"),
    ],
)
def test_a_printed_value_agrees_with_its_status(run, write, rule, caught, missed, line):
    write("p.yaml", f"positive_class: y\ncolumns: {{count: n}}\nthreshold: 0.5\nrules: [{rule}]")
    write("d.csv", f"label,score,n\ny,0.9,{caught}\ny,0.1,{missed}\nn,0.1,5\n")
    assert line.split() == run("check", "p.yaml", "d.csv").out.splitlines()[3].split()[:5]
    assert line.split()[-1] in run("sweep", "p.yaml", "d.csv", "--at", "0.5").out.split()


def test_a_printed_ratio_agrees_with_its_status(run, write):
    write("p.yaml", "positive_class: y\ncolumns: {count: n}\nthreshold: 1\nrules:\n")
    write("p.yaml", Path("p.yaml").read_text() + "  - {require: ratio(flag_rate) >= 0.8, per: g}")
    done = run("check", "p.yaml", write("d.csv", "g,score,n\na,1,9\nb,1,79999\nb,0,20001\n"))
    assert done.code == 1
    assert re.search(r"^ +b .* 0\.79999$", done.out, re.MULTILINE)


@pytest.mark.parametrize(
    "rule", [{"require": "recall >= 0.9"}, {"require": "gap(recall) <= 0.1"}, {"show": "recall"}]
)
def test_text_stays_short_with_thousands_of_groups(run, write, rule):
    rows = [(f"s{n}", "yes", 0.9, 1) for n in range(3000)] + [
        (f"s{n}", "yes", 0.1, 1) for n in range(0, 3000, 2)
    ]
    write("d.csv", counted_rows(*rows, ("s1500", "yes", 0.1, 8), ("s1", "no", 0.1, 1)))
    write("p.yaml", policy("tp >= 1", rule | {"per": "site"}))
    text = run("check", "p.yaml", "d.csv").out
    assert len(text.splitlines()) < 40
    assert "s1500" in text
    assert "... and 2,990 more groups" in text
    assert (
        len(run("check", "p.yaml", "d.csv", "--format", "json").json["rules"][1]["groups"]) == 3000
    )


def test_sweep_gives_the_same_counts_in_every_format(run, files):
    def sweep(format):
        return run("sweep", *files, "--at", "0.85,0.3", "--format", format)

    assert [(point["counts"]["tp"], point["passed"]) for point in sweep("json").json] == [
        (1, False),
        (3, True),
    ]
    assert [line.split()[:3] for line in sweep("text").out.splitlines()[1:]] == [
        ["0.85", "1", "0"],
        ["0.3", "3", "1"],
    ]
    header, *rows = (line.split(",") for line in sweep("csv").out.splitlines())
    assert [(row[header.index("tp")], row[-1]) for row in rows] == [("1", "false"), ("3", "true")]


def test_under_an_id_the_terminal_leaves_skipping_out_of_the_title(run, write):
    rule = "{id: r, require: recall >= 1, per: g, skip_missing: true, skip_at_most: 12.5%}"
    policy = write("p.yaml", f"positive_class: 1\nthreshold: 0.5\nrules: [{rule}]")
    printed = run("check", policy, write("d.csv", "label,score,g\n1,0.9,a\n0,0.1,a\n")).out
    assert "r: recall >= 1 per g  1" in printed
