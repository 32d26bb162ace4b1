"""What `explain` found: for a terminal, as Markdown, and as JSON."""

import heapq
from dataclasses import asdict
from typing import Any

from evalpolicy.explained import Findings
from evalpolicy.policy.inheritance.departures import departures
from evalpolicy.report.syntax.markdown import escape, table_header, table_row
from evalpolicy.report.syntax.terminal import table, wrap, wrap_after_status
from evalpolicy.report.view.explanation import MOST_PAIRS, ExplanationView
from evalpolicy.report.view.tables import Table, abridge
from evalpolicy.result import Outcome

_KIND_WIDTH = len("false alarm")


def _text_table(caption: str, listed: Table, view: ExplanationView) -> list[str]:
    names = listed.name_columns
    rows = [[*map(abridge, row[:names]), *row[names:]] for row in (listed.header, *listed.rows)]
    lines = table(rows, left_aligned=names, indent=2) if listed.rows else []
    return [caption, *map(view.of_outcome.right_to_left.isolate_in_text, lines)]


def _text_segments(view: ExplanationView) -> list[str]:
    if not view.segments:
        return wrap(view.no_segments)
    lines = ["Weak segments"]
    for segment in view.segments:
        lines += wrap(segment.counts, f"  {segment.kind.ljust(_KIND_WIDTH)}  ")
        # A filter stays on one line, however long, so that it can be pasted.
        lines.append(f"  {' ' * _KIND_WIDTH}  {segment.filter}")
    return lines


def render_text(outcome: Outcome, findings: Findings, *, colour: bool = False) -> str:
    """The report for a terminal."""
    view = ExplanationView(outcome, findings)
    title = f"{outcome.policy.name}: {view.of_outcome.summary}"
    sections = [
        wrap_after_status(view.of_outcome.verdict, title, colour=colour),
        _text_segments(view),
        wrap(view.against_baseline),
    ]
    if confused := view.confused:
        sections.append(_text_table(*confused, view))
    if errors := view.confident_errors:
        sections.append(_text_table("The most confident errors", errors, view))
    sections.append([line for note in view.notes for line in wrap(note, "Note: ")])
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _markdown_table(caption: str, listed: Table) -> str:
    rows = [table_row(escape(abridge(cell, 120)) for cell in row) for row in listed.rows]
    header = table_header(list(map(escape, listed.header)))
    return "\n".join([f"#### {caption}", "", *([header, *rows] if rows else [])])


def render_markdown(outcome: Outcome, findings: Findings) -> str:
    """The report for a pull request."""
    view = ExplanationView(outcome, findings)
    name = escape(outcome.policy.name or "")
    blocks = [
        view.of_outcome.with_warnings(f"### {view.of_outcome.verdict}: {name}"),
        escape(view.of_outcome.summary),
        "#### Weak segments" if view.segments else escape(view.no_segments),
    ]
    for segment in view.segments:
        # Indented code has no fence that a value could close.
        blocks += [f"**{segment.kind}**: {escape(segment.counts)}", f"    {segment.filter}"]
    blocks.append(view.against_baseline)
    if confused := view.confused:
        blocks.append(_markdown_table(*confused))
    if errors := view.confident_errors:
        blocks.append(_markdown_table("The most confident errors", errors))
    blocks += [f"Note: {escape(note)}" for note in view.notes]
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_dict(outcome: Outcome, findings: Findings) -> dict[str, Any]:
    """The same as dicts, lists, text and numbers."""
    errors = [cell for cell in outcome.confusion or () if cell.said not in (cell.truth, None)]
    confused = heapq.nlargest(MOST_PAIRS, errors, key=lambda cell: cell.rows)
    return {
        "verdict": outcome.verdict,
        "unmet_warnings": outcome.unmet_warnings,
        "segments": [asdict(segment) for segment in findings.segments],
        "gained": findings.gained,
        "lost": findings.lost,
        "newly_undecided": findings.newly_undecided,
        "newly_decided": findings.newly_decided,
        "confused": [{"is": cell.truth, "said": cell.said, "rows": cell.rows} for cell in confused],
        "confident_errors": [
            {
                "id": error.id,
                "place": error.place,
                "kind": error.kind,
                "is": error.truth,
                "said": error.said,
                "score": error.score,
            }
            for error in findings.confident_errors
        ],
        "searched": list(findings.searched),
        "passed_over": dict(findings.passed_over),
        "notes": [*departures(outcome.policy), *findings.notes],
    }
