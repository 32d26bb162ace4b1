"""The command that judges predictions against a policy."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from evalpolicy.cli import github_files, options, process, reports
from evalpolicy.cli.claimed_files import ClaimedFiles
from evalpolicy.cli.console import emit, progress_bar, use_colour
from evalpolicy.cli.report_paths import (
    InputFiles,
    format_of,
    records_among,
    refusals,
    surely_no_inputs,
)
from evalpolicy.errors import EvalPolicyError, Problem, as_failure
from evalpolicy.report import renderer

if TYPE_CHECKING:
    from evalpolicy.api.result import Result
    from evalpolicy.policy import Policy


def _print_result(result: "Result", format: str) -> None:
    if format == "text":
        emit(renderer(format).render(result, colour=use_colour()))
    else:
        emit(renderer(format).render(result), as_utf8=True)


def _claim(files: ClaimedFiles, wanted: list[str], policy: "Policy", given: list[str]) -> None:
    """Claim the reports, now that the policy's own files are known too."""
    files.policy = policy
    read = [*given, *(file.path for file in policy.origin.files)]
    refused = refusals(wanted, InputFiles(read if wanted else []))
    files.claim([path for path in wanted if path not in refused], refused.values())


def check(
    policy: options.PolicyPath,
    data: options.DataPaths,
    format: options.ReportFormat = "text",
    report: options.Reports = None,
    each: Annotated[
        bool, Option("--each", help="Judge each DATA apart, and list them from the best on.")
    ] = False,
    records: options.Records = None,
    threshold: options.Threshold = None,
    tune_on: options.TuneOn = None,
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    baseline_threshold: options.BaselineThreshold = None,
    reference: options.Reference = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
    model: options.ModelPath = None,
    meta: options.Meta = None,
    dask: options.Dask = None,
) -> None:
    """Judge predictions against a policy: exit 0 on a pass, 1 otherwise, 2 if it cannot evaluate."""
    wanted = report or []
    given = [policy, *data, *(labels or []), *(baseline or []), *(tune_on or [])]
    given += reference or []
    given += filter(None, model or [])
    given += records_among([threshold, baseline_threshold])
    keywords: dict[str, Any] = {
        "labels": labels,
        "baseline": baseline,
        "reference": reference,
        "tune_on": tune_on,
        "threshold": threshold,
        "baseline_threshold": baseline_threshold,
        "as_of": as_of,
        "encoding": encoding,
        "header": header,
        "model": options.only_one(model, "--model"),
        "dask": dask,
    }
    if each:
        from evalpolicy.cli.several_gates import check_each

        # It exits, with the worst candidate's code.
        check_each(
            policy,
            data,
            keywords,
            meta=meta or [],
            inputs=given,
            format=format,
            report=wanted,
            records=records,
        )
    files = ClaimedFiles(policy, partial(surely_no_inputs, wanted, given))
    try:
        from evalpolicy.api.check import check as run
        from evalpolicy.api.provenance import meta_of_pairs
        from evalpolicy.policy import load_policy

        if records is not None:
            remedy = "Add --each, or for the record of one check write: --report FILE.json"
            raise EvalPolicyError(Problem("--records applies only with --each", remedy))
        process.let_ctrl_c_end_waits()
        loaded = load_policy(policy)
        _claim(files, wanted, loaded, given)
        kinds = {format, *map(format_of, wanted)}
        with progress_bar() as progress:
            result = run(
                loaded,
                data,
                **keywords,
                meta=meta_of_pairs(meta or []),
                record=bool(kinds & {"json", "html"}),
                charts="html" in kinds,
                progress=progress,
            )
        reports.write_reports(wanted, result)
        _print_result(result, format)
        github_files.tell_verdict(result)
    except BaseException as error:
        failure = files.write_failure(as_failure(error))
        github_files.tell_error(failure)
        raise failure from error
    raise typer.Exit(0 if result.passed else 1)
