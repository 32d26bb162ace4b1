"""A first policy for a file, from its columns and labels."""

import json
import re
from pathlib import PurePath

import polars as pl

from evalpolicy.api.check import check
from evalpolicy.api.options import text_encoding
from evalpolicy.errors import DataError, PolicyError, Problem
from evalpolicy.io.preview import Column, preview
from evalpolicy.io.sources.source import Source
from evalpolicy.labels import label_key
from evalpolicy.policy import read_policy
from evalpolicy.words import listing, printable, quote

_LABEL = re.compile(r"label|truth|true|actual|target|obs|outcome|class$|diagnosis|^y$")
_OUTPUT = re.compile(r"score|prob|pred|logit|risk|conf|^p$|^p[_.]")
_NOT_A_SCORE = re.compile(r"^$|(^|[_ ])(id|index|row|weight|count|fold|n)$|^unnamed")
_FEW = 20

_TEMPLATE = """\
name: {name}
version: 0.1.0
positive_class: {positive}
{others}
# Check these: they were taken from the file's columns.
columns:
  label: {label}
  {role}: {output}
{direction}
# What does each error cost? Only the ratio matters. If you would put up with
# ten false alarms to catch one more case, a false negative costs 10.
costs:
  false_negative: 1
  false_positive: 1

# These limits are placeholders. Set yours from what the product needs:
#   recall              a miss is the expensive error
#   precision, fpr      a false alarm is the expensive error
#   average_precision   positives are rare, and the threshold is not settled
#   accuracy            only if the classes are balanced and errors cost alike
# `evalpolicy metrics` lists them all.
rules:
  - recall >= 0.5
  - precision >= 0.5
"""
_AUDIT = """\
name: {name}
version: 0.1.0
positive_class: {positive}
{others}
# Check this: the file seems to hold decisions, and no true labels.
columns:
  prediction: {label}

# The four-fifths rule: no group is selected at under 80% of the highest rate.
rules:
  - require: ratio(flag_rate) >= 0.8
    per: {output}
"""
_DIRECTION = """\
# Write negative if low scores mean the positive class.
higher_score_means: positive
"""


def yaml_scalar(text: str) -> str:
    if re.fullmatch(r"\w[\w.-]*", text) and text != "null":
        return text
    escaped = "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False))
    return escaped.replace("#", "\\x23")


def _label_column(columns: list[Column], positive: str) -> Column:
    holding = [column for column in columns if label_key(positive) in column.keys]
    if not holding:
        names = listing((quote(column.name) for column in columns), most=30)
        raise DataError(
            Problem(f"no column holds {quote(positive)}; the columns are {names}", "Check --positive-class.")
        )

    def fit(column: Column) -> tuple[bool, bool, bool, int]:
        key = label_key(column.name)
        return (
            not _NOT_A_SCORE.search(key),
            not _OUTPUT.search(key),
            bool(_LABEL.search(key)),
            -abs(len(column.keys) - 2),
        )

    # An id or an amount can hold a 1 too.
    holding = [
        column for column in holding if len(column.keys) <= _FEW or _LABEL.search(label_key(column.name))
    ] or holding

    return max(holding, key=fit)


def _output_column(columns: list[Column], label: Column, positive: str) -> tuple[str, Column] | None:
    rest = [column for column in columns if column is not label and not _NOT_A_SCORE.search(label_key(column.name))]

    def fit(column: Column) -> tuple[bool, bool, bool]:
        key, numbers = label_key(column.name), column.numbers
        in_unit = numbers is not None and numbers.is_between(0, 1).all()
        return label_key(positive) in re.split(r"[\W_]+", key), bool(_OUTPUT.search(key)), in_unit

    predicted = [column for column in rest if column.keys <= label.keys]
    scores = [column for column in rest if column.numbers is not None and column not in predicted]
    named = [column for column in predicted if _OUTPUT.search(label_key(column.name))]
    if scores and (any(fit(max(scores, key=fit))) or not named):
        return "score", max(scores, key=fit)
    return ("prediction", (named or predicted)[0]) if predicted else None


def _named(columns: list[Column], name: str) -> Column:
    return next((c for c in columns if label_key(c.name) == label_key(name)), Column(name, pl.Series(dtype=pl.String)))


def starter(data: str, positive: str, label: str | None, score: str | None, encoding: str) -> str:
    """The text of a policy that `check` accepts for this file."""
    source = Source(data, "data", encoding=text_encoding(encoding))
    if not label_key(positive) or source.spooled:
        raise PolicyError(Problem("init needs a file, and the label to catch", "Pass FILE --positive-class LABEL."))
    columns = preview(source.files)
    truth = _named(columns, label) if label else _label_column(columns, positive)
    found = ("score", _named(columns, score)) if score else _output_column(columns, truth, positive)
    if not (found or label or _LABEL.search(label_key(truth.name))):
        found = next((("per", c) for c in columns if c is not truth and 1 < len(c.keys) <= _FEW), None)
    if not found:
        raise DataError(Problem("no column holds scores or predicted labels", "Name it with --score."))
    role, output = found
    others = sorted(truth.keys - {label_key(positive), ""})
    placed = f"# The file also has {printable(listing(map(quote, others)))}.\nother_labels: negative\n"
    text = (_AUDIT if role == "per" else _TEMPLATE).format(
        name=yaml_scalar(PurePath(data).name.partition(".")[0].strip() or "policy"),
        positive=yaml_scalar(positive),
        others=placed if len(others) > 1 else "",
        label=yaml_scalar(truth.name),
        role=role,
        output=yaml_scalar(output.name),
        direction=_DIRECTION if role == "score" else "",
    )
    check(read_policy("policy.yaml", lambda _: text.encode()), data, encoding=encoding)
    return text
