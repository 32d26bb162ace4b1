"""The only writes to standard output and standard error."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from evalpolicy.errors import EvalPolicyError, Problem

_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
_QUIET_SECONDS = 1.0


def use_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str) -> None:
    # Wrapping can move a name that starts with :: to the start of a line, where a CI runner would obey it.
    text, encoding = _WORKFLOW_COMMAND.sub(r"\1\\::", text), stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.replace("≥", ">=").replace("≤", "<=")
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding).removesuffix("\n") + "\n")
    stream.flush()


def emit(text: str, *, as_utf8: bool = False) -> None:
    """`as_utf8` is for formats that a program reads, whatever the locale."""
    try:
        if as_utf8 and hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        _write(sys.stdout, text)
    except OSError as error:
        # Left alone, Typer turns a broken pipe into exit 1, and Python fails again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise EvalPolicyError(Problem(f"cannot write to standard output: {error.strerror}")) from None


def complain(error: EvalPolicyError | str) -> None:
    _write(sys.stderr, f"error: {error}")


def instruct_runner(commands: str) -> None:
    """Workflow commands, on standard error so that JSON on standard output stays whole."""
    sys.stderr.write(commands.encode(sys.stderr.encoding, "backslashreplace").decode(sys.stderr.encoding))
    sys.stderr.flush()


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    """A bar for each pass over the rows, on a terminal only, and only once a run has proved long."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    bars: list[Any] = []

    def update(done: int, total: int | None) -> None:
        if not bars and time.monotonic() - started > _QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TimeElapsedColumn

            columns = "{task.description}", BarColumn(), "{task.completed:,.0f} rows", TimeElapsedColumn()
            bars.append(Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False))
            bars[0].add_task("")
            bars[0].start()
        for bar in bars:
            bar.update(0, completed=done, total=total, description="Reading" if total is None else "Tallying")

    try:
        yield update
    finally:
        for bar in bars:
            bar.stop()
