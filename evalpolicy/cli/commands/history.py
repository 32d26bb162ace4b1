"""The command that lists records over time."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from evalpolicy.addresses import without_credentials
from evalpolicy.cli.console import emit, remark, use_colour
from evalpolicy.cli.replacing import write_whole
from evalpolicy.cli.report_paths import InputFiles, format_of, refusal
from evalpolicy.errors import DataError, EvalPolicyError, Problem
from evalpolicy.words import printable

if TYPE_CHECKING:
    from evalpolicy.report.history.timeline import History


def _holds_json(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")


def _check_report_path(path: str, records: Sequence[str]) -> None:
    """Raise EvalPolicyError unless the page may be written there. It may lie beside the records."""
    if format_of(path) != "html":
        message = f"{without_credentials(path)}: the report of history is an HTML page"
        remedy = "End its name in .html. For other formats, use --format and redirect the output."
        raise EvalPolicyError(Problem(message, remedy))
    if problem := refusal(path, InputFiles(records)):
        raise EvalPolicyError(problem)
    if _holds_json(path):
        message = f"{path}: the report would overwrite JSON, which could be a record"
        raise EvalPolicyError(Problem(message, "Choose another path."))


def _write_report(path: str, found: "History") -> None:
    from evalpolicy.report.history import html

    page = html.render(found).encode(errors="backslashreplace")
    write_whole(path, lambda file: file.write(page), contents="the report")


def _print(found: "History", format: str) -> None:
    from evalpolicy.report.history import for_programs, markdown, text
    from evalpolicy.report.history.view import passed_over_note

    if format == "text":
        emit(text.render(found, colour=use_colour()))
    elif format == "markdown":
        emit(markdown.render(found), as_utf8=True)
    else:
        render = {"json": for_programs.render_json, "csv": for_programs.render_csv}[format]
        emit(render(found), as_utf8=True)
        if note := passed_over_note(found):
            remark(printable(note))


def history(
    records: Annotated[
        list[str],
        Argument(metavar="RECORD...", help="What `check` wrote as JSON, or folders of such files."),
    ],
    format: Annotated[
        Literal["text", "json", "csv", "markdown"], Option(help="For standard output.")
    ] = "text",
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Also write a page with a chart a rule.")
    ] = None,
) -> None:
    """List records by policy and time, with what changed: exit 0 whatever the verdicts."""
    from evalpolicy.api.history import history as run
    from evalpolicy.api.history.files import JsonFiles

    files = JsonFiles(records)
    if report is not None:
        _check_report_path(report, files.paths)
    found = run(files)
    if found.timelines:
        _print(found, format)
    problems = list(found.problems)
    if report is not None:
        try:
            _write_report(report, found)
        except EvalPolicyError as error:
            problems += error.problems
    if problems:
        raise DataError(*problems)
