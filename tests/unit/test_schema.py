"""The JSON Schema, as a real validator reads it."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator
from support.paths import ROOT

from evalpolicy import load_policy
from evalpolicy.policy.schema import json_schema

POLICIES = sorted((ROOT / "policies").rglob("*.yaml"))
SCHEMA = json_schema()


def faults(text):
    # Editors read a date as text.
    policy = json.loads(json.dumps(yaml.safe_load(text), default=str))
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(policy)]


def test_every_key_has_a_description():
    objects = [
        SCHEMA,
        *(model.get("anyOf", [model])[-1] for model in SCHEMA["definitions"].values()),
    ]
    keys = [(name, key) for model in objects for name, key in model["properties"].items()]
    assert len(keys) > 50
    # A bare reference takes the description of what it refers to.
    assert [name for name, key in keys if ("description" in key) == ("$ref" in key)] == []


def test_every_shipped_policy_is_accepted():
    assert POLICIES
    assert {
        path.name: found for path in POLICIES if (found := faults(path.read_text(encoding="utf-8")))
    } == {}


def test_every_form_that_the_loader_takes_is_accepted():
    text = """
    version: 1.1
    positive_class: 1
    negative_class: [false, other]
    where: {site: [1, Lyon, null], age: {at_least: 65}}
    costs: {false_negative: {column: amount, times: 50%}, false_positive: 1}
    prevalence: 0.1%
    threshold: {maximize: f1, among: passing}
    rules:
      - recall >= 0.9
      - {id: 7, require: fpr <= 0.1, per: [a, b], skip_groups_under: {positives: 10}, confidence: 95% two-sided}
      - {show: f1, per: a, skip_groups_under: 2%}
    waivers: [{rule: 7, group: {a: 1, b: null}, limit: 0.2, until: 2027-03-31, owner: o, reason: r}]
    tests: [{name: t, given: {tp: 0, fp: 0, fn: 4, tn: 7}, expect: fail}]
    """
    assert len(load_policy(yaml.safe_load(text)).rules) == 3
    assert faults(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "treshold: 0.5",
        "threshold: chepest",
        "threshold: {maximise: f1}",
        "columns: {lable: y}",
        "costs: {false_negative: {colum: a}, false_positive: 1}",
        "rules: [{require: recall >= 0.9, severty: warning}]",
        "rules: [{require: recall >= 0.9, where: {age: {atleast: 1}}}]",
        "waivers: [{rule: a, untill: 2027-01-01, owner: o, reason: r}]",
    ],
)
def test_a_misspelt_key_is_rejected(text):
    assert len(faults(text)) > 0
