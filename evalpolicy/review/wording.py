"""How `diff` names rules, and reports edits to their prose."""

from collections.abc import Iterator

from evalpolicy.policy import Rule
from evalpolicy.review.changes import Change


def titled(rule: Rule) -> str:
    """A rule's text, after its id if it has one."""
    if rule.id:
        return f"{rule.id} ({rule.text})"
    return rule.text


def kind_of(rule: Rule) -> str:
    """The word for a rule, by what it does: rule, warning or shown metric."""
    if rule.gates:
        return "rule"
    if rule.require:
        return "warning"
    return "shown metric"


def _in_full(text: str | None) -> str:
    if not text:
        return "none"
    return f"'{text.strip()}'"


def became(old: str | None, new: str | None) -> str:
    """Both values of a piece of prose, in full, since the difference may lie anywhere in it."""
    return f"{_in_full(old)} became {_in_full(new)}"


def rationale_changes(old: Rule, new: Rule) -> Iterator[Change]:
    """The change of a rule's rationale, if there is one."""
    if old.rationale != new.rationale:
        yield Change("same", f"{new.name}: its rationale {became(old.rationale, new.rationale)}")
