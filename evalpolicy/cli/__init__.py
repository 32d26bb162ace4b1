"""Options in; text and an exit code out."""

import gc
import os
import signal
import sys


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
        print(f"error: evalpolicy could not start: {error!r}", file=sys.stderr)
        code = 2
    gc.freeze()
    sys.exit(code)
