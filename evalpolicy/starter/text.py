"""A draft as YAML, with comments that say what is left to decide."""

from evalpolicy.policy.yaml_syntax import yaml_flow, yaml_scalar
from evalpolicy.starter.draft import Draft, Kind
from evalpolicy.words import printable

_DIRECTION = """\
# Write negative if low scores mean the positive class.
higher_score_means: positive
"""
_COSTS = """\
# What does each error cost? Only the ratio matters. If you would put up with
# ten false alarms to catch one more case, a false negative costs 10.
costs:
  false_negative: 1
  false_positive: 1
"""
_CONFIDENCE = """\
# A rule passes only if these rows show that it holds beyond chance.
confidence: 95%
"""
_RULES = {
    Kind.TWO_CLASSES: """\
# These limits are placeholders. Set yours from what the product needs:
#   recall              a miss is the expensive error
#   precision, fpr      a false alarm is the expensive error
#   average_precision   positives are rare, and the threshold is not settled
#   accuracy            only if the classes are balanced and errors cost alike
# `evalpolicy metrics` lists them all.
rules:
  - recall >= 0.5
  - precision >= 0.5
""",
    Kind.SEVERAL_CLASSES: """\
# These limits are placeholders. Set yours from what the product needs. The
# second keeps a rare class from hiding behind the common ones.
rules:
  - accuracy >= 0.5
  - {require: recall >= 0.5, per: class}
  - show: macro(f1)
""",
    Kind.SEVERAL_LABELS: """\
# These limits are placeholders. Set yours from what the product needs.
rules:
  - {require: recall >= 0.5, per: class}
  - {require: precision >= 0.5, per: class}
  - show: macro(f1)
""",
    Kind.AUDIT: """\
# The four-fifths rule: no group is selected at under 80% of the highest rate.
rules:
""",
}


def _columns(draft: Draft) -> str:
    heading = "Check these: they were taken from the file's columns."
    if draft.kind is Kind.AUDIT:
        heading = "Check this: the file seems to hold decisions, and no true labels."
    lines = [f"# {printable(comment)}" for comment in (heading, *draft.notes)]
    lines.append("columns:")
    lines += [f"  {role}: {yaml_flow(place)}" for role, place in draft.columns.items()]
    text = "\n".join(lines) + "\n"
    if "score" in draft.columns:
        text += _DIRECTION
    return text


def policy_text(draft: Draft, name: str, *, with_confidence: bool = True) -> str:
    """The whole file."""
    heading = f"name: {yaml_scalar(name)}\nversion: 0.1.0\n"
    heading += "".join(f"{key}: {yaml_flow(value)}\n" for key, value in draft.settings.items())
    rules = _RULES[draft.kind] + "".join(
        f"  - require: ratio(flag_rate) >= 0.8\n    per: {yaml_scalar(column)}\n"
        for column in draft.groups
    )
    paragraphs = [heading, _columns(draft)]
    if draft.kind in (Kind.TWO_CLASSES, Kind.SEVERAL_LABELS):
        paragraphs.append(_COSTS)
    if with_confidence:
        paragraphs.append(_CONFIDENCE)
    return "\n".join([*paragraphs, rules])
