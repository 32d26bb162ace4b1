"""The commands that judge data."""

from contextlib import suppress
from typing import Annotated, Literal

import typer
from typer import Option

from evalpolicy.cli import options, reports
from evalpolicy.cli.console import emit, progress_bar, use_colour
from evalpolicy.errors import EvalPolicyError, Problem, as_failure
from evalpolicy.report import BY_EXTENSION, renderer
from evalpolicy.words import listing


def _refusals(report: list[str], writable: list[str]) -> list[Problem]:
    endings = listing(BY_EXTENSION, last="or")
    return [
        Problem(f"{path}: a report would overwrite an input, or lie in the data's folder", "Choose another path.")
        if path not in writable
        else Problem(f"{path}: unknown kind of report", f"End its name in {endings}.")
        for path in report
        if path not in writable or not reports.format_of(path)
    ]


def check(
    policy: options.PolicyPath,
    data: options.DataPaths,
    format: Annotated[Literal["text", "json", "markdown", "junit"], Option(help="For standard output.")] = "text",
    report: Annotated[list[str] | None, Option(metavar="FILE", help="Also write a .json, .md, .xml or .html.")] = None,
    threshold: options.Threshold = None,
    tune_on: options.TuneOn = None,
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    baseline_threshold: options.BaselineThreshold = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    dask: options.Dask = None,
) -> None:
    """Judge predictions against a policy: exit 0 on a pass, 1 otherwise, 2 if it cannot evaluate."""
    inputs = [policy, *data, *(labels or []), *(baseline or []), *(tune_on or [])]
    wanted = [path for path in report or [] if not reports.is_input(path, inputs)]
    # Until the policy loads, any other JSON file could be one of its parents.
    writable = [path for path in wanted if reports.format_of(path) != "json" or reports.may_replace(path)]
    try:
        from evalpolicy.api.check import check as run
        from evalpolicy.policy import load_policy

        loaded = load_policy(policy)
        writable = [path for path in wanted if not reports.is_input(path, (f.path for f in loaded.origin.files))]
        # Written first, so that even a killed run leaves no old pass behind.
        if problems := _refusals(report or [], writable) + reports.write_errors(writable, "The check did not finish."):
            raise EvalPolicyError(*problems)
        kinds = {format, *map(reports.format_of, writable)}
        with progress_bar() as progress:
            result = run(
                loaded,
                data,
                labels=labels,
                baseline=baseline,
                tune_on=tune_on,
                threshold=threshold,
                baseline_threshold=baseline_threshold,
                as_of=as_of,
                encoding=encoding,
                dask=dask,
                record=bool(kinds & {"json", "html"}),
                charts="html" in kinds,
                progress=progress,
            )
        reports.write_reports(writable, result)
        style = {"colour": use_colour()} if format == "text" else {}
        emit(renderer(format).render(result, **style), as_utf8=format != "text")
        reports.tell_github(result)
    except BaseException as error:
        failure = as_failure(error)
        reports.write_errors(writable, str(failure))
        with suppress(OSError, EvalPolicyError):
            reports.tell_github(failure)
        raise failure from error
    raise typer.Exit(0 if result.passed else 1)


def sweep(
    policy: options.PolicyPath,
    data: options.DataPaths,
    at: Annotated[str | None, Option(metavar="X,Y,...", help="The thresholds to list.")] = None,
    points: Annotated[int | None, Option(help="About how many to list. Default: 20 as text, else 1,000.")] = None,
    format: Annotated[Literal["text", "json", "csv"], Option(help="For standard output.")] = "text",
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    baseline_threshold: options.BaselineThreshold = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    dask: options.Dask = None,
) -> None:
    """List thresholds with their counts, metrics and cost, and whether the rules hold."""
    from evalpolicy.api.sweep import sweep as run
    from evalpolicy.policy import load_policy
    from evalpolicy.report.listings import sweep_csv, sweep_text
    from evalpolicy.report.record import to_json

    loaded = load_policy(policy)
    with progress_bar() as progress:
        found = run(
            loaded,
            data,
            at=None if at is None else at.split(","),
            points=points if points is not None else 20 if format == "text" else 1000,
            labels=labels,
            baseline=baseline,
            baseline_threshold=baseline_threshold,
            as_of=as_of,
            encoding=encoding,
            dask=dask,
            progress=progress,
        )
    emit(to_json(found) if format == "json" else sweep_csv(found) if format == "csv" else sweep_text(loaded, found))
