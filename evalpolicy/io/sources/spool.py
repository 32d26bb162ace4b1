"""Temporary copies of input that cannot be read where it is."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from evalpolicy.execution.temporary import TemporaryFolder

_PIECE_BYTES = 2**16


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    """A stream's bytes, a little at a time."""
    return iter(partial(stream.read, _PIECE_BYTES), b"")


class Spool:
    """A temporary file that only this user can read. It is removed with this object, or at exit."""

    def __init__(self, name: str, pieces: Iterable[bytes]) -> None:
        self._folder = TemporaryFolder(f"a copy of {name}")
        try:
            self.path = self._folder.write(pieces)
        except BaseException:
            self._folder.remove()
            raise
