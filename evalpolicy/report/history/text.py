"""A history for a terminal: a few records at a time, with a row for each rule under them."""

from collections.abc import Iterator, Sequence

from evalpolicy.report.history.timeline import History
from evalpolicy.report.history.view import (
    EntryView,
    TimelineView,
    limit_text,
    passed_over_note,
    value_text,
)
from evalpolicy.report.syntax.direction import RightToLeftNames
from evalpolicy.report.syntax.terminal import WIDTH, cells_in, padding, paint, table, truncate, wrap
from evalpolicy.words import printable, without_middle

_GUTTER = 2
_TITLE_WIDTH = 28
"""The least room that is kept for the rules' titles."""
_SHORTEST_PATH = 16


def _column_width(entry: EntryView) -> int:
    """The room that a record's values and limits may take."""
    texts = [f"#{entry.position}"]
    for rule in entry.record.rules:
        texts += [value_text(rule), limit_text(rule)]
    return max(map(len, texts)) + _GUTTER


def _pages(entries: Sequence[EntryView]) -> Iterator[list[EntryView]]:
    """As many records at a time as have room for their values side by side."""
    page: list[EntryView] = []
    used = _TITLE_WIDTH
    for entry in entries:
        width = _column_width(entry)
        if page and used + width > WIDTH:
            yield page
            page = []
            used = _TITLE_WIDTH
        page.append(entry)
        used += width
    yield page


def _remarks(entry: EntryView) -> Iterator[str]:
    if entry.group_thresholds:
        yield f"thresholds: {entry.group_thresholds}"
    if entry.changed:
        yield f"changed: {entry.changed}"


def _record_lines(page: Sequence[EntryView], colour: bool) -> Iterator[str]:
    """A line for each record, with what changed under it. A path with no room goes there too."""
    rows = [["#", "created (UTC)", "verdict", "threshold"]]
    for entry in page:
        rows.append(
            [str(entry.position), entry.when, entry.record.verdict.upper(), entry.threshold]
        )
    header, *lines = table(rows, left_aligned=len(rows[0]))
    width = max(map(cells_in, [header, *lines])) + _GUTTER
    room = WIDTH - width
    indent = len(str(page[-1].position)) + _GUTTER
    if room >= _SHORTEST_PATH:
        header += padding(header, width) + "record"
    yield header
    for entry, line in zip(page, lines, strict=True):
        remarks = list(_remarks(entry))
        if room >= _SHORTEST_PATH:
            path = without_middle(printable(entry.record.path), room)
            line += padding(line, width) + truncate(path, room)
        else:
            remarks.insert(0, f"record: {entry.record.path}")
        verdict = entry.record.verdict
        line = truncate(line, WIDTH)
        yield line.replace(verdict.upper(), paint(verdict.upper(), verdict, colour), 1)
        for remark in remarks:
            yield from wrap(remark, " " * indent, indent=indent + 2)
        for detail in entry.details:
            yield from wrap(detail, " " * (indent + 2), indent=indent + 4)


def _rule_lines(timeline: TimelineView, page: Sequence[EntryView]) -> Iterator[str]:
    """A row for each rule and a column for each record. A long title takes lines of its own."""
    titles = ["rule"]
    rows = [[f"#{entry.position}" for entry in page]]
    for series in timeline.series(page):
        titles.append(series.title)
        rows.append(list(map(value_text, series.cells)))
        if series.shows_limits:
            titles.append("  limit")
            rows.append(list(map(limit_text, series.cells)))
    lines = table(rows, left_aligned=len(page))
    room = max(WIDTH - max(map(len, lines)) - _GUTTER, _TITLE_WIDTH)
    width = min(max(cells_in(printable(title)) for title in titles), room)
    for title, line in zip(titles, lines, strict=True):
        *above, beside = wrap(title, indent=2, width=room) or [""]
        yield from above
        yield beside + padding(beside, width + _GUTTER) + line


def _timeline_lines(timeline: TimelineView, colour: bool) -> Iterator[str]:
    yield from wrap(f"{timeline.name}  {timeline.tally}", indent=2)
    yield from wrap(timeline.remark)
    for page in _pages(timeline.entries):
        yield ""
        yield from _record_lines(page, colour)
        yield ""
        yield from _rule_lines(timeline, page)


def render(history: History, *, colour: bool = False) -> str:
    """Every timeline, within the width of a terminal."""
    blocks = [_timeline_lines(TimelineView(timeline), colour) for timeline in history.timelines]
    text = "\n\n\n".join("\n".join(lines) for lines in blocks)
    if note := passed_over_note(history):
        text += "\n\n" + "\n".join(wrap(note, indent=2))
    return RightToLeftNames().isolate_in_text(text) + "\n"
