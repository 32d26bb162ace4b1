"""The report as JUnit XML, with a test case for each rule."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalpolicy.report.view.outcome import OutcomeView, and_more
from evalpolicy.report.view.rules import RuleView
from evalpolicy.result import Outcome
from evalpolicy.words import counted, printable, shorten

_MOST_GROUPS = 25
_MOST_CONFUSIONS = 3
_LONGEST_LINE = 1_000
# A CI log acts on a line that starts with '::', and GitLab and Jenkins attach the file named after
# '[[ATTACHMENT|'.
_COMMAND = re.compile(r"^\s*:(?=:)|\[(?=\[ATTACHMENT)")
_TOTALS = {
    "tests": "testcase",
    "failures": "*/failure",
    "errors": "*/error",
    "skipped": "*/skipped",
}
"""Each total of a suite, with the path of the elements that it counts."""


def render(outcome: Outcome) -> str:
    """The report as one test suite, in which only the rules that block the release are failures."""
    view = OutcomeView(outcome)
    suite_name = escape(outcome.policy.name or "evalpolicy")
    suite = empty_suite(
        suite_name,
        verdict=outcome.verdict,
        unmet_warnings=str(outcome.unmet_warnings or ""),
        inherited_rules=" ".join(view.departures),
        options=view.options,
        threshold=view.threshold.in_full,
        undecided=view.undecided,
        outlook=" ".join(view.outlook),
        version=outcome.policy.version,
    )
    confusions = view.classes.confusions(_MOST_CONFUSIONS) if view.classes else ""
    for rule, name in zip(view.rules, unique_names(rule.id for rule in view.rules), strict=True):
        case = SubElement(suite, "testcase", classname=suite_name, name=name)
        _add_result(case, rule, view, confusions=confusions)
    return document(suite)


def render_error(message: str) -> str:
    """The report of a gate that could not evaluate: one test case, with an error."""
    suite = empty_suite("evalpolicy", verdict="error")
    case = SubElement(suite, "testcase", classname="evalpolicy", name="the gate could evaluate")
    lines = message.split("\n")
    error = SubElement(case, "error", message=escape(f"error: {lines[0]}"), type="error")
    error.text = escape_lines(lines)
    return document(suite)


def escape(text: str) -> str:
    """One short line that no CI service acts on.

    `printable` also escapes every character that XML forbids.
    """
    line = shorten(printable(text), _LONGEST_LINE)
    return _COMMAND.sub(r"\g<0>\\", line)


def escape_lines(lines: Iterable[str]) -> str:
    """Those that are not empty, each escaped."""
    return "\n".join(escape(line) for line in lines if line)


def _add_result(case: Element, rule: RuleView, view: OutcomeView, *, confusions: str) -> None:
    """Mark a rule's test case as failed, skipped or passed, and attach the details."""
    message = f"{rule.label}: {rule.reason}"
    lines = [
        message,
        _definition(rule),
        *_missed_groups(rule),
        rule.rationale,
        view.threshold.line,
        *_undecided_rows(view),
        view.options,
        *view.departures,
        *view.outlook,
    ]
    isolate = view.right_to_left.isolate_in_text
    attribute = isolate(escape(message))
    if rule.blocks_release:
        # GitLab shows the text and Jenkins the attribute.
        failure = SubElement(case, "failure", message=attribute, type=rule.status)
        failure.text = isolate(escape_lines([*lines, confusions, view.advice]))
        return
    if rule.misses_limit:
        # It does not fail the gate, but a green tick would say that the rule was met.
        SubElement(case, "skipped", message=attribute)
    output = SubElement(case, "system-out")
    output.text = isolate(escape_lines(lines))


def _undecided_rows(view: OutcomeView) -> list[str]:
    """How many there are, and with two classes what became of the rows of each."""
    if not view.undecided:
        return []
    lines = [f"Undecided: {view.undecided}"]
    if view.matrix is None:
        return lines
    data = view.outcome.data
    for name, row in (data.positive, view.matrix.positives), (data.negative, view.matrix.negatives):
        flagged, cleared, undecided = row
        counts = f"{flagged:,} flagged, {cleared:,} cleared, {undecided:,} undecided"
        lines.append(f"  is {shorten(str(name))}: {counts}")
    return lines


def _definition(rule: RuleView) -> str:
    """The rule as written, and where."""
    line = f"Rule: {rule.text or rule.id}"
    if rule.result.place:
        line += f" ({rule.result.place})"
    return line


def _missed_groups(rule: RuleView) -> list[str]:
    missed = rule.groups_missing_limit
    lines = []
    for group in rule.listed_groups(min(missed, _MOST_GROUPS)):
        rows = counted(group.result.rows, "row")
        lines.append(f"  {group.status}: {shorten(group.name)}: {group.value} on {rows}")
    if missed > _MOST_GROUPS:
        lines.append(f"  {and_more(missed - _MOST_GROUPS, rule.group_noun)}")
    return lines


def unique_names(ids: Iterable[str]) -> list[str]:
    """A name for each test case.

    Ids that differ can look alike once escaped and cut, and GitLab drops a repeated name, failure
    or not.
    """
    names: list[str] = []
    taken = set()
    for given in ids:
        name = escape(given)
        while name in taken:
            name += f" ({len(names) + 1})"
        names.append(name)
        taken.add(name)
    return names


def empty_suite(name: str, **properties: str | None) -> Element:
    """A test suite with no cases yet. Empty properties are left out."""
    suite = Element("testsuite", name=name)
    listed = SubElement(suite, "properties")
    for key, value in properties.items():
        if value:
            SubElement(listed, "property", name=key, value=escape(value))
    return suite


def document(suite: Element) -> str:
    """The XML file that holds this suite, with its totals."""
    totals = {name: str(len(suite.findall(path))) for name, path in _TOTALS.items()}
    suite.attrib |= totals
    root = Element("testsuites", {"name": "evalpolicy", **totals})
    root.append(suite)
    indent(root)
    # Character references keep the declaration true whatever encoding standard output has.
    body = tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
