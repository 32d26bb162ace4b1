"""A run of several gates, for `suite` and `check --each`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from evalpolicy.cli import github_files, process
from evalpolicy.cli.console import complain, emit, progress_bar, use_colour
from evalpolicy.errors import PolicyError, as_failure

if TYPE_CHECKING:
    from evalpolicy.api.suites import SuiteResult
    from evalpolicy.cli.suite_files import SuiteFiles
    from evalpolicy.policy.gates import Gate

_EXIT_CODES = {"pass": 0, "inconclusive": 1, "fail": 1, "error": 2}


def _print_overview(result: "SuiteResult", format: str) -> None:
    from evalpolicy.report.overview import renderer

    if format == "text":
        emit(renderer(format).render(result, colour=use_colour()))
    else:
        emit(renderer(format).render(result), as_utf8=True)
    for gate in result.gates:
        if gate.problems:
            first = gate.problems[0]
            where = f"{first.place}: " if first.place else ""
            complain(
                str(replace(first, message=f"{gate.name}: {where}{first.message}", place=None))
            )


def run_gates(
    load: Callable[[], list["Gate"]], files: "SuiteFiles", format: str, *, ranks: bool
) -> NoReturn:
    """Load some gates, judge each, report on all, and exit with the worst one's code."""
    try:
        from evalpolicy.api.suites import SuiteResult, best_first, run_gate
        from evalpolicy.policy.gates import conflicts

        process.let_ctrl_c_end_waits()
        gates = load()
        files.claim(gates)
        if problems := conflicts(gates):
            raise PolicyError(*problems)
        with progress_bar() as progress:
            outcomes = [files.write_record(run_gate(gate, progress)) for gate in gates]
        result = best_first(outcomes) if ranks else SuiteResult(tuple(outcomes))
        files.write_overview(result)
        _print_overview(result, format)
        github_files.tell_overview(result)
    except BaseException as error:
        failure = files.write_failure(as_failure(error))
        github_files.tell_error(failure)
        raise failure from error
    raise typer.Exit(_EXIT_CODES[result.verdict])


def check_each(
    policy: str,
    data: Sequence[str],
    keywords: Mapping[str, Any],
    *,
    meta: Sequence[str],
    inputs: Sequence[str],
    format: str,
    report: Sequence[str],
    records: str | None,
) -> NoReturn:
    """`check --each`. `keywords` are those of `check`, and `inputs` all the paths that it reads."""
    from evalpolicy.cli.mentions import Mentions
    from evalpolicy.cli.suite_files import SuiteFiles

    def load() -> list["Gate"]:
        from evalpolicy.api.check import policy_to_judge
        from evalpolicy.api.provenance import meta_of_pairs
        from evalpolicy.policy.gates import gates_for_each

        shared = {**keywords, "meta": meta_of_pairs(meta)}
        return gates_for_each(policy_to_judge(policy), data, shared)

    mentions = Mentions(names=tuple(data), paths=tuple(inputs))
    run_gates(
        load, SuiteFiles(report, records, source=policy, mentions=mentions), format, ranks=True
    )
