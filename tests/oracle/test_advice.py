"""Following any advice gives what it promises."""

import json
import math
import re

import pytest
import yaml
from support.random_cases import random_case

import evalpolicy

EDIT = re.compile(
    r"To use it, write (threshold: .+?)(?: and (baseline_threshold: \S+))?(?: in (.+))?"
)
SKIP = re.compile(
    r"No threshold can help (\w+): .* give the rule (skip_groups_under: \{.*\})(?: in (.+))?"
)
CONFLICT = re.compile(
    r"No threshold( that beats chance)? meets (.+?)(?:: (?:at .+ )?the best .+ is (\S+))?\."
)


class Case:
    """A random policy, in one file or split between a parent and a child, and its rows."""

    def __init__(self, seed, write):
        self.write = write
        only_label = {0: 0, 1: 1}.get(seed % 16)
        rng, self.gate, policy, self.data, self.sign = random_case(seed, only_label)
        self.options = {}
        if rng.random() < 0.5:
            # Advice matters most where one rule stands alone and a threshold can meet it.
            del self.gate.rules[1:], policy["rules"][1:]
            policy["waivers"] = [waiver for waiver in policy["waivers"] if waiver["rule"] == "r0"]
        searches = (
            []
            if only_label is not None
            else ["cheapest", None, "cheapest_passing", {"maximize": "f1"}]
        )
        threshold = rng.choice(
            [self.sign * 0.5, self.sign * 0.5, self.sign * 0.5, "option", *searches]
        )
        if threshold == "option":
            self.options["threshold"] = self.sign * 0.7
        elif threshold:
            policy["threshold"] = threshold
        baseline = {"baseline_threshold": policy.pop("baseline_threshold")}
        child = {"extends": "org.yaml"}
        # The baseline's threshold is an option, or in either file, or it follows the fixed one.
        rng.choice(
            [self.options, policy, child, *([{}, {}] if isinstance(threshold, float) else [])]
        ).update(baseline)
        if "threshold" in policy and rng.random() < 0.3:
            child["threshold"] = policy["threshold"]
        if len(child) > 1 or rng.random() < 0.3:
            self.files = {"org.yaml": policy, "p.yaml": child}
        else:
            self.files = {"p.yaml": policy}

    def check(self):
        for name, policy in self.files.items():
            self.write(name, json.dumps(policy))
        return evalpolicy.check("p.yaml", self.data, **self.options)

    def named(self, files):
        return [self.files[name] for name in (files or "p.yaml").split(" and ")]


def follow_threshold(case, result):
    if given := re.search(r"pass --threshold (\S+)$", result.advice):
        case.options["threshold"] = given[1]
    else:
        threshold, baseline, files = EDIT.fullmatch(result.advice.rpartition(". ")[2]).groups()
        for policy in case.named(files):
            policy.update(yaml.safe_load(f"{threshold}\n{baseline or ''}"))
    after = case.check()
    assert after.passed
    assert after.threshold.value == float(
        re.match(r"The rules hold at threshold (\S+)", result.advice)[1]
    )
    assert after.metrics["cost"] == pytest.approx(result.alternative.cost)


def follow_skip(case, name, option, files):
    (policy,) = case.named(files)
    next(rule for rule in policy["rules"] if rule["id"] == name).update(yaml.safe_load(option))
    after = case.check()
    rule = next(rule for rule in after.rules if rule.id == name)
    assert any(group.status == "skipped" for group in rule.groups)
    # At this threshold the rule may still divide by zero, but nothing says that it does at all of
    # them.
    assert rule.status != "inconclusive" or not re.match(
        rf"No threshold can help:? {name}\b", after.advice
    )


def confirm_conflict(case, result, beats_chance, texts, best):
    gate = case.gate
    by_text = {
        stated.text: rule for stated, rule in zip(result.policy.rules, gate.rules, strict=True)
    }
    *others, last = (by_text[text] for text in re.split(", | and ", texts))
    thresholds = [
        threshold
        for threshold in gate.thresholds
        if not beats_chance or gate.beats_chance(threshold)
    ]
    thresholds = [
        threshold
        for threshold in thresholds
        if all(gate.status(rule, threshold) in ("pass", "waived") for rule in others)
    ]
    assert not any(gate.status(last, threshold) in ("pass", "waived") for threshold in thresholds)
    if best:
        worst, better = (min, max) if last.op.startswith(">") else (max, min)
        figures = [
            gate.figures(last, gate.judged_groups(last), threshold, "score").values()
            for threshold in thresholds
        ]
        expected = better(worst(values) for values in figures if None not in values)
        assert float(best) == pytest.approx(float(expected), rel=1e-3, abs=1e-9)


@pytest.mark.parametrize("seed", range(200))
def test_advice_keeps_its_promise(write, seed):
    case = Case(seed, write)
    result = case.check()
    gate = case.gate
    if result.passed:
        assert result.advice is None
    elif result.advice.startswith("The rules hold at"):
        follow_threshold(case, result)
    elif result.advice.startswith("The rules hold when no row is flagged"):
        assert gate.level(math.inf) < 2
    elif result.advice == "No threshold does better than chance.":
        assert not any(map(gate.beats_chance, gate.thresholds))
    elif conflict := CONFLICT.fullmatch(result.advice):
        confirm_conflict(case, result, *conflict.groups())
    else:
        names = re.match(r"No threshold can help:? ((?:r\d(?:, | and )?)+)", result.advice)[1]
        for number in re.findall(r"\d", names):
            found = {
                gate.status(gate.rules[int(number)], threshold) for threshold in gate.thresholds
            }
            assert found <= {"fail", "inconclusive"}
            assert len(found) == 1 or "the same" not in result.advice
        if skip := SKIP.fullmatch(result.advice):
            follow_skip(case, *skip.groups())
