"""`diff --against` in a real repository with a parent and several children."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support.git import commit, edit, git

FILES = {
    "org.yaml": "version: 1.0.0\nrules:\n  - {id: floor, require: recall >= 0.8}\n",
    "teams/cancer.yaml": """extends: ../org.yaml
name: cancer
version: 1.0.0
positive_class: 1
threshold: 0.5
rules:
  - precision >= 0.7
  - {id: sites, require: recall >= 0.95, per: site}
  - {id: abroad, require: fpr <= 0.1, where: {country: [DE, FR]}}
waivers:
  - {rule: sites, group: {site: Lyon}, until: 2027-03-31, owner: ml, reason: New scanner.}
""",
    "teams/fraud.yaml": f"""extends: ../org.yaml
version: 1.0.0
positive_class: 1
threshold: 0.5
dataset: {{columns: [label], sha256: {"a" * 64}}}
""",
    "spam.yaml": "version: 1.0.0\npositive_class: 1\nthreshold: 0.5\nrules: [recall >= 0.9]\n",
    ".yamllint.yaml": "extends: default\nrules: {line-length: disable}\n",
    "ci.yml": "rules:\n  - if: $CI\n    when: always\n",
    "params.yaml": "positive_class: 1\nepochs: 3\nlearning_rate: 0.1\n",
    "chart.yaml": "rules: {{ .Values.rules }\n",
    "data.csv": "label,score\n1,0.9\n1,0.1\n0,0.1\n",
}
CANCER = "teams/cancer.yaml"


@pytest.fixture
def against(run, tmp_path, monkeypatch):
    """Gives the exit code, and each policy that changed with its effect and its first change."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    (tmp_path / "repo/teams").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    for name, text in FILES.items():
        Path(name).write_text(text)
    git("init")
    commit()

    def against(*arguments):
        result = run("diff", "--against", "HEAD", "--format", "json", *arguments)
        return result.code, {
            Path(
                (p["new"] or p["old"])["path"]
            ).as_posix(): f"{p['effect']}: {p['changes'][0]['summary']}"
            for p in result.json["policies"]
        }

    return against


def test_other_tools_files_are_passed_over(against, run):
    for name in (".yamllint.yaml", "ci.yml", "params.yaml", "chart.yaml"):
        edit(name, "\n", " # edited\n")
    result = run("diff", "--against", "HEAD")
    assert result.code == 0
    assert re.fullmatch(
        r"SAME: accepted; 4 policies against HEAD \(merge base \w{7}\): 4 untouched\n", result.out
    )


@pytest.mark.parametrize(
    ("old", "new", "caught"),
    [
        (
            "precision >= 0.7",
            "precision >= 0.6",
            "looser: precision >= 0.7 became precision >= 0.6",
        ),
        ("  - precision >= 0.7\n", "", "looser: rule removed: precision >= 0.7"),
        (
            "per: site",
            "per: site, severity: warning",
            "looser: sites (recall >= 0.95 per site) is now only a warning",
        ),
        ("[DE, FR]", "DE", "its filter changed, and it now judges the rows where country = DE"),
        (
            "waivers:",
            "waivers:\n  - {rule: abroad, until: 2001-01-01, owner: a, reason: b}",
            "looser: new waiver",
        ),
        (
            "2027-03-31",
            "2028-03-31",
            "looser: waiver extended: sites for site = Lyon until 2028-03-31",
        ),
        (
            "per: site",
            "per: site, skip_groups_under: 30",
            "looser: sites: skips groups under 30 rows",
        ),
        ("extends: ../org.yaml\n", "", "looser: rule removed: floor"),
    ],
)
def test_a_loosened_child_is_caught(against, old, new, caught):
    edit(CANCER, old, new)
    code, found = against()
    assert (code, list(found)) == (1, [CANCER])
    assert caught in found[CANCER]
    edit(CANCER, "1.0.0", "2.0.0")
    assert (against()[0], against("--strict")[0], against("spam.yaml")) == (0, 1, (0, {}))


def test_dropped_rows_are_caught(against):
    edit("spam.yaml", "rules", "where: {site: Lyon}\nrules")
    edit("teams/fraud.yaml", "a" * 64, "b" * 64)
    assert against() == (
        1,
        {
            "spam.yaml": "changed: where: none became site = Lyon",
            "teams/fraud.yaml": (
                "changed: dataset: aaaaaaaaaaaa... over label became bbbbbbbbbbbb... over label"
            ),
        },
    )


@pytest.mark.parametrize("paths", [[], ["org.yaml"], ["."]])
def test_a_loosened_parent_loosens_its_children(against, paths):
    edit("org.yaml", "0.8", "0.5")
    edit("org.yaml", "1.0.0", "2.0.0")
    change = "looser: floor: recall >= 0.8 became recall >= 0.5"
    assert against(*paths) == (1, dict.fromkeys(["org.yaml", CANCER, "teams/fraud.yaml"], change))


def test_from_a_subfolder(against, monkeypatch):
    edit("org.yaml", "0.8", "0.5")
    monkeypatch.chdir("teams")
    assert list(against()[1]) == ["../org.yaml", "cancer.yaml", "fraud.yaml"]
    assert list(against("fraud.yaml")[1]) == ["fraud.yaml"]


@pytest.mark.parametrize("paths", [[], ["spam.yaml"]])
def test_a_deleted_policy_is_looser(against, paths):
    git("rm", "spam.yaml")
    assert against(*paths) == (1, {"spam.yaml": "looser: the policy was deleted"})


def test_a_deleted_folder(against):
    shutil.rmtree("teams")
    assert against("teams") == (
        1,
        dict.fromkeys([CANCER, "teams/fraud.yaml"], "looser: the policy was deleted"),
    )


def test_an_added_policy_is_new_and_does_not_hide_a_deleted_one(against):
    Path("new é.yaml").write_text(FILES["spam.yaml"])
    assert against() == (0, {"new é.yaml": "new: the policy is new"})
    Path("teams/other.yaml").write_text(
        FILES[CANCER].replace("cancer", "other").replace("0.7", "0.8")
    )
    Path(CANCER).unlink()
    assert against()[1][CANCER] == "looser: the policy was deleted"


def test_a_new_policy_lists_what_it_holds_and_strict_refuses_its_waivers(against, run):
    Path("teams/lung.yaml").write_text(FILES[CANCER].replace("cancer", "lung"))
    result = run("diff", "--against", "HEAD", "--format", "json")
    assert (result.code, result.json["effect"]) == (0, "new")
    assert [change["summary"] for change in result.json["policies"][0]["changes"]] == [
        "the policy is new",
        "parent: org.yaml",
        "positive_class: '1'",
        "threshold: 0.5",
        "rule: floor (recall >= 0.8)",
        "rule: precision >= 0.7",
        "rule: sites (recall >= 0.95 per site)",
        "rule: abroad (fpr <= 0.1 where country in [DE, FR])",
        "waiver: sites for site = Lyon until 2027-03-31 (ml: New scanner.)",
    ]
    assert (
        "--strict accepts no new policy that has waivers"
        in run("diff", "--against", "HEAD", "--strict").out
    )


@pytest.mark.parametrize(("parent", "code"), [("org.yaml", 0), (CANCER, 1)])
def test_strict_counts_the_waivers_that_a_new_policy_inherits(against, parent, code):
    Path("child.yaml").write_text(f"extends: {parent}\n")
    assert against("--strict") == (code, {"child.yaml": "new: the policy is new"})


@pytest.mark.parametrize(
    ("path", "name", "code"),
    [
        ("other/lung.yaml", "name: cancer", 1),
        ("other/lung.yaml", "name: Cancer", 1),
        ("other/lung.yaml", "name: spam", 1),
        ("other/cancer.yaml", "", 1),
        ("other/spam.yaml", "", 0),
        ("other/cancer.yaml", "name: lung", 0),
    ],
)
def test_a_new_policy_may_not_repeat_a_name_from_anywhere_in_the_repository(
    against, path, name, code
):
    Path("other").mkdir()
    Path(path).write_text(FILES["spam.yaml"] + name)
    assert against("other") == (code, {path: "new: the policy is new"})


def test_a_name_cannot_be_taken_by_a_later_edit_or_as_its_holder_drops_it(against, run):
    edit("spam.yaml", "rules", "name: cancer\nrules")
    objection = f"Not accepted: it takes the name of {Path(CANCER)}"
    assert objection in run("diff", "--against", "HEAD").out
    edit(CANCER, "name: cancer", "name: retired")
    assert objection in run("diff", "--against", "HEAD").out


@pytest.mark.parametrize("version", ["version: 0.9.0\n", ""])
def test_a_version_cannot_fall_or_vanish_in_a_move(against, version):
    git("mv", CANCER, "teams/oncology.yaml")
    edit("teams/oncology.yaml", "version: 1.0.0\n", version)
    code, found = against()
    assert (code, found["teams/oncology.yaml"].partition(" became")[0]) == (
        1,
        "same: version: 1.0.0",
    )


def test_a_policy_that_leaves_the_watched_folder_is_looser(against):
    git("mv", CANCER, "elsewhere.yaml")
    code, found = against(Path(CANCER).parent)
    assert (code, found[CANCER].partition(":")[0]) == (1, "looser")


def test_a_renamed_policy_is_compared_with_its_past(against):
    git("mv", CANCER, "teams/oncology.yaml")
    assert against() == (0, {"teams/oncology.yaml": f"same: the file moved from {Path(CANCER)}"})
    Path("spam.yaml").rename("junk.yaml")
    edit("junk.yaml", "0.9", "0.5")
    assert against("junk.yaml") == (1, {"junk.yaml": "looser: recall >= 0.9 became recall >= 0.5"})


@pytest.mark.parametrize(
    ("text", "code"), [("", 2), ("rules: [", 2), ("hello: world", 2), ("version: 1.0.0", 1)]
)
def test_a_policy_cannot_slip_away_by_ceasing_to_look_like_one(against, text, code):
    Path("spam.yaml").write_text(text)
    got, found = against()
    assert (got, found["spam.yaml"].partition(":")[0]) == (code, "looser")


def test_a_broken_parent_breaks_its_children(against):
    Path("org.yaml").unlink()
    code, found = against("org.yaml")
    assert (code, sorted(found)) == (2, ["org.yaml", CANCER, "teams/fraud.yaml"])


def test_a_new_policy_with_a_fault_is_an_error_and_its_repair_is_a_change(against):
    Path("new.yaml").write_text(FILES["spam.yaml"].replace("recall", "recal"))
    assert against()[0] == 2
    commit()
    edit("new.yaml", "recal", "recall")
    assert against() == (
        1,
        {"new.yaml": "changed: the old policy cannot be read: unknown metric 'recal'"},
    )


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_linked_parent_is_read_as_it_was(against):
    Path("org.yaml").rename("base.yaml")
    Path("org.yaml").symlink_to("base.yaml")
    commit()
    edit("base.yaml", "0.8", "0.5")
    assert against(CANCER) == (1, {CANCER: "looser: floor: recall >= 0.8 became recall >= 0.5"})


def test_a_parent_in_a_submodule_is_read_as_it_was(against):
    git("init", "common")
    Path("common/org.yaml").write_text(FILES["org.yaml"])
    git("-C", "common", "add", ".")
    git("-C", "common", "commit", "-m", "Floor")
    edit(CANCER, "../org.yaml", "../common/org.yaml")
    commit()
    edit("common/org.yaml", "0.8", "0.5")
    assert against("teams") == (1, {CANCER: "looser: floor: recall >= 0.8 became recall >= 0.5"})


def test_a_parent_outside_the_repository_is_never_taken_as_unchanged(against):
    Path("../org.yaml").write_text(FILES["org.yaml"])
    edit(CANCER, "../org.yaml", "../../org.yaml")
    commit()
    code, found = against()
    assert code == 1
    assert "outside the repository" in found[CANCER]


def test_data(against, run):
    edit("spam.yaml", "0.9", "0.5")
    result = run("diff", "--against", "HEAD", "--data", "data.csv", "--format", "markdown")
    assert result.code == 1
    assert "The model passes only because the policy changed." in result.out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--against", "nowhere"], "is not a git ref"),
        (["--against=--output=x"], "is not a git ref"),
        (["--against", ""], "is not a git ref"),
        (["--against", "HEAD..HEAD"], "is not a git ref"),
        (["--against", "HEAD", "typo.yaml"], "no such file"),
        (["--against", "HEAD", "ci.yml"], "no policy found"),
        (["--against", "HEAD", ".."], "outside this repository"),
    ],
)
def test_usage_errors(against, run, arguments, says):
    result = run("diff", *arguments)
    assert (result.code, result.out) == (2, "")
    assert says in result.err


def test_a_parent_that_only_sets_confidence_is_reviewed(against):
    Path("level.yaml").write_text("version: 1.0.0\nconfidence: 95%\n")
    commit()
    edit("level.yaml", "95%", "80%")
    assert against() == (1, {"level.yaml": "looser: confidence: 95% became 80%"})
