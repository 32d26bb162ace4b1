"""A result as JUnit XML, with a case for each rule."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalpolicy.report.groups import worst_groups
from evalpolicy.report.wording import options_line, threshold_line
from evalpolicy.result import Outcome, RuleResult
from evalpolicy.words import counted, figure_beside, printable, shorten

_MOST_GROUPS = 25
_MOST_CHARACTERS = 1_000
# A CI log acts on a line that starts with '::', and GitLab and Jenkins attach the file named after '[[ATTACHMENT|'.
_COMMAND = re.compile(r"^\s*:(?=:)|\[(?=\[ATTACHMENT)")


def _line(text: str) -> str:
    """`printable` also escapes every character that XML forbids."""
    return _COMMAND.sub(r"\g<0>\\", shorten(printable(text), _MOST_CHARACTERS))


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(_line(line) for line in lines if line)


def _details(rule: RuleResult) -> Iterator[str]:
    yield f"Rule: {rule.text or rule.id}{f' ({rule.place})' if rule.place else ''}"
    unmet = [group for group in rule.groups if group.status in ("fail", "inconclusive", "waived")]
    for group in worst_groups(rule, min(len(unmet), _MOST_GROUPS)):
        value = figure_beside(group.value, group.limit)
        yield f"  {group.status}: {shorten(group.name)}: {value} on {counted(group.rows, 'row')}"
    if len(unmet) > _MOST_GROUPS:
        yield f"  ... and {counted(len(unmet) - _MOST_GROUPS, 'more group')}"
    if rule.rationale:
        yield f"Rationale: {rule.rationale}"


def _unique_names(rules: Iterable[RuleResult]) -> list[str]:
    """Ids that differ can look alike once escaped and cut, and GitLab drops a repeated name, failure or not."""
    names: dict[str, None] = {}
    for rule in rules:
        name = _line(rule.id)
        while name in names:
            name += f" ({len(names) + 1})"
        names[name] = None
    return list(names)


def _document(suite: Element) -> str:
    kinds = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    totals = {name: str(len(suite.findall(path))) for name, path in kinds.items()}
    suite.attrib |= totals
    root = Element("testsuites", {"name": "evalpolicy", **totals})
    root.append(suite)
    indent(root)
    # Character references keep the declaration true whatever encoding standard output has.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'


def _suite(name: str, **properties: str | None) -> Element:
    suite = Element("testsuite", name=name)
    listed = SubElement(suite, "properties")
    for key, value in properties.items():
        if value:
            SubElement(listed, "property", name=key, value=_line(value))
    return suite


def render(outcome: Outcome) -> str:
    policy = _line(outcome.policy.name or "evalpolicy")
    options, threshold = options_line(outcome), threshold_line(outcome)
    suite = _suite(
        policy, verdict=outcome.verdict, options=options, threshold=threshold, version=outcome.policy.version
    )
    for rule, name in zip(outcome.rules, _unique_names(outcome.rules), strict=True):
        case = SubElement(suite, "testcase", classname=policy, name=name)
        unmet = rule.status in ("fail", "inconclusive")
        message = f"{'warning, ' if unmet and rule.severity == 'warning' else ''}{rule.status}: {rule.reason}"
        lines = [message, *_details(rule), f"Threshold: {threshold}", options]
        if unmet and rule.severity == "error":
            # GitLab shows the text and Jenkins the attribute.
            failure = SubElement(case, "failure", message=_line(message), type=rule.status)
            failure.text = _lines([*lines, outcome.advice or ""])
            continue
        if unmet or rule.status == "waived":
            # It does not fail the gate, but a green tick would say that the rule was met.
            SubElement(case, "skipped", message=_line(message))
        SubElement(case, "system-out").text = _lines(lines)
    return _document(suite)


def render_error(message: str) -> str:
    suite = _suite("evalpolicy", verdict="error")
    case = SubElement(suite, "testcase", classname="evalpolicy", name="the gate could evaluate")
    lines = message.split("\n")
    SubElement(case, "error", message=_line(f"error: {lines[0]}"), type="error").text = _lines(lines)
    return _document(suite)
