"""`diff`, `extends`, `lint` and a policy's own tests, where rows may be undecided."""

import json

import pytest

from evalpolicy import PolicyError, check, load_policy

BAND = {"positive_class": 1, "threshold": {"band": [0.3, 0.7]}}
LISTED = {"positive_class": 1, "threshold": 0.5, "undecided": ["unsure"]}
COSTS = {"false_negative": 10, "false_positive": 1}
SEARCHED = BAND | {"threshold": {"band": "cheapest_passing"}, "costs": COSTS | {"undecided": 0.5}}
CLASSES = {"classes": ["a", "b"], "columns": {"prediction": "said"}}
CAP = "undecided_rate <= 20%"
VACUOUS = "undecided_rate <= 100%"
MOSTLY_UNDECIDED = {"label": [1, 0, 1, 0, 1], "score": [0.9, 0.1, 0.5, 0.5, 0.5]}


def rule(require, undecided, **options):
    return {"require": require, "undecided": undecided, **options}


ANSWERED = rule("accuracy >= 0.9", "left_out")


@pytest.fixture
def diff(run, write):
    def of(old, new):
        paths = [write("old.yaml", json.dumps(old)), write("new.yaml", json.dumps(new))]
        return run("diff", *paths, "--format", "json").json

    return of


@pytest.mark.parametrize(
    ("settings", "old", "new", "effect"),
    [
        (LISTED, ["recall >= 0.9"], [rule("fnr <= 0.1", "wrong")], "same"),
        (LISTED, ["recall >= 0.9"], [rule("recall >= 0.9", "left_out")], "looser"),
        (LISTED, [ANSWERED, CAP], ["accuracy >= 0.9", CAP], "stricter"),
        (LISTED, [ANSWERED, VACUOUS], ["accuracy >= 0.9", VACUOUS], "stricter"),
        (LISTED, [rule("recall >= 0.3", "positive")], ["recall >= 0.3"], "changed"),
        (LISTED, [rule("recall >= 0", "left_out"), CAP], ["recall >= 0", CAP], "looser"),
        (LISTED, [rule("recall <= 0.9", "positive"), CAP], ["recall <= 0.9", CAP], "looser"),
        (LISTED, [rule("flag_rate <= 0.1", "negative")], ["flag_rate <= 0.1"], "changed"),
        (LISTED, ["roc_auc >= 0.9"], [rule("roc_auc >= 0.9", "left_out")], "looser"),
        (LISTED, [CAP, {"show": "roc_auc"}], [CAP], "looser"),
        (BAND, [CAP], ["coverage >= 0.8"], "same"),
        (BAND, [CAP], ["coverage >= 0.9"], "stricter"),
        (BAND, [CAP], ["undecided <= 1"], "looser"),
        (BAND, [ANSWERED], [ANSWERED, CAP], "stricter"),
        (BAND, [ANSWERED], [ANSWERED, VACUOUS], "changed"),
        (BAND, [ANSWERED], [ANSWERED, "undecided <= 5"], "changed"),
        (BAND, [ANSWERED], [ANSWERED, {"require": VACUOUS, "severity": "warning"}], "same"),
        (BAND, [ANSWERED | {"per": "site"}], [ANSWERED | {"per": "site"}, CAP], "changed"),
        (BAND | {"columns": {"weight": "w"}}, [ANSWERED], [ANSWERED, CAP], "changed"),
        (SEARCHED, [CAP], ["undecided_rate <= 10%"], "changed"),
        (SEARCHED, [CAP], [CAP, rule("recall >= 0.9", "positive")], "changed"),
        (SEARCHED, [CAP], [CAP, ANSWERED], "stricter"),
        (
            SEARCHED,
            [CAP, rule("precision >= 0.9", "negative")],
            [CAP, rule("precision >= 0.9", "wrong")],
            "changed",
        ),
        (
            CLASSES | {"undecided": ["unsure"]},
            [rule("specificity >= 0.9", "left_out", per="class")],
            [rule("specificity >= 0.9", "wrong", per="class")],
            "looser",
        ),
    ],
)
def test_the_effect_of_a_change_of_rules(diff, settings, old, new, effect):
    assert diff(settings | {"rules": old}, settings | {"rules": new})["effect"] == effect


def test_a_rewording_that_frees_a_share_of_the_error_rate_is_a_change(diff):
    settings = LISTED | {"threshold": "cheapest_passing", "costs": COSTS, "confidence": "95%"}
    old = settings | {"rules": ["recall >= 0.9", "coverage >= 0.5"]}
    new = settings | {"rules": ["recall >= 0.9", "undecided_rate <= 0.5"]}
    rows = {"label": [1] * 30 + [0] * 30, "score": [0.9] * 30 + [0.1] * 30}
    assert check(new, rows).passed
    assert not check(old, rows).passed
    assert diff(old, new)["effect"] == "changed"


def test_a_cap_waived_up_to_a_limit_lifts_the_guard_and_is_no_stricter(diff):
    old = BAND | {"rules": [ANSWERED]}
    waiver = {"rule": "cap", "until": "2999-01-01", "owner": "o", "reason": "r", "limit": 0.9}
    new = BAND | {"rules": [ANSWERED, {"id": "cap", "require": CAP}], "waivers": [waiver]}
    assert check(old, MOSTLY_UNDECIDED).verdict == "inconclusive"
    assert check(new, MOSTLY_UNDECIDED).passed
    assert diff(old, new)["effect"] == "changed"


@pytest.mark.parametrize("require", ["recall >= 0.9", "fn <= 0", "f1 >= 0.9"])
def test_a_cap_on_all_rows_does_not_stand_in_for_the_guard_within_a_class(diff, require):
    old = BAND | {"rules": [rule(require, "left_out")]}
    new = BAND | {"rules": [rule(require, "left_out"), CAP]}
    rows = {"label": [1] * 3 + [0] * 9, "score": [0.9, 0.5, 0.5] + [0.1] * 9}
    assert check(old, rows).verdict == "inconclusive"
    assert check(new, rows).passed
    assert diff(old, new)["effect"] == "changed"


@pytest.mark.parametrize(
    ("settings", "edit", "says"),
    [
        (LISTED, {"undecided": ["unsure", ""]}, "undecided: 'unsure' became 'unsure' and ''"),
        (BAND, {"threshold": {"band": [0.2, 0.7]}}, "became {band: [0.2, 0.7]}"),
        (SEARCHED, {"threshold": {"band": "cheapest"}}, "became {band: cheapest}"),
        (LISTED, {"baseline_threshold": {"band": [0.2, 0.7]}}, "0.5 became {band: [0.2, 0.7]}"),
        (BAND | {"costs": COSTS}, {"costs": COSTS | {"undecided": 0}}, "1, undecided: 0}"),
        (
            CLASSES | {"costs": {"error": 1}},
            {"costs": {"error": 2, "undecided": 0.5}},
            "for an undecided row, none became 0.5",
        ),
    ],
)
def test_a_changed_setting_is_named(diff, settings, edit, says):
    old = settings | {"rules": ["rows >= 1"]}
    found = diff(old, old | edit)
    assert found["effect"] == "changed"
    assert any(says in change["summary"] for change in found["changes"])


@pytest.fixture
def child_of(write):
    def load(parent, child):
        write("parent.yaml", json.dumps(parent))
        return load_policy(write("child.yaml", json.dumps({"extends": "parent.yaml"} | child)))

    return load


@pytest.mark.parametrize(
    ("inherited", "child"),
    [
        ("flag_rate <= 5%", BAND),
        ("flag_rate <= 5%", LISTED),
        ("cost <= 100", SEARCHED),
        ({"require": "ratio(flag_rate) >= 0.8", "per": "sex"}, BAND),
        ({"require": "gap(recall) <= 0.1", "per": "sex"}, LISTED),
        ("recall >= baseline", LISTED),
        (
            "recall >= baseline",
            {"positive_class": 1, "threshold": 0.5, "baseline_threshold": {"band": [0, 1]}},
        ),
        (ANSWERED, BAND),
        (rule("roc_auc >= 0.9", "left_out"), LISTED),
        ("macro(precision) >= 0.9", CLASSES | {"undecided": "unsure"}),
        ("macro(f1) >= 0.9", {"classes": [1, 2], "columns": {"scores": "p"}, "threshold": 0.9}),
    ],
)
def test_a_child_cannot_abstain_its_way_past_an_inherited_rule(child_of, inherited, child):
    with pytest.raises(PolicyError, match="abstaining could pass the inherited") as refusal:
        child_of({"rules": [inherited]}, child | {"rules": [CAP]})
    assert "parent.yaml" in refusal.value.problems[0].remedy


@pytest.mark.parametrize(
    ("inherited", "child"),
    [
        (["recall >= 0.9", "fpr <= 0.1", "roc_auc >= 0.9", "rows >= 10"], LISTED),
        (["flag_rate <= 5%", ANSWERED, CAP], BAND),
        (["rows >= 1", {"require": "flag_rate <= 5%", "severity": "warning"}], BAND),
        (["accuracy >= 0.9", "macro(recall) >= 0.9"], CLASSES | {"undecided": "unsure"}),
    ],
)
def test_a_child_may_abstain_where_that_cannot_help_or_is_capped(child_of, inherited, child):
    assert child_of({"rules": inherited}, child).has_undecided


def test_only_a_cap_in_a_rules_own_file_or_above_lifts_its_guard(child_of):
    outcome = check(child_of(BAND | {"rules": [ANSWERED]}, {"rules": [VACUOUS]}), MOSTLY_UNDECIDED)
    assert outcome.verdict == "inconclusive"
    assert "in the parent that states this rule" in outcome.rules[0].reason
    capped_above = child_of(BAND | {"rules": [VACUOUS]}, {"rules": [ANSWERED]})
    assert check(capped_above, MOSTLY_UNDECIDED).passed


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ([rule("recall >= 0.9", "positive"), rule("recall <= 0.5", "negative")], 0),
        ([rule("recall >= 0.9", "positive"), rule("fnr >= 0.5", "positive")], 1),
        ([CAP, "coverage <= 0.5"], 1),
    ],
)
def test_only_rules_that_count_alike_contradict_each_other(run, write, rules, code):
    assert run("lint", write("p.yaml", json.dumps(BAND | {"rules": rules}))).code == code


@pytest.mark.parametrize(
    ("policy", "warns"),
    [
        (BAND | {"rules": [ANSWERED, VACUOUS]}, True),
        (BAND | {"rules": ["flag_rate <= 5%"]}, True),
        (SEARCHED | {"rules": ["cost_per_row <= 0.5"]}, True),
        (LISTED | {"rules": [rule("roc_auc >= 0.9", "left_out"), VACUOUS]}, True),
        (BAND | {"rules": [ANSWERED]}, False),
        (BAND | {"rules": [ANSWERED, CAP]}, False),
        (BAND | {"rules": [ANSWERED, "undecided <= 500"]}, False),
        (LISTED | {"rules": ["accuracy >= 0.9", VACUOUS]}, False),
    ],
)
def test_lint_warns_where_abstaining_meets_the_rules(run, write, policy, warns):
    done = run("lint", write("p.yaml", json.dumps(policy)))
    assert done.code == 0
    assert ("95% of rows undecided" in done.out + done.err) == warns


def test_lint_still_tries_a_constant_model_under_a_band(run, write):
    policy = BAND | {"costs": SEARCHED["costs"], "rules": [CAP, rule("recall >= 0.9", "positive")]}
    done = run("lint", write("p.yaml", json.dumps(policy)))
    assert "flags every row meets the stated rules" in done.out + done.err


def given(*counts):
    names = ["tp", "fp", "fn", "tn", "undecided_positives", "undecided_negatives"]
    return dict(zip(names, counts, strict=True))


@pytest.fixture
def run_case(run, write):
    def of(policy, counts, expect):
        tests = [{"name": "case", "given": counts, "expect": expect}]
        return run("test", write("p.yaml", json.dumps(policy | {"tests": tests})))

    return of


@pytest.mark.parametrize("settings", [BAND, LISTED, SEARCHED])
@pytest.mark.parametrize(
    ("rules", "counts", "expect"),
    [
        ([ANSWERED, CAP], given(4, 0, 0, 4, 1, 1), "pass"),
        ([ANSWERED, CAP], given(4, 0, 0, 4, 0, 0), "pass"),
        ([ANSWERED, CAP], given(4, 0, 0, 4, 2, 1), "fail"),
        ([ANSWERED], given(1, 0, 0, 1, 2, 1), "inconclusive"),
        ([rule("recall >= 0.9", "positive")], given(4, 0, 0, 4, 4, 0), "pass"),
        ([rule("recall >= 0.9", "wrong")], given(4, 0, 0, 4, 4, 0), "fail"),
        ([VACUOUS], given(0, 0, 0, 0, 4, 4), "fail"),
    ],
)
def test_given_states_undecided_rows(run_case, settings, rules, counts, expect):
    assert run_case(settings | {"rules": rules}, counts, expect).code == 0


def test_either_end_of_a_searched_band_may_beat_chance(run_case):
    policy = SEARCHED | {"rules": [VACUOUS]}
    assert run_case(policy, given(0, 0, 0, 4, 4, 0), "pass").code == 0
    assert run_case(policy, given(1, 4, 4, 1, 1, 1), "fail").code == 0
    assert run_case(BAND | {"rules": [VACUOUS]}, given(1, 4, 4, 1, 1, 1), "pass").code == 0


def test_counts_do_not_decide_a_rule_whose_cap_needs_rows(run_case):
    policy = BAND | {"rules": [ANSWERED, {"require": VACUOUS, "per": "site"}]}
    done = run_case(policy, given(1, 0, 0, 1, 2, 1), "inconclusive")
    assert done.code == 1
    assert "do not decide accuracy >= 0.9" in " ".join(done.out.split())


@pytest.mark.parametrize(
    ("policy", "counts"),
    [
        ({"positive_class": 1, "threshold": 0.5}, given(1, 0, 0, 1, 1, 0)),
        (CLASSES, [{"is": "a", "said": None, "rows": 1}]),
    ],
)
def test_undecided_rows_are_refused_where_the_policy_has_none(run_case, policy, counts):
    done = run_case(policy | {"rules": ["accuracy >= 0.5"]}, counts, "fail")
    assert done.code == 2
    assert "leaves no row undecided" in done.out + done.err
