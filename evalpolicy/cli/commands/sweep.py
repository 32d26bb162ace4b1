"""The command that judges many thresholds."""

from typing import Annotated, Literal

from typer import Option

from evalpolicy.cli import options, process
from evalpolicy.cli.console import emit, progress_bar

_POINTS_AS_TEXT = 20
_POINTS_AS_DATA = 1000


def sweep(
    policy: options.PolicyPath,
    data: options.DataPaths,
    at: Annotated[
        str | None,
        Option(metavar="X,Y,...", help="The thresholds to list. Under a band, each is LOW:HIGH."),
    ] = None,
    points: Annotated[
        int | None,
        Option(
            help="About how many to list. Default: 20 as text, else 1,000. "
            "Under multi_label, or for each end of a band, 100 at most."
        ),
    ] = None,
    format: Annotated[Literal["text", "json", "csv"], Option(help="For standard output.")] = "text",
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    baseline_threshold: options.BaselineThreshold = None,
    reference: options.Reference = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
    dask: options.Dask = None,
) -> None:
    """List thresholds with their counts, metrics and cost, and whether the rules hold."""
    from evalpolicy.analysis.sweep import passing_is_certified
    from evalpolicy.api.sweep import sweep as run
    from evalpolicy.policy import load_policy
    from evalpolicy.report.listings.sweep import sweep_csv, sweep_text
    from evalpolicy.report.syntax.json import to_json

    process.let_ctrl_c_end_waits()
    loaded = load_policy(policy)
    thresholds = None if at is None else at.split(",")
    if points is None:
        points = _POINTS_AS_TEXT if format == "text" else _POINTS_AS_DATA
    with progress_bar() as progress:
        found = run(
            loaded,
            data,
            at=thresholds,
            points=points,
            labels=labels,
            baseline=baseline,
            reference=reference,
            baseline_threshold=baseline_threshold,
            as_of=as_of,
            encoding=encoding,
            header=header,
            dask=dask,
            progress=progress,
        )
    if format == "json":
        emit(to_json(found))
    elif format == "csv":
        emit(sweep_csv(found))
    else:
        emit(sweep_text(loaded, found, certified=passing_is_certified(loaded)))
