"""What earlier releases stored: every record opens, and every pin matches the files that it was
made from.
"""

import json
from pathlib import Path

import jsonschema
import pytest
from support.paths import ROOT

RECORDS = sorted((ROOT / "fixtures/released").glob("*/records/*.json"))

# The records that a fix has changed, with the words in which `verify` names the cause.
CHANGED = {
    "0.1.0/debits": "would cost less than zero",
    "0.1.0/mostly-skipped": "skip_at_most",
    "0.1.0/one-answer": "beats-chance",
    "0.1.0/one-class": "verdict is inconclusive",
    "0.1.0/pin-none": "unlabelled",
    "0.1.0/pin-versions": "4.10",
    "0.1.0/two-exports": "two models' exports",
}


def name_of(path):
    return f"{path.parent.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", RECORDS, ids=name_of)
def test_a_record_verifies_unless_a_fix_changed_it(run, path):
    jsonschema.validate(
        json.loads(path.read_text()), json.loads((ROOT / "docs/record.schema.json").read_text())
    )
    done = run("verify", path)
    assert "The bytes of the inputs are the same." in done.out
    assert done.code == (name_of(path) in CHANGED), done.out + done.err
    assert CHANGED.get(name_of(path), "REPRODUCED") in done.out


@pytest.mark.parametrize(
    "path", [path for path in RECORDS if path.stem.startswith("pin-")], ids=name_of
)
def test_a_pin_with_an_id_matches_its_files(run, tmp_path, monkeypatch, path):
    record = json.loads(path.read_text())
    policy = tmp_path / "policy.yaml"
    policy.write_text(record["policy"]["files"][0]["text"], encoding="utf-8")
    monkeypatch.chdir(path.parent.parent)
    arguments = [
        policy,
        *record["options"]["data"],
        *(f"--labels={name}" for name in record["options"]["labels"]),
    ]
    done = run("check", *arguments)
    if path.stem == "pin-with-no-id":
        assert (done.code, "needs columns.id" in done.err) == (2, True)
    else:
        assert done.code == 0, done.out + done.err


@pytest.fixture
def verify_edited(run, tmp_path, monkeypatch):
    def verify(name, edit):
        monkeypatch.chdir(ROOT / "fixtures/released/0.1.0")
        record = json.loads(Path("records", f"{name}.json").read_text())
        edit(record)
        (tmp_path / "edited.json").write_text(json.dumps(record))
        return run("verify", tmp_path / "edited.json")

    return verify


def test_a_searched_threshold_that_makes_the_same_decisions_is_the_same_result(verify_edited):
    done = verify_edited("32-bit-on-a-score", lambda record: None)
    assert (done.code, "is 0.7 in the record" in done.out, "the same decisions" in done.out) == (
        0,
        True,
        True,
    )
    assert (
        verify_edited(
            "32-bit-on-a-score", lambda record: record["threshold"].update(value=0.69)
        ).code
        == 1
    )


def test_a_fixed_threshold_is_compared_exactly(verify_edited):
    assert (
        verify_edited("groups", lambda record: record["threshold"].update(value=0.5000001)).code
        == 1
    )


def test_a_group_may_be_spelt_another_way_but_not_be_another(verify_edited):
    def move_a_day(record):
        record["rules"][0]["groups"][0]["group"]["day"] = "2025-12-31 00:00:00.000000"

    assert verify_edited("days", move_a_day).code == 1


def test_a_key_that_every_record_has_cannot_be_left_out(verify_edited):
    done = verify_edited("groups", lambda record: record["rules"][0].pop("status"))
    assert (done.code, "rules.0.status is absent" in done.out) == (1, True)
