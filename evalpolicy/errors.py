"""Errors that say where the fault is and what to do about it."""

import errno
import importlib
from dataclasses import dataclass
from types import ModuleType

from evalpolicy.words import printable

_MOST_SHOWN = 50
_EXCERPT = 100

OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The codes of a full disk, a used-up quota and a limit on the size of files."""


@dataclass(frozen=True)
class Place:
    """A position in a policy file, counted from 1."""

    file: str
    line: int = 1
    column: int = 1
    source: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Problem:
    message: str
    remedy: str = ""
    place: Place | None = None

    def __str__(self) -> str:
        lines = [printable(f"{self.place}: {self.message}" if self.place else self.message)]
        if self.place and self.place.source.strip():
            start = max(0, self.place.column - 1 - _EXCERPT // 2) if len(self.place.source) > _EXCERPT else 0
            indent = len(printable(self.place.source[start : self.place.column - 1]))
            lines += [f"  | {printable(self.place.source[start : start + _EXCERPT])}", f"  | {' ' * indent}^"]
        if self.remedy:
            lines.append(f"  help: {printable(self.remedy)}")
        return "\n".join(lines)


class EvalPolicyError(Exception):
    """The gate could not evaluate. `problems` holds every fault that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        hidden = len(self.problems) - _MOST_SHOWN
        more = [f"... and {hidden:,} more"] if hidden > 0 else []
        return "\n".join([*map(str, self.problems[:_MOST_SHOWN]), *more])


class PolicyError(EvalPolicyError):
    """The policy, or an option given with it, cannot be used."""


class DataError(EvalPolicyError):
    """The data cannot be judged as it is."""


class GateFailure(AssertionError):
    """The verdict is not a pass. Test runners show it as a failed assertion."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        remedy = f"In your copy of evalpolicy, run: pip install '.[{extra}]'  (the extra is evalpolicy[{extra}])"
        raise DataError(Problem(f"{purpose} needs the '{extra}' extra", remedy)) from None


def _shortage(error: BaseException) -> Problem | None:
    """What the machine ran out of, if that is the error."""
    code = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or code == errno.ENOMEM:
        remedy = "Give the job more memory, or set POLARS_MAX_THREADS=1 to hold fewer rows at once."
        return Problem("out of memory", remedy)
    if isinstance(error, RuntimeError) and str(error) == "can't start new thread":
        remedy = "Raise the job's limits on memory and processes, or set POLARS_MAX_THREADS=1."
        return Problem("the system would not start another thread", remedy)
    if code in OUT_OF_SPACE:
        return Problem(f"out of disk space: {error}", "Free some space, or set TMPDIR to a folder that has room.")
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
    remedy = "If the input is sound, this is a bug in evalpolicy. Set EVALPOLICY_DEBUG=1 to see where it arose."
    return EvalPolicyError(Problem(f"unexpected {type(error).__name__}: {error}", remedy))
