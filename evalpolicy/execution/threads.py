"""Polars' threads: how many there are, and whether this process has them.

Polars starts its threads on first use. A process forked after that has none of them, and waits for
them for ever. Nothing here runs on import, so a parent that has only imported evalpolicy can still
fork.
"""

import os
import threading
from functools import cache
from pathlib import Path

import polars as pl

from evalpolicy.errors import EvalPolicyError, Problem

# Each thread holds a batch, so their number sets the peak memory.
_MOST_THREADS = 8
_ANSWER_SECONDS = 3
_FORKED_WITHOUT_EXEC = 0x40
"""PF_FORKNOEXEC, among the flags that Linux keeps for a process."""

_started_in: int | None = None
"""The id of the process in which a check has started Polars' threads."""


def thread_count() -> int:
    """How many batches to work on at once.

    Polars heeds POLARS_MAX_THREADS, CPU affinity and a container's quota.
    """
    return min(pl.thread_pool_size(), _MOST_THREADS)


def _may_be_forked() -> bool:
    """Whether this process may be a copy of another. Only Linux can tell."""
    try:
        status = Path("/proc/self/stat").read_bytes()
    except OSError:
        return hasattr(os, "fork")
    fields_after_name = status.rpartition(b")")[2].split()
    return bool(int(fields_after_name[6]) & _FORKED_WITHOUT_EXEC)


def _small_query() -> None:
    """A query that needs each of Polars' pools: to read, to stream and to sort."""
    pl.scan_csv(b"a\n2\n1\n").collect(engine="streaming").to_series().sort()


@cache
def _trial_query(pid: int) -> threading.Thread:
    """The thread that tries Polars in a process, once it has ended or had time to."""
    thread = threading.Thread(target=_small_query, daemon=True)
    thread.start()
    thread.join(_ANSWER_SECONDS)
    return thread


def _lost_in_a_fork() -> bool:
    if _started_in is not None:
        return _started_in != os.getpid()
    # The parent may have used Polars by itself, and Polars cannot be asked whether it did.
    return _may_be_forked() and _trial_query(os.getpid()).is_alive()


def start_threads() -> None:
    """Start Polars' threads, or raise EvalPolicyError where a query would hang or crash."""
    global _started_in
    if os.environ.get("POLARS_MAX_THREADS") == "0":
        raise EvalPolicyError(
            Problem("POLARS_MAX_THREADS is 0", "Set it to 1 or more, or unset it.")
        )
    if _lost_in_a_fork():
        message = (
            "Polars cannot run in this process, which was forked from one that had used Polars"
        )
        remedy = (
            "Start processes with spawn, as in multiprocessing.get_context('spawn'), "
            "or use threads."
        )
        raise EvalPolicyError(Problem(message, remedy))
    pl.thread_pool_size()
    _started_in = os.getpid()
