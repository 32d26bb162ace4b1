"""What `history` lists, in what order, and what it says has changed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import DATA, posix
from support.paths import ROOT
from support.records import WORSE, edit, fraud, recorder

import evalpolicy
from evalpolicy.api.history import changes

RELEASED = ROOT / "fixtures/released/0.1.0/records"


@pytest.fixture
def record(run, write, monkeypatch):
    return recorder(run, write, monkeypatch)


@pytest.fixture
def listed(run):
    def listed(*paths, code=0):
        done = run("history", *(paths or ["r"]), "--format", "json")
        assert done.code == code, done.err
        return done.json

    return listed


def names(entries):
    return [Path(entry["record"]).stem for entry in entries]


def test_records_are_by_policy_and_then_by_time(record, listed):
    record("r/a.json", 3, data=WORSE)
    record("r/b.json", 0, fraud(name="spam"))
    record("r/deep/c.json", 1)
    entries = listed()
    assert names(entries) == ["c", "a", "b"]
    assert [entry["verdict"] for entry in entries] == ["pass", "fail", "pass"]
    assert [entry["rules"][0]["value"] for entry in entries] == [2 / 3, 1 / 3, 2 / 3]
    assert [entry["changes"] is None for entry in entries] == [True, False, True]


def test_its_keys_mean_what_a_records_do(record, listed, write):
    record("r/a.json", 1, None, DATA, "--model", write("m.bin", "m"), "--meta", "run=17")
    stored = json.loads(Path("r/a.json").read_text())
    (entry,) = listed()
    for key in ("created", "verdict", "threshold", "model", "commit", "meta"):
        assert entry[key] == stored[key]
    assert entry["policy"].items() <= stored["policy"].items()
    assert entry["rules"][0].pop("subject") == "recall"
    assert entry["rules"][0].items() <= stored["rules"][0].items()


def test_time_zones_are_compared_as_times(record, listed):
    edit(record("r/a.json", 0), lambda it: it.update(created="2027-01-01T09:00:00Z"))
    edit(record("r/b.json", 0), lambda it: it.update(created="2027-01-01T10:00:00+02:00"))
    assert [entry["created"][11:] for entry in listed()] == ["08:00:00Z", "09:00:00Z"]


def test_ties_go_by_path_and_are_said(record, listed, run):
    record("r/run-10.json", 1)
    record("r/run-9.json", 1, data=WORSE)
    record("r/run-1.json", 2)
    entries = listed("r/run-10.json", "r/run-1.json", "r/run-9.json")
    assert names(entries) == ["run-9", "run-10", "run-1"]
    assert [entry["changes"]["tied"] for entry in entries[1:]] == [True, False]
    assert "tied in time with #1" in run("history", "r").out


@posix
def test_a_file_is_listed_once_and_a_copy_again(record, listed):
    record("r/a.json", 1)
    os.symlink("a.json", "r/latest.json")
    os.symlink(".", "r/again")
    assert names(listed("r", "./r", "r/a.json", "r/a.json")) == ["a"]
    shutil.copy("r/a.json", "r/b.json")
    assert names(listed()) == ["a", "b"]


@posix
def test_a_linked_folder_is_listed_under_its_own_name(record, run):
    record("r/week-1/a.json", 1)
    os.symlink("week-1", "r/latest")
    assert "r/week-1/a.json" in run("history", "r").out


@pytest.mark.parametrize(
    ("policy", "effect"),
    [
        (fraud(), "same"),
        (fraud(version="2.0.0"), "same"),
        (fraud("recall >= 0.65"), "stricter"),
        (fraud("recall >= 0.1"), "looser"),
        (fraud(threshold=0.3), "changed"),
    ],
)
def test_a_policy_changes_as_diff_says(record, listed, run, policy, effect):
    record("r/a.json", 1)
    shutil.copy("policy.yaml", "old.yaml")
    record("r/b.json", 2, policy)
    assert listed()[1]["changes"]["policy"] == effect
    assert run("diff", "old.yaml", "policy.yaml", "--format", "json").json["effect"] == effect


def test_a_loosened_parent_is_seen_and_said_first(record, listed, run, write):
    child = fraud("precision >= 0.1", extends="org.yaml")
    write("org.yaml", "rules: [recall >= 0.6]")
    record("r/a.json", 1, child)
    write("org.yaml", "rules: [recall >= 0.1]")
    record("r/b.json", 2, child)
    (detail,) = listed()[1]["changes"]["policy_details"]
    assert detail == {"effect": "looser", "summary": "recall >= 0.6 became recall >= 0.1"}
    assert run("history", "r").out.splitlines()[1].startswith("The policy became looser at #2.")


def test_a_policy_that_no_longer_loads(record, listed, run):
    for day, name in enumerate("abcd"):
        record(f"r/{name}.json", day)
    for name in "bc":
        edit(f"r/{name}.json", lambda it: it["policy"]["files"][0].update(text="gone_key: 1"))
    found = [entry["changes"] for entry in listed()[1:]]
    assert [each["policy"] for each in found] == ["unknown", "same", "unknown"]
    assert "gone_key" in found[0]["why_unknown"]
    assert "policy (unknown)" in run("history", "r").out


def test_data_and_model_changes(record, listed, run, write):
    record("r/a.json", 1, None, DATA, "--model", write("m.bin", "one"))
    record("r/b.json", 2, None, DATA, "--model", write("moved.bin", "one"))
    record("r/c.json", 3, None, DATA, "--model", write("m.bin", "two"))
    record("r/d.json", 4, None, WORSE)
    found = [(entry["changes"]["data"], entry["changes"]["model"]) for entry in listed()[1:]]
    assert found == [("same", "same"), ("same", "changed"), ("changed", "unknown")]
    lines = [line.strip() for line in run("history", "r").out.splitlines() if "changed:" in line]
    assert lines == ["changed: nothing", "changed: model", "changed: data, model (unknown)"]


def test_a_weaker_baseline_is_named(record, run, write):
    policy = fraud("recall >= baseline")
    record("r/a.json", 1, policy, DATA, "--baseline", write("old.csv", DATA))
    record("r/b.json", 2, policy, DATA, "--baseline", write("old.csv", WORSE))
    out = run("history", "r").out
    assert "changed: baseline\n" in out
    assert out.split()[-5:] == ["limit", ">=", "0.666666666667", ">=", "0.333333"]


def test_options_that_bear_on_a_verdict_are_shown(record, run, write):
    policy = fraud("recall >= baseline", threshold={"maximize": "f1"})
    baseline = ["--baseline", write("old.csv", WORSE), "--baseline-threshold", "0.85"]
    record("r/a.json", 1, policy, DATA, *baseline, "--threshold", "0.7")
    record("r/b.json", 2, policy, DATA, *baseline, "--threshold", "0.3", "--as-of", "2020-01-01")
    out = run("history", "r").out
    assert "0.3 (given)" in out
    assert "changed: threshold\n" in out
    assert "judged with --baseline-threshold 0.85" in out
    assert "judged with --as-of 2020-01-01" in out


def test_data_from_memory_is_never_called_the_same(write, listed):
    result = evalpolicy.check(fraud(), {"label": ["yes", "no"], "score": [0.9, 0.1]})
    for name in "ab":
        write(f"r/{name}.json", json.dumps(result.to_dict()))
    assert listed()[1]["changes"]["data"] == "unknown"


def test_released_records_have_only_their_as_of_date(listed, record, run):
    entries = listed(RELEASED)
    assert len(entries) == len(list(RELEASED.iterdir()))
    for entry in entries:
        stored = json.loads(Path(entry["record"]).read_text())
        assert (entry["created"], entry["as_of"]) == (None, stored["options"]["as_of"])
        assert entry["verdict"] == stored["verdict"]

    record("r/earlier.json", 1, fraud(name="waiver"))
    record("r/later.json", 30_000, fraud(name="waiver"))
    entries = listed("r", RELEASED / "waiver.json")
    assert names(entries) == ["earlier", "waiver", "later"]
    assert entries[2]["changes"]["policy"] == "looser"
    assert "as of 2027-01-01" in run("history", RELEASED / "waiver.json").out


DAMAGE = {
    "cut short": lambda text: text[: len(text) // 2],
    "empty": lambda text: "",
    "no version": lambda text: text.replace('"format_version": 1,', ""),
    "a later version": lambda text: text.replace('"format_version": 1', '"format_version": 2'),
    "no verdict": lambda text: text.replace('"verdict": "fail",', ""),
    "a false pass": lambda text: text.replace('"verdict": "fail"', '"verdict": "pass"'),
    "no rules": lambda text: text.replace('\n  "rules"', '\n  "gates"'),
    "no time": lambda text: text.replace("1970-01-03T", "yesterday"),
    "no zone": lambda text: text.replace("00:00Z", "00:00"),
    "too early": lambda text: text.replace("1970-01-03T00:00:00Z", "0001-01-01T00:00:00+05:00"),
    "no number": lambda text: text.replace('"limit": 0.6', '"limit": NaN'),
    "an error": lambda text: '{"format_version": 1, "verdict": "error", "error": "no data"}',
    "only a verdict": lambda text: '{"format_version": 1, "verdict": "pass"}',
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_named_after_the_rest_are_listed(record, run, damage):
    record("r/good.json", 1)
    bad = Path(record("r/bad.json", 2, data=WORSE))
    bad.write_text(DAMAGE[damage](bad.read_text()))
    done = run("history", "r", "--format", "json")
    assert (done.code, names(done.json)) == (2, ["good"])
    assert "bad.json is not a record" in done.err


@pytest.mark.parametrize(
    "other",
    [{"format_version": 1, "verdict": "error", "gates": []}, fraud(), [{"label": 1}], {}, None],
)
def test_other_json_is_passed_over_by_name_unless_it_is_given(record, run, write, other):
    record("r/a.json", 1)
    write("r/other.json", json.dumps(other))
    for format in ("text", "markdown", "json", "csv"):
        done = run("history", "r", "--format", format)
        assert done.code == 0
        assert "other.json" in (done.err if format in ("json", "csv") else done.out)
    done = run("history", "r", "r/other.json")
    assert done.code == 2
    assert "other.json is not a record" in done.err


def test_the_records_of_a_suite(run, write):
    write("policy.yaml", json.dumps(fraud()))
    write("data.csv", DATA)
    gates = [
        {"name": name, "policy": "policy.yaml", "data": f"{name}.csv"}
        for name in ("data", "absent")
    ]
    write("gates.yaml", json.dumps({"gates": gates}))
    run("suite", "gates.yaml", "--records", "r", "--report", "r/overview.json")
    done = run("history", "r", "--format", "json")
    assert (done.code, names(done.json)) == (2, ["data"])
    assert "absent.json is not a record: the run that wrote it could not evaluate" in done.err
    assert "no record: r/overview.json" in done.err


def test_a_folder_with_no_record_is_an_error(record, run, write):
    write("none/other.json", "{}")
    write("none/.git/hidden.json", "{")
    done = run("history", "none", "--format", "json")
    assert (done.code, done.out) == (2, "")
    assert "none: the folder holds no record" in done.err
    assert "hidden" not in done.err
    done = run("history", record("r/a.json", 1), "none")
    assert done.code == 2
    assert "PASS" in done.out


@posix
def test_files_that_cannot_be_read(record, run):
    record("r/a.json", 1)
    os.symlink("gone", "r/link.json")
    os.mkfifo("r/pipe.json")
    done = run("history", "r", "absent")
    assert done.code == 2
    for name in ("r/link.json", "r/pipe.json", "absent"):
        assert f"{name}: cannot read the record" in done.err


def test_each_distinct_policy_is_loaded_once(record, listed, monkeypatch):
    for day in range(6):
        record(f"r/{day}.json", day, fraud(f"recall >= 0.{1 + day % 2}"))
    loaded = []
    load = changes.stored_policy
    monkeypatch.setattr(changes, "stored_policy", lambda run: loaded.append(run) or load(run))
    effects = [entry["changes"]["policy"] for entry in listed()[1:]]
    assert effects == ["stricter", "looser", "stricter", "looser", "stricter"]
    assert len(loaded) == 2


def test_listing_imports_no_engine(record):
    record("r/a.json", 1)
    record("r/b.json", 2)
    program = (
        "import sys; from evalpolicy.cli.app import run; "
        "sys.exit(run(['history', 'r']) or 'evalpolicy.engine' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
