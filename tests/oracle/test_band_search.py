"""The search for a band against brute force over all pairs of ends, in exact fractions."""

import operator
import random
from fractions import Fraction
from itertools import combinations_with_replacement

import bands
import numpy as np
import pytest

import evalpolicy
from evalpolicy.limits import Limits

OPERATORS = {">=": operator.ge, "<=": operator.le, "<": operator.lt, ">": operator.gt}
ONE_END = [
    ("recall", ">=", "positive"),
    ("recall", ">=", "wrong"),
    ("recall", ">", "negative"),
    ("precision", ">=", "left_out"),
    ("precision", ">=", "positive"),
    ("npv", ">=", "left_out"),
    ("specificity", ">=", "wrong"),
    ("accuracy", ">=", "negative"),
    ("clear_rate", ">=", "positive"),
]
CAPS = [("undecided", "<="), ("undecided", "<"), ("undecided_rate", "<="), ("coverage", ">")]
COUNTS_AS = {"wrong": "fn fp", "positive": "tp fp", "negative": "fn tn", "left_out": "out out"}
LABEL_OF_ERRORS = {"fn": 1, "fp": 0}
FRACTIONS = {
    "recall": ("tp", "tp fn"),
    "precision": ("tp", "tp fp"),
    "npv": ("tn", "tn fn"),
    "specificity": ("tn", "tn fp"),
    "clear_rate": ("fn tn", "tp fp fn tn"),
    "accuracy": ("tp tn", "tp fp fn tn"),
}


def random_case(seed, *, limits_errors=False):
    rng = random.Random(seed)
    sign = rng.choice([1, -1])
    rows = []
    for number in range(rng.randint(6, 26)):
        label = number < 1 or (number > 1 and rng.random() < 0.45)
        row = {
            "label": int(label),
            "score": sign * (rng.randint(0, 8) + 3 * label) / 10,
            "w": rng.choice([0.1, 0.3, 1, 2.5]),
            "amount": rng.choice([0.1, 3, 20]),
            "site": rng.choice("ab"),
        }
        rows.append(row)
    policy = {
        "positive_class": 1,
        "higher_score_means": "positive" if sign > 0 else "negative",
        "threshold": {"band": rng.choice(["cheapest", "cheapest_passing", "cheapest_passing"])},
        "columns": {"weight": "w"} if rng.random() < 0.4 else {},
        "costs": {
            "false_negative": rng.choice([10, 4, {"column": "amount", "plus": 1}]),
            "false_positive": rng.choice([1, 4]),
            "true_positive": rng.choice([0, 0, 0.5]),
            "undecided": rng.choice([0, 0.3, 1, {"column": "amount", "times": 0.1}]),
        },
    }
    if rng.random() < 0.3:
        policy["undecided"] = [""]
        for row in rows[2:4]:
            row["score"] = None
    rules = [
        (*each, rng.choice([0.5, 0.7, 0.9])) for each in rng.sample(ONE_END, rng.randint(0, 2))
    ]
    if rng.random() < 0.7 or not rules:
        metric, comparison = rng.choice(CAPS)
        limit = rng.randint(1, 6) if metric == "undecided" else rng.choice([0.2, 0.5, 0.75])
        rules.append((metric, comparison, None, limit))
    if limits_errors:
        counted = rng.sample(sorted(LABEL_OF_ERRORS), rng.randint(1, 2))
        rules = [(metric, "<=", "left_out", rng.randint(0, 1)) for metric in counted]
    rules = [(*rule, rng.random() < 0.25) for rule in rules]
    policy["rules"] = [
        {"require": f"{metric} {comparison} {limit}"}
        | ({"undecided": counting} if counting else {})
        | ({"per": "site"} if per_site else {})
        for metric, comparison, counting, limit, per_site in rules
    ]
    return policy, rows, rules, sign


def exact(number):
    return Fraction(str(number))


class BruteForce:
    def __init__(self, policy, rows, rules, sign):
        self.policy, self.rows, self.rules, self.sign = policy, rows, rules, sign

    def weight(self, row):
        return exact(row["w"]) if self.policy["columns"] else 1

    def actions(self, flagging, clearing):
        held = [None if row["score"] is None else self.sign * row["score"] for row in self.rows]
        return [
            None if score is None or clearing <= score < flagging else score >= flagging
            for score in held
        ]

    def price(self, key, row):
        cost = self.policy["costs"].get(key, 0)
        if not isinstance(cost, dict):
            return exact(cost)
        return exact(row["amount"]) * exact(cost.get("times", 1)) + exact(cost.get("plus", 0))

    def cost(self, actions):
        total = 0
        for row, action in zip(self.rows, actions, strict=True):
            said = row["label"] if action is None else action
            key = f"{str(said == row['label']).lower()}_{'positive' if said else 'negative'}"
            review = self.price("undecided", row) if action is None else 0
            total += self.weight(row) * (self.price(key, row) + review)
        return total

    def is_mostly_undecided(self, judged):
        share = self.value("undecided_rate", None, judged)
        return max(share, self.value("undecided", None, judged) / len(judged)) > 0.5

    def value(self, metric, counting, judged):
        undecided = [row for row, action in judged if action is None]
        share = Fraction(
            sum(map(self.weight, undecided)), sum(self.weight(row) for row, _ in judged)
        )
        if metric in ("undecided", "undecided_rate", "coverage"):
            return {"undecided": len(undecided), "undecided_rate": share, "coverage": 1 - share}[
                metric
            ]
        is_capped = any(rule[2] is None for rule in self.rules)
        if counting != "wrong" and not is_capped and self.is_mostly_undecided(judged):
            return None
        if metric in LABEL_OF_ERRORS and not is_capped:
            of_the_class = [pair for pair in judged if pair[0]["label"] == LABEL_OF_ERRORS[metric]]
            if of_the_class and self.is_mostly_undecided(of_the_class):
                return None
        if metric in LABEL_OF_ERRORS:
            label = LABEL_OF_ERRORS[metric]
            return sum(row["label"] == label and action == (not label) for row, action in judged)
        cells = dict.fromkeys(["tp", "fp", "fn", "tn", "out"], 0)
        for row, action in judged:
            names = {True: "tp fp", False: "fn tn", None: COUNTS_AS[counting]}[action]
            cells[names.split()[1 - row["label"]]] += self.weight(row)
        part, whole = (sum(cells[name] for name in each.split()) for each in FRACTIONS[metric])
        return Fraction(part, whole) if whole else None

    def holds(self, actions):
        pairs = list(zip(self.rows, actions, strict=True))
        for metric, comparison, counting, limit, per_site in self.rules:
            for site in {row["site"] for row in self.rows} if per_site else [None]:
                value = self.value(
                    metric, counting, [p for p in pairs if site in (None, p[0]["site"])]
                )
                if value is None or not OPERATORS[comparison](value, exact(limit)):
                    return False
        return True

    def best(self):
        scores = {self.sign * row["score"] for row in self.rows if row["score"] is not None}
        ends = [float("inf"), *sorted(scores, reverse=True)]
        among_passing = self.policy["threshold"]["band"] == "cheapest_passing"

        def order(actions):
            fails = not self.holds(actions)
            return (
                among_passing and fails,
                self.cost(actions),
                fails,
                actions.count(None),
                actions.count(True),
            )

        return min(
            (self.actions(*pair) for pair in combinations_with_replacement(ends, 2)), key=order
        )


@pytest.mark.parametrize("seed", range(400))
def test_the_search_equals_brute_force(seed):
    policy, rows, rules, sign = random_case(seed, limits_errors=seed >= 300)
    limits = Limits()
    if seed % 3 == 0:
        limits = Limits(batch_rows=5, thresholds_at_once=4, sample_stride=1)
    result = evalpolicy.check(policy, rows, limits=limits)
    brute_force = BruteForce(policy, rows, rules, sign)
    best = brute_force.best()

    ends = [float("inf") if end is None else sign * end for end in result.threshold.band]
    assert brute_force.actions(max(ends), min(ends)) == best
    assert result.metrics["cost"] == pytest.approx(float(brute_force.cost(best)))
    assert result.metrics["undecided"] == best.count(None)
    own_rules = result.rules[: len(rules)]
    assert all(rule.status == "pass" for rule in own_rules) == brute_force.holds(best)


def test_a_certified_band_keeps_the_promise():
    passes, wrong = bands.wrong_passes(2000, 120, np.random.default_rng(0))
    assert passes >= 0.9
    assert wrong <= 0.08


def test_a_band_is_tuned_on_other_rows_and_a_rule_on_both_ends_does_not_steer():
    policy, rows, _, _ = random_case(4)
    searched = evalpolicy.check(policy, rows)
    both_ends = {"require": "accuracy > 0.999", "undecided": "wrong"}
    others = [row | {"label": 1 - row["label"]} for row in rows]
    tuned = evalpolicy.check(
        policy | {"rules": [*policy["rules"], both_ends]}, others, tune_on=rows
    )
    assert tuned.threshold.band == searched.threshold.band
    assert "did not steer" in tuned.rules[len(policy["rules"])].reason


@pytest.mark.parametrize("seed", range(12))
def test_a_curve_of_many_stretches(seed):
    """Scores that barely tell the classes apart give the cost many dips, all along the curve."""
    rng = np.random.default_rng(seed)
    rows = 3000
    label = rng.random(rows) < 0.5
    score = rng.normal(size=rows) + rng.choice([0.05, 1]) * label
    most_undecided = int(rng.choice([20, 300, 1400]))
    policy = {
        "positive_class": 1,
        "costs": {"false_negative": 7, "false_positive": 7, "undecided": 3},
        "threshold": {"band": "cheapest_passing"},
        "rules": [f"undecided_rate <= {most_undecided / rows}"],
    }
    caught = np.append(0, label[np.argsort(-score)].cumsum())
    flagged = np.arange(rows + 1)
    in_band = flagged - flagged[:, None]
    costs = 7 * (flagged - caught)[:, None] + 3 * in_band + 7 * (caught[-1] - caught)
    cheapest = costs[(in_band >= 0) & (in_band <= most_undecided)].min()
    assert evalpolicy.check(policy, {"label": label, "score": score}).metrics["cost"] == cheapest
