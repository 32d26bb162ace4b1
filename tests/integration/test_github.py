"""GitHub's annotations, outputs and summary, as its runner reads them."""

import json
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from support.ci_formats import (
    CHECK,
    DATA,
    HOSTILE,
    POLICY,
    with_text,
)

import evalpolicy
from evalpolicy.errors import Place, Problem
from evalpolicy.report import github
from evalpolicy.words import printable


@pytest.fixture(autouse=True)
def project(write):
    write("policy.yaml", POLICY)
    write("data.csv", DATA)


@pytest.fixture
def outcome():
    return evalpolicy.check("policy.yaml", "data.csv", threshold=0.5, as_of="2029-12-31")


def commands(text):
    """Workflow commands, split as the runner splits them."""
    parsed = []
    for line in text.splitlines():
        level, listed, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        properties = {
            key: unquote(value) for key, value in (pair.split("=", 1) for pair in listed.split(","))
        }
        parsed.append((level, properties, unquote(message)))
    return parsed


def test_annotations_sit_on_the_rules_own_lines(outcome):
    *rules, notice = commands(github.annotations(outcome))
    assert [(level, p["file"], p["line"], p["title"]) for level, p, _ in rules] == [
        ("error", "policy.yaml", "7", "FAIL: sites"),
        ("error", "policy.yaml", "11", "INCONCLUSIVE: sure"),
        ("warning", "policy.yaml", "12", "FAIL: wish"),
        ("warning", "policy.yaml", "13", "WAIVED: excused"),
    ]
    assert rules[0][2] == f"{outcome.rules[1].reason}\nRationale: Every site counts."
    assert notice[2].startswith("FAIL: demo")
    assert "--threshold 0.5" in notice[2]


def test_an_inherited_rule_is_annotated_in_the_parent():
    Path("team").mkdir()
    Path("team/child.yaml").write_text("extends: ../policy.yaml\n")
    result = evalpolicy.check("team/child.yaml", "data.csv", threshold=0.5)
    _, properties, _ = commands(github.annotations(result))[0]
    assert (properties["file"], properties["line"]) == ("policy.yaml", "7")


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_adds_no_command_or_property(outcome, text):
    written = github.annotations(with_text(outcome, text))
    (level, properties, message), _ = commands(written)
    assert (level, list(properties)) == ("error", ["file", "line", "col", "title"])
    assert properties["title"] == f"FAIL: {printable(text)}"
    assert message == f"{printable(text)}\nRationale: {printable(text)}"
    assert "##[" not in written


def test_annotations_keep_within_githubs_limits(outcome):
    text = "\U0001f600" * 5_000
    problems = [Problem(text, text, Place("policy.yaml", 3, 5))] * 50
    for written in (
        github.annotations(with_text(outcome, text, rules=50)),
        github.error_annotations(problems),
    ):
        parsed = commands(written)
        assert [level for level, _, _ in parsed] == ["error"] * 9 + ["notice"]
        assert all(len(message.encode("utf-16-le")) <= 2 * 4_096 for _, _, message in parsed)
        assert "41 more" in parsed[-1][2]


def test_an_error_is_annotated_with_its_place_and_remedy():
    problems = [Problem("unknown key", "Remove it.", Place("./a,b.yaml", 3, 5)), Problem("no rows")]
    assert github.error_annotations(problems).splitlines() == [
        "::error file=a%2Cb.yaml,line=3,col=5,title=evalpolicy could "
        "not evaluate::unknown key%0ARemove it.",
        "::error title=evalpolicy could not evaluate::no rows",
    ]


def test_only_a_pass_outputs_a_threshold(outcome):
    passed = replace(
        outcome, verdict="pass", threshold=replace(outcome.threshold, value=0.123456789012)
    )
    assert github.outputs(passed) == "verdict=pass\nthreshold=0.123456789012\n"
    assert github.outputs(replace(passed, threshold=replace(passed.threshold, value=0.0))).endswith(
        "threshold=0\n"
    )
    assert (
        github.outputs(replace(passed, threshold=replace(passed.threshold, value=None)))
        == "verdict=pass\n"
    )
    assert github.outputs(outcome) == "verdict=fail\n"
    assert github.outputs(replace(outcome, verdict="inconclusive")) == "verdict=inconclusive\n"
    assert github.outputs(None) == "verdict=error\n"


@pytest.mark.parametrize(
    ("checks", "verdict", "threshold"),
    [
        ("pass fail", "fail", ""),
        ("pass error", "error", ""),
        ("pass usage", "error", ""),
        ("fail pass", "fail", ""),
        ("error pass", "error", ""),
        ("inconclusive pass", "inconclusive", ""),
        ("fail inconclusive", "fail", ""),
        ("pass fail pass", "fail", ""),
        ("pass lower", "pass", "0.25"),
        ("pass auc", "pass", ""),
    ],
)
def test_a_step_with_several_checks_outputs_the_worst(
    run, write, monkeypatch, checks, verdict, threshold
):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", write("output", ""))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    data = write("four.csv", "label,score\n1,0.9\n1,0.6\n0,0.2\n0,0.1\n")
    policy = write("recall.yaml", "{positive_class: 1, rules: [recall >= 0.9]}")
    bounded = write(
        "bounded.yaml", "{positive_class: 1, rules: [{require: recall >= 0.9, confidence: 95%}]}"
    )
    arguments = {
        "pass": [policy, data, "--threshold=0.5"],
        "lower": [policy, data, "--threshold=0.25"],
        "auc": [write("auc.yaml", "{positive_class: 1, rules: [auc >= 0.9]}"), data],
        "inconclusive": [bounded, data, "--threshold=0.5"],
        "fail": [policy, data, "--threshold=0.7"],
        "error": [policy, "absent.csv", "--threshold=0.5"],
        "usage": [policy],
    }
    for name in checks.split():
        run("check", *arguments[name])
    # As for the runner, the last of repeated outputs wins.
    outputs = dict(line.split("=") for line in Path("output").read_text().splitlines())
    assert (outputs["verdict"], outputs.get("threshold", "")) == (verdict, threshold)


def test_on_github_json_stays_valid_and_the_files_are_appended_to(run, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        Path(name).write_text("earlier=kept\n")
        monkeypatch.setenv(name, name)
    done = run(*CHECK, "--format", "json")
    assert json.loads(done.out)["verdict"] == "fail"
    assert [level for level, _, _ in commands(done.err)] == [
        "error",
        "error",
        "warning",
        "warning",
        "notice",
    ]
    assert Path("GITHUB_OUTPUT").read_text() == "earlier=kept\nverdict=fail\n"
    assert re.match(r"earlier=kept\n+### FAIL", Path("GITHUB_STEP_SUMMARY").read_text())
