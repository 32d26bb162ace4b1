"""`test`: the cases that a policy holds."""

import pytest

HEAD = "positive_class: sick\nthreshold: 0.5\n"
PINNED = HEAD + "columns: {id: id}\nrules: [{require: recall >= 0.5, per: site}]\n"
ROWS = "id,site,label,score,note\n1,Lyon,sick,0.9,a\n2,Lyon,well,0.2,b\n3,Köln,sick,0.8,c\n4,Köln,well,0.1,d\n"


def case(expect, tp, fp, fn, tn):
    return (
        "tests: "
        f"[{{name: a case, given: {{tp: {tp}, fp: {fp}, fn: {fn}, tn: {tn}}}, expect: {expect}}}]\n"
    )


@pytest.mark.parametrize(
    ("policy", "counts", "verdict"),
    [
        (HEAD + "rules: [recall >= 0.9]", (9, 5, 1, 5), "pass"),
        (HEAD + "rules: [recall >= 0.9]", (8, 0, 2, 10), "fail"),
        (HEAD + "rules: [fp <= 2, fn <= 3, tp >= 7, tn >= 11]", (7, 2, 3, 11), "pass"),
        (HEAD + "rules: [precision >= 0.5]", (0, 0, 5, 5), "fail"),
        (HEAD + "rules: [precision >= 0.5]", (5, 0, 0, 0), "inconclusive"),
        (
            HEAD + "rules: [{require: recall >= 0.99, confidence: 95%}]",
            (298, 0, 0, 5),
            "inconclusive",
        ),
        (HEAD + "rules: [{require: recall >= 0.99, confidence: 95%}]", (299, 0, 0, 5), "pass"),
        (HEAD + "prevalence: 1%\nrules: [precision >= 0.5]", (90, 10, 10, 90), "fail"),
        (
            HEAD + "costs: {false_negative: 10, false_positive: 1}\nrules: [cost <= 22]",
            (5, 3, 2, 5),
            "fail",
        ),
        (HEAD + "higher_score_means: negative\nrules: [recall >= 0.9]", (9, 0, 1, 5), "pass"),
        (
            "positive_class: sick\nthreshold: {maximize: f1}\nrules: [recall >= 0.9]",
            (5, 5, 0, 0),
            "fail",
        ),
    ],
)
def test_four_counts_get_one_verdict(run, write, policy, counts, verdict):
    for expect in ("pass", "fail", "inconclusive"):
        done = run("test", write("p.yaml", f"{policy}\n{case(expect, *counts)}"))
        assert done.code == (0 if expect == verdict else 1), done.err


def test_a_failed_case_says_why(run, write):
    done = run(
        "test", write("p.yaml", HEAD + "rules: [recall >= 0.9]\n" + case("pass", 8, 0, 2, 10))
    )
    assert "expected pass, got fail" in done.out
    assert "caught 8 of 10 sick" in done.out
    assert done.out.endswith("0 passed, 1 failed\n")


@pytest.mark.parametrize(
    "rule",
    [
        "roc_auc >= 0.9",
        "recall >= baseline",
        "{require: recall >= 0.5, per: site}",
        "{require: recall >= 0.5, where: {site: Lyon}}",
    ],
)
def test_four_counts_cannot_pass_a_rule_that_they_do_not_decide(run, write, rule):
    policy = f"{HEAD}rules: [recall >= 0.9, {rule}]\n"
    done = run("test", write("p.yaml", policy + case("pass", 10, 0, 0, 10)))
    assert done.code == 2
    assert "four counts cannot show a pass" in done.err
    assert run("test", write("p.yaml", policy + case("fail", 1, 0, 9, 10))).code == 0
    assert run("test", write("p.yaml", policy + case("fail", 10, 0, 0, 10))).code == 1


def test_waivers_apply_as_of_the_date(run, write):
    waiver = "waivers: [{rule: r, until: 2030-01-01, owner: us, reason: soon}]\n"
    write(
        "p.yaml",
        HEAD + "rules: [{id: r, require: recall >= 0.9}]\n" + waiver + case("pass", 8, 0, 2, 10),
    )
    assert [run("test", "p.yaml", "--as-of", day).code for day in ("2030-01-01", "2030-01-02")] == [
        0,
        1,
    ]


def test_a_case_s_data_lies_beside_the_policy_and_is_not_pinned(run, write):
    write("team/cases/good.csv", ROWS)
    dataset = f"dataset: {{columns: [id, label, site], sha256: '{'0' * 64}'}}\n"
    write(
        "team/p.yaml",
        PINNED + dataset + "tests: [{name: good, data: cases/good.csv, expect: pass}]",
    )
    assert run("test", "team/p.yaml").code == 0


def test_unreadable_data_is_not_the_failure_that_a_case_expects(run, write):
    write("p.yaml", PINNED + "tests: [{name: bad, data: gone.csv, expect: fail}]")
    assert run("test", "p.yaml").code == 2


def test_every_policy_is_tried(run, write):
    write("good.yaml", HEAD + "rules: [recall >= 0.9]\n" + case("pass", 9, 0, 1, 9))
    done = run(
        "test",
        write("broken.yaml", "rulez: 1"),
        write("parent.yaml", "rules: [tp >= 1]"),
        "good.yaml",
    )
    assert done.code == 2
    assert done.out == "parent.yaml: no tests\ngood.yaml\n  pass  a case\n1 passed, 0 failed\n"


@pytest.mark.parametrize(
    ("rule", "given", "verdict"),
    [
        ("recall >= 0.9", "{tp: 5, fp: 5, fn: 0, tn: 0}", "fail"),
        ("fpr <= 0.1", "{tp: 0, fp: 0, fn: 5, tn: 5}", "fail"),
        ("{require: recall >= 0.9, per: site}", "{tp: 5, fp: 5, fn: 0, tn: 0}", "fail"),
        ("recall >= 0.5", "{tp: 3, fp: 5, fn: 2, tn: 0}", "pass"),
        ("recall >= 0.9", "{tp: 5, fp: 0, fn: 0, tn: 0}", "pass"),
        ("precision >= 0.9", "{tp: 5, fp: 0, fn: 0, tn: 0}", "inconclusive"),
    ],
)
@pytest.mark.parametrize("setting", ["threshold: 0.5", "columns: {prediction: said}"])
def test_given_counts_are_judged_as_rows_are(run, write, setting, rule, given, verdict):
    test = f"{{name: case, given: {given}, expect: {verdict}}}"
    assert (
        run(
            "test",
            write("p.yaml", f"positive_class: 1\n{setting}\nrules: [{rule}]\ntests: [{test}]"),
        ).code
        == 0
    )
