"""After `same` or `stricter`, nothing passes the new policy and not the old: tried against the real
engine with classes, with several labels a row, and with thresholds by group.
"""

import copy
import itertools
import random

import polars as pl
import pytest

from evalpolicy import EvalPolicyError, PolicyError, check, load_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

CLASSES = ["a", "b", "c"]
DAYS = ["2027-01-01", "2028-01-01"]
COMPLEMENTS = {"recall": "fnr", "specificity": "fpr", "precision": "fdr"}
SCORES = {"id": "id", "scores": "p_{class}", "baseline_scores": "old_{class}"}
COSTS = {"false_negative": 1, "false_positive": 1}

# Few, round limits on small samples, so that values often fall on a limit or between two of them.
ANY_RULE = {
    "metric": ["recall", "recall", "specificity", "precision", "f1", "accuracy", "roc_auc"],
    "level": [0, 0.2, 0.4, 0.5, 0.6, 0.75],
    "complement": [False, True],
    "form": ["number"] * 8 + ["gap", "baseline"],
    "where": [None] * 7 + [{"sex": "f"}],
    "skip_groups_under": [None] * 6 + [1, 4],
    "skip_at_most": [None, None, "20%", "100%"],
    "confidence": [None] * 6 + ["60%", "80%"],
    "severity": [None] * 7 + ["warning"],
    "waived": [False, False, True],
    "until": DAYS,
}
CLASS_RULE = ANY_RULE | {
    "average": [None] * 6 + ["macro", "macro", "weighted", "micro"],
    "class": [None, None, "a", "c", ["a", "b"], ["b", "a"], ["b", "c"], CLASSES],
    "per": ["class"] * 5 + [None] * 3 + ["site", ["class", "site"], {"column": "class"}],
    "skip_classes_under": [None] * 6 + [1, 4],
    "group": [None, {"class": "a"}, {"class": "c"}],
}
GROUP_RULE = ANY_RULE | {
    "per": ["site", "site", "site", None, None, "sex"],
    "group": [None, {"site": "x"}, {"site": "y"}],
}


def searches(per):
    return [
        {"minimize": "cost", "per": per},
        {"minimize": "cost", "among": "passing", "per": per},
        {"maximize": "f1", "among": "passing", "per": per},
    ]


# For each kind of policy: the choices for each setting, and those for each option of a rule.
KINDS = {
    "one label": (
        {
            "classes": [CLASSES, CLASSES[::-1]],
            "columns": [SCORES, SCORES | {"prediction": "answer"}],
            "scores_are": [None, "logits"],
            "decision": [None, None, "cheapest"],
            "costs": [{"error": 1}, {"error": 1, "except": [{"is": "a", "cost": 5}]}],
        },
        CLASS_RULE,
    ),
    "several labels": (
        {
            "classes": [CLASSES, CLASSES[::-1]],
            "multi_label": [True],
            "columns": [SCORES | {"label": "is_{class}"}],
            "costs": [
                COSTS,
                COSTS | {"false_negative": {"per": "class", "values": {"a": 3}, "default": 1}},
            ],
            "threshold": [
                0.3,
                {"per": "class", "values": {"a": 0.2}, "default": 0.3},
                *searches("class") * 2,
            ],
            "baseline_threshold": [0.3, {"per": "class", "values": {"a": 0.5}, "default": 0.3}],
        },
        CLASS_RULE,
    ),
    "by group": (
        {
            "positive_class": [1],
            "columns": [{"id": "id", "label": "is_a", "score": "p_a", "baseline_score": "old_a"}],
            "costs": [COSTS, COSTS | {"false_positive": 4}],
            "threshold": [
                {"per": "site", "values": {"x": 0.2}, "default": 0.3},
                *searches("site") * 2,
            ],
            "baseline_threshold": [0.3, {"per": "site", "values": {"x": 0.3, "y": 0.3}}],
        },
        GROUP_RULE,
    ),
}


def present(mapping):
    return {key: value for key, value in mapping.items() if value is not None}


def requirement(rule):
    """With `complement`, it is written about the opposite metric."""
    measure = rule["metric"]
    level = rule["level"]
    limits = {"number": f">= {level}", "baseline": f">= baseline {level - 0.6:+.2f}"}
    if rule["complement"] and measure in COMPLEMENTS:
        measure = COMPLEMENTS[measure]
        limits = {"number": f"<= {1 - level:.2f}", "baseline": f"<= baseline {0.6 - level:+.2f}"}
    if rule.get("average"):
        measure = f"{rule['average']}({measure})"
    if rule["form"] == "gap":
        return f"gap({measure}) <= {1 - level:.2f}"
    return f"{measure} {limits[rule['form']]}"


def written(name, rule):
    """A rule, less most of the options that would not fit it."""
    options = ["class", "per", "where", "confidence", "severity", "skip_classes_under"]
    text = present({key: rule.get(key) for key in options})
    if rule.get("average") and text.get("per") == "class":
        del text["per"]
    if "per" in text and rule["skip_groups_under"]:
        text["skip_groups_under"] = rule["skip_groups_under"]
    if text.keys() & {"skip_groups_under", "skip_classes_under"}:
        text["skip_at_most"] = rule["skip_at_most"]
    return present(text | {"id": name, "require": requirement(rule)})


def policy_of(settings, rules):
    named = {f"r{index}": rule for index, rule in enumerate(rules)}
    waivers = [
        present({"rule": name, "group": rule["group"], "until": rule["until"]})
        | {"owner": "o", "reason": "r"}
        for name, rule in named.items()
        if rule["waived"]
    ]
    rules = [written(name, rule) for name, rule in named.items()]
    return load_policy(present(settings) | {"rules": rules, "waivers": waivers})


def drawn(rng, choices):
    return {key: rng.choice(values) for key, values in choices.items()}


def random_pair(rng, kind):
    setting_choices, rule_choices = KINDS[kind]
    settings = drawn(rng, setting_choices)
    rules = [drawn(rng, rule_choices) for _ in range(rng.randint(1, 2))]
    policies = [policy_of(settings, rules)]
    rules = copy.deepcopy(rules)
    often = [key for key in ("level", "level", "class", "class", "per") if key in rule_choices]
    for key in rng.sample([*rule_choices, *often, "add", "add", "setting"], rng.choice([1, 1, 2])):
        if key == "add":
            rules.append(drawn(rng, rule_choices))
        elif key == "setting":
            setting = rng.choice(list(setting_choices))
            settings[setting] = rng.choice(setting_choices[setting])
        else:
            rng.choice(rules)[key] = rng.choice(rule_choices[key])
    policies.append(policy_of(settings, rules))
    return rng.sample(policies, 2)


def random_data(rng):
    rows = rng.choice([12, 24, 48])
    labels = ["a", "b", *rng.choices(CLASSES, [4, 4, rng.choice([0, 1, 4, 4])], k=rows - 2)]
    sites = rng.choices("xyz", [5, 5, rng.choice([0, 0, 1])], k=rows)
    columns = {
        "id": range(rows),
        "label": labels,
        "answer": [rng.choice([label, label, label, *CLASSES]) for label in labels],
        "site": sites,
        "class": sites,
        "sex": rng.choices("fm", k=rows),
    }
    for name in CLASSES:
        columns[f"is_{name}"] = [int(label == name) for label in labels]
    for model in ("p", "old"):
        skill = {name: rng.choice([1, 2, 4]) for name in CLASSES}
        points = [
            [rng.randint(1, 4) + skill[name] * (label == name) for name in CLASSES]
            for label in labels
        ]
        for number, name in enumerate(CLASSES):
            columns[f"{model}_{name}"] = [row[number] / sum(row) for row in points]
    return pl.DataFrame(columns)


def passes(policy, data, as_of):
    try:
        return check(policy, data, as_of=as_of).passed
    except EvalPolicyError:
        return False


def passes_tried(kind, seed, pairs):
    """How often data passed a policy that `diff` calls the same or stricter."""
    rng = random.Random(seed)
    tried = 0
    while pairs:
        try:
            old, new = random_pair(rng, kind)
        except PolicyError:
            continue
        texts = [policy.origin.files[0].text for policy in (old, new)]
        if texts[0] == texts[1] or overall(compare(old, new)) not in ("same", "stricter"):
            continue
        pairs -= 1
        for _ in range(3):
            data = random_data(rng)
            as_of = rng.choice(DAYS)
            if passes(new, data, as_of):
                tried += 1
                assert passes(old, data, as_of), texts
    return tried


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_diff_is_sound(kind, seed):
    assert passes_tried(kind, seed, pairs=30) >= 10


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("among", [{}, {"among": "passing"}])
@pytest.mark.parametrize(
    ("kind", "per", "others"),
    [
        ("by group", "site", []),
        ("by group", "site", ["recall >= 0.7"]),
        ("several labels", "class", []),
        ("several labels", "class", ["micro(recall) >= 0.7"]),
    ],
)
def test_diff_is_sound_for_every_limit_that_steers(kind, per, others, among, seed):
    """Random pairs seldom move a threshold to where it matters, so these always try to."""
    setting_choices, _ = KINDS[kind]
    settings = {key: choices[0] for key, choices in setting_choices.items()}
    # Dear false alarms keep recall low unless a rule asks for more.
    settings["costs"] = COSTS | {"false_positive": 9}
    settings["threshold"] = {"minimize": "cost", "per": per, **among}
    policies = [
        load_policy(settings | {"rules": [{"require": f"recall >= {limit}", "per": per}, *others]})
        for limit in (0, 0.5, 0.9)
    ]
    rng = random.Random(seed)
    tried = 0
    for _ in range(5):
        data = random_data(rng)
        judged = [(policy, passes(policy, data, DAYS[0])) for policy in policies]
        tried += sum(passed for _, passed in judged)
        for (old, old_passes), (new, new_passes) in itertools.permutations(judged, 2):
            if new_passes and not old_passes:
                assert overall(compare(old, new)) in ("changed", "looser")
    assert tried
