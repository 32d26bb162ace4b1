"""Options in; text and an exit code out."""

import gc
import os
import sys
from contextlib import suppress

from evalpolicy.cli import process


def _report_failed_start(error: BaseException) -> None:
    """Say why the command did not start.

    The installation may be broken, so any step here can fail too.
    """
    message = f"evalpolicy could not start: {error!r}"
    if isinstance(error, KeyboardInterrupt):
        message = "interrupted before there was a verdict"
    with suppress(OSError):
        os.write(2, f"error: {message}\n".encode(errors="backslashreplace"))
    with suppress(BaseException):
        from evalpolicy.cli.unstarted import report_failure
        from evalpolicy.errors import EvalPolicyError, Problem

        report_failure(sys.argv[1:], EvalPolicyError(Problem(message)))


def main() -> None:
    """Run the `evalpolicy` command, and exit with its code."""
    # No linear algebra is done, and starting its threads would slow every run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pydantic would search every installed package for plugins, and show them the policy.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Most objects are made by imports and live to the end, so frequent collections only cost time.
    gc.set_threshold(200_000)
    try:
        process.reserve_standard_descriptors()
        process.interrupt_on_stop_signals()
        process.reuse_freed_memory()
        from evalpolicy.cli.app import run

        code = run(sys.argv[1:])
        process.ignore_stop_signals()
    except BaseException as error:
        process.ignore_stop_signals()
        _report_failed_start(error)
        # Python's own exit code for a crash is 1, which here means a verdict.
        code = 2
    process.leave(code)
