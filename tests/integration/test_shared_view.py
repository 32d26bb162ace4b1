"""The report formats agree on the order of groups, on what blocks the release, and on their words."""

import html
import random
import re
from pathlib import Path

import pytest
from junitparser import Failure, JUnitXml

import evalpolicy

POLICY = """\
positive_class: 1
threshold: 0.5
costs: {false_negative: 10, false_positive: 1}
rules:
  - {id: met, require: precision >= 0.5}
  - {id: unsure, require: recall >= 0.6, confidence: 95%}
  - {id: failed, require: fpr <= 0.1, rationale: Alarms tire people.}
  - {id: wish, require: specificity >= 0.9, severity: warning}
  - {id: unsure-wish, require: recall >= 0.6, confidence: 95%, severity: warning}
  - {id: excused, require: recall >= 0.9, per: site}
  - {id: seen, show: f1}
waivers:
  - {rule: excused, group: {site: Lyon}, limit: 0.4, until: 2030-01-01, owner: platform, reason: A scanner is due.}
"""
DATA = "label,score,site\n1,0.9,Lyon\n1,0.1,Lyon\n1,0.9,Oslo\n0,0.9,Oslo\n0,0.1,Oslo\n"
FILES = {"markdown": "r.md", "junit": "r.xml", "html": "r.html"}


@pytest.fixture
def reports(run, write, monkeypatch):
    """One check in all five formats."""

    def reports(policy, data):
        monkeypatch.setenv("GITHUB_ACTIONS", "true")
        monkeypatch.delenv("GITHUB_OUTPUT", raising=False)
        monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        options = [f"--report={path}" for path in FILES.values()]
        done = run(
            "check", write("p.yaml", policy), write("d.csv", data), "--as-of=2029-01-01", *options
        )
        assert done.code != 2, done.err
        written = {name: Path(path).read_text(encoding="utf-8") for name, path in FILES.items()}
        return {"text": done.out, "github": done.err, **written}

    return reports


def prose(report):
    return " ".join(report.split())


def page_prose(page):
    return prose(html.unescape(re.sub(r"<[^>]*>", "", page)))


def test_every_format_marks_the_same_rules_as_blocking(reports):
    shown = reports(POLICY, DATA)
    result = evalpolicy.check("p.yaml", "d.csv", as_of="2029-01-01")
    assert [rule.id for rule in result.rules if rule.blocks_release] == ["unsure", "failed"]

    assert re.findall(r"^  (?:fail|inconclusive) +([\w-]+):", shown["text"], re.MULTILINE) == [
        "unsure",
        "failed",
    ]
    assert re.findall(r"^\| \*\*\w+\*\* \| ([\w-]+):", shown["markdown"], re.MULTILINE) == [
        "failed",
        "unsure",
    ]
    assert re.findall(r"^::error .*?%3A ([\w-]+)::", shown["github"], re.MULTILINE) == [
        "failed",
        "unsure",
    ]
    (suite,) = JUnitXml.fromstring(shown["junit"].encode())
    failures = [
        case.name for case in suite if any(isinstance(part, Failure) for part in case.result)
    ]
    assert failures == ["unsure", "failed"]


def test_the_count_of_rules_never_counts_a_warning_as_a_failure(reports):
    shown = reports(POLICY, DATA)
    others = "1 warning: fail, 1 warning: inconclusive, 1 waived, 1 pass, 1 shown."
    assert f"7 rules: 1 fail, 1 inconclusive, {others}" in page_prose(shown["html"])
    assert f"1 **FAIL**, 1 **INCONCLUSIVE**, {others}" in shown["markdown"]
    assert 'message="warning: fail: ' in shown["junit"]


def test_a_waiver_a_rationale_and_the_costs_have_one_wording(reports):
    shown = reports(POLICY, DATA)
    shown["html"] = page_prose(shown["html"])
    subject = "excused for site = Lyon with limit 0.4"
    for name in ("text", "markdown"):
        assert (
            f"Waiver: {subject}, until 2030-01-01, is used (platform: A scanner is due.)"
            in prose(shown[name])
        )
    assert subject in shown["html"]
    for name in ("text", "markdown", "html"):
        assert "flagging all costs 2, flagging none 30" in shown[name]
    for report in shown.values():
        assert "Rationale: Alarms tire people." in report


def test_a_cost_just_over_its_limit_never_reads_as_the_limit(reports):
    costs = "{false_negative: 10.0001, false_positive: 1}"
    shown = reports(
        f"{{positive_class: 1, threshold: 0.5, costs: {costs}, rules: [cost <= 11]}}", DATA
    )
    assert "Cost: 11.0001;" in shown["text"]
    assert "Cost: 11.0001;" in shown["markdown"]
    assert "Cost11.0001" in page_prose(shown["html"])


def test_github_annotates_a_failure_before_inconclusive_rules_use_up_the_room(reports):
    unsure = [f"{{id: r{number}, require: recall >= 0.6, confidence: 95%}}" for number in range(9)]
    policy = f"{{positive_class: 1, threshold: 0.5, rules: [{', '.join(unsure)}, {{id: last, require: fp <= 0}}]}}"
    assert "title=FAIL%3A last::" in reports(policy, DATA)["github"]


def test_the_terminal_leaves_out_skip_options_but_not_a_value_that_reads_like_one(run, write):
    rule = "{id: r, require: tp > 0, per: g, where: {n: a skipping missing}, skip_missing: true}"
    policy = write("p.yaml", f"{{positive_class: 1, threshold: 0.5, rules: [{rule}]}}")
    data = write(
        "d.csv", "label,score,g,n\n1,0.9,x,a skipping missing\n0,0.1,x,a skipping missing\n"
    )
    assert "r: tp > 0 per g where n = a skipping missing 1 " in prose(
        run("check", policy, data).out
    )


def test_groups_run_by_status_then_undefined_then_value_then_bound(reports):
    caught_of = {
        "g1": (9, 9),
        "g2": (4, 4),
        "g3": (2, 2),
        "g4": (0, 0),
        "g5": (1, 2),
        "g6": (0, 1),
        "g7": (60, 60),
    }
    lines = ["label,score,g"]
    for name, (caught, positives) in caught_of.items():
        lines += [f"1,{int(row < caught)},{name}" for row in range(positives)]
        lines.append(f"0,0,{name}")
    policy = (
        "{positive_class: 1, threshold: 0.5, rules: [{require: recall >= 0.9, per: g, "
        "confidence: 95%}]}"
    )
    shown = reports(policy, "\n".join(lines))

    unmet = ["g6", "g5", "g4", "g3", "g2", "g1"]
    assert re.findall(r"^ +(g\d)  ", shown["text"], re.MULTILINE) == [*unmet, "g7"]
    assert re.findall(r"\| (g\d) \|", shown["markdown"]) == [*unmet, "g7"]
    assert re.findall(r'<th scope="row">(g\d)<', shown["html"]) == [*unmet, "g7"]
    assert re.findall(r"^  \w+: (g\d):", shown["junit"], re.MULTILINE) == unmet


@pytest.mark.parametrize("seed", range(40))
def test_the_first_group_listed_is_the_one_that_the_reason_names(seed):
    rng = random.Random(seed)
    labels = [row % 2 for row in range(30)]
    rows = {
        "label": labels,
        "score": rng.choices([0.1, 0.9], k=30),
        # A baseline with no false alarms beats chance, as it must to set a limit.
        "old": [label * rng.choice([0.1, 0.9]) for label in labels],
        "g": [f"g{rng.randrange(9)}" for _ in range(30)],
    }
    rules = [
        {"show": "recall"},
        {"show": "fpr"},
        {"require": "recall >= 0"},
        {"require": "fpr < 0.4", "skip_groups_under": 2},
        {"require": "recall >= baseline"},
        {"require": "recall >= 0.01", "confidence": "90%"},
    ]
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "columns": {"baseline_score": "old"},
        "rules": [rule | {"per": "g"} for rule in rules],
    }
    result = evalpolicy.check(policy, rows)
    named = [
        re.search(r"(?:worst|lowest|highest) is (g\d)", rule.reason)[1]
        for rule in result.rules
        if rule.groups
    ]
    listed_first = re.findall(r"^ +g  .*\n +(g\d)", str(result), re.MULTILINE)
    assert len(named) == len(rules)
    assert listed_first == named
