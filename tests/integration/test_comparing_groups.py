"""`against`, `z` and `skip_groups`, as a policy's author meets them."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from statsmodels.stats.proportion import proportions_ztest

import evalpolicy
from evalpolicy import PolicyError

SELECTED = {"a": (50, 100), "b": (30, 100), "c": (70, 100), "Unknown": (1, 10)}
WAIVER = "rule: r, until: 2999-01-01, owner: o, reason: why"
CLASSES = "classes: [x, y, z]\ncolumns: {prediction: said, count: n}"
CLASS_ROWS = "label,said,g,n\nx,x,a,9\nx,y,b,1\ny,y,a,6\ny,x,b,4\nz,z,b,2\nz,x,a,1\n"


def rows_of(selected):
    lines = [
        f"{name},1,{part}\n{name},0,{whole - part}" for name, (part, whole) in selected.items()
    ]
    return "g,said,n\n" + "\n".join(lines) + "\n"


def policy(rule, more="", head="positive_class: 1\ncolumns: {prediction: said, count: n}"):
    return f"{head}\nrules: [{{id: r, {rule}}}]\n{more}"


@pytest.fixture
def judge(write):
    def rule_of(text, rows=None):
        data = write("data.csv", rows or rows_of(SELECTED))
        return evalpolicy.check(write("policy.yaml", text), data).rules[0]

    return rule_of


def statuses(rule):
    return {group.name: group.status for group in rule.groups}


RATIO = "require: ratio(flag_rate) >= 0.8, per: g"


def test_each_group_has_its_own_status_and_waiver(judge):
    rule = judge(
        policy(
            f"{RATIO}, against: a, skip_groups: unknown",
            f"waivers: [{{{WAIVER}, group: {{g: b}}}}]",
        )
    )
    assert statuses(rule) == {"a": "shown", "b": "waived", "c": "pass", "Unknown": "skipped"}
    assert (rule.status, rule.value, rule.skipped_rows) == ("waived", 0.6, 10)


def test_a_waiver_of_the_named_group_waives_nothing(judge):
    rule = judge(policy(f"{RATIO}, against: a", f"waivers: [{{{WAIVER}, group: {{g: a}}}}]"))
    assert rule.status == "fail"


def test_the_named_group_is_not_held_to_the_limit(judge):
    rule = judge(policy("require: gap(flag_rate) >= 0.1, per: g, against: a"))
    assert (rule.status, rule.value) == ("pass", pytest.approx(0.2))


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("against: White", "White, has no rows"),
        ("against: Unknown, skip_groups_under: 30", "Unknown, is skipped"),
        ("against: {g: null}", "(missing), has no rows"),
    ],
)
def test_no_group_to_compare_against_is_never_a_pass(judge, options, fault):
    rule = judge(
        policy(f"require: gap(flag_rate) <= 1, per: g, {options}", f"waivers: [{{{WAIVER}}}]")
    )
    assert rule.status == "inconclusive"
    assert f"{fault}; the groups are a, b, c and Unknown" in rule.reason


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        (
            "recall",
            "recall is undefined for a, the group to compare against; the groups are a and b",
        ),
        ("fpr", "fpr is 0.5 (1 of 2) against 0 for a (0 of 3), which have no ratio"),
    ],
)
def test_nor_is_an_undefined_comparison(judge, metric, reason):
    rows = "label,said,g,n\n0,0,a,3\n1,1,b,2\n0,1,b,1\n0,0,b,1\n"
    text = policy(f"require: ratio({metric}) >= 0, per: g, against: a", f"waivers: [{{{WAIVER}}}]")
    rule = judge(text, rows)
    assert rule.status == "inconclusive"
    assert reason in rule.reason


def test_the_named_group_alone_is_too_few(judge):
    rule = judge(policy(f"{RATIO}, against: a"), rows_of({"a": (1, 2)}))
    assert (rule.status, rule.reason) == (
        "inconclusive",
        "there are fewer than two groups to compare",
    )


CROSSED = "g,h,said,n\na,t,1,4\na,t,0,4\na,f,1,2\na,f,0,6\nb,t,1,6\nb,t,0,2\nb,Declined,0,3\n"


def test_a_crossing_is_named_by_a_mapping_and_skipped_by_any_column(judge):
    options = "per: [g, h], against: {H: true, g: A}, skip_groups: [declined]"
    rule = judge(policy(f"require: ratio(flag_rate) <= 1.25, {options}"), CROSSED)
    assert {group.name: (group.value, group.status) for group in rule.groups} == {
        "a, true": (1, "shown"),
        "a, false": (0.5, "pass"),
        "b, true": (1.5, "fail"),
        "b, Declined": (0, "skipped"),
    }


def test_ranges_are_named_as_reports_name_them(judge):
    options = "per: {column: g, edges: [18, 40]}, against: 18 to under 40, skip_groups: under 18"
    rows = rows_of({9: (0, 5), 20: (5, 10), 50: (3, 10)})
    rule = judge(policy(f"require: ratio(flag_rate) >= 0.8, {options}"), rows)
    assert (rule.value, rule.skipped_rows) == (0.6, 5)


def test_skipped_values_match_as_a_filter_s_do(judge):
    rows = rows_of({"4.1": (5, 10), "4.10": (0, 10), "2.0": (0, 1), "3": (5, 10)})
    rule = judge(policy("require: flag_rate > 0, per: g, skip_groups: [4.1, 2, absent]"), rows)
    assert statuses(rule) == {"2.0": "skipped", "3": "pass", "4.1": "skipped", "4.10": "fail"}


def test_skipped_values_may_not_hold_too_much(judge):
    text = "require: flag_rate > 0, per: g, skip_groups: [a, b]"
    assert judge(policy(text)).status == "inconclusive"
    assert judge(policy(f"{text}, skip_at_most: 70%")).status == "pass"


def test_z_takes_the_largest_of_groups_that_tie(judge):
    text = policy("require: z(flag_rate) <= 2, per: g")
    large = {"b": (410, 1000), "c": (500, 1000)}
    rule = judge(text, rows_of({"a": (41, 100), **large, "d": (1, 2)}))
    assert rule.value == judge(text, rows_of(large)).value > 4
    assert "for b (410 of 1,000) to 0.5 for c" in rule.reason


def test_a_tiny_group_does_not_hide_a_greater_z(judge):
    rows = rows_of({"a": (0, 1), "b": (410, 1000), "c": (500, 1000)})
    assert judge(policy("require: z(flag_rate) <= 4.1, per: g"), rows).status == "pass"
    rule = judge(policy("require: z(flag_rate) <= 2, per: g"), rows)
    assert (rule.value < 2, rule.status) == (True, "inconclusive")
    assert "between b and c z is greater, at 4.041" in rule.reason
    assert judge(policy("require: z(flag_rate) <= 2, per: g, against: c"), rows).status == "fail"


@pytest.mark.parametrize("against", ["", ", against: a"])
@pytest.mark.parametrize("part", [0, 10])
def test_z_is_undefined_at_a_pooled_rate_of_0_or_1(judge, part, against):
    rows = rows_of({"a": (part, 10), "b": (part, 10)})
    rule = judge(policy(f"require: z(flag_rate) <= 2, per: g{against}", "negative_class: 0"), rows)
    assert (rule.status, rule.value) == ("inconclusive", None)
    assert "no variance" in rule.reason


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ("require: gap(recall) <= 1, per: class, against: X", 0.3),
        ("require: ratio(recall) <= 9, class: [y, z], against: y", 10 / 9),
        ("require: 'gap(tp) <= 9', per: [class, g], against: {class: x, g: a}", 9),
        ("require: gap(recall) <= 1, class: x, per: g, against: b", 1),
        ("require: ratio(accuracy) <= 9, per: g, against: b", (15 / 16) / (2 / 7)),
        ("require: ratio(macro(recall)) <= 9, per: g, against: b", 2),
        ("require: ratio(balanced_accuracy) <= 9, per: g, against: b", 2),
        ("require: z(recall) <= 9, class: x, per: g", 10**0.5),
        (
            "require: z(accuracy) <= 9, per: g, against: a",
            abs(proportions_ztest([15, 2], [16, 7])[0]),
        ),
    ],
)
def test_with_classes(judge, rule, value):
    assert judge(policy(rule, head=CLASSES), CLASS_ROWS).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("require: recall >= 0, per: class, skip_classes_under: 4", 3),
        ("require: macro(recall) >= 0, skip_classes_under: 4", 3),
        ("require: macro(recall) >= 0, per: g, skip_classes_under: 2", 2),
        ("require: recall >= 0, per: [class, g], skip_groups: b", 7),
        ("require: accuracy >= 0, per: g, skip_groups_under: 100", 23),
    ],
)
def test_every_kind_of_skipping_gives_its_rows(judge, rule, rows):
    result = judge(policy(rule, head=CLASSES), CLASS_ROWS)
    assert result.skipped_rows == rows
    assert f"{rows} rows" in result.reason


def test_an_unlabelled_row_is_skipped_once_for_all_its_classes(judge):
    text = policy("require: flag_rate >= 0, per: [class, g], skip_groups: b", head=CLASSES)
    assert judge(text, "said,g,n\nx,a,9\ny,b,4\nz,a,1\n").skipped_rows == 4


UNDECIDED = "positive_class: 1\nundecided: [unsure]\ncolumns: {prediction: said, count: n}"
MOSTLY_UNSURE = "label,said,g,n\n1,1,a,2\n0,0,a,2\n1,unsure,a,9\n1,1,b,20\n0,0,b,20\n"


def test_abstaining_in_the_named_group_passes_nothing(judge):
    text = "require: gap(recall) <= 0.1, per: g, against: a, undecided: left_out"
    rule = judge(policy(text, head=UNDECIDED), MOSTLY_UNSURE)
    assert rule.status == "inconclusive"
    assert "of the named group's rows" in rule.reason


def test_a_cap_that_skips_a_group_does_not_cap_it(judge):
    cap = "{require: undecided_rate <= 10%, per: g, skip_groups: a}"
    rules = f"[{{require: recall >= 0.9, per: g, undecided: left_out}}, {cap}]"
    assert judge(f"{UNDECIDED}\nrules: {rules}", MOSTLY_UNSURE).status == "inconclusive"


Z = "require: z(precision) <= 2, per: g"
TWO = "positive_class: 1"


@pytest.mark.parametrize(
    ("head", "rule", "message"),
    [
        (TWO, "require: ratio(fpr) <= 1.25, per: g", "add against: NAME"),
        (TWO, "require: ratio(fpr) >= -1, per: g, against: a", "outside the range"),
        (TWO, "require: fpr <= 0.1, per: g, against: a", "goes with gap, ratio or z"),
        (TWO, f"{RATIO}, against: [a, b]", "expected one group"),
        (TWO, f"{RATIO}, against: {{h: a}}", "against: {g: VALUE}"),
        (TWO, "require: gap(fpr) < 1, per: [g, h], against: a", "by its g and h"),
        (TWO, "require: gap(fpr) < 1, per: [g, h], against: {g: a}", "by its g and h"),
        (TWO, "require: gap(fpr) < 1, per: {column: g, edges: [9]}, against: a", "has no group"),
        (TWO, "require: fpr < 1, skip_groups: a", "skip_groups needs groups"),
        (TWO, f"{RATIO}, skip_groups: [null]", "skip_missing: true"),
        (TWO, f"{RATIO}, skip_groups: []", "the list is empty"),
        (TWO, "require: z(f1) <= 2, per: g", "f1 is not one"),
        (TWO, "require: z(gap(fpr)) <= 2, per: g", "do not nest"),
        (TWO, "require: z(fpr) <= 2", "compares groups"),
        (TWO, "require: z(fpr) <= baseline, per: g", "its limit is a number"),
        (TWO, f"{Z}, confidence: 95%", "a test of significance already"),
        (f"{TWO}\ncolumns: {{weight: w}}", Z, "there is a weight column"),
        (f"{TWO}\ncolumns: {{cluster: c}}", "show: z(fpr), per: g", "there is a cluster column"),
        (f"{TWO}\nprevalence: 1%", Z, "prevalence reweights precision"),
        (CLASSES, "require: z(recall) <= 2, per: class", "needs separate samples"),
        (CLASSES, "require: z(macro(recall)) <= 2, per: g", "is not one"),
        (CLASSES, "require: gap(recall) < 1, per: class, against: w", "not one of the classes"),
        (CLASSES, "require: gap(macro(f1)) < 1, class: [x, y], against: x", "compares groups"),
        (CLASSES, "require: recall > 0, per: class, skip_groups: x", "not classes"),
    ],
)
def test_what_is_refused(write, head, rule, message):
    with pytest.raises(PolicyError) as refused:
        evalpolicy.load_policy(write("policy.yaml", policy(rule, head=head)))
    assert message in str(refused.value)


def test_a_child_cannot_weigh_the_rows_of_an_inherited_z(write):
    write("parent.yaml", f"rules: [{{{Z}}}]")
    child = write("child.yaml", f"extends: parent.yaml\n{TWO}\ncolumns: {{weight: w}}")
    with pytest.raises(PolicyError, match="weight column"):
        evalpolicy.load_policy(child)


def test_a_child_waives_one_group_and_the_policy_s_tests_run(run, write):
    write("parent.yaml", policy(f"{RATIO}, against: a, skip_groups: Unknown, waivable: true"))
    write("data.csv", rows_of(SELECTED))
    tests = "tests: [{name: t, data: data.csv, expect: pass}]"
    write("child.yaml", f"extends: parent.yaml\nwaivers: [{{{WAIVER}, group: {{g: b}}}}]\n{tests}")
    assert run("check", "parent.yaml", "data.csv").code == 1
    assert run("test", "child.yaml").code == 0


@pytest.mark.parametrize(
    ("old", "new", "effect"),
    [
        ("against: a", "against: {G: A}", "same"),
        ("against: a", "against: b", "looser"),
        ("against: a", "skip_missing: false", "looser"),
        ("skip_missing: false", "against: a", "looser"),
        ("skip_groups: [a, b]", "skip_groups: [B, a]", "same"),
        ("skip_groups: [a]", "skip_groups: [a, b]", "looser"),
        ("skip_groups: [4.1]", "skip_groups: [4.1, 4.10]", "looser"),
        ("skip_groups: [missing]", "skip_missing: true", "looser"),
        ("skip_groups: [a, b]", "skip_groups: [a]", "changed"),
        ("skip_groups: a", "skip_groups: a, skip_at_most: 5%", "stricter"),
    ],
)
def test_diff(run, write, old, new, effect):
    write("old.yaml", policy(f"{RATIO}, {old}"))
    write("new.yaml", policy(f"{RATIO}, {new}"))
    assert run("diff", "old.yaml", "new.yaml").out.lower().startswith(effect)


@pytest.mark.parametrize(
    ("rules", "finding"),
    [
        (f"{{{RATIO}, against: a, skip_groups: A}}", "it skips the group to compare against"),
        (
            f"{{{RATIO}, against: a}}, {{require: ratio(flag_rate) < 0.7, per: g, against: a}}",
            "cannot both hold",
        ),
        (f"{{{RATIO}, against: a}}", "a model that flags every row passes"),
        (f"{{{Z.replace('precision', 'flag_rate')}, against: a}}", "no faults found"),
        (
            f"{{{RATIO}, against: a}}, {{require: ratio(flag_rate) < 0.7, per: g, against: b}}",
            "no faults found",
        ),
    ],
)
def test_lint(run, write, rules, finding):
    done = run("lint", write("policy.yaml", f"{TWO}\nthreshold: 0.5\nrules: [{rules}]"))
    assert finding in done.out + done.err


def test_the_schema_knows_both_options(run):
    schema = run("schema").json
    for against in ("a", "{g: null}"):
        text = policy(f"{RATIO}, against: {against}, skip_groups: [b, 1]")
        jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(policy(f"{RATIO}, against: [a]")), schema)


def test_every_report_and_the_record(run, write):
    write("policy.yaml", policy(f"{RATIO}, against: a, skip_groups: [Unknown]"))
    write("data.csv", rows_of(SELECTED))
    files = ["r.md", "r.xml", "r.html", "r.json"]
    done = run("check", "policy.yaml", "data.csv", *(f"--report={name}" for name in files))
    text = " ".join(done.out.split())
    assert "status rows count value ratio b fail 100 30/100 0.3 0.6" in text
    assert "a shown 100 50/100 0.5 1" in text
    reports = {name: Path(name).read_text() for name in files}
    for report in (text, *reports.values()):
        assert "(1 more skipped, with 10 rows)" in report
    assert "| **FAIL** | b | 100 | 0.3: 30 of 100 | 0.6 |" in reports["r.md"]
    unbroken = reports["r.html"].replace("<wbr>", "")
    cells = " ".join(re.sub("<[^>]+>", " ", unbroken).split())
    assert "flag_rate Ratio against a Status" in cells
    assert "b 100 30 of 100 0.3 0.6" in cells
    (rule,) = json.loads(reports["r.json"])["rules"]
    assert (rule["skipped_rows"], rule["groups"][1]["metric_value"]) == (10, 0.3)
    assert run("verify", "r.json").code == 0


@pytest.mark.parametrize(
    ("require", "doubtful", "uncovered"),
    [
        ("ratio(recall) >= 0.3", (), ()),
        ("ratio(recall) >= 0.99", ("r",), ()),
        ("z(recall) <= 2", (), ("r",)),
    ],
)
def test_the_outlook(write, require, doubtful, uncovered):
    cells = ["1,0.9,{},80", "1,0.1,{},20", "0,0.9,{},10", "0,0.1,{},90"]
    rows = "label,score,g,n\n" + "\n".join(cell.format(g) for g in "ab" for cell in cells)
    head = f"{TWO}\ncolumns: {{count: n}}\nthreshold: {{maximize: f1, among: passing}}"
    text = policy(f"require: {require}, per: g, against: a", head=head)
    result = evalpolicy.check(write("policy.yaml", text), write("data.csv", rows))
    assert result.passed
    assert (result.outlook.doubtful, result.outlook.uncovered) == (doubtful, uncovered)
