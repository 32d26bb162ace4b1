"""Whether an edit makes a policy stricter or looser, and how the change is worded."""

import pytest

from evalpolicy.policy import read_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

FIXED = "positive_class: 1\nthreshold: 0.5\n"
COSTS = "costs: {false_negative: 9, false_positive: 1}\n"
SITE = "require: recall >= 0.9, per: site"
SKIPS = f"{SITE}, skip_missing: true"


def changes(old, new):
    return compare(
        *(
            read_policy("p.yaml", lambda _, t=t: t.encode(), may_be_incomplete=True)
            for t in (old, new)
        )
    )


def effects(old, new):
    """Of the change, and of taking it back."""
    return f"{overall(changes(old, new))} {overall(changes(new, old))}"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("recall >= 0.99, precision >= 0.7", "ppv ≥ 70%, fnr <= 0.01", "same same"),
        ("specificity > 0.93", "fpr < 0.07", "same same"),
        ("recall >= 0.9", "recall >= 0.9, recall >= 0.8", "same same"),
        ("recall >= 0.9", "{id: a, require: recall >= 0.9, rationale: Why.}", "same same"),
        ("recall >= 0.9", "recall >= 0.91", "stricter looser"),
        ("recall >= 0.9", "recall > 0.9", "stricter looser"),
        ("recall > 0.9", "fnr <= 0.09", "stricter looser"),
        ("recall > 0.9", "recall >= 0.9000000000001", "looser looser"),
        ("recall >= 0.9", "recall <= 0.9", "looser looser"),
        (
            "{require: f1 > 0, where: {v: '4.1'}}",
            "{require: f1 > 0, where: {v: '4.10'}}",
            "looser looser",
        ),
        ("recall >= 0.9", "recall >= 0.9, f1 >= 0.5", "stricter looser"),
        ("fbeta(2) >= 0.9", "fbeta(3) >= 0.9", "looser looser"),
        ("recall >= baseline - 0.01", "fnr <= baseline + 0.01", "same same"),
        ("recall >= baseline - 0.01", "fnr <= baseline - 0.01", "stricter looser"),
        ("recall >= baseline * 0.9", "fnr <= baseline * 0.9", "stricter looser"),
        ("recall >= baseline * 0.9", "fnr <= baseline * 1.1", "looser looser"),
        ("recall >= baseline * 0.9", "recall >= baseline", "stricter looser"),
        ("recall > baseline * 0.9", "recall >= baseline * 0.95", "looser looser"),
        ("mcc >= baseline", "mcc >= baseline * 1", "stricter looser"),
        ("recall >= baseline", "recall >= 1", "looser looser"),
        (
            "{require: gap(recall) <= 0.1, per: g}",
            "{require: gap(fnr) <= 0.1, per: G}",
            "same same",
        ),
        (
            "{require: ratio(recall) >= 0.8, per: g}",
            "{require: ratio(fnr) >= 0.8, per: g}",
            "looser looser",
        ),
        ("{require: f1 > 0.5, per: [a, b]}", "{require: f1 > 0.5, per: [b, a]}", "same same"),
        ("recall >= 0.9", f"{{{SITE}}}", "looser looser"),
        (f"{{{SITE}, where: {{c: [DE, FR]}}}}", f"{{{SITE}, where: {{C: [fr, de]}}}}", "same same"),
        (f"{{{SITE}, where: {{c: [DE, FR]}}}}", f"{{{SITE}, where: {{c: DE}}}}", "looser looser"),
        (f"{{{SITE}}}", f"{{{SITE}, confidence: 90%}}", "stricter looser"),
        (
            f"{{{SITE}, confidence: 95%}}",
            f"{{{SITE}, confidence: 95% two-sided}}",
            "stricter looser",
        ),
        (f"{{{SITE}, confidence: 97.5%}}", f"{{{SITE}, confidence: 95% two-sided}}", "same same"),
        (f"{{{SITE}}}", f"{{{SITE}, skip_groups_under: 30}}", "looser changed"),
        (f"{{{SITE}}}", f"{{{SITE}, skip_groups_under: 1}}", "same same"),
        (f"{{{SITE}}}", f"{{{SITE}, skip_missing: true}}", "looser changed"),
        (
            f"{{{SITE}, skip_groups_under: 30}}",
            f"{{{SITE}, skip_groups_under: 2%}}",
            "looser looser",
        ),
        (f"{{{SKIPS}}}", f"{{{SKIPS}, skip_at_most: 80%}}", "looser stricter"),
        (f"{{{SKIPS}}}", f"{{{SKIPS}, skip_at_most: 0.5}}", "same same"),
        (f"{{{SKIPS}, skip_at_most: 0%}}", f"{{{SKIPS}}}", "looser stricter"),
        (f"{{{SKIPS}, skip_at_most: 10%}}", f"{{{SITE}}}", "changed looser"),
        # The added error has an easier limit than the first, but is inconclusive sooner.
        (
            f"{{{SKIPS}}}, "
            f"{{require: recall > 0, per: site, skip_missing: true, skip_at_most: 9%, severity: warning}}",
            f"{{{SKIPS}}}, "
            f"{{require: recall > 0, per: site, skip_missing: true, skip_at_most: 9%}}",
            "stricter looser",
        ),
        (f"{{{SITE}}}", f"{{{SITE}, waivable: true}}", "looser stricter"),
        (f"f1 > 0, {{{SITE}}}", f"f1 > 0, {{{SITE}, severity: warning}}", "looser stricter"),
        ("f1 > 0", "f1 > 0, {require: recall > 0.5, severity: warning}, {show: mcc}", "same same"),
        ("f1 > 0", "f1 > 0, {show: f1, per: site}", "same looser"),
        ("f1 > 0", "f1 > 0, {show: brier}", "same looser"),
        ("f1 > 0", "f1 > 0, {require: f1 >= baseline, severity: warning}", "same looser"),
        (f"{{{SITE}}}", f"{{{SITE}}}, {{show: f1, where: {{site: {{above: 1}}}}}}", "same looser"),
        ("flag_rate <= 0.1", "flag_rate <= 0.1, {show: recall}", "same looser"),
    ],
)
def test_rules(old, new, expected):
    assert effects(f"{FIXED}rules: [{old}]", f"{FIXED}rules: [{new}]") == expected


def waived(waiver, require="recall >= 0.9"):
    waivers = f"waivers: [{{rule: a, owner: o, reason: r, {waiver}}}]" if waiver else ""
    return f"{FIXED}rules: [{{id: a, require: {require}, per: [site, sex]}}]\n{waivers}"


PAST = "until: 2001-01-01"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", PAST),
        (PAST, "until: 2001-01-02"),
        (f"{PAST}, limit: 0.8", PAST),
        (f"{PAST}, limit: 0.8", f"{PAST}, limit: 0.7"),
        (f"{PAST}, group: {{site: Lyon}}", PAST),
        (f"{PAST}, group: {{site: Lyon, sex: f}}", f"{PAST}, group: {{Site: lyon}}"),
    ],
)
def test_a_new_longer_wider_or_lower_waiver_is_looser_whatever_the_date(old, new):
    assert effects(waived(old), waived(new)) == "looser stricter"


def test_a_waivers_limit_is_read_by_its_rule():
    old = waived(f"{PAST}, limit: 0.8")
    assert effects(old, waived(f"{PAST}, limit: 0.2", "fnr <= 0.1")) == "same same"
    assert effects(old, waived(f"{PAST}, limit: 0.8", "fnr <= 0.1")) == "looser stricter"


def test_a_waiver_moved_to_another_rule_by_swapping_ids_is_looser():
    text = FIXED + "rules: [{id: %s, require: f1 > 0.5}, {id: %s, require: mcc > 0.5}]\n"
    text += f"waivers: [{{rule: a, owner: o, reason: r, {PAST}}}]"
    assert effects(text % ("a", "b"), text % ("b", "a")) == "looser looser"


def summaries(old, new):
    return [f"{change.effect}: {change.summary}" for change in changes(old, new)]


@pytest.mark.parametrize("severity", ["error", "warning"])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("owner: o", "owner: p", "changed: waiver a until 2001-01-01: its owner 'o' became 'p'"),
        ("reason: r", "reason: s", "same: waiver a until 2001-01-01: its reason 'r' became 's'"),
        ("id: a", "id: a, rationale: Why.", "same: a: its rationale none became 'Why.'"),
    ],
)
def test_an_edited_owner_reason_or_rationale_is_printed_with_both_values(
    severity, old, new, expected
):
    policy = waived(PAST, f"recall >= 0.9, severity: {severity}").replace(
        "rules: [", "rules: [auc > 0.5, "
    )
    assert summaries(policy, policy.replace(old, new)) == [expected]


def test_a_waivers_owner_and_reason_are_not_hidden_by_another_change():
    old = waived(PAST)
    new = old.replace("0.9", "0.95").replace("owner: o, reason: r", "owner: p, reason: s")
    assert [change.effect for change in changes(old, new)] == ["changed", "stricter", "same"]


def test_waivers_may_be_reordered_but_not_swap_owners():
    def policy(*waivers):
        listed = [
            f"{{rule: a, group: {{site: {site}}}, owner: {who}, reason: r, {PAST}}}"
            for site, who in waivers
        ]
        return f"{waived('')}waivers: [{', '.join(listed)}]"

    old = policy(("Lyon", "ann"), ("Oslo", "bob"))
    assert changes(old, policy(("Oslo", "bob"), ("Lyon", "ann"))) == ()
    assert effects(old, policy(("Lyon", "bob"), ("Oslo", "ann"))) == "changed changed"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("require: f1 > 0.9", "require: f1 > 0.1", "f1 > 0.9 became f1 > 0.1"),
        (
            "id: w, require: f1 > 0.9",
            "id: w, require: mcc > 0.1",
            "w (f1 > 0.9) became w (mcc > 0.1)",
        ),
        (f"id: w, {SITE}", f"id: w, {SITE}, waivable: true", "w: waivable false became true"),
    ],
)
def test_an_edited_warning_is_printed_with_both_values(old, new, expected):
    policy = FIXED + "rules: [auc > 0.5, {%s, severity: warning}]"
    assert f"same: warning edited: {expected}" in summaries(policy % old, policy % new)


def test_a_warnings_waiver_is_printed_with_both_values():
    old = waived(PAST, "recall >= 0.9, severity: warning").replace(
        "rules: [", "rules: [auc > 0.5, "
    )
    expected = "same: a: its waivers 'a until 2001-01-01' became 'a until 2002-01-01'"
    assert summaries(old, old.replace("2001", "2002")) == [expected]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (COSTS, COSTS + "threshold: cheapest", "same same"),
        (
            "threshold: 0.5",
            "threshold: 50%\nbaseline_threshold: 0.5\nother_labels: error",
            "same same",
        ),
        (
            "columns: {score: P}",
            "columns: {score: p}\nname: other\ndescription: Words.",
            "same same",
        ),
        (COSTS, COSTS + "threshold: cheapest_passing", "changed changed"),
        (COSTS, COSTS.replace("9", "90"), "changed changed"),
        (COSTS, "threshold: 0.5", "changed changed"),
        ("", "where: {age: {above: 1}}", "changed changed"),
        ("", "columns: {weight: w}", "changed changed"),
        ("", "prevalence: 1%", "changed changed"),
        ("", "unlabelled: negative", "changed changed"),
        ("", "higher_score_means: negative", "changed changed"),
        ("", f"dataset: {{columns: [label], sha256: {'a' * 64}}}", "changed changed"),
    ],
)
def test_settings(old, new, expected):
    head = "positive_class: 1\nrules: [recall >= 0.9]\n"
    assert effects(head + old, head + new) == expected


def test_dropping_the_only_use_of_a_threshold_drops_beats_chance():
    old, new = (
        "positive_class: 1\nrules: [auc > 0.6, {show: f1}]",
        "positive_class: 1\nrules: [auc > 0.6]",
    )
    assert [(change.effect, change.summary) for change in changes(old, new)] == [
        ("looser", "the policy no longer requires a threshold"),
        ("same", "shown metric removed: show f1"),
    ]
