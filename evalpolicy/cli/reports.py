"""Writing results and errors to report files, each in the format of its extension."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from evalpolicy.cli.replacing import write_whole
from evalpolicy.cli.report_paths import format_of
from evalpolicy.errors import EvalPolicyError, Problem, as_failure
from evalpolicy.report import overview, renderer

if TYPE_CHECKING:
    from evalpolicy.api.result import Result
    from evalpolicy.api.suites import SuiteResult
    from evalpolicy.policy import Policy

Subject: TypeAlias = "Policy | str | None"
"""The policy that an error is about: loaded, or else its path, if that is known."""


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _write(path: str, text: str) -> None:
    write_whole(path, lambda file: file.write(_encode(text)), contents="the report")


def _render_error(path: str, message: str, policy: Subject) -> str:
    name = format_of(path) or ""
    render: Callable[..., str] = renderer(name).render_error
    if name == "html":
        return render(message, policy)
    return render(message)


def _discard(path: str, message: str, policy: Subject) -> bool:
    """Remove a report that cannot be replaced, or else overwrite it in place.

    False if it stays as it was.
    """
    target = Path(os.path.realpath(path))
    if not os.path.isfile(target):
        return True
    with suppress(OSError):
        target.unlink()
        return True
    try:
        os.truncate(target, 0)
    except OSError:
        return False
    with suppress(Exception):
        target.write_bytes(_encode(_render_error(path, message, policy)))
    return True


def _render(name: str, result: "Result") -> str:
    render: Callable[..., str] = renderer(name).render
    if name == "html":
        return render(result, result.curves())
    return render(result)


def _write_all(paths: Sequence[str], render: Callable[[str], str]) -> None:
    """Write each path in the format of its extension.

    All are rendered before any is written.
    """
    names = {name for path in paths if (name := format_of(path))}
    texts = {name: render(name) for name in names}
    for path in paths:
        _write(path, texts[format_of(path) or ""])


def write_reports(paths: Sequence[str], result: "Result") -> None:
    """Write a result to each path."""
    _write_all(paths, lambda name: _render(name, result))


def write_overviews(paths: Sequence[str], result: "SuiteResult") -> None:
    """Write the overview of several gates to each path."""
    _write_all(paths, lambda name: overview.renderer(name).render(result))


def write_errors(paths: Iterable[str], message: str, policy: Subject) -> dict[str, list[Problem]]:
    """Make each report say `error`.

    Those that cannot be written are discarded, and returned with their problems.
    """
    failed: dict[str, list[Problem]] = {}
    for path in paths:
        try:
            _write(path, _render_error(path, message, policy))
        except Exception as error:
            failure = as_failure(error)
            failed[path] = list(failure.problems)
            if not _discard(path, f"{message}\n{failure}", policy):
                stale = Problem(
                    f"{path}: the file cannot be removed, and is not this run's result",
                    "Do not use it.",
                )
                failed[path].append(stale)
    return failed


def write_failure(
    paths: Iterable[str], failure: EvalPolicyError, policy: Subject = None
) -> EvalPolicyError:
    """Put a failure in each report.

    Returns it with the problems added of those that cannot be written.
    """
    problems = list(failure.problems)
    for more in write_errors(paths, str(failure), policy).values():
        problems += [problem for problem in more if problem not in problems]
    return EvalPolicyError(*problems)
