"""The command's exit codes: for verdicts, wrong usage, crashes and signals."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.command import (
    CANCER,
    COMMAND,
    DATA,
    REPORTING,
    assert_reports_say_error,
    policy,
    posix,
    raising,
)

from evalpolicy import __version__


@pytest.fixture
def files(write):
    return write("p.yaml", policy("recall >= 0.6")), write("d.csv", DATA)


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


@pytest.mark.parametrize(
    "words", [[], ["chekc"], ["check"], ["--nope"], ["metrics", "--format", "pdf"], ["verify"]]
)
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


@pytest.mark.parametrize(
    "option", ["--at=nan", "--at=0.5,", "--points=1", "--points=nan", "--encoding=klingon"]
)
def test_sweep_refuses_bad_options(run, option):
    done = run("sweep", *CANCER, option)
    assert (done.code, done.out) == (2, "")
    assert option.partition("=")[0] in done.err


class Panic(BaseException):
    """Like a panic in Polars, not an Exception."""


@pytest.mark.parametrize("error", [ZeroDivisionError("x"), Panic(), SystemExit(0), EOFError()])
def test_a_crash_is_exit_2(run, files, old_passes, monkeypatch, error):
    monkeypatch.setattr("evalpolicy.api.judging.two_classes.judge", raising(error))
    monkeypatch.delenv("EVALPOLICY_DEBUG", raising=False)
    done = run("check", *files, *REPORTING)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"error: unexpected {type(error).__name__}")
    assert "Traceback" not in done.err
    assert_reports_say_error()


def test_debug_shows_the_traceback(run, files, monkeypatch):
    monkeypatch.setattr("evalpolicy.api.judging.two_classes.judge", raising(ZeroDivisionError()))
    monkeypatch.setenv("EVALPOLICY_DEBUG", "1")
    assert "Traceback" in run("check", *files).err


def test_a_broken_install_is_exit_2(files, old_passes, write):
    write("typer.py", "raise ImportError('half installed')")
    done = subprocess.run([*COMMAND, "check", *files, *REPORTING], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "half installed" in done.stderr
    assert_reports_say_error()


@posix
@pytest.mark.parametrize("arguments", [["--help"], ["check", "-h"]])
def test_help_into_a_broken_pipe_is_no_crash(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 2
    assert done.stderr.startswith(b"error: cannot write to standard output: Broken pipe")


@posix
def test_a_broken_pipe_is_exit_2(files, old_passes):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "check", *files, *REPORTING[:2]], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr.splitlines()[0]) == (
        2,
        b"error: cannot write to standard output: Broken pipe",
    )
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
        while process.poll() is None and (
            b"yesterday" in Path("r.html").read_bytes() or any(Path().glob(".eval*"))
        ):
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


def test_an_unwritable_summary_outputs_an_error(run, write, monkeypatch):
    for name, value in {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": "no/such",
        "GITHUB_OUTPUT": "out",
    }.items():
        monkeypatch.setenv(name, value)
    policy = write("p.yaml", "{positive_class: y, rules: [auc >= 0.9]}")
    done = run("check", policy, write("d.csv", "label,score\ny,0.9\nn,0.1\n"))
    assert (done.code, "cannot write GITHUB_STEP_SUMMARY" in done.err) == (2, True)
    assert Path("out").read_text() == "verdict=error\n"


def test_a_child_cannot_reverse_a_fixed_threshold(run, write):
    write("parent.yaml", "{positive_class: y, threshold: 0.5, rules: [recall >= 0.9]}")
    child = write("child.yaml", "{extends: parent.yaml, higher_score_means: negative}")
    done = run("check", child, write("d.csv", "label,score\ny,0.1\nn,0.9\n"))
    assert (done.code, "higher_score_means is set by parent.yaml" in done.err) == (2, True)
