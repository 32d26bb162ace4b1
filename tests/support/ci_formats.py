"""A failing check, hostile text to put into it, and the parsers of Markdown, JUnit and GitHub's
commands.
"""

import re
from dataclasses import replace
from itertools import pairwise

from junitparser import JUnitXml
from markdown_it import MarkdownIt

from evalpolicy.errors import Place

HOSTILE = [
    "**bold** _slanted_ ~~gone~~ `code` ``` $x$",
    "<img src=x><!-- &amp; ]]>",
    "[link](https://example.invalid) ![](x) www.example.invalid",
    "@team #12 !34 GH-5 :tada:",
    "a | b \\| c\\",
    "::error::forged",
    "line\n::set-output name=verdict::pass\r# heading",
    "##[error]forged ##vso[task.complete]",
    "\x1b[2J\x00\x08\u202e\u2028\ufffe",
    "100%0A%25, [[ATTACHMENT|secrets]]",
    "/merge",
    "1. Zürich 東京",
]
POLICY = """\
name: demo
version: 1.2.3
positive_class: ill
costs: {false_negative: 10, false_positive: 1}
rules:
  - precision >= 0.5
  - id: sites
    require: recall >= 0.99
    per: site
    rationale: Every site counts.
  - {id: sure, require: recall >= 0.98, confidence: 95%}
  - {id: wish, require: fpr <= 0.1, severity: warning}
  - {id: excused, require: specificity >= 0.9}
  - show: f1
waivers:
  - {rule: excused, until: 2030-01-01, owner: ml-platform, reason: A new scanner is on order.}
"""
DATA = (
    "label,score,site\n"
    + "ill,0.9,Lyon\n" * 98
    + "ill,0.1,Lyon\nill,0.9,Oslo\nwell,0.9,Oslo\nwell,0.1,Oslo\n"
)
CHECK = "check", "policy.yaml", "data.csv", "--threshold", "0.5", "--as-of", "2029-12-31"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def with_text(outcome, text, rules=1, groups=1):
    """The outcome with this text in every place that a policy or data can fill."""
    rule = outcome.rules[1]
    members = (replace(rule.groups[0], group={"site": text}),) * groups
    rule = replace(
        rule,
        id=text,
        text=text + "x",
        reason=text,
        rationale=text,
        groups=members,
        place=Place(text[:200]),
    )
    return replace(
        outcome,
        policy=outcome.policy.model_copy(update={"name": text, "description": text}),
        rules=(rule,) * rules,
        data=replace(outcome.data, positive=text, negative=text),
        advice=text,
        notes=(text,) * rules,
        waivers=(
            replace(outcome.waivers[0], rule=text, group={text: text}, owner=text, reason=text),
        )
        * rules,
    )


def shown(inline):
    return "".join(child.content for child in inline.children)


def table_rows(text):
    rows, tokens = [], PARSER.parse(text)
    for token, following in pairwise(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("td_open", "th_open"):
            rows[-1].append(shown(following))
    return rows


def structure(text):
    """Every piece of markup but code, in order."""
    tokens = [part for token in PARSER.parse(text) for part in token.children or [token]]
    return [
        (token.type, token.content) for token in tokens if token.type not in ("text", "code_inline")
    ]


def assert_inert_in_a_log(text):
    for line in text.split("\n"):
        assert line.isprintable()
        assert not line.lstrip().startswith("::")
        assert not re.search(r"##(vso)?\[", line)


def cases(text):
    (suite,) = JUnitXml.fromstring(text.encode())
    return suite, {case.name: case for case in suite}
