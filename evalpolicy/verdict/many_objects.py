"""Making an object for each of thousands of groups or classes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep Python's cycle collector from running for a while.

    It runs after every few hundred new objects, and now and then visits all that the program has.
    Where every new object is kept it frees nothing, and doubles the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
