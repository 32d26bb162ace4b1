"""The overview as Markdown, fit for a pull-request comment or the summary of a step."""

from evalpolicy.report import markdown
from evalpolicy.report.overview.view import GateView, SuiteView
from evalpolicy.report.syntax.markdown import escape, table_header, table_row
from evalpolicy.result import Outcome
from evalpolicy.suite_outcome import SuiteOutcome
from evalpolicy.words import counted, printable, shorten, without_middle

# In bytes. A comment holds 65,536 characters, and a step's summary 1 MiB.
_ROOM = 64_000
_ROOM_FOR_OVERVIEW = 40_000
# In characters, before escaping.
_LONGEST_NAME = 120
_LONGEST_SUMMARY = 600


def render(outcome: SuiteOutcome[Outcome]) -> str:
    """A table of the gates, then the reports of those that did not pass, as far as they fit."""
    view = SuiteView(outcome)
    overview = f"### {view.verdict}: {view.tally}\n\n{_table(view)}"
    report = view.right_to_left.isolate_in_text(overview)
    left_out = 0
    for gate in view.not_passed:
        details = _details(gate)
        if _size(report) + _size(details) <= _ROOM:
            report += details
        else:
            left_out += 1
    if left_out:
        gates = counted(left_out, "gate")
        report += f"\n\n---\n\nNo room for the details of {gates}: the text report has all."
    return report + "\n"


def _size(text: str) -> int:
    return len(text.encode())


def _name(gate: GateView) -> str:
    # Paths differ at their ends.
    return escape(without_middle(printable(gate.name), _LONGEST_NAME))


def _row(gate: GateView) -> str:
    verdict = "pass" if gate.gate.passed else f"**{gate.verdict}**"
    summary = escape(shorten(printable(gate.summary), _LONGEST_SUMMARY))
    return table_row([verdict, _name(gate), summary])


def _table(view: SuiteView) -> str:
    """All gates in their own order, or else as many as fit from the worst on."""
    gates = view.gates
    if sum(_size(_row(gate)) + 1 for gate in gates) > _ROOM_FOR_OVERVIEW:
        # A pass as of another day is the last pass to be cut.
        gates = sorted(view.worst_first, key=lambda each: each.gate.passed and not each.gate.as_of)
    rows = markdown.as_many_as_fit(gates, _row, room=_ROOM_FOR_OVERVIEW, noun="gate")
    return f"{table_header(['Verdict', 'Gate', 'Summary'])}\n{rows}"


def _details(gate: GateView) -> str:
    if gate.gate.result is None:
        report = markdown.render_error(gate.error)
    else:
        report = markdown.render(gate.gate.result)
    return f"\n\n---\n\nGate: {_name(gate)}\n\n{report.rstrip()}"
