"""The command as a pipeline and a terminal meet it: exit codes, report files and text."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

from evalpolicy import __version__
from evalpolicy.report.layout import cells_in

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "evalpolicy"]
CANCER = [ROOT / "policies/cancer-screening.yaml", ROOT / "fixtures/breast-cancer.csv"]
REPORTS = ["r.json", "r.md", "r.xml", "r.html"]
REPORTING = [word for name in REPORTS for word in ("--report", name)]
DATA = "label,score\nyes,0.9\nyes,0.8\nyes,0.4\nno,0.6\nno,0.2\nno,0.1\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and terminals")


def policy(*rules, threshold=0.5):
    return json.dumps({"positive_class": "yes", "threshold": threshold, "rules": rules}, ensure_ascii=False)


def counted_rows(*rows):
    return "site,label,score\n" + "".join(f"{site},{label},{score}\n" * n for site, label, score, n in rows)


@pytest.fixture
def files(write):
    return write("p.yaml", policy("recall >= 0.6")), write("d.csv", DATA)


@pytest.fixture
def old_passes(write):
    write("r.json", '{\n  "format_version": 1,\n  "verdict": "pass"\n}\n')
    for name in REPORTS[1:]:
        write(name, "PASS from yesterday")


def assert_reports_say_error():
    assert json.loads(Path("r.json").read_text())["verdict"] == "error"
    assert Path("r.md").read_text().startswith("### ERROR")
    assert ElementTree.parse("r.xml").find(".//error") is not None
    page = Path("r.html").read_text(encoding="utf-8")
    assert "there is no verdict" in page
    assert "yesterday" not in page
    assert not list(Path().glob(".evalpolicy-*"))


def raising(error):
    def function(*_, **__):
        raise error

    return function


# Exit codes


@pytest.mark.parametrize("format", ["text", "json", "markdown", "junit"])
@pytest.mark.parametrize(
    ("rule", "code", "verdict"),
    [
        ("recall >= 0.6", 0, "pass"),
        ("recall >= 0.7", 1, "fail"),
        ({"require": "recall >= 0.6", "confidence": "95%"}, 1, "inconclusive"),
    ],
)
def test_the_exit_code_follows_the_verdict_in_every_format(run, write, format, rule, code, verdict):
    done = run("check", write("p.yaml", policy(rule)), write("d.csv", DATA), "--format", format)
    assert (done.code, done.err) == (code, "")
    assert verdict in done.out.lower()


def test_a_warning_is_shown_and_does_not_fail(run, write):
    warned = policy("recall >= 0.6", {"require": "precision >= 0.9", "severity": "warning"})
    done = run("check", write("p.yaml", warned), write("d.csv", DATA))
    assert done.code == 0
    assert re.search(r"warning +precision >= 0.9 +0.6667", done.out)


@pytest.mark.parametrize("words", [[], ["chekc"], ["check"], ["--nope"], ["metrics", "--format", "pdf"], ["verify"]])
def test_wrong_usage_is_exit_2(run, words):
    done = run(*words)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("error: ")


def test_version_and_help_are_exit_0(run):
    assert (run("--version").code, run("--version").out) == (0, f"evalpolicy {__version__}\n")
    assert run("check", "--help").code == 0


@pytest.mark.parametrize("value", ["nan", "inf", "-inf", "1e999", "", "true", "0,5"])
@pytest.mark.parametrize("option", ["--threshold", "--baseline-threshold", "--as-of"])
def test_an_option_that_is_no_number_or_date_is_refused(run, option, value):
    done = run("check", *CANCER, f"{option}={value}")
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"error: {option}: ")


@pytest.mark.parametrize("option", ["--at=nan", "--at=0.5,", "--points=1", "--points=nan", "--encoding=klingon"])
def test_sweep_refuses_bad_options(run, option):
    done = run("sweep", *CANCER, option)
    assert (done.code, done.out) == (2, "")
    assert option.partition("=")[0] in done.err


class Panic(BaseException):
    """Like a panic in Polars, not an Exception."""


@pytest.mark.parametrize("error", [ZeroDivisionError("x"), Panic(), SystemExit(0), EOFError()])
def test_a_crash_is_exit_2(run, files, old_passes, monkeypatch, error):
    monkeypatch.setattr("evalpolicy.api.check.judge", raising(error))
    monkeypatch.delenv("EVALPOLICY_DEBUG", raising=False)
    done = run("check", *files, *REPORTING)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"error: unexpected {type(error).__name__}")
    assert "Traceback" not in done.err
    assert_reports_say_error()


def test_debug_shows_the_traceback(run, files, monkeypatch):
    monkeypatch.setattr("evalpolicy.api.check.judge", raising(ZeroDivisionError()))
    monkeypatch.setenv("EVALPOLICY_DEBUG", "1")
    assert "Traceback" in run("check", *files).err


def test_a_broken_install_is_exit_2(files, old_passes, write):
    write("typer.py", "raise ImportError('half installed')")
    done = subprocess.run([*COMMAND, "check", *files, *REPORTING], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "half installed" in done.stderr
    assert_reports_say_error()


@posix
def test_a_broken_pipe_is_exit_2(files, old_passes):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "check", *files, *REPORTING[:2]], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr.splitlines()[0]) == (2, b"error: cannot write to standard output: Broken pipe")
    assert json.loads(Path("r.json").read_text())["verdict"] == "error"


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_no_old_pass(files, old_passes, name):
    # Standard input stays open, so the run waits there until it is stopped.
    with subprocess.Popen(
        [*COMMAND, "check", files[0], "-", *REPORTING],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and (b"yesterday" in Path("r.html").read_bytes() or any(Path().glob(".eval*"))):
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
        _, said = process.communicate()
    interrupted = 2, b"error: interrupted before there was a verdict\n"
    assert (process.returncode, said) == ((-9, b"") if name == "SIGKILL" else interrupted)
    assert_reports_say_error()


def test_ctrl_c_in_another_command_is_exit_2(run, files, monkeypatch):
    monkeypatch.setattr("evalpolicy.api.sweep.points_across", raising(KeyboardInterrupt()))
    done = run("sweep", *files)
    assert (done.code, done.out) == (2, "")
    assert "interrupted" in done.err


# Report files


def test_a_failure_is_reported_in_every_file(run, write, old_passes):
    done = run("check", write("p.yaml", policy("recall >= 0.7")), write("d.csv", DATA), "--format=json", *REPORTING)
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


# Text


@posix
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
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
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    done = subprocess.run([*COMMAND, "check", "p.yaml", "d.csv", "--report=r.md"], capture_output=True, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "recall >= 0.5 per site" in done.stdout.decode("ascii")
    assert "Z\\xfcrich" in done.stdout.decode("ascii")
    assert "Zürich" in Path("r.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", sorted((ROOT / "policies").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_examples_fit_80_columns(run, path):
    data = CANCER[1] if path == CANCER[0] else ROOT / "fixtures" / f"{path.stem}.csv"
    lines = run("check", path, data).out.splitlines()
    assert max(map(len, lines)) <= 80
    assert [line for line in lines if line != line.rstrip()] == []


@pytest.mark.parametrize("name", ["a long name " * 20, "x" * 300, "東京都" * 40], ids=["words", "one word", "wide"])
def test_long_names_fit_80_columns(run, write, name):
    rule = {"id": name, "require": "recall >= 0.99", "per": "site", "confidence": "95% two-sided", "rationale": name}
    document = {"name": name, "description": name, "positive_class": name, "threshold": 0.5, "rules": [rule]}
    data = counted_rows((name, name, 0.9, 20), (name, name, 0.1, 3), ("b", "no", 0.1, 1))
    done = run("check", write("p.yaml", json.dumps(document, ensure_ascii=False)), write("d.csv", data))
    assert done.code == 1
    assert max(map(cells_in, done.out.splitlines())) <= 80


def test_options_are_printed_beside_the_verdict(run):
    done = run("check", *CANCER, "--threshold", "0.5", "--as-of", "2030-01-02")
    assert done.out.startswith("FAIL  cancer-screening 1.0.0 (--threshold 0.5 --as-of 2030-01-02)\n")


def test_a_long_report_ends_with_its_verdict(run):
    done = run("check", ROOT / "policies/equalised-odds.yaml", ROOT / "fixtures/equalised-odds.csv")
    assert done.out.endswith("\nFAIL  3 of 4 rules met; failed: equal-false-alarms\n")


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


@pytest.mark.parametrize("rule", [{"require": "recall >= 0.9"}, {"require": "gap(recall) <= 0.1"}, {"show": "recall"}])
def test_text_stays_short_with_thousands_of_groups(run, write, rule):
    rows = [(f"s{n}", "yes", 0.9, 1) for n in range(3000)] + [(f"s{n}", "yes", 0.1, 1) for n in range(0, 3000, 2)]
    write("d.csv", counted_rows(*rows, ("s1500", "yes", 0.1, 8), ("s1", "no", 0.1, 1)))
    write("p.yaml", policy("tp >= 1", rule | {"per": "site"}))
    text = run("check", "p.yaml", "d.csv").out
    assert len(text.splitlines()) < 40
    assert "s1500" in text
    assert "... and 2,990 more groups" in text
    assert len(run("check", "p.yaml", "d.csv", "--format", "json").json["rules"][1]["groups"]) == 3000


def test_sweep_gives_the_same_counts_in_every_format(run, files):
    def sweep(format):
        return run("sweep", *files, "--at", "0.85,0.3", "--format", format)

    assert [(point["counts"]["tp"], point["passed"]) for point in sweep("json").json] == [(1, False), (3, True)]
    assert [line.split()[:3] for line in sweep("text").out.splitlines()[1:]] == [["0.85", "1", "0"], ["0.3", "3", "1"]]
    header, *rows = (line.split(",") for line in sweep("csv").out.splitlines())
    assert [(row[header.index("tp")], row[-1]) for row in rows] == [("1", "false"), ("3", "true")]


# Names that a terminal or a CI runner could take for commands

HOSTILE = ["::error::x", "a\n::error::x", "a\r::error::x", "##[error]x", "##vso[task.complete]", "\x1b[2Jx", "\x9b2Jx"]
HOSTILE += ["a\u202eb", "[red]x[/red]", "word " * 13 + "::error::x " * 9]


def assert_inert(text):
    assert text.replace("\n", "").isprintable()
    assert not re.search(r"^\s*::|##(vso)?\[", text, re.MULTILINE)


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_names_stay_text(run, write, name):
    rule = {"id": name, "require": "recall >= 0.9", "per": name, "rationale": name}
    waiver = {"rule": name, "until": "2000-01-01", "owner": name, "reason": name}
    case = {"name": name, "given": {"tp": 1, "fp": 0, "fn": 0, "tn": 1}, "expect": "fail"}
    document = {"name": name, "description": name, "positive_class": name, "threshold": 0.5}
    write("p.yaml", json.dumps(document | {"rules": [rule], "waivers": [waiver], "tests": [case]}))
    write("d.json", json.dumps([{name: name, "label": label, "score": 0.1} for label in (name, "no")]))
    text, record = run("check", "p.yaml", "d.json"), run("check", "p.yaml", "d.json", "--format", "json")
    assert (text.code, record.code) == (1, 1)
    assert record.json["rules"][0]["groups"][0]["group"] == {name.strip(): name.strip()}
    edited = record.json | {name: name}
    others = [run("test", "p.yaml"), run("verify", write("r.json", json.dumps(edited)))]
    assert [done.code for done in others] == [1, 1]
    for done in (text, record, *others):
        assert_inert(done.out)


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_names_stay_text_in_errors(run, files, write, name):
    write("labels.json", json.dumps([{"label": label, "score": 0.1} for label in ("yes", "no", name)]))
    write("scores.json", json.dumps([{"label": "yes", "score": name}]))
    write("key.yaml", json.dumps({name: 1}, ensure_ascii=False))
    for words in (["p.yaml", "labels.json"], ["p.yaml", "scores.json"], ["key.yaml", "d.csv"], [name, "d.csv"]):
        done = run("check", *words, "--report", "r.json")
        assert done.code == 2
        assert_inert(done.err + Path("r.json").read_text())
    assert_inert(run("check", *files, f"--{name}").err)


def test_square_brackets_are_not_taken_for_markup(run, write):
    write("d.csv", counted_rows(("[female]", "yes", 0.9, 1), ("[female]", "no", 0.1, 1)))
    assert "[female]" in run("check", write("p.yaml", policy({"require": "recall >= 1", "per": "site"})), "d.csv").out


def test_a_child_cannot_reverse_a_fixed_threshold(run, write):
    write("parent.yaml", "{positive_class: y, threshold: 0.5, rules: [recall >= 0.9]}")
    child = write("child.yaml", "{extends: parent.yaml, higher_score_means: negative}")
    done = run("check", child, write("d.csv", "label,score\ny,0.1\nn,0.9\n"))
    assert (done.code, "higher_score_means is set by parent.yaml" in done.err) == (2, True)


def test_an_unwritable_summary_outputs_an_error(run, write, monkeypatch):
    for name, value in {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "no/such", "GITHUB_OUTPUT": "out"}.items():
        monkeypatch.setenv(name, value)
    policy = write("p.yaml", "{positive_class: y, rules: [auc >= 0.9]}")
    done = run("check", policy, write("d.csv", "label,score\ny,0.9\nn,0.1\n"))
    assert (done.code, "cannot write GITHUB_STEP_SUMMARY" in done.err) == (2, True)
    assert Path("out").read_text() == "verdict=error\n"
