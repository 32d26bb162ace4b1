"""The command's process: its standard descriptors, the signals that stop it, and its exit."""

import atexit
import gc
import math
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from types import FrameType
from typing import NoReturn

_STOP_SIGNALS = [
    member for member in signal.Signals if member.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
]
_REPEAT_SECONDS = 1.0
_STANDARD_ERROR = 2


def reserve_standard_descriptors() -> None:
    """Fill closed standard descriptors, so that no file opened later gets what a library prints
    there.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= _STANDARD_ERROR:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def reuse_freed_memory() -> None:
    """Have glibc keep a freed array for the next batch, rather than fetch fresh pages each time.

    It keeps blocks up to the largest that was ever freed, and at most 32 MB: see mallopt(3).
    """
    untouched = bytes(31 * 2**20)
    del untouched


def interrupt_on_stop_signals() -> None:
    """Treat each request to stop as Ctrl-C, so that reports say `error` and temporary files are
    removed.
    """
    last_interrupt = -math.inf

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last_interrupt
        # Signals come in pairs, as from a closing terminal and its shell. The second must not stop
        # the tidying.
        if time.monotonic() - last_interrupt > _REPEAT_SECONDS:
            last_interrupt = time.monotonic()
            raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        # What the caller ignores, as nohup does, stays ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


def let_ctrl_c_end_waits() -> None:
    """Importing Polars makes a read resume after Ctrl-C, so a wait for standard input would go on.

    Undo that.
    """
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


def ignore_stop_signals() -> None:
    """For when the exit code is settled, and only temporary files are left to remove."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def leave(code: int) -> NoReturn:
    """Exit without freeing each module and object in turn, which takes longer than a small check.

    Exit handlers still run, and they remove the temporary files.
    """
    if threading.active_count() > 1:
        # Python's own exit waits for the other threads, which may be writing such files.
        gc.freeze()
        sys.exit(code)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)
