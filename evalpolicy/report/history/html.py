"""A history as one HTML file that needs nothing else, with a chart for each rule."""

from evalpolicy.report.history.chart import rule_chart
from evalpolicy.report.history.timeline import History
from evalpolicy.report.history.view import TimelineView, passed_over_note
from evalpolicy.report.html import styled_page
from evalpolicy.report.syntax.direction import RightToLeftNames
from evalpolicy.version import __version__
from evalpolicy.words import a_few


def render(history: History) -> str:
    """The page. It opens with the files that could not be read, if there are any."""
    page = styled_page(
        "history.html",
        timelines=list(map(TimelineView, history.timelines)),
        problems=history.problems,
        passed_over=passed_over_note(history),
        rule_chart=rule_chart,
        a_few=a_few,
        version=__version__,
    )
    return RightToLeftNames().isolate_in_html(page)
