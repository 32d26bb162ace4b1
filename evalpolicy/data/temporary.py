"""Temporary files. Only their owner can read them, and a folder that cannot take them is named."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from evalpolicy.errors import DataError, Problem


@contextmanager
def _naming_the_folder(contents: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # `tempdir` is unset if Python found no folder that it can write to.
        folder = f"the temporary folder {tempfile.tempdir}" if tempfile.tempdir else "a temporary folder"
        remedy = "Free some space there, or set TMPDIR to a writable folder that has room."
        raise DataError(Problem(f"cannot write {contents} to {folder}: {error.strerror or error}", remedy)) from None


def _remove(folder: str, owner_pid: int) -> None:
    # A forked child inherits the object, but the files are still its parent's.
    if os.getpid() == owner_pid:
        shutil.rmtree(folder, ignore_errors=True)


class TemporaryFolder:
    """A private folder that lasts until `remove`, or as long as this object. `contents` names its use in errors."""

    def __init__(self, contents: str) -> None:
        self._contents = contents
        with _naming_the_folder(contents):
            self.path = tempfile.mkdtemp(prefix="evalpolicy-")
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())

    @contextmanager
    def new_file(self) -> Iterator[IO[bytes]]:
        """A file to write, whose `name` is its path. An OSError inside the block is taken for the folder's."""
        with _naming_the_folder(self._contents), tempfile.NamedTemporaryFile(dir=self.path, delete=False) as file:
            yield file
