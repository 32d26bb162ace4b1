"""A history as Markdown: a table for each policy, with a row a record and a column a rule."""

from collections.abc import Iterator

from evalpolicy.report.history.timeline import History
from evalpolicy.report.history.view import EntryView, TimelineView, passed_over_note
from evalpolicy.report.syntax.direction import RightToLeftNames
from evalpolicy.report.syntax.markdown import escape, table_header, table_row


def _verdict(entry: EntryView) -> str:
    verdict = entry.record.verdict
    if verdict == "pass":
        return verdict.upper()
    return f"**{verdict.upper()}**"


def _threshold(entry: EntryView) -> str:
    if entry.group_thresholds:
        return f"{entry.threshold} ({entry.group_thresholds})"
    return entry.threshold


def _table(timeline: TimelineView) -> str:
    series = timeline.series(timeline.entries)
    titles = [escape(each.title) for each in series]
    columns = [each.texts for each in series]
    header = ["\\#", "created (UTC)", "verdict", "threshold", *titles, "changed", "record"]
    lines = [table_header(header)]
    for index, entry in enumerate(timeline.entries):
        values = [column[index] for column in columns]
        texts = [_threshold(entry), *values, entry.changed, entry.record.path]
        lines.append(
            table_row([str(entry.position), entry.when, _verdict(entry), *map(escape, texts)])
        )
    return "\n".join(lines)


def _details(timeline: TimelineView) -> str:
    return "\n".join(
        f"- Record {entry.position}: {escape(detail)}"
        for entry in timeline.entries
        for detail in entry.details
    )


def _blocks(history: History) -> Iterator[str]:
    if history.problems:
        yield "### ERROR: this history is incomplete"
        yield "\n".join(f"- {escape(problem.message)}" for problem in history.problems)
    for timeline in map(TimelineView, history.timelines):
        yield f"### {escape(timeline.name)}"
        yield escape(f"{timeline.tally}. {timeline.remark}")
        yield _table(timeline)
        yield _details(timeline)
    yield escape(passed_over_note(history))


def render(history: History) -> str:
    """Every timeline, after the files that could not be read."""
    text = "\n\n".join(filter(None, _blocks(history)))
    return RightToLeftNames().isolate_in_text(text) + "\n"
