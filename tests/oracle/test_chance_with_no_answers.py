"""`beats-chance` takes a row with no answer as neither flagged nor cleared."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

import evalpolicy

POLICY = {"positive_class": 1, "undecided": [""]}
ANY_RECALL = {"require": "recall >= 0", "undecided": "wrong"}


def random_rows(seed):
    """Scores that tell nothing, so that one row decides whether a threshold beats chance."""
    rng = np.random.default_rng(seed)
    return [
        {
            "label": number % 2,
            "score": None if number > 1 and rng.random() < 0.2 else int(rng.integers(1, 5)),
        }
        for number in range(10)
    ]


def beats_chance(rows, threshold):
    """Whichever answer is put in for those that are missing."""
    labels = [row["label"] for row in rows]
    answers = [None if row["score"] is None else int(row["score"] >= threshold) for row in rows]
    filled = [[put_in if each is None else each for each in answers] for put_in in (0, 1)]
    return min(balanced_accuracy_score(labels, each) for each in filled) > 0.5 + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_a_threshold_against_scikit_learn(seed):
    rows = random_rows(seed)
    for threshold in range(1, 6):
        result = evalpolicy.check(POLICY | {"rules": [ANY_RECALL]}, rows, threshold=threshold)
        assert result.passed == beats_chance(rows, threshold)


@pytest.mark.parametrize("seed", range(40))
def test_a_searched_band_against_scikit_learn(seed):
    rows = random_rows(seed)
    costs = {"false_negative": 5, "false_positive": 5, "undecided": 2}
    policy = POLICY | {"costs": costs, "threshold": {"band": "cheapest"}, "rules": [ANY_RECALL]}
    result = evalpolicy.check(policy, rows)
    ends = [np.inf if end is None else end for end in result.threshold.band]
    assert result.passed == any(beats_chance(rows, end) for end in ends)


def has_too_few_answers(rows, labels):
    scores = [[row["score"] for row in rows if row["label"] == label] for label in labels]
    return any(each.count(None) > len(each) / 2 for each in scores)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("ends", [(3, 3), (2, 3), (2, 4), (1, 3), (2, 5)], ids=str)
@pytest.mark.parametrize("standard", ["baseline", "reference"])
def test_a_standard_against_scikit_learn(standard, ends, seed):
    theirs = random_rows(seed)
    rows = [row | {"score": 6 * row["label"], "old": row["score"]} for row in theirs]
    clears, flags = (beats_chance(theirs, end) for end in ends)
    labels_read_and_skill = {
        "recall": ([1], flags),
        "specificity": ([0], clears),
        "f1": ([0, 1], flags and clears),
        "savings": ([0, 1], flags or clears),
    }
    rules = [
        {"require": f"{metric} >= {standard}"}
        | ({} if metric == "savings" else {"undecided": "wrong"})
        for metric in labels_read_and_skill
    ]
    policy = POLICY | {
        "threshold": ends[0] if ends[0] == ends[1] else {"band": list(ends)},
        "costs": {"false_negative": 2, "false_positive": 1},
        "rules": rules,
    }
    if standard == "baseline":
        result = evalpolicy.check(policy | {"columns": {"baseline_score": "old"}}, rows)
    else:
        result = evalpolicy.check(policy, rows, reference=theirs)
    for rule, (labels, has_skill) in zip(result.rules, labels_read_and_skill.values(), strict=True):
        if has_too_few_answers(theirs, labels):
            assert (rule.status, "too few answers" in rule.reason) == ("inconclusive", True)
        elif not has_skill:
            assert (rule.status, "not beat chance" in rule.reason) == ("inconclusive", True)
        else:
            assert rule.status == "pass"


def test_a_search_does_not_pass_by_flagging_every_row_that_has_a_score():
    rows = {"label": [1] * 10 + [0] * 90, "score": [0.5] * 99 + [None]}
    costs = {"false_negative": 20, "false_positive": 1}
    result = evalpolicy.check(POLICY | {"costs": costs, "rules": ["recall >= 0.95"]}, rows)
    assert (result.verdict, result.rules[-1].id) == ("fail", "beats-chance")


@pytest.mark.parametrize("silent", [0, 1])
def test_a_class_with_no_answer_shows_nothing(silent):
    labels = [silent] + [1 - silent] * 4
    rows = {"label": labels, "score": [None, 0.1, 0.1, 0.9, 0.9]}
    result = evalpolicy.check(POLICY | {"rules": [ANY_RECALL]}, rows, threshold=0.5)
    assert (result.verdict, result.rules[-1].id) == ("fail", "beats-chance")


def test_a_band_does_not_pass_by_clearing_every_row_that_has_a_score():
    rows = {"label": [1] * 5 + [0] * 95, "score": [None] + [0.1] * 4 + [0.2] * 95}
    costs = {"false_negative": 5, "false_positive": 5, "undecided": 1}
    rules = [{"require": "accuracy >= 0.9", "undecided": "wrong"}]
    policy = POLICY | {"costs": costs, "threshold": {"band": "cheapest"}, "rules": rules}
    result = evalpolicy.check(policy, rows)
    assert (result.verdict, result.rules[-1].id) == ("fail", "beats-chance")


def one_answer_in(label):
    """That answer is right. In the other class, every row has one and 20 of 50 are wrong."""
    right, wrong = (0.9, 0.1) if label else (0.1, 0.9)
    scores = [right] + [None] * 49 + [right] * 20 + [wrong] * 30
    return {"label": [label] * 50 + [1 - label] * 50, "score": scores}


@pytest.mark.parametrize("label", [0, 1])
def test_one_right_answer_does_not_speak_for_its_class(label):
    result = evalpolicy.check(POLICY | {"rules": [ANY_RECALL]}, one_answer_in(label), threshold=0.5)
    assert (result.verdict, result.rules[-1].id) == ("fail", "beats-chance")
    assert "flagged no more often than a negative" in result.rules[-1].reason


@pytest.mark.parametrize("label", [0, 1])
def test_nor_does_it_in_one_group_of_a_reference(label):
    weak = one_answer_in(label)
    good = {"label": [1, 0] * 100, "score": [0.8, 0.2] * 100}
    reference = {key: weak[key] + good[key] for key in weak} | {"site": ["a"] * 100 + ["b"] * 200}
    rule = {"require": "accuracy >= reference", "per": "site"}
    rows = good | {"site": ["a"] * 100 + ["b"] * 100}
    result = evalpolicy.check(
        POLICY | {"threshold": 0.5, "rules": [rule]}, rows, reference=reference
    )
    assert result.verdict == "inconclusive"
    assert sorted(group.status for group in result.rules[0].groups) == ["inconclusive", "pass"]


def test_a_fixed_threshold_that_gives_one_answer_says_so():
    rows = {"label": [1, 0, 0], "score": [0.9, 0.9, None]}
    result = evalpolicy.check(POLICY | {"threshold": 0.5, "rules": [ANY_RECALL]}, rows)
    assert result.rules[-1].reason.startswith("every row that has an answer gets the same one")
