"""A run that ends before its command starts, so that its options were never parsed."""

from collections.abc import Sequence

from evalpolicy.cli import github_files, reports
from evalpolicy.cli.report_paths import reports_among
from evalpolicy.errors import EvalPolicyError


def report_failure(arguments: Sequence[str], failure: EvalPolicyError) -> EvalPolicyError:
    """Tell the reports of a `check`, and GitHub.

    Returns the failure, with the problems of any report added.
    """
    if "check" not in arguments:
        return failure
    failure = reports.write_failure(reports_among(arguments), failure)
    github_files.tell_error(failure)
    return failure
