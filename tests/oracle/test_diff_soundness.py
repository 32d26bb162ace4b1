"""After `same` or `stricter`, nothing passes the new policy and not the old: tried against the real
engine.
"""

import copy
import itertools
import random
from collections import Counter

import polars as pl
import pytest

from evalpolicy import EvalPolicyError, PolicyError, check, load_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

# Few, round limits on small samples, so that values often fall on a limit or between two of them.
LEVELS = [0.2, 0.4, 0.5, 0.6, 0.75, 0.8, 1]
COMPLEMENTS = {"recall": "fnr", "specificity": "fpr", "precision": "fdr"}
DAYS = ["2027-01-01", "2027-06-01", "2028-01-01"]
RULE_CHOICES = {
    "metric": [
        "recall",
        "recall",
        "specificity",
        "precision",
        "accuracy",
        "f1",
        "flag_rate",
        "roc_auc",
        "gini",
        "clear_rate",
        "lr_negative",
        "net_benefit(0.2)",
        "observed_to_expected",
        "binomial_p",
    ],
    "level": LEVELS,
    "strict": [False, False, True],
    "complement": [False, True],
    "form": ["number"] * 5 + ["gap", "ratio", "z", "offset", "factor"],
    "against": [None, None, "a", "b"],
    "skip_groups": [None] * 4 + ["b", ["B", "f"]],
    "per": [None, None, "site", "site", ["site", "sex"]],
    "where": [None] * 5 + [{"sex": "f"}, {"sex": ["f", "m"]}, {"age": {"above": 30}}],
    "skip_groups_under": [None, None, None, 1, 8, 14, "30%", {"positives": 4}],
    "skip_missing": [None, None, True],
    "skip_at_most": [None, None, "0%", "10%", "80%", "100%"],
    "confidence": [None] * 4 + ["60%", "95%", "90% two-sided"],
    "severity": [None] * 2 + ["warning"],
    "waived": [False, True],
    "until": DAYS,
    "waiver_level": [None, *LEVELS[:4]],
    "group": [None, {"site": "a"}, {"site": "b"}, {"site": "a", "sex": "f"}],
}
THRESHOLDS = [
    0.5,
    0.5,
    0.5,
    None,
    "cheapest",
    "cheapest_passing",
    {"maximize": "f1", "among": "passing"},
]


def present(mapping):
    return {key: value for key, value in mapping.items() if value is not None}


def written(name, rule):
    """A rule and its waivers. With `complement`, they are written about the opposite metric."""
    flip = rule["complement"] and rule["metric"] in COMPLEMENTS
    metric, level = COMPLEMENTS[rule["metric"]] if flip else rule["metric"], rule["level"]
    floor, ceiling = (">", "<") if rule["strict"] else (">=", "<=")
    operator, sign = (ceiling, -1) if flip else (floor, 1)
    require = {
        "number": f"{metric} {operator} {1 - level if flip else level:.2f}",
        "gap": f"gap({metric}) {ceiling} {1 - level:.2f}",
        "ratio": f"ratio({metric}) {floor} {level}",
        "z": f"z({metric}) {ceiling} {4 * (1 - level):.2f}",
        "offset": f"{metric} {operator} baseline {sign * (level - 0.75):+.2f}",
        "factor": f"{metric} {operator} baseline * {1 + sign * (level - 0.75):.2f}",
    }[rule["form"]]
    spread = rule["form"] in ("gap", "ratio", "z")
    per = rule["per"] or ("site" if spread else None)
    options = [
        "where",
        "confidence",
        "severity",
        *(["skip_groups", "skip_groups_under", "skip_missing"] if per else []),
    ]
    if spread and per == "site":
        options.append("against")
    if per and (rule["skip_groups"] or rule["skip_groups_under"] or rule["skip_missing"]):
        options.append("skip_at_most")
    limit = rule["waiver_level"] and round(
        1 - rule["waiver_level"] if flip else rule["waiver_level"], 2
    )
    waiver = {"rule": name, "until": rule["until"], "limit": limit, "owner": "o", "reason": "r"}
    judges_each_group = not spread or ("against" in options and rule["against"])
    waiver["group"] = rule["group"] if per and judges_each_group else None
    text = present(
        {"id": name, "require": require, "per": per, **{key: rule[key] for key in options}}
    )
    return text, [present(waiver)] * rule["waived"]


def policy_of(threshold, rules):
    pairs = [written(f"r{index}", rule) for index, rule in enumerate(rules)]
    policy = {
        "positive_class": 1,
        "threshold": threshold,
        "costs": {"false_negative": 2, "false_positive": 1}
        if "cheapest" in str(threshold)
        else None,
        "columns": {"id": "id", "baseline_score": "baseline"},
        "baseline_threshold": 0.5,
        "rules": [rule for rule, _ in pairs],
        "waivers": [waiver for _, waivers in pairs for waiver in waivers],
    }
    return load_policy(present(policy))


def random_rule(rng):
    return {key: rng.choice(choices) for key, choices in RULE_CHOICES.items()}


def random_pair(rng):
    threshold, old = rng.choice(THRESHOLDS), [random_rule(rng) for _ in range(rng.randint(1, 2))]
    new = copy.deepcopy(old)
    for key in rng.sample(
        [*RULE_CHOICES, *["level", "confidence", "where", "per", "add"] * 2], rng.choice([1, 1, 2])
    ):
        if key == "add":
            new.insert(0, random_rule(rng))
        else:
            rng.choice(new)[key] = rng.choice(RULE_CHOICES[key])
    return rng.sample([policy_of(threshold, old), policy_of(threshold, new)], 2)


def random_data(rng):
    rows, skill = rng.choice([12, 24, 48]), rng.choice([1, 3, 4])
    labels = [index % 2 for index in range(rows)]
    columns = {
        "id": list(range(rows)),
        "label": labels,
        "score": [(rng.randint(0, 5) + skill * label) / 10 for label in labels],
        "baseline": [(rng.randint(0, 5) + 3 * label) / 10 for label in labels],
        "site": ["a", *rng.choices(["a", "b", None], [5, 4, rng.choice([0, 1])], k=rows - 1)],
        "sex": rng.choices("fm", k=rows),
        "age": rng.choices(["20", "40", "60", "?"], [1, 1, 1, rng.choice([0, 0, 0.2])], k=rows),
    }
    return pl.DataFrame(columns).drop(rng.choice([[]] * 5 + [["sex"], ["age"]]))


def passes(policy, data, **options):
    try:
        return check(policy, data, **options).passed
    except EvalPolicyError:
        return False


def trials(seed, pairs):
    """How often each effect met data that the new policy passes."""
    rng, tried = random.Random(seed), Counter()
    while pairs:
        try:
            old, new = random_pair(rng)
        except PolicyError:
            continue
        effect = overall(compare(old, new))
        if effect not in ("same", "stricter") or (old.rules, old.waivers) == (
            new.rules,
            new.waivers,
        ):
            continue
        pairs -= 1
        for _ in range(3):
            data, options = (
                random_data(rng),
                {"as_of": rng.choice(DAYS), "threshold": None if new.threshold else 0.5},
            )
            if passes(new, data, **options):
                tried[effect] += 1
                assert passes(old, data, **options), (
                    old.origin.files[0].text,
                    new.origin.files[0].text,
                    options,
                )
    return tried


@pytest.mark.parametrize("seed", [1, 2])
def test_diff_is_sound(seed):
    tried = trials(seed, pairs=100)
    assert min(tried["same"], tried["stricter"]) >= 10


@pytest.mark.parametrize("metric", ["recall", "specificity", "precision"])
def test_diff_is_sound_for_every_limit_on_skipping(metric):
    """Random pairs seldom skip enough rows for the limit to matter, so these always skip one site
    of two.
    """
    rule = {key: choices[0] for key, choices in RULE_CHOICES.items()}
    skipping = rule | {"metric": metric, "per": "site", "skip_missing": True}
    # The skipped site has 80% of the positives, 20% of the negatives and half of the rows.
    labels = [1] * 2 + [0] * 8 + [1] * 8 + [0] * 2
    columns = {
        "id": range(20),
        "label": labels,
        "score": labels,
        "baseline": labels,
        "site": ["a"] * 10 + [None] * 10,
    }
    variants = itertools.product(
        [None, "10%", "30%", "60%", "90%"], [False, True], [None, "warning"]
    )
    policies = [
        policy_of(
            0.5,
            [
                rule,
                skipping | {"skip_at_most": most, "complement": complement, "severity": severity},
            ],
        )
        for most, complement, severity in variants
    ]
    judged = [(policy, passes(policy, pl.DataFrame(columns))) for policy in policies]
    assert any(passed for _, passed in judged)
    for (old, old_passes), (new, new_passes) in itertools.permutations(judged, 2):
        if new_passes and not old_passes:
            assert overall(compare(old, new)) == "looser", (old.rules, new.rules)
