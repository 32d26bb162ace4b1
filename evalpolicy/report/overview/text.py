"""The overview for a terminal."""

from evalpolicy.report import text
from evalpolicy.report.overview.view import GateView, SuiteView
from evalpolicy.report.syntax.terminal import WIDTH, cells_in, padding, paint, wrap_after_status
from evalpolicy.result import Outcome
from evalpolicy.suite_outcome import SuiteOutcome
from evalpolicy.words import printable

_WIDEST_ALIGNED_NAME = 40


def render(outcome: SuiteOutcome[Outcome], *, colour: bool = False) -> str:
    """A line for each gate, however long, and then the report of each that did not pass."""
    view = SuiteView(outcome)
    headline = "\n".join(wrap_after_status(view.verdict, view.tally, colour=colour))
    paragraphs = [headline, view.right_to_left.isolate_in_text(_overview(view, colour))]
    for gate in view.not_passed:
        paragraphs += [_divider(gate), details(gate, colour=colour)]
    if view.not_passed:
        # The first line has scrolled away by now.
        paragraphs += ["-" * WIDTH, headline]
    return "\n\n".join(paragraphs) + "\n"


def details(gate: GateView, *, colour: bool = False) -> str:
    """What `check` would have said of one gate."""
    if gate.gate.result is None:
        return f"error: {gate.error}"
    return text.render(gate.gate.result, colour=colour).rstrip("\n")


def _overview(view: SuiteView, colour: bool) -> str:
    verdict_width = max(len(gate.verdict) for gate in view.gates)
    names = [printable(gate.name) for gate in view.gates]
    name_width = min(max(map(cells_in, names)), _WIDEST_ALIGNED_NAME)
    lines = []
    for gate, name in zip(view.gates, names, strict=True):
        verdict = paint(gate.verdict.ljust(verdict_width), gate.gate.verdict, colour)
        lines.append(f"  {verdict}  {name}{padding(name, name_width)}  {printable(gate.summary)}")
    return "\n".join(lines)


def _divider(gate: GateView) -> str:
    title = f"--- {printable(gate.name)} ---"
    return title + "-" * (WIDTH - cells_in(title))
