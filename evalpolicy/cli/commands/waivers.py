"""The command that lists waivers."""

from typing import Annotated, Literal

import typer
from typer import Option

from evalpolicy.cli.console import complain, emit, remark
from evalpolicy.cli.options import AsOf, PolicyPaths


def waivers(
    paths: PolicyPaths,
    expiring: Annotated[
        int | None,
        Option(metavar="DAYS", min=0, help="Exit 1 if one ends within so many days, or has ended."),
    ] = None,
    format: Annotated[
        Literal["text", "json", "csv"], Option(help="The form of standard output.")
    ] = "text",
    as_of: AsOf = None,
) -> None:
    """List every waiver with its owner and days left, soonest first."""
    from evalpolicy.api.waivers import waivers as list_waivers
    from evalpolicy.report.listings.review import passed_over_lines
    from evalpolicy.report.listings.waivers import waivers_csv, waivers_json, waivers_text

    listed, files = list_waivers(paths, as_of=as_of)
    if format == "text":
        emit(waivers_text(listed, files, expiring=expiring))
    else:
        render = {"json": waivers_json, "csv": waivers_csv}[format]
        emit(render(listed), as_utf8=True)
        for line in passed_over_lines(files):
            remark(line)
    for problem in files.problems:
        complain(str(problem))
    if files.problems:
        raise typer.Exit(2)
    is_due = expiring is not None and any(each.ends_within(expiring) for each in listed)
    raise typer.Exit(1 if is_due else 0)
