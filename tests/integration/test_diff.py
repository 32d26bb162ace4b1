"""`diff` on two files."""

import pytest
from markdown_it import MarkdownIt

FIXED = "positive_class: 1\nthreshold: 0.5\n"


@pytest.fixture
def diff(run, write):
    write("data.csv", "label,score\n1,0.9\n1,0.1\n0,0.1\n")

    def diff(new, *options, version="1.2.0"):
        write("old.yaml", f"name: p\nversion: 1.2.0\n{FIXED}rules: [recall >= 0.9]")
        write("new.yaml", f"name: p\nversion: {version}\n{FIXED}rules: [{new}]")
        return run("diff", "old.yaml", "new.yaml", *options)

    return diff


@pytest.mark.parametrize(
    ("rule", "version", "code", "strict_code"),
    [
        ("fnr <= 0.1", "1.2.0", 0, 0),
        ("fnr <= 0.1", "1.2.1", 0, 0),
        ("fnr <= 0.1", "1.1.9", 1, 1),
        ("fnr <= 0.1", "null", 1, 1),
        ("recall >= 0.95", "1.2.0", 1, 1),
        ("recall >= 0.95", "1.10.0", 0, 0),
        ("recall >= 0.5", "1.3.0", 1, 1),
        ("recall >= 0.5", "null", 1, 1),
        ("recall >= 0.5", "2", 0, 1),
        ("recall >= 50", "2", 2, 2),
    ],
)
def test_exit_codes(diff, rule, version, code, strict_code):
    assert (diff(rule, version=version).code, diff(rule, "--strict", version=version).code) == (
        code,
        strict_code,
    )


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ("2.0.0", "1.9.0", "a version may not fall, so keep 2.0.0 or raise it"),
        ("2.0.0", "null", "a version may not be removed, so keep 2.0.0 or raise it"),
        ("0.0.0", "null", "a version may not be removed, so keep 0.0.0 or raise it"),
        ("null", "null", None),
        ("null", "0.0.0", None),
    ],
)
def test_a_version_never_falls_or_vanishes(run, write, old, new, objection):
    write("old.yaml", f"version: {old}\n{FIXED}rules: [recall >= 0.9]")
    write("new.yaml", f"version: {new}\n{FIXED}rules: [recall >= 0.9]")
    assert run("diff", "old.yaml", "new.yaml", "--format", "json").json["objection"] == objection


def test_a_dataset_with_no_id_is_still_read(run, write):
    pinned = f"{FIXED}rules: [recall >= 0.9]\ndataset: {{columns: [label], sha256: {'a' * 64}}}\n"
    write("old.yaml", f"version: 1.0.0\n{pinned}")
    write(
        "new.yaml",
        f"version: 2.0.0\ncolumns: {{id: id}}\n{pinned.replace('[label]', '[id, label]')}",
    )
    done = run("diff", "old.yaml", "new.yaml", "--format", "json")
    assert (done.code, done.json["effect"]) == (0, "changed")


def test_text(diff):
    assert diff("f1 > 0.1, recall >= 0.5", "--data", "data.csv").out.splitlines()[:4] == [
        "LOOSER  old.yaml to new.yaml (version 1.2.0)",
        "  looser    recall >= 0.9 became recall >= 0.5",
        "  stricter  rule added: f1 > 0.1",
        "  On this data the old policy gives FAIL and the new one PASS. "
        "The model passes only because the policy changed.",
    ]


def test_json(diff):
    record = diff("recall >= 0.6", "--data", "data.csv", "--format", "json").json
    assert (record["effect"], record["accepted"]) == ("looser", False)
    assert record["changes"] == [
        {"effect": "looser", "summary": "recall >= 0.9 became recall >= 0.6"}
    ]
    assert record["objection"] == "a looser policy needs a higher major version, such as 2.0.0"
    assert [record["verdicts"][key] for key in ("old", "new", "passes_only_by_change")] == [
        "fail",
        "fail",
        False,
    ]


@pytest.mark.parametrize(
    "options",
    [
        ["--data", "gone.csv"],
        ["--data", "-"],
        ["--threshold", "0.5"],
        ["--data", "data.csv", "--as-of", "x"],
        ["x"],
    ],
)
def test_what_cannot_be_evaluated_exits_2(diff, options):
    assert diff("recall >= 0.9", *options).code == 2


def test_a_policys_text_stays_text(diff):
    rules = (
        'recall >= 0.9, {require: f1 > 0, id: "<img src=x>|[a](b)\\n::error::x ##[group] \\e[31m"}'
    )
    text, markdown = diff(rules).out, diff(rules, "--format", "markdown").out
    assert not any(
        danger in output for danger in ("\n::", "##[", "\x1b") for output in (text, markdown)
    )
    html = MarkdownIt("commonmark", {"html": True}).enable("table").render(markdown)
    assert ("<img" in html, "<a " in html, html.count("<td>")) == (False, False, 2)
    assert "&lt;img src=x&gt;|" in html and "[a](b)" in html


@pytest.mark.parametrize(
    ("old", "new", "effect"),
    [
        ("cost < 2e-15", "cost <= 1e-15", "stricter"),
        ("cost < 1e-15", "cost <= 1e-15", "looser"),
        ("cost < 1", "cost <= 0.9999999999999", "looser"),
        ("tp > 2000000000000", "tp >= 2000000000001", "stricter"),
    ],
)
def test_diff_allows_for_the_same_tolerance(run, write, old, new, effect):
    policy = "positive_class: 1\ncosts: {false_negative: 1, false_positive: 1}\nrules: [%s]"
    assert (
        effect
        in run("diff", write("old.yaml", policy % old), write("new.yaml", policy % new)).out.lower()
    )
