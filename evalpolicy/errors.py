"""Errors that say where the fault is and what to do about it."""

import errno
import importlib
from types import ModuleType

from evalpolicy.frozen import frozen
from evalpolicy.words import printable

_MOST_PROBLEMS_SHOWN = 50
_EXCERPT_WIDTH = 100

OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The codes of a full disk, a used-up quota and a limit on the size of files."""


@frozen
class Place:
    """A position in a policy file, counted from 1."""

    file: str
    line: int = 1
    column: int = 1
    source: str = ""
    """The text of that line."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def _excerpt(place: Place) -> list[str]:
    """Two lines: the source around a place, and a caret under its column."""
    position = place.column - 1
    start = 0
    if len(place.source) > _EXCERPT_WIDTH:
        start = max(0, position - _EXCERPT_WIDTH // 2)
    shown = printable(place.source[start : start + _EXCERPT_WIDTH])
    before_caret = printable(place.source[start:position])
    return [f"  | {shown}", f"  | {' ' * len(before_caret)}^"]


@frozen
class Problem:
    """One fault: what is wrong, what to do about it, and where it is if that is in a policy."""

    message: str
    remedy: str = ""
    place: Place | None = None

    def __str__(self) -> str:
        heading = self.message
        if self.place:
            heading = f"{self.place}: {self.message}"
        lines = [printable(heading)]
        if self.place and self.place.source.strip():
            lines += _excerpt(self.place)
        if self.remedy:
            lines.append(f"  help: {printable(self.remedy)}")
        return "\n".join(lines)


class EvalPolicyError(Exception):
    """An error that kept the gate from evaluating. `problems` holds every fault that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:_MOST_PROBLEMS_SHOWN]]
        hidden = len(self.problems) - len(lines)
        if hidden:
            lines.append(f"... and {hidden:,} more")
        return "\n".join(lines)


class PolicyError(EvalPolicyError):
    """An error in the policy, or in an option given with it."""


class DataError(EvalPolicyError):
    """An error in the data, which cannot be judged as it is."""


class GateFailure(AssertionError):
    """A verdict that is not a pass. Test runners show it as a failed assertion."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """A module of an optional dependency.

    If it is missing, a DataError says that `purpose` needs the `extra`.
    """
    try:
        return importlib.import_module(module)
    except ImportError:
        remedy = (
            "In your copy of evalpolicy, run: "
            f"pip install '.[{extra}]'  (the extra is evalpolicy[{extra}])"
        )
        raise DataError(Problem(f"{purpose} needs the '{extra}' extra", remedy)) from None


def _shortage(error: BaseException) -> Problem | None:
    """What the machine ran out of, if that is the error."""
    code = None
    if isinstance(error, OSError):
        code = error.errno
    if isinstance(error, MemoryError) or code == errno.ENOMEM:
        remedy = "Give the job more memory, or set POLARS_MAX_THREADS=1 to hold fewer rows at once."
        return Problem("out of memory", remedy)
    if isinstance(error, RuntimeError) and str(error) == "can't start new thread":
        remedy = "Raise the job's limits on memory and processes, or set POLARS_MAX_THREADS=1."
        return Problem("the system would not start another thread", remedy)
    if code in OUT_OF_SPACE:
        return Problem(
            f"out of disk space: {error}",
            "Free some space, or set TMPDIR to a folder that has room.",
        )
    if code in (errno.EMFILE, errno.ENFILE):
        return Problem("too many files are open", "Raise the limit, as with ulimit -n 4096.")
    return None


def as_failure(error: BaseException) -> EvalPolicyError:
    """Whatever stopped a run, as an error to report."""
    if isinstance(error, EvalPolicyError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return EvalPolicyError(Problem("interrupted before there was a verdict"))
    if shortage := _shortage(error):
        return EvalPolicyError(shortage)
    remedy = (
        "If the input is sound, this is a bug in evalpolicy. "
        "Set EVALPOLICY_DEBUG=1 to see where it arose."
    )
    return EvalPolicyError(Problem(f"unexpected {type(error).__name__}: {error}", remedy))
