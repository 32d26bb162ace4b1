"""Options in; text and an exit code out."""

import gc
import os
import signal
import sys
from contextlib import suppress


def main() -> None:
    # No linear algebra is done, and starting its threads would slow every run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects are made by imports and live to the end, so frequent collections only cost time.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from evalpolicy.cli.app import run

        code = run(sys.argv[1:])
    except BaseException as error:
        # Python's own exit code for a crash is 1, which here means a verdict.
        message = f"evalpolicy could not start: {error!r}"
        print(f"error: {message}", file=sys.stderr)
        with suppress(BaseException):
            from evalpolicy.cli import reports

            reports.write_errors(reports.reports_among(sys.argv), message)
        code = 2
    gc.freeze()
    sys.exit(code)
