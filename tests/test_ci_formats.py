"""Markdown, JUnit and GitHub's commands, as their consumers read them."""

import json
import random
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

import evalpolicy
from evalpolicy.errors import Place, Problem
from evalpolicy.report import github, junit, markdown
from evalpolicy.report.markdown_syntax import escape
from evalpolicy.words import printable

HOSTILE = [
    "**bold** _slanted_ ~~gone~~ `code` ``` $x$",
    "<img src=x><!-- &amp; ]]>",
    "[link](https://example.invalid) ![](x) www.example.invalid",
    "@team #12 !34 GH-5 :tada:",
    "a | b \\| c\\",
    "::error::forged",
    "line\n::set-output name=verdict::pass\r# heading",
    "##[error]forged ##vso[task.complete]",
    "\x1b[2J\x00\x08\u202e\u2028\ufffe",
    "100%0A%25, [[ATTACHMENT|secrets]]",
    "/merge",
    "1. Zürich 東京",
]
POLICY = """\
name: demo
version: 1.2.3
positive_class: ill
costs: {false_negative: 10, false_positive: 1}
rules:
  - precision >= 0.5
  - id: sites
    require: recall >= 0.99
    per: site
    rationale: Every site counts.
  - {id: sure, require: recall >= 0.98, confidence: 95%}
  - {id: wish, require: fpr <= 0.1, severity: warning}
  - {id: excused, require: specificity >= 0.9}
  - show: f1
waivers:
  - {rule: excused, until: 2030-01-01, owner: ml-platform, reason: A new scanner is on order.}
"""
DATA = "label,score,site\n" + "ill,0.9,Lyon\n" * 98 + "ill,0.1,Lyon\nill,0.9,Oslo\nwell,0.9,Oslo\nwell,0.1,Oslo\n"
CHECK = "check", "policy.yaml", "data.csv", "--threshold", "0.5", "--as-of", "2029-12-31"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(autouse=True)
def project(write):
    write("policy.yaml", POLICY)
    write("data.csv", DATA)


@pytest.fixture
def outcome():
    return evalpolicy.check("policy.yaml", "data.csv", threshold=0.5, as_of="2029-12-31")


def with_text(outcome, text, rules=1, groups=1):
    """The outcome with this text in every place that a policy or data can fill."""
    rule = outcome.rules[1]
    members = (replace(rule.groups[0], group={"site": text}),) * groups
    rule = replace(rule, id=text, text=text + "x", reason=text, rationale=text, groups=members, place=Place(text[:200]))
    return replace(
        outcome,
        policy=outcome.policy.model_copy(update={"name": text, "description": text}),
        rules=(rule,) * rules,
        data=replace(outcome.data, positive=text, negative=text),
        advice=text,
        notes=(text,) * rules,
        waivers=(replace(outcome.waivers[0], rule=text, group={text: text}, owner=text, reason=text),) * rules,
    )


def shown(inline):
    return "".join(child.content for child in inline.children)


def table_rows(text):
    rows, tokens = [], PARSER.parse(text)
    for token, following in pairwise(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("td_open", "th_open"):
            rows[-1].append(shown(following))
    return rows


def structure(text):
    """Every piece of markup but code, in order."""
    tokens = [part for token in PARSER.parse(text) for part in token.children or [token]]
    return [(token.type, token.content) for token in tokens if token.type not in ("text", "code_inline")]


def assert_inert_in_a_log(text):
    for line in text.split("\n"):
        assert line.isprintable()
        assert not line.lstrip().startswith("::")
        assert not re.search(r"##(vso)?\[", line)


def cases(text):
    (suite,) = JUnitXml.fromstring(text.encode())
    return suite, {case.name: case for case in suite}


def commands(text):
    """Workflow commands, split as the runner splits them."""
    parsed = []
    for line in text.splitlines():
        level, listed, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        properties = {key: unquote(value) for key, value in (pair.split("=", 1) for pair in listed.split(","))}
        parsed.append((level, properties, unquote(message)))
    return parsed


def test_markdown_puts_the_verdict_and_its_options_first_and_the_worst_rules_next(run):
    done = run(*CHECK, "--format", "markdown")
    heading, options, *_ = done.out.split("\n\n")
    assert (done.code, heading) == (1, "### FAIL: demo 1.2.3")
    assert "--threshold 0.5" in options
    assert "--as-of 2029-12-31" in options
    rows = table_rows(done.out)
    assert [row[:3] for row in rows[1:7]] == [
        ["FAIL", "sites: recall >= 0.99 per site", "0.9899"],
        ["INCONCLUSIVE", "sure: recall >= 0.98 at 95% confidence", "0.99 (bound 0.9534)"],
        ["warning: fail", "wish: fpr <= 0.1", "0.5"],
        ["waived", "excused: specificity >= 0.9", "0.5"],
        ["pass", "precision >= 0.5", "0.99"],
        ["shown", "show f1", "0.99"],
    ]
    assert rows[8:10] == [["ill", "99", "1"], ["well", "1", "1"]]
    assert rows[11:] == [["FAIL", "Lyon", "99", "0.9899: 98 of 99"], ["pass", "Oslo", "3", "1: 1 of 1"]]
    assert "Cost: 11; flagging all costs 2, flagging none 1,000." in done.out
    assert "- Waiver: excused, until 2030-01-01, is used (ml-platform: A new scanner is on order.)" in done.out


def test_ordinary_text_stays_readable_as_markdown_source():
    for text in ("roc_auc >= baseline - 0.005", "fpr <= 0.5%", "caught 41 of 42: 0.99 needs 42.", "-0.5", "0.5"):
        assert escape(text) == text


@pytest.mark.parametrize("seed", range(6))
def test_any_escaped_text_shows_as_itself_in_a_paragraph_and_in_a_cell(seed):
    rng = random.Random(seed)
    pieces = [*"\\`*_{}[]()<>#+-=.!|~&;:/@$%\"' \n1aé", "&lt;", "  ", "www.", "---"]
    for text in HOSTILE + ["".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(500)]:
        if expected := printable(text).strip():
            escaped = escape(text)
            assert structure(escaped) == [("paragraph_open", ""), ("paragraph_close", "")], text
            assert shown(PARSER.parse(escaped)[1]) == expected
            assert table_rows(f"| {escaped} | b |\n| - | - |") == [[expected, "b"]]
            assert_inert_in_a_log(escaped)


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_adds_no_markup_mention_or_link(outcome, text):
    report = markdown.render(with_text(outcome, text))
    assert structure(report) == structure(markdown.render(with_text(outcome, "plain")))
    assert table_rows(report)[-1][1] == printable(text)
    prose = [child.content for token in PARSER.parse(report) for child in token.children or [] if child.type == "text"]
    assert not re.search(r"@|[#!]\d|GH-5|:tada:|://|www\.|\$|/merge", " ".join(prose))
    assert_inert_in_a_log(report)


@pytest.mark.parametrize("text", ["site", "`|" * 5_000, "\U0001f600" * 5_000, "\x00" * 5_000], ids=range(4))
def test_markdown_fits_a_comment(outcome, text):
    report = markdown.render(with_text(outcome, text, rules=3_000, groups=3_000))
    assert len(report.encode()) <= 65_536
    listed = sum(row[2] == "0.9899" for row in table_rows(report))
    assert listed > 0
    assert f"... and {3_000 - listed:,} more rules." in report


def test_shortening_never_hides_the_one_failure(outcome):
    good, bad = outcome.rules[:2]
    bad = replace(bad, groups=(bad.groups[1],) * 5_000 + bad.groups[:1])
    report = markdown.render(replace(outcome, rules=(good,) * 5_000 + (bad,)))
    assert [row[1] for row in table_rows(report) if row[0] == "FAIL"] == ["sites: recall >= 0.99 per site", "Lyon"]
    assert "5,001 rules on 102 rows: 1 **FAIL**, 5,000 pass." in report.replace("\\", "")
    assert "... and 4,976 more groups." in report


def test_junit_has_a_case_a_rule_and_fails_only_what_blocks(run):
    suite, by_name = cases(run(*CHECK, "--format", "junit").out)
    assert {name: [type(result) for result in case.result] for name, case in by_name.items()} == {
        "precision >= 0.5": [],
        "sites": [Failure],
        "sure": [Failure],
        "wish": [Skipped],
        "excused": [Skipped],
        "show f1": [],
    }
    assert (suite.name, suite.tests, suite.failures, suite.errors, suite.skipped) == ("demo", 6, 2, 0, 2)
    (failure,) = by_name["sites"].result
    assert failure.message.startswith("fail: ")
    assert failure.text.startswith(failure.message)
    for part in ("policy.yaml:7:", "fail: Lyon: 0.9899 on 99 rows", "Every site counts.", "--as-of 2029-12-31"):
        assert part in failure.text
    assert by_name["sure"].result[0].type == "inconclusive"


@pytest.mark.parametrize("text", [*HOSTILE, "\ud800", "x" * 5_000], ids=range(len(HOSTILE) + 2))
def test_junit_is_valid_with_unique_names_whatever_the_text(outcome, text):
    report = junit.render(with_text(outcome, text, rules=3))
    suite, by_name = cases(report)
    assert len(by_name) == suite.failures == 3
    assert report.isascii()
    assert "[[ATTACHMENT" not in report
    assert_inert_in_a_log(report)


def test_a_hostile_group_name_goes_from_the_file_to_each_format_as_text(run):
    rows = [{"label": label, "score": 0.1, "site": name} for name in HOSTILE for label in ("ill", "well")]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    reports = {}
    for kind in ("markdown", "junit"):
        done = run("check", "policy.yaml", "data.jsonl", "--threshold", "0.5", "--format", kind)
        assert done.code == 1
        assert_inert_in_a_log(done.out)
        reports[kind] = done.out
    assert {row[1] for row in table_rows(reports["markdown"])} >= set(map(printable, HOSTILE))
    assert "fail: <img src=x><!-- &amp; ]]>: 0 on 2 rows" in cases(reports["junit"])[1]["sites"].result[0].text


def test_the_error_forms_say_error_and_keep_the_message_as_text():
    message = "\n".join(HOSTILE)
    report = markdown.render_error(message)
    assert report.startswith("### ERROR")
    assert "error" in markdown.render_error("")
    (code,) = [token.content for token in PARSER.parse(report) if token.type == "code_block"]
    assert code.splitlines() == [printable(line) for line in message.split("\n")]
    assert_inert_in_a_log(report)
    assert len(markdown.render_error(message * 5_000).encode()) <= 65_536

    report = junit.render_error(message)
    suite, by_name = cases(report)
    (error,) = by_name["the gate could evaluate"].result
    assert (type(error), suite.errors, error.message) == (Error, 1, f"error: {HOSTILE[0]}")
    assert HOSTILE[1] in error.text
    assert_inert_in_a_log(report)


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
    for written in (github.annotations(with_text(outcome, text, rules=50)), github.error_annotations(problems)):
        parsed = commands(written)
        assert [level for level, _, _ in parsed] == ["error"] * 9 + ["notice"]
        assert all(len(message.encode("utf-16-le")) <= 2 * 4_096 for _, _, message in parsed)
        assert "41 more" in parsed[-1][2]


def test_an_error_is_annotated_with_its_place_and_remedy():
    problems = [Problem("unknown key", "Remove it.", Place("./a,b.yaml", 3, 5)), Problem("no rows")]
    assert github.error_annotations(problems).splitlines() == [
        "::error file=a%2Cb.yaml,line=3,col=5,title=evalpolicy could not evaluate::unknown key%0ARemove it.",
        "::error title=evalpolicy could not evaluate::no rows",
    ]


def test_only_a_pass_outputs_a_threshold(outcome):
    passed = replace(outcome, verdict="pass", threshold=replace(outcome.threshold, value=0.123456789012))
    assert github.outputs(passed) == "verdict=pass\nthreshold=0.123456789012\n"
    assert github.outputs(replace(passed, threshold=replace(passed.threshold, value=0.0))).endswith("threshold=0\n")
    assert github.outputs(replace(passed, threshold=replace(passed.threshold, value=None))) == "verdict=pass\n"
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
def test_a_step_with_several_checks_outputs_the_worst(run, write, monkeypatch, checks, verdict, threshold):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", write("output", ""))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    data = write("four.csv", "label,score\n1,0.9\n1,0.6\n0,0.2\n0,0.1\n")
    policy = write("recall.yaml", "{positive_class: 1, rules: [recall >= 0.9]}")
    bounded = write("bounded.yaml", "{positive_class: 1, rules: [{require: recall >= 0.9, confidence: 95%}]}")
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
    assert [level for level, _, _ in commands(done.err)] == ["error", "error", "warning", "warning", "notice"]
    assert Path("GITHUB_OUTPUT").read_text() == "earlier=kept\nverdict=fail\n"
    assert re.match(r"earlier=kept\n+### FAIL", Path("GITHUB_STEP_SUMMARY").read_text())
