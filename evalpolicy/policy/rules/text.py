"""A rule in words, with its options. A rule that has no id goes by this text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalpolicy.metrics import Counting
from evalpolicy.policy.keys.filters import describe
from evalpolicy.words import counted, percentage

if TYPE_CHECKING:
    from evalpolicy.policy.rules import Rule

COUNTING_IN_WORDS: dict[Counting, str] = {
    "wrong": "as wrong",
    "positive": "as positive",
    "negative": "as negative",
    "left_out": "left out",
}


def skipping_in_words(rule: "Rule") -> list[str]:
    """A phrase for each of its options that say which groups are skipped."""
    skipping = []
    if rule.skip_groups:
        skipping.append(f"skipping [{', '.join(rule.skip_groups)}]")
    if rule.skip_groups_under:
        skipping.append(f"skipping groups under {rule.skip_groups_under}")
    if rule.skip_classes_under:
        skipping.append(f"skipping classes under {counted(rule.skip_classes_under, 'row')}")
    if rule.skip_missing:
        skipping.append("skipping missing")
    if rule.skip_at_most is not None:
        skipping.append(f"skipping at most {percentage(rule.skip_at_most)}")
    return skipping


def text_with(rule: "Rule", skipping: Sequence[str]) -> str:
    """Its text, with these phrases for what it skips."""
    if rule.require:
        parts = [rule.require.text]
    else:
        parts = [f"show {rule.show}"]
    if rule.classes:
        parts.append(f"for {', '.join(rule.classes)}")
    if rule.per:
        parts.append(f"per {', '.join(map(str, rule.per))}")
    if rule.against:
        parts.append(f"against {rule.against}")
    if rule.where:
        parts.append(f"where {describe(rule.where)}")
    parts += skipping
    if rule.undecided:
        parts.append(f"with undecided {COUNTING_IN_WORDS[rule.undecided]}")
    if rule.confidence:
        parts.append(f"at {rule.confidence} confidence")
    return " ".join(part for part in parts if part)
