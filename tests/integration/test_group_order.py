"""Where a report cannot list every group, it lists the worst."""

import re
from pathlib import Path

import pytest

FILES = {"markdown": "r.md", "junit": "r.xml", "html": "r.html"}


def rows(good_first):
    """Group g07 has 7 false alarms and 7 misses in 40 of each, up to g39.

    Twelve tiny groups follow.
    """
    lines = ["label,score,old,g,n"]
    for errors in range(40):
        name = f"g{errors:02}" if good_first else f"g{39 - errors:02}"
        cells = [(1, 1, 40 - errors), (1, 0, errors), (0, 1, errors), (0, 0, 40 - errors)]
        lines += [f"{label},{score},{label},{name},{n}" for label, score, n in cells]
    return "\n".join(lines + [f"0,1,0,s{number:02},1" for number in range(12)])


@pytest.fixture
def listed(run, write):
    def listed(rule, form, good_first=True):
        rules = f"[rows > 0, {{{rule}, per: g, skip_groups_under: 5}}]"
        policy = (
            "positive_class: 1\nthreshold: 0.5\ncolumns: "
            f"{{count: n, baseline_score: old}}\nrules: {rules}"
        )
        report = ["--report", FILES[form]] if form in FILES else []
        text = run("check", write("p.yaml", policy), write("d.csv", rows(good_first)), *report).out
        if report:
            text = Path(FILES[form]).read_text(encoding="utf-8")
        before = {
            "text": r"^ +",
            "markdown": r"\| ",
            "junit": r"  fail: ",
            "html": r'<th scope="row">',
        }[form]
        return re.findall(rf"{before}([gs]\d\d)(?:  | \||:|<)", text, re.MULTILINE)

    return listed


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
@pytest.mark.parametrize("rule", ["show: fpr", "show: recall"])
def test_shown_groups_run_from_the_worst_and_skipped_ones_come_last(listed, rule, form):
    worst_first = [f"g{errors:02}" for errors in range(39, -1, -1)]
    names = listed(rule, form)[:40]
    assert len(names) >= 10
    assert names == worst_first[: len(names)]


@pytest.mark.parametrize("form", ["text", *FILES])
@pytest.mark.parametrize("rule", ["require: fpr <= 0", "require: recall >= baseline"])
def test_failing_groups_run_from_the_worst(listed, rule, form):
    assert listed(rule, form)[:3] == ["g39", "g38", "g37"]
    assert listed(rule, form, good_first=False)[:3] == ["g00", "g01", "g02"]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_gap_lists_both_of_its_ends(listed, form):
    assert {"g00", "g39"} <= set(listed("require: gap(fpr) <= 0.1", form))


def test_the_terminal_lists_no_skipped_group_in_place_of_judged_ones(listed):
    assert listed("require: fpr <= 0.93", "text") == ["g39", "g38"]


def test_the_terminal_stops_a_long_list_at_the_first_group_that_passes(run, write):
    policy = (
        "{positive_class: 1, threshold: 0.5, rules: [{require: fp <= 0, per: g, "
        "skip_groups_under: 5}]}"
    )
    lines = ["label,score,g", *["0,1,g00"] * 20, *["1,1,g01", "0,0,g01"] * 10]
    lines += [f"0,0,s{number:02}" for number in range(20)]
    text = run("check", write("p.yaml", policy), write("d.csv", "\n".join(lines))).out
    assert re.findall(r"^ +([gs]\d\d)  ", text, re.MULTILINE) == ["g00"]
