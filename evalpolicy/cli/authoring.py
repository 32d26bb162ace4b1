"""The commands that help to write a policy."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from evalpolicy.cli import options, process
from evalpolicy.cli.console import complain, emit, progress_bar, use_colour
from evalpolicy.errors import EvalPolicyError
from evalpolicy.report.layout import paint, wrap
from evalpolicy.words import listing


def init(
    data: Annotated[str, Argument(metavar="DATA", help="A file of predictions, or a folder of parts.")],
    positive_class: Annotated[str, Option(metavar="LABEL", help="The label to catch.")],
    label: Annotated[str | None, Option(metavar="COLUMN", help="The true class. Default: guessed.")] = None,
    score: Annotated[str | None, Option(metavar="COLUMN", help="The model's score. Default: guessed.")] = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Print a commented starter policy for a file."""
    from evalpolicy.api.starter import starter

    process.let_ctrl_c_end_waits()
    emit(starter(data, positive_class, label, score, encoding), as_utf8=True)


def test(
    policies: Annotated[list[str], Argument(metavar="POLICY...", help="Policy files.")], as_of: options.AsOf = None
) -> None:
    """Run the policies' own tests: exit 1 if one gets another verdict than it expects."""
    from evalpolicy.api.authoring import run_tests
    from evalpolicy.policy import read_policy

    results, broken = [], False
    for path in policies:
        try:
            policy = read_policy(path, may_be_incomplete=True)
            cases = run_tests(read_policy(path), as_of) if policy.tests else []
        except EvalPolicyError as error:
            complain(error)
            broken = True
            continue
        lines = wrap(path if cases else f"{path}: no tests")
        for case in cases:
            status = "pass" if case.passed else "fail"
            first, *rest = wrap(case.test.name, " " * 8)
            lines += [f"  {paint(status, status, use_colour())}{first[6:]}", *rest]
            if not case.passed:
                got = "no failure" if case.undecided and case.outcome.passed else case.outcome.verdict
                details = [f"expected {case.test.expect}, got {got}"]
                details += [f"{rule.id}: {rule.status}, {rule.reason}" for rule in case.outcome.rules]
                details += [f"four counts do not decide {listing(case.undecided)}"] * bool(case.undecided)
                lines += [line for detail in details for line in wrap(detail, " " * 8, indent=10)]
        results += [case.passed for case in cases]
        emit("\n".join(lines))
    emit(f"{results.count(True)} passed, {results.count(False)} failed")
    raise typer.Exit(2 if broken else 0 if all(results) else 1)


def fingerprint(
    policy: options.PolicyPath,
    data: options.DataPaths,
    labels: options.Labels = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Print the dataset block that pins a policy to these rows."""
    from evalpolicy.api.authoring import fingerprint as run
    from evalpolicy.api.starter import yaml_scalar

    process.let_ctrl_c_end_waits()
    with progress_bar() as progress:
        dataset = run(policy, data, labels=labels, encoding=encoding, progress=progress)
    columns = ", ".join(map(yaml_scalar, dataset.columns))
    emit(f"dataset:\n  columns: [{columns}]\n  sha256: {dataset.sha256}", as_utf8=True)


def metrics(format: Annotated[Literal["text", "markdown"], Option(help="For standard output.")] = "text") -> None:
    """List every metric, with its formula and when to use it."""
    from evalpolicy.report.listings import metrics_markdown, metrics_text

    emit(metrics_text() if format == "text" else metrics_markdown())
