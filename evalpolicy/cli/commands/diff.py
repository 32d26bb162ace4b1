"""The command that compares two versions of a policy."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from evalpolicy.cli.console import emit
from evalpolicy.cli.options import (
    AsOf,
    Baseline,
    BaselineThreshold,
    Encoding,
    Header,
    Labels,
    Reference,
    Threshold,
    TuneOn,
)
from evalpolicy.errors import PolicyError, Problem


def diff(
    paths: Annotated[
        list[str] | None, Argument(metavar="OLD NEW | PATH...", show_default=False)
    ] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="REF",
            help=(
                "Compare the policies under PATH (default: "
                "all) with the merge base of REF and HEAD."
            ),
        ),
    ] = None,
    strict: Annotated[
        bool,
        Option("--strict", help="Refuse any looser or changed policy, and a new one with waivers."),
    ] = False,
    format: Annotated[
        Literal["text", "json", "markdown"], Option(help="The form of standard output.")
    ] = "text",
    data: Annotated[
        list[str] | None, Option(metavar="FILE", help="Also give both verdicts on this data.")
    ] = None,
    labels: Labels = None,
    baseline: Baseline = None,
    tune_on: TuneOn = None,
    reference: Reference = None,
    threshold: Threshold = None,
    baseline_threshold: BaselineThreshold = None,
    as_of: AsOf = None,
    encoding: Encoding = "utf-8",
    header: Header = None,
) -> None:
    """Say whether a change makes a policy looser or stricter, and whether its version says so."""
    from evalpolicy.api import review
    from evalpolicy.report.listings.review import DIFF_FORMATS

    paths = paths or []
    data_options = {
        "labels": labels,
        "baseline": baseline,
        "tune_on": tune_on,
        "reference": reference,
        "as_of": as_of,
        "header": header,
        "threshold": threshold,
        "baseline_threshold": baseline_threshold,
    }
    options = {name: value for name, value in data_options.items() if value is not None}
    trial = None
    if data:
        trial = review.Trial(data, {**options, "encoding": encoding})
    elif options:
        name = next(iter(options)).replace("_", "-")
        raise PolicyError(
            Problem(f"--{name} applies only with --data", "Add --data FILE, or remove it.")
        )
    if against is not None:
        found = review.diff_against(against, paths, strict=strict, trial=trial)
    elif len(paths) == 2:
        found = review.diff(*paths, strict=strict, trial=trial)
    else:
        remedy = "Run: evalpolicy diff OLD NEW, or: evalpolicy diff --against REF [PATH...]"
        raise PolicyError(
            Problem("diff compares two files, or a repository with a git ref", remedy)
        )
    emit(DIFF_FORMATS[format](found), as_utf8=format != "text")
    if found.problems:
        raise PolicyError(*found.problems)
    raise typer.Exit(0 if found.accepted else 1)
