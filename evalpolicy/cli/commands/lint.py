"""The command that finds the faults of policies."""

from typing import Annotated

import typer
from typer import Option

from evalpolicy.cli import options
from evalpolicy.cli.console import complain, emit


def lint(
    paths: options.PolicyPaths,
    must_extend: Annotated[
        str | None,
        Option(metavar="FILE", help="Exit 1 for each policy that does not descend from this file."),
    ] = None,
    as_of: options.AsOf = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on a warning too.")] = False,
) -> None:
    """Find errors, contradictions, expired waivers and policies that a constant model passes.

    Needs no data.
    """
    from evalpolicy.api.lint import lint as lint_policies
    from evalpolicy.report.listings.review import lint_text

    linted = lint_policies(paths, as_of=as_of, must_extend=must_extend)
    findings = linted.findings
    for finding in findings:
        if finding.level == "error":
            complain(str(finding.problem))
    emit(lint_text(findings, linted.files))
    codes = {"error": 2, "contradiction": 1, "violation": 1, "warning": int(strict)}
    raise typer.Exit(max((codes[finding.level] for finding in findings), default=0))
