"""How `diff` names rules, and reports edits to their prose."""

from collections.abc import Iterator

from evalpolicy.policy import Rule
from evalpolicy.review.changes import Change


def titled(rule: Rule) -> str:
    return f"{rule.id} ({rule.text})" if rule.id else rule.text


def kind_of(rule: Rule) -> str:
    if rule.gates:
        return "rule"
    if rule.require:
        return "warning"
    return "shown metric"


def became(old: str | None, new: str | None) -> str:
    """Both values of a piece of prose, in full, since the difference may lie anywhere in it."""
    return " became ".join(f"'{text.strip()}'" if text else "none" for text in (old, new))


def rationale_changes(old: Rule, new: Rule) -> Iterator[Change]:
    if old.rationale != new.rationale:
        yield Change("same", f"{new.name}: its rationale {became(old.rationale, new.rationale)}")
