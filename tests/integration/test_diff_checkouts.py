"""`diff --against` across branches, clones, submodules, links, sparse checkouts and hooks."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.git import commit, edit, git

POLICY = "name: a\nversion: 1.0.0\npositive_class: 1\nthreshold: 0.5\nrules: [recall >= 0.9]\n"
LOOSE = POLICY.replace("0.9", "0.1")
A = "policies/a.yaml"

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs links and a POSIX shell")


@pytest.fixture(autouse=True)
def repository(write, monkeypatch):
    """The current folder: a repository with one policy on main, and the branch `change` checked
    out.
    """
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    write(f"repo/{A}", POLICY)
    monkeypatch.chdir("repo")
    git("init", "-b", "main")
    commit()
    git("checkout", "-b", "change")


@pytest.fixture
def effects(run):
    """Gives the exit code, and the effect on each policy that changed."""

    def effects(*arguments, ref="main"):
        done = run("diff", "--against", ref, "--format", "json", *arguments)
        assert done.out, done.err
        return done.code, {
            (p["new"] or p["old"])["path"]: p["effect"] for p in done.json["policies"]
        }

    return effects


@pytest.fixture
def refusal(run):
    """Gives the error of a run that must stop."""

    def refusal(*arguments, ref="main"):
        done = run("diff", "--against", ref, *arguments)
        assert (done.code, done.out) == (2, "")
        return done.err

    return refusal


def commit_to_main():
    commit()
    git("branch", "-f", "main")


def add_commits(count):
    for number in range(count):
        git("commit", "--allow-empty", "-m", f"Step {number}")


def clone(*options):
    git("clone", *options, Path.cwd().as_uri(), "../clone")
    os.chdir("../clone")


def tighten_main():
    git("checkout", "main")
    edit(A, "0.9", "0.95")
    edit(A, "1.0.0", "1.1.0")
    commit()
    git("checkout", "change")


def test_a_branch_that_is_only_behind_changes_nothing(effects):
    tighten_main()
    assert effects("--strict") == (0, {})


def test_a_branch_answers_for_a_loosening_that_main_has_too(effects, write):
    git("checkout", "main")
    write(A, LOOSE)
    commit()
    git("checkout", "change")
    write(A, LOOSE)
    assert effects() == (1, {A: "looser"})


def test_a_pull_requests_merge_commit_is_compared_with_the_base_that_it_merged(effects, write, run):
    write("policies/b.yaml", POLICY.replace("name: a", "name: b"))
    commit()
    git("checkout", "main")
    add_commits(1)
    base = Path(".git/refs/heads/main").read_text().strip()
    git("checkout", "-b", "merge")
    git("merge", "--no-ff", "change", "-m", "Merge")
    tighten_main()
    git("checkout", "--detach", "merge")
    assert effects("--strict") == (0, {"policies/b.yaml": "new"})
    assert run("diff", "--against", "main", "--format", "json").json["merge_base"] == base
    git("checkout", "merge")
    clone("--depth=2")
    assert effects("--strict", ref="HEAD^1") == (0, {"policies/b.yaml": "new"})


@pytest.mark.parametrize("ref", ["origin/main", "origin/main~0"])
def test_a_tag_cannot_stand_in_for_the_base_branch(effects, refusal, write, ref):
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    write(A, LOOSE)
    commit()
    git("tag", "origin/main")
    git("config", "core.warnAmbiguousRefs", "false")
    assert "is ambiguous" in refusal(ref=ref)
    assert effects(ref="refs/remotes/origin/main") == (1, {A: "looser"})


def test_unrelated_histories_have_no_merge_base(refusal):
    git("checkout", "--orphan", "other")
    add_commits(1)
    assert "no merge base" in refusal()


def test_a_shallow_clone_is_told_to_fetch_its_history(effects, refusal):
    add_commits(1)
    tighten_main()
    clone("--depth=1", "--no-single-branch")
    assert "git fetch --unshallow" in refusal(ref="origin/main")
    git("fetch", "--unshallow")
    assert effects(ref="origin/main") == (0, {})


def test_a_shallow_clone_does_not_settle_for_an_older_common_commit(effects, refusal, write):
    git("branch", "side")
    tighten_main()
    git("merge", "main")
    write(A, POLICY)
    commit()
    add_commits(4)
    git("checkout", "side")
    add_commits(1)
    git("checkout", "change")
    git("merge", "side", "-m", "Merge")
    git("checkout", "main")
    add_commits(1)
    git("checkout", "change")
    clone("--depth=3", "--no-single-branch")
    assert "too shallow" in refusal(ref="origin/main")
    git("fetch", "--unshallow")
    assert effects(ref="origin/main") == (1, {A: "looser"})


def test_two_merge_bases_are_refused(effects, refusal):
    add_commits(1)
    tighten_main()
    git("merge", "main", "-m", "Merge")
    git("checkout", "main")
    git("merge", "change^1", "-m", "Merge")
    git("checkout", "change")
    assert "2 merge bases" in refusal()
    git("merge", "main", "-m", "Merge")
    assert effects() == (0, {})


def add_submodule(folder, write):
    """Pin, on main, another repository that holds one policy."""
    write("../org/org.yaml", POLICY.replace("name: a", "name: org"))
    git("init", "../org")
    git("-C", "../org", "add", ".")
    git("-C", "../org", "commit", "-m", "Floor")
    git("-c", "protocol.file.allow=always", "submodule", "add", "../org", folder)
    commit_to_main()


@pytest.mark.parametrize(
    "paths", [[], ["policies"], ["policies/vendor"], ["policies/vendor/org.yaml"]]
)
def test_a_policy_in_a_submodule_is_reviewed_edited_or_repinned(effects, write, paths):
    add_submodule("policies/vendor", write)
    assert effects(*paths) == (0, {})
    edit("policies/vendor/org.yaml", "0.9", "0.1")
    loosened = (1, {"policies/vendor/org.yaml": "looser"})
    assert effects(*paths) == loosened
    git("-C", "policies/vendor", "commit", "-am", "Loosen")
    assert effects(*paths) == loosened
    commit()
    assert effects(*paths) == loosened


def test_a_policy_in_a_nested_submodule_is_reviewed(effects, write):
    add_submodule("vendor", write)
    git(
        "-C",
        "vendor",
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        Path("../org").resolve(),
        "inner",
    )
    git("-C", "vendor", "commit", "-m", "Nest")
    commit_to_main()
    edit("vendor/inner/org.yaml", "0.9", "0.1")
    assert effects() == (1, {"vendor/inner/org.yaml": "looser"})


def test_a_submodule_left_behind_its_new_pin_is_refused(refusal, write):
    add_submodule("vendor", write)
    edit("vendor/org.yaml", "0.9", "0.1")
    git("-C", "vendor", "commit", "-am", "Loosen")
    commit()
    git("-C", "vendor", "checkout", "HEAD~1")
    assert "the submodule vendor is not at the commit that it is now pinned to" in refusal()


def test_a_missing_submodule_stops_every_review_that_could_need_it(effects, refusal, write):
    add_submodule("vendor", write)
    write("children/child.yaml", "extends: ../vendor/org.yaml\n")
    Path("linked").symlink_to("vendor")
    commit_to_main()
    clone()
    for paths in ([], ["vendor"], ["vendor/org.yaml"], ["children"], ["linked"]):
        assert "the submodule vendor is not checked out" in refusal(*paths, ref="origin/main")
    assert effects("policies", ref="origin/main") == (0, {})


def test_a_submodule_without_its_old_commit_is_refused(refusal, write):
    add_submodule("vendor", write)
    git("-C", "../org", "commit", "--allow-empty", "-m", "Later")
    shutil.rmtree("vendor")
    git("clone", "--depth=1", Path("../org").resolve().as_uri(), "vendor")
    commit()
    assert "the submodule vendor lacks the commit" in refusal()


def test_a_removed_submodule_is_not_taken_as_empty(refusal, write):
    add_submodule("vendor", write)
    git("rm", "vendor")
    assert "the submodule vendor was moved or removed" in refusal()


def repoint(link, target):
    Path(link).unlink()
    Path(link).symlink_to(target)


@pytest.mark.parametrize(
    "paths", [[], ["policies"], ["policies/live"], ["policies/live/model.yaml"]]
)
def test_a_repointed_link_to_a_folder_changes_the_policies_behind_it(effects, write, paths):
    write("tight/model.yaml", POLICY)
    write("loose/model.yaml", LOOSE)
    Path("policies/live").symlink_to("../tight")
    commit_to_main()
    assert effects(*paths) == (0, {})
    repoint("policies/live", "../loose")
    assert effects(*paths) == (1, {"policies/live/model.yaml": "looser"})


def test_a_folder_replaced_by_a_link_is_compared_through_it(effects, write):
    write("loose/a.yaml", LOOSE)
    commit_to_main()
    shutil.rmtree("policies")
    Path("policies").symlink_to("loose")
    assert effects("policies") == (1, {A: "looser"})


def test_a_policy_with_several_paths_is_reported_once(effects, write):
    Path("alias").symlink_to("policies")
    Path("absolute").symlink_to(Path("policies").resolve())
    Path("policies/up").symlink_to("..")
    Path("loop").symlink_to("loop/loop")
    commit_to_main()
    write(A, LOOSE)
    assert effects() == (1, {A: "looser"})
    assert effects("alias/a.yaml") == (1, {"alias/a.yaml": "looser"})
    assert effects("absolute/a.yaml") == (1, {"absolute/a.yaml": "looser"})


@pytest.mark.parametrize("parent", ["teams/org.yaml", "org.yaml"])
def test_a_linked_folder_is_watched_with_the_parent_that_either_path_finds(effects, write, parent):
    write(parent, POLICY)
    write("teams/fraud/model.yaml", "extends: ../org.yaml\n")
    Path("live").symlink_to("teams/fraud")
    commit_to_main()
    write(parent, LOOSE)
    code, found = effects("live")
    assert (code, list(found.values())) == (1, ["looser"])


def test_a_new_link_to_a_policy_does_not_repeat_its_name(effects):
    Path("live").symlink_to("policies")
    assert effects() == (0, {"live/a.yaml": "new"})


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_what_a_sparse_checkout_leaves_out_is_neither_deleted_nor_unchecked(effects, write, index):
    write("org/floor.yaml", "rules: [precision >= 0.9]\n")
    Path("org/link.yaml").symlink_to("floor.yaml")
    write("team/child.yaml", "extends: ../org/link.yaml\npositive_class: 1\n")
    commit_to_main()
    git("sparse-checkout", "set", "--cone", index, "team")
    assert not Path(A).exists()
    assert effects() == (0, {})

    git("sparse-checkout", "disable")
    edit("org/floor.yaml", "0.9", "0.1")
    git("rm", A)
    commit()
    git("sparse-checkout", "set", "--cone", index, "team")
    assert effects("team") == (1, {"team/child.yaml": "looser"})
    assert effects() == (1, dict.fromkeys(["org/floor.yaml", A, "team/child.yaml"], "looser"))


def test_a_worktrees_hook_may_run_from_a_subfolder(write):
    report = Path("../report.txt").resolve()
    hook = (
        f"#!/bin/sh\ncd policies\n'{sys.executable}' -m evalpolicy diff "
        f"--against main > '{report}' 2>&1\nexit 0\n"
    )
    add_submodule("vendor", write)
    Path(write("../hooks/pre-commit", hook)).chmod(0o755)
    git("worktree", "add", "../tree")
    os.chdir("../tree")
    git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
    write(A, LOOSE)
    git("-c", "core.hooksPath=../hooks", "commit", "-am", "Loosen")
    lines = report.read_text().splitlines()
    assert lines[:2] == [
        "LOOSER  a.yaml (version 1.0.0)",
        "  looser    recall >= 0.9 became recall >= 0.1",
    ]
    assert lines[-1].endswith("1 looser, 1 untouched")


def test_gits_remedy_for_another_owners_repository_is_passed_on(
    effects, refusal, monkeypatch, tmp_path
):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert f"git config --global --add safe.directory {Path.cwd()}" in refusal()
    git("config", "--global", "--add", "safe.directory", Path.cwd())
    assert effects() == (0, {})


def test_a_file_that_git_has_lost_stops_the_review(refusal, write):
    write("z-parent.yaml", "rules: [precision >= 0.9]\n")
    write(A, f"extends: ../z-parent.yaml\n{POLICY}")
    before = set(Path(".git/objects").glob("??/*"))
    git("add", "z-parent.yaml")
    (blob,) = set(Path(".git/objects").glob("??/*")) - before
    commit_to_main()
    blob.unlink()
    assert "git cannot read its copy of z-parent.yaml" in refusal("policies")
