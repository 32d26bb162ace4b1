"""The command that runs the policies' own tests."""

from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from evalpolicy.cli import options
from evalpolicy.cli.console import complain, emit, use_colour
from evalpolicy.errors import EvalPolicyError
from evalpolicy.report.syntax.terminal import wrap, wrap_after_status
from evalpolicy.words import listing

if TYPE_CHECKING:
    from evalpolicy.api.authoring import Case


def test(paths: options.PolicyPaths, as_of: options.AsOf = None) -> None:
    """Run the policies' own tests: exit 1 if one gets another verdict than it expects."""
    from evalpolicy.api.authoring import run_tests
    from evalpolicy.report.listings.review import passed_over_lines
    from evalpolicy.review.folders import find_policies

    files = find_policies(paths)
    problems = files.problems
    all_cases: list[Case] = []
    for policy in files.policies:
        path = policy.origin.files[0].path
        if policy.retired:
            emit("\n".join(wrap(f"{path}: retired, so no tests are run")))
            continue
        try:
            cases = run_tests(policy, as_of)
        except EvalPolicyError as error:
            # A fault in a test's data does not say whose test it is.
            place = policy.origin.place(("tests",))
            problems += [replace(each, place=each.place or place) for each in error.problems]
            continue
        emit("\n".join(_policy_lines(path, cases)))
        all_cases += cases

    for problem in problems:
        complain(str(problem))
    passed = sum(case.passed for case in all_cases)
    failed = len(all_cases) - passed
    emit("\n".join([*passed_over_lines(files), f"{passed} passed, {failed} failed"]))
    if problems:
        raise typer.Exit(2)
    raise typer.Exit(1 if failed else 0)


def _policy_lines(path: str, cases: list["Case"]) -> list[str]:
    """The report on one policy's tests: a line for each, and details under those that failed."""
    if not cases:
        return wrap(f"{path}: no tests")
    lines = wrap(path)
    for case in cases:
        status = "pass" if case.passed else "fail"
        lines += wrap_after_status(status, case.test.name, margin=2, colour=use_colour())
        if not case.passed:
            for detail in _failure_details(case):
                lines += wrap(detail, " " * 8, indent=10)
    return lines


def _failure_details(case: "Case") -> list[str]:
    """What a failed test expected, and what each rule gave."""
    got: str = case.outcome.verdict
    if case.undecided and case.outcome.passed:
        got = "no failure"
    details = [f"expected {case.test.expect}, got {got}"]
    details += [f"{rule.id}: {rule.status}, {rule.reason}" for rule in case.outcome.rules]
    if case.undecided:
        policy = case.outcome.policy
        counts = "counts" if policy.has_classes or policy.has_undecided else "four counts"
        details.append(f"{counts} do not decide {listing(case.undecided)}")
    return details
