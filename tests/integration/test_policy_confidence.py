"""`confidence` at the top of a policy: in its rules, under `extends`, and in each command."""

import json

import pytest

from evalpolicy import PolicyError, check, load_policy

FIXED = {"positive_class": 1, "threshold": 0.5}
SEARCHED = {"positive_class": 1, "costs": {"false_negative": 5, "false_positive": 1}}
SURE = {"confidence": "95%"}
RECALL = "recall >= 0.9"
ROWS = {"label": [1] * 20 + [0] * 20, "score": [0.9] * 20 + [0.1] * 20}


def at(level, require=RECALL, **options):
    return {"require": require, "confidence": level, **options}


def levels(policy):
    return [str(rule.confidence or "none") for rule in policy.rules]


def only_problem(load, *arguments):
    with pytest.raises(PolicyError) as raised:
        load(*arguments)
    (problem,) = raised.value.problems
    return problem


@pytest.fixture
def chain(write):
    """Load the last of some policies, each of which extends the one before."""

    def load(first, *others):
        path = write("0.yaml", json.dumps(first))
        for number, policy in enumerate(others, start=1):
            path = write(f"{number}.yaml", json.dumps(policy | {"extends": path}))
        return load_policy(path)

    return load


@pytest.fixture
def effect(run, write):
    def of(old, new):
        paths = [write("old.yaml", json.dumps(old)), write("new.yaml", json.dumps(new))]
        return run("diff", *paths, "--format", "json").json["effect"]

    return of


@pytest.mark.parametrize(
    ("rule", "level"),
    [
        (RECALL, "95%"),
        ("roc_auc >= 0.9", "95%"),
        (at(None), "95%"),
        (at("none"), "none"),
        (at("80%"), "80%"),
        (at("99%"), "99%"),
        ("rows >= 10", "none"),
        ({"require": RECALL, "severity": "warning"}, "none"),
        ({"show": "recall"}, "none"),
    ],
)
def test_the_level_is_the_default_of_error_rules(rule, level):
    policy = load_policy(FIXED | SURE | {"rules": ["fpr <= 0.5", rule]})
    assert levels(policy) == ["95%", level]
    assert levels(load_policy(policy)) == ["95%", level]


def test_the_level_decides_the_verdict():
    assert check(FIXED | SURE | {"rules": [RECALL]}, ROWS).verdict == "inconclusive"
    assert check(FIXED | SURE | {"rules": [at("none")]}, ROWS).passed
    assert check(FIXED | {"rules": [at("none")]}, ROWS).passed


@pytest.mark.parametrize("value", ["", " ", "no", False, []])
def test_nothing_but_none_leaves_the_level(value):
    with pytest.raises(PolicyError):
        load_policy(FIXED | SURE | {"rules": [at(value)]})
    with pytest.raises(PolicyError):
        load_policy(FIXED | {"confidence": value, "rules": [RECALL]})


def test_a_rule_with_no_bound_is_refused_at_its_line(write):
    path = write("p.yaml", "positive_class: 1\nconfidence: 95%\nrules:\n  - ks >= 0.5\n")
    problem = only_problem(load_policy, path)
    assert "confidence: none" in problem.remedy
    assert problem.place.line == 4


def test_a_search_that_cannot_certify_a_rule_names_the_way_out():
    problem = only_problem(check, SEARCHED | SURE | {"rules": ["accuracy >= 0.5"]}, ROWS)
    assert "confidence: none" in problem.remedy
    problem = only_problem(check, SEARCHED | {"rules": [at("95%", "accuracy >= 0.5")]}, ROWS)
    assert "confidence: none" not in problem.remedy


@pytest.mark.parametrize(
    ("parent", "child", "expected"),
    [
        (None, "95%", ["95%", "95%", "99%", "none", "95%", "70%"]),
        ("90%", "95%", ["95%", "95%", "99%", "none", "95%", "70%"]),
        ("95%", "95%", ["95%", "80%", "99%", "none", "95%", "70%"]),
        ("95%", "90% two-sided", ["95%", "80%", "99%", "none", "95%", "70%"]),
    ],
)
def test_a_child_lifts_inherited_rules_if_it_adds_or_raises(chain, parent, child, expected):
    inherited = [RECALL, at("80%", id="a"), at("99%", id="b"), at("none", id="c")]
    policy = chain(
        FIXED | {"confidence": parent, "rules": inherited},
        {"confidence": child},
        {"rules": ["fpr <= 0.5", at("70%")]},
    )
    assert levels(policy) == expected


@pytest.mark.parametrize("level", ["90%", "none", None])
def test_a_descendant_cannot_lower_or_drop_the_level(chain, level):
    problem = only_problem(chain, FIXED | SURE | {"rules": [RECALL]}, {}, {"confidence": level})
    assert problem.place.file == "2.yaml"


def test_an_inherited_rule_with_no_bound_is_passed_over_with_a_note(chain):
    rules = ["ks >= 0.5", at("none", "ks >= 0.4")]
    outcome = check(chain(FIXED | {"rules": rules}, SURE, {}), ROWS)
    assert outcome.passed
    (note,) = [note for note in outcome.notes if "inherited" in note]
    assert "ks >= 0.5" in note


def test_a_rule_never_loses_the_level_that_a_parent_gave_it(chain):
    ranking = {"rules": ["roc_auc >= 0.9"]}
    weighted = FIXED | {"columns": {"weight": "w"}}
    assert "no confidence bound" in only_problem(chain, ranking | SURE, weighted).message
    assert "no confidence bound" in only_problem(chain, ranking, SURE, weighted).message
    assert levels(chain(ranking, weighted | SURE)) == ["none"]


def test_lifted_rules_keep_distinct_names_and_gain_no_id(chain):
    parent = FIXED | {"rules": [RECALL, at("90%"), at("95%", severity="warning")]}
    policy = chain(parent, SURE, {"confidence": "99%"})
    assert levels(policy) == ["99%", "99%", "95%"]
    assert len({rule.id for rule in check(policy, ROWS).rules}) == 3
    waiver = {"rule": RECALL, "until": "2999-01-01", "owner": "o", "reason": "r"}
    assert "no rule has the id" in only_problem(chain, parent, SURE | {"waivers": [waiver]}).message


def test_a_record_holds_the_levels_and_verifies(run, write):
    rules = ["recall >= 0.5", at("none", "ks >= 0.5")]
    write("p.yaml", json.dumps(FIXED | SURE | {"rules": rules}))
    write("d.csv", "label,score\n" + "1,0.9\n0,0.1\n" * 20)
    done = run("check", "p.yaml", "d.csv", "--format", "json")
    resolved = done.json["policy"]["resolved"]
    assert resolved["confidence"] == "95%"
    assert [rule["confidence"] for rule in resolved["rules"]] == ["95%", None]
    assert run("verify", write("record.json", done.out)).code == 0


def test_given_counts_are_judged_at_the_level(run, write):
    tests = [
        {"name": "few", "given": {"tp": 9, "fp": 0, "fn": 0, "tn": 9}, "expect": "inconclusive"},
        {"name": "many", "given": {"tp": 90, "fp": 0, "fn": 0, "tn": 9}, "expect": "pass"},
    ]
    policy = SEARCHED | SURE | {"rules": [RECALL], "tests": tests}
    assert run("test", write("p.yaml", json.dumps(policy))).code == 0


def test_lint_names_the_way_out_of_a_limit_that_no_bound_reaches(run, write):
    policy = FIXED | SURE | {"rules": ["recall >= 1"]}
    done = run("lint", write("p.yaml", json.dumps(policy)))
    assert done.code == 1
    assert "confidence: none" in " ".join((done.out + done.err).split())


@pytest.mark.parametrize(
    ("weaker", "stronger"),
    [
        ({"name": "org"}, SURE),
        (SURE, {"confidence": "95% two-sided"}),
        (FIXED | SURE | {"rules": [at("none")]}, FIXED | SURE | {"rules": [RECALL]}),
        ({"rules": [at("none")]}, {"rules": [RECALL]}),
        ({"rules": ["ks >= 0.5"]}, SURE | {"rules": [at("none", "ks >= 0.5")]}),
        (
            SEARCHED | {"rules": ["precision >= 0.5"]},
            SEARCHED | SURE | {"rules": ["precision >= 0.5"]},
        ),
    ],
)
def test_diff_weighs_the_level(effect, weaker, stronger):
    assert effect(weaker, stronger) == "stricter"
    assert effect(stronger, weaker) == "looser"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["precision >= 0.5"], ["precision >= 0.6"], "changed"),
        (["precision >= 0.5"], [at("99%", "precision >= 0.5")], "changed"),
        (["precision >= 0.5"], ["precision >= 0.5", RECALL], "changed"),
        (["precision >= 0.5"], ["precision >= 0.5", at("none")], "stricter"),
        (["precision >= 0.5"], ["fdr <= 0.5"], "same"),
        (["precision >= 0.5", RECALL], ["precision >= 0.5", "recall >= 0.95"], "stricter"),
        ([RECALL], [RECALL, "precision >= 0.5", "fpr <= 0.5"], "stricter"),
        ([at("none"), at("95%", "fpr <= 0.5", severity="warning")], [at("none")], "same"),
        ([RECALL, at("95%", "accuracy >= 0.5", severity="warning")], [RECALL], "looser"),
    ],
)
def test_diff_under_a_certified_search(effect, old, new, expected):
    assert effect(SEARCHED | SURE | {"rules": old}, SEARCHED | SURE | {"rules": new}) == expected
