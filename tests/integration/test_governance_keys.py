"""`max_waiver_days`, `retired` and `children_may_set`, in every command that they bear on."""

import json
import os
from pathlib import Path

import pytest
from support.git import commit, edit, git

import evalpolicy
from evalpolicy import PolicyError, load_policy

DATA = "label,score,site\n1,0.9,a\n1,0.1,b\n0,0.1,a\n0,0.2,b\n"
ORG = "rules: [{id: floor, require: recall >= 0.9, waivable: true}]\n"
CHILD = "extends: org.yaml\npositive_class: 1\nthreshold: 0.5\n"
WAIVER = "waivers:\n  - {rule: floor, until: 2027-04-01, owner: risk, reason: Retraining.}\n"
TEST = "tests: [{name: all right, given: {tp: 1, fp: 0, fn: 0, tn: 1}, expect: pass}]\n"
JUDGING = [
    ["check", "child.yaml", "data.csv"],
    ["explain", "child.yaml", "data.csv"],
    ["sweep", "child.yaml", "data.csv"],
    ["test", "child.yaml"],
]


@pytest.fixture
def family(write):
    """Writes a parent and a child, each with some more keys."""
    write("data.csv", DATA)

    def policies(org="", child=""):
        write("org.yaml", ORG + org)
        return write("child.yaml", CHILD + child)

    return policies


@pytest.mark.parametrize("command", [*JUDGING, ["lint", "child.yaml"]], ids=lambda words: words[0])
def test_a_waiver_may_end_on_the_last_allowed_day_and_no_later(run, family, command):
    family("max_waiver_days: 90\n", WAIVER + TEST)
    assert run(*command, "--as-of", "2027-01-01").code == 0
    done = run(*command, "--as-of", "2026-12-31")
    assert done.code == 2
    assert "child.yaml:5:26: the waiver of floor ends 91 days after 2026-12-31" in done.err
    assert "max_waiver_days is 90 in org.yaml" in done.err
    assert "End it by 2027-03-31" in done.err


@pytest.mark.parametrize("judge", [evalpolicy.check, evalpolicy.explain, evalpolicy.sweep])
def test_python_refuses_what_the_command_does(family, judge):
    with pytest.raises(PolicyError, match="max_waiver_days is 0"):
        judge(family("max_waiver_days: 0\n", WAIVER), "data.csv", as_of="2027-03-31")
    with pytest.raises(PolicyError, match="retired: Replaced"):
        judge(family("retired: Replaced.\n"), "data.csv")


def test_verify_counts_from_the_recorded_day(run, family):
    family("max_waiver_days: 90\n", WAIVER.replace("2027", "2127"))
    assert run(*JUDGING[0], "--as-of", "2127-03-01", "--report", "r.json").code == 0
    assert run(*JUDGING[0]).code == 2
    assert run("verify", "r.json").code == 0


def test_a_lower_cap_binds_inherited_waivers(run, family):
    family("max_waiver_days: 90\n" + WAIVER, "max_waiver_days: 30\n")
    done = run(*JUDGING[0], "--as-of", "2027-02-01")
    assert done.code == 2
    assert "org.yaml:4:26" in done.err
    assert "max_waiver_days is 30 in child.yaml" in done.err


def test_a_cap_reaches_a_grandchild(family, write):
    family("max_waiver_days: 90\n")
    assert load_policy(write("team.yaml", "extends: child.yaml")).max_waiver_days == 90
    with pytest.raises(PolicyError, match="only lower it"):
        load_policy(write("team.yaml", "extends: child.yaml\nmax_waiver_days: 91"))


@pytest.mark.parametrize(
    ("org", "child", "says"),
    [
        ("max_waiver_days: 90", "max_waiver_days: 91", "may only lower it"),
        ("max_waiver_days: 0", "max_waiver_days: null", "may only lower it"),
        ("", "max_waiver_days: -1", "whole number of days"),
        ("", "max_waiver_days: 6 months", "whole number of days"),
        ("", "retired: false", "gives the reason"),
        ("", 'retired: ""', "gives the reason"),
        ("retired: Gone.", "retired: null", "org.yaml is retired"),
        ("", "where: {site: a}", "children_may_set: [where]"),
        ("children_may_set: where", "prevalence: 50%", "children_may_set: [prevalence]"),
        ("children_may_set: [where]", "children_may_set: [prevalence]", "cannot let its own"),
        ("", "children_may_set: [were]", "Did you mean 'where'?"),
        ("children_may_set: where", "children_may_set: where\nwhere: {a: b}", "already set"),
    ],
)
def test_faults_are_named_at_their_line(run, family, org, child, says):
    done = run("lint", family(org, child))
    assert done.code == 2
    assert "child.yaml:4:" in done.err
    assert says in done.err


@pytest.mark.parametrize("command", JUDGING[:3], ids=lambda words: words[0])
@pytest.mark.parametrize("file", ["org", "child"])
def test_a_retired_policy_judges_nothing(run, family, command, file):
    family(**{"child": TEST, file: TEST + "retired: Replaced by v2.\n"})
    done = run(*command)
    assert done.code == 2
    assert f"{file}.yaml:" in done.err
    assert "retired: Replaced by v2." in done.err
    assert run("lint", "child.yaml").code == 0


def test_a_child_sets_what_its_parent_lists(run, family):
    family("children_may_set: [where, prevalence]\n", "where: {site: a}\nprevalence: 10%\n")
    done = run(*JUDGING[0], "--format", "json")
    assert done.code == 0
    assert done.json["data"]["rows"] == 2


def test_leave_to_set_a_key_is_passed_on_only_by_listing_it_again(family, write):
    team = write("team.yaml", "extends: child.yaml\nwhere: {site: a}")
    family("children_may_set: [where]\n")
    with pytest.raises(PolicyError, match="a child cannot set where"):
        load_policy(team)
    family("children_may_set: [where]\n", "children_may_set: [where]\n")
    assert load_policy(team).where


@pytest.mark.parametrize(
    ("old", "new", "effect"),
    [
        ("", "max_waiver_days: 0", "stricter"),
        ("max_waiver_days: 90", "max_waiver_days: 30", "stricter"),
        ("max_waiver_days: 90", "max_waiver_days: 91", "looser"),
        ("max_waiver_days: 0", "", "looser"),
        ("", "retired: Gone.", "looser"),
        ("retired: Gone.", "", "changed"),
        ("retired: Gone.", "retired: Replaced.", "same"),
        ("children_may_set: where", "children_may_set: [prevalence, where]", "looser"),
        ("children_may_set: where", "children_may_set: prevalence", "looser"),
        ("children_may_set: where", "children_may_set: []", "stricter"),
        ("children_may_set: [where, prevalence]", "children_may_set: [prevalence, where]", "same"),
    ],
)
def test_diff(run, write, old, new, effect):
    files = [write("old.yaml", ORG + old), write("new.yaml", ORG + new)]
    assert run("diff", *files, "--format", "json").json["effect"] == effect


@pytest.fixture
def against(run, write, monkeypatch):
    """In a new repository: the exit code of `diff --against`, and each changed file's effect."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    git("init")

    def review(*arguments):
        done = run("diff", "--against", "HEAD", "--format", "json", *arguments)
        policies = done.json["policies"]
        return done.code, {(p["new"] or p["old"])["path"]: p["effect"] for p in policies}

    return review


def test_a_policy_is_retired_in_one_change_and_deleted_in_the_next(family, against):
    family()
    commit()
    Path("child.yaml").unlink()
    assert against() == (1, {"child.yaml": "looser"})
    family(child="retired: Gone.\n")
    assert against() == (1, {"child.yaml": "looser"})
    family(child="retired: Gone.\nversion: 1.0.0\n")
    assert against("--data", "data.csv") == (0, {"child.yaml": "looser"})
    assert against("--strict")[0] == 1
    commit()
    Path("child.yaml").unlink()
    assert against("--strict") == (0, {"child.yaml": "same"})


@pytest.mark.parametrize("path", ["watched/moved.yaml", "elsewhere/fraud.yaml"])
def test_a_retired_policy_does_not_come_back_as_a_deletion(write, against, path):
    policy = {"name": "fraud", "positive_class": 1, "rules": ["roc_auc >= 0.9"]}
    write("watched/fraud.yaml", json.dumps(policy | {"retired": "Gone."}))
    commit()
    Path("watched/fraud.yaml").unlink()
    write(path, json.dumps(policy | {"rules": ["roc_auc >= 0.1"]}))
    assert against("watched") == (1, {path: "looser"})


def test_a_parent_that_holds_only_a_cap_is_reviewed(write, against):
    write("org.yaml", "max_waiver_days: 90")
    commit()
    edit("org.yaml", "90", "900")
    assert against() == (1, {"org.yaml": "looser"})


def test_what_a_child_sets_is_put_before_the_reviewer(run, family, write, against):
    family("children_may_set: [where]\n")
    commit()
    family("children_may_set: [where]\n", "where: {site: a}\n")
    assert against() == (1, {"child.yaml": "changed"})
    write("team.yaml", CHILD + "where: {site: b}\n")
    assert "new       where: site = b" in run("diff", "--against", "HEAD").out


@pytest.mark.parametrize(
    ("of_the_parent", "code", "is_noted"),
    [
        ("", 0, True),
        ("negative_class: 0", 0, True),
        ("other_labels: negative", 0, False),
        ("negative_class: 0\nother_labels: error", 2, False),
    ],
)
def test_a_child_that_takes_other_labels_as_negative(run, write, of_the_parent, code, is_noted):
    parent = "positive_class: 1\nthreshold: 0.5\nrules: [recall >= 0.9]\n"
    write("parent.yaml", parent + of_the_parent)
    write("child.yaml", "extends: parent.yaml\nother_labels: negative")
    write("rows.csv", "label,score\n1,0.9\n0,0.1\nl,0.1\n")
    done = run("check", "child.yaml", "rows.csv")
    assert done.code == code
    assert ("labels that its parent would refuse" in " ".join(done.out.split())) == is_noted
