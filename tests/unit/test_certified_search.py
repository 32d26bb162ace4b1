import numpy as np
import pytest

import evalpolicy

SURE = {"confidence": "95%"}
POLICY = {"positive_class": 1, "costs": {"false_negative": 1, "false_positive": 1}}


def separated(positives, negatives=100):
    label = np.repeat([1, 0], [positives, negatives])
    return {"label": label, "score": -np.arange(len(label)), "w": label + 1, "old": label}


def check(rules, data, **keys):
    return evalpolicy.check(POLICY | {"rules": rules} | keys, data)


def test_two_families_halve_the_error_rate():
    # 0.9 ** 29 is just under 5%, and 0.9 ** 36 under 2.5%.
    recall = {"require": "recall >= 0.9"} | SURE
    fpr = {"require": "fpr <= 0.5"} | SURE
    assert check([recall], separated(29)).passed
    short = check([recall, fpr], separated(29))
    assert (short.verdict, short.rules[0].sample_needed) == ("inconclusive", 36)
    assert "too few to certify" in short.advice
    assert check([recall, fpr], separated(36)).passed


def test_a_warning_takes_no_share_of_the_error_rate():
    warning = {"require": "precision >= 0.99", "severity": "warning"} | SURE
    result = check([{"require": "recall >= 0.9"} | SURE, warning], separated(29))
    assert [rule.status for rule in result.rules] == ["pass", "inconclusive"]
    assert result.passed


def test_precision_is_not_certified_before_a_sequence_starts():
    # 7 of 7 pass the test at 1%, but the first sequence starts at twice that.
    rules = [{"require": "precision >= 0.5"} | SURE]
    result = check(rules, separated(10))
    assert (result.verdict, result.rules[0].sample_needed) == ("inconclusive", 14)
    assert result.rules[0].reason.endswith("needs at least 14 flagged rows with no further error")
    assert check(rules, separated(14)).passed


def test_a_sequence_stops_for_good_at_its_first_failure():
    # The sequences start at 14, 32, 75, ... flagged rows. That from 14 fails at once, that from 32
    # too, and the next starts past the last positive, though 50 of 70 pass the test.
    label = np.repeat([0, 1, 0], [20, 50, 730])
    data = {"label": label, "score": -np.arange(800)}
    result = check([{"require": "precision >= 0.5"} | SURE], data)
    assert (result.verdict, result.rules[0].sample_needed) == ("inconclusive", None)
    assert "its test passes here" in result.rules[0].reason


def test_a_waived_rule_on_precision_is_never_certified():
    rule = {"id": "p", "require": "precision >= 0.5"} | SURE
    waiver = {"rule": "p", "until": "2999-01-01", "owner": "ops", "reason": "few rows"}
    assert check([rule], separated(60)).rules[0].status == "pass"
    result = check([rule], separated(60), waivers=[waiver])
    assert (result.verdict, result.rules[0].status) == ("pass", "waived")


def test_a_waived_group_does_not_stop_the_sequences():
    data = separated(60) | {"site": [*["large"] * 59, "small", *["large"] * 100]}
    rule = {"id": "p", "require": "precision >= 0.7", "per": "site"} | SURE
    waiver = {"rule": "p", "group": {"site": "small"}, "until": "2999-01-01"}
    assert not check([rule], data).passed
    result = check([rule], data, waivers=[waiver | {"owner": "ops", "reason": "new site"}])
    assert [group.status for group in result.rules[0].groups] == ["pass", "waived"]


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        ({"require": "f1 >= 0.5"}, {}),
        ({"require": "npv >= 0.5"}, {}),
        ({"require": "accuracy >= 0.5"}, {}),
        ({"require": "gap(recall) <= 0.5", "per": "w"}, {}),
        ({"show": "recall"}, {}),
        ({"require": "precision >= 0.5", "per": "w", "skip_groups_under": {"positives": 1}}, {}),
        ({"require": "recall >= 0.5"}, {"columns": {"weight": "w"}}),
        ({"require": "recall >= 0.5"}, {"columns": {"cluster": "w"}}),
        (
            {"require": "recall >= baseline"},
            {"columns": {"baseline_score": "old"}, "baseline_threshold": 0.5},
        ),
    ],
)
def test_what_cannot_be_certified_names_the_way_out(rule, keys):
    with pytest.raises(evalpolicy.PolicyError, match=r"(?s)certified search.*--tune-on"):
        check(["rows > 0", rule | SURE], separated(50), **keys)


def test_a_given_threshold_keeps_its_bound():
    policy = POLICY | {"rules": [{"require": "recall >= 0.9"} | SURE]}
    result = evalpolicy.check(policy, separated(29), threshold=-28)
    assert result.rules[0].bound == pytest.approx(0.05 ** (1 / 29))
