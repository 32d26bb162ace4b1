"""Temporary copies of input that cannot be read where it is."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

from evalpolicy.errors import DataError, Problem

_PIECE_BYTES = 2**16


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _PIECE_BYTES), b"")


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


@contextmanager
def _writing(name: str) -> Iterator[None]:
    """Blames the temporary folder for a failure, and not the input."""
    try:
        yield
    except OSError as error:
        folder = tempfile.tempdir or "(none is usable)"
        message = f"{name}: cannot copy it to the temporary folder {folder}: {error.strerror}"
        raise DataError(Problem(message, "Free some space there, or set TMPDIR to a folder that has room.")) from None


class Spool:
    """A temporary file that only this user can read. It is removed with this object, or at exit."""

    def __init__(self, name: str, pieces: Iterable[bytes]) -> None:
        with _writing(name):
            descriptor, self.path = tempfile.mkstemp(prefix="evalpolicy-")
        remove = weakref.finalize(self, _remove, self.path)
        try:
            with open(descriptor, "wb", buffering=0) as file:
                for piece in pieces:
                    with _writing(name):
                        while piece:
                            piece = piece[file.write(piece) :]
        except BaseException:
            remove()
            raise
