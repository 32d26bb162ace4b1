"""`lint`: its output and exit codes."""

import pytest

FIXED = "positive_class: 1\nthreshold: 0.5\n"
WAIVED = f"""{FIXED}rules: [{{id: catch, require: recall >= 0.9}}, specificity >= 0.5]
waivers: [{{rule: catch, until: 2027-03-31, owner: risk, reason: Retraining.}}]
"""


@pytest.fixture
def lint(run, write):
    def lint(*options, **files):
        return run("lint", *(write(f"{name}.yaml", text) for name, text in files.items()), *options)

    return lint


def test_an_expired_waiver_is_a_warning(lint):
    assert "expired" not in lint("--as-of", "2027-03-31", p=WAIVED).out
    late = lint("--as-of", "2027-04-01", p=WAIVED)
    assert late.code == 0
    assert "p.yaml:4:32: warning: the waiver of catch expired on 2027-03-31" in late.out
    assert lint("--as-of", "2027-04-01", "--strict", p=WAIVED).code == 1
    assert lint("--as-of", "soon", p=WAIVED).code == 2


def test_an_error_does_not_stop_the_other_files(lint):
    contradictory = f"{FIXED}rules: [recall >= 0.9, fnr >= 0.2]"
    assert lint(b=contradictory).code == 1
    result = lint(a=f"{FIXED}rules: [recal >= 0.9]", b=contradictory, c="- not a policy")
    assert result.code == 2
    assert "a.yaml:3:9: unknown metric 'recal'" in result.err
    assert "c.yaml:1:1: the file holds no policy" in result.err
    assert "b.yaml:3:24: contradiction: recall >= 0.9 and fnr >= 0.2 cannot both hold" in result.out
    assert "3 policies: 2 errors, 1 contradiction" in result.out


def test_a_child_can_contradict_an_incomplete_parent(lint):
    assert lint(org="rules: [recall >= 0.9]").code == 0
    result = lint(child=f"extends: org.yaml\n{FIXED}rules: [recall < 0.9]")
    assert (result.code, result.out.split(": ")[0]) == (1, "child.yaml:4:9")


def test_a_waiver_can_let_a_constant_model_through(run, write):
    rules = "positive_class: y\nthreshold: 0.5\nrules: [{id: r, require: f1 >= 0.9}]\n"
    path = write(
        "p.yaml", rules + "waivers: [{rule: r, until: 2030-01-01, owner: team, reason: New data.}]"
    )
    assert "a model that flags" in run("lint", path, "--as-of", "2029-01-01").out
    assert "a model that flags" not in run("lint", path, "--as-of", "2031-01-01").out
    data = write("d.csv", "label,score\ny,0.9\nn,0.9\n")
    assert "always answers y" in run("check", path, data, "--as-of", "2029-01-01").out


def test_a_model_that_flags_nothing_has_no_more_false_alarms_than_any_baseline(lint, run, write):
    settings = FIXED + "columns: {baseline_score: old}\n"
    said = lint(p=settings + "rules: [fp <= baseline]").out
    assert (
        "warning: a model that flags nothing meets the stated rules, and only beats-chance stops it"
        in said
    )
    # The check agrees, even against a baseline with no false alarm at all.
    rules = run(
        "check", "p.yaml", write("d.csv", "label,score,old\n1,0,1\n0,0,0\n"), "--format", "json"
    ).json["rules"]
    assert {rule["id"]: rule["status"] for rule in rules} == {
        "fp <= baseline": "pass",
        "beats-chance": "fail",
    }


@pytest.mark.parametrize("rule", ["fp < baseline", "fp <= baseline - 1"])
def test_no_constant_model_is_sure_to_have_fewer_false_alarms_than_the_baseline(lint, rule):
    done = lint(p=f"{FIXED}rules: [{rule}]")
    assert done.code == 0
    assert "a model that" not in done.out
