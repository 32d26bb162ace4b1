"""The command that says why a model fails."""

from typing import Annotated, Literal

from typer import Option

from evalpolicy.cli import options, process
from evalpolicy.cli.console import emit, progress_bar, use_colour
from evalpolicy.cli.replacing import write_whole
from evalpolicy.cli.report_paths import InputFiles, records_among, rows_format_of


def explain(
    policy: options.PolicyPath,
    data: options.DataPaths,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="Look for segments only in these columns. Repeat it for several."
        ),
    ] = None,
    rows: Annotated[
        str | None, Option(metavar="FILE", help="Write every misjudged row to a .csv or .parquet.")
    ] = None,
    format: Annotated[
        Literal["text", "json", "markdown"], Option(help="For standard output.")
    ] = "text",
    threshold: options.Threshold = None,
    tune_on: options.TuneOn = None,
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    baseline_threshold: options.BaselineThreshold = None,
    reference: options.Reference = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
    dask: options.Dask = None,
) -> None:
    """Judge as check does, and say where the errors are: exit 0 whatever the verdict."""
    from evalpolicy.api.explain import explain as run
    from evalpolicy.policy import load_policy
    from evalpolicy.report.listings import explanation
    from evalpolicy.report.syntax.json import to_json

    process.let_ctrl_c_end_waits()
    loaded = load_policy(policy)
    if rows is not None:
        policies = [file.path for file in loaded.origin.files]
        beside = [*(labels or []), *(baseline or []), *(tune_on or []), *(reference or [])]
        records = records_among([threshold, baseline_threshold])
        inputs = InputFiles([*policies, *data, *beside, *records])
        rows_format = rows_format_of(rows, inputs)
    with progress_bar() as progress:
        found = run(
            loaded,
            data,
            by=by or (),
            labels=labels,
            baseline=baseline,
            tune_on=tune_on,
            reference=reference,
            threshold=threshold,
            baseline_threshold=baseline_threshold,
            as_of=as_of,
            encoding=encoding,
            header=header,
            dask=dask,
            progress=progress,
        )
    if rows is not None:
        write_whole(rows, lambda file: found.write_rows(file, rows_format), contents="the rows")
    if format == "json":
        emit(to_json(found.to_dict()))
    elif format == "markdown":
        emit(explanation.render_markdown(found.result, found), as_utf8=True)
    else:
        emit(explanation.render_text(found.result, found, colour=use_colour()))
