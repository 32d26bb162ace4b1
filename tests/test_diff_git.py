"""`diff --against` in a real repository with a parent and several children."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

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


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.test", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit():
    git("add", "-A")
    git("commit", "--no-verify", "-m", "Policies")


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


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
            Path((p["new"] or p["old"])["path"]).as_posix(): f"{p['effect']}: {p['changes'][0]['summary']}"
            for p in result.json["policies"]
        }

    return against


def test_other_tools_files_are_passed_over(against, run):
    for name in (".yamllint.yaml", "ci.yml", "params.yaml", "chart.yaml"):
        edit(name, "\n", " # edited\n")
    result = run("diff", "--against", "HEAD")
    assert (result.code, result.out.strip()) == (0, "SAME: accepted; 4 policies against HEAD: 4 untouched")


@pytest.mark.parametrize(
    ("old", "new", "caught"),
    [
        ("precision >= 0.7", "precision >= 0.6", "looser: precision >= 0.7 became precision >= 0.6"),
        ("  - precision >= 0.7\n", "", "looser: rule removed: precision >= 0.7"),
        ("per: site", "per: site, severity: warning", "looser: sites (recall >= 0.95 per site) is now only a warning"),
        ("[DE, FR]", "DE", "its filter changed, and it now judges the rows where country = DE"),
        ("waivers:", "waivers:\n  - {rule: abroad, until: 2001-01-01, owner: a, reason: b}", "looser: new waiver"),
        ("2027-03-31", "2028-03-31", "looser: waiver extended: sites for site = Lyon until 2028-03-31"),
        ("per: site", "per: site, skip_groups_under: 30", "looser: sites: skips groups under 30 rows"),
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
            "teams/fraud.yaml": "changed: dataset: aaaaaaaaaaaa... over label became bbbbbbbbbbbb... over label",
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
    assert against("teams") == (1, dict.fromkeys([CANCER, "teams/fraud.yaml"], "looser: the policy was deleted"))


def test_an_added_policy_is_stricter_and_does_not_hide_a_deleted_one(against):
    Path("new é.yaml").write_text(FILES["spam.yaml"])
    assert against() == (0, {"new é.yaml": "stricter: the policy is new"})
    Path("teams/other.yaml").write_text(FILES[CANCER].replace("cancer", "other").replace("0.7", "0.8"))
    Path(CANCER).unlink()
    assert against()[1][CANCER] == "looser: the policy was deleted"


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


@pytest.mark.parametrize(("text", "code"), [("", 2), ("rules: [", 2), ("hello: world", 2), ("version: 1.0.0", 1)])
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
    assert against() == (1, {"new.yaml": "changed: the old policy cannot be read: unknown metric 'recal'"})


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
    assert against() == (1, {CANCER: "looser: floor: recall >= 0.8 became recall >= 0.5"})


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
