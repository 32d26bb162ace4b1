"""Temporary files. Only their owner can read them, and a folder that cannot take them is named."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evalpolicy.errors import DataError, Problem


@contextmanager
def _naming_the_folder(contents: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # `tempdir` is unset if Python found no folder that it can write to.
        folder = (
            f"the temporary folder {tempfile.tempdir}" if tempfile.tempdir else "a temporary folder"
        )
        remedy = "Free some space there, or set TMPDIR to a writable folder that has room."
        raise DataError(
            Problem(f"cannot write {contents} to {folder}: {error.strerror or error}", remedy)
        ) from None


def _remove(folder: str, owner_pid: int) -> None:
    # A forked child inherits the object, but the files are still its parent's.
    if os.getpid() == owner_pid:
        shutil.rmtree(folder, ignore_errors=True)


class TemporaryFolder:
    """A private folder that lasts until `remove`, or as long as this object.

    `contents` names its use in errors.
    """

    def __init__(self, contents: str) -> None:
        self._contents = contents
        with _naming_the_folder(contents):
            self.path = tempfile.mkdtemp(prefix="evalpolicy-")
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())

    def write(self, pieces: Iterable[bytes | memoryview]) -> str:
        """Make a new file, and give its path.

        An error in reading the pieces is not blamed on the folder.
        """
        with _naming_the_folder(self._contents):
            descriptor, path = tempfile.mkstemp(dir=self.path)
        with open(descriptor, "wb", buffering=0) as file:
            for piece in pieces:
                unwritten = memoryview(piece).cast("B")
                with _naming_the_folder(self._contents):
                    while unwritten:
                        unwritten = unwritten[file.write(unwritten) :]
        return path

    def read(self, path: Path, start: int = 0, size: int = -1) -> bytes:
        """The contents of one of its files, or `size` bytes of them."""
        try:
            with path.open("rb") as file:
                file.seek(start)
                return file.read(size)
        except OSError as error:
            message = (
                f"cannot read {self._contents} back from {self.path}: {error.strerror or error}"
            )
            remedy = "Set TMPDIR to a folder that nothing cleans during the run."
            raise DataError(Problem(message, remedy)) from None

    def take(self, path: Path) -> bytes:
        """The contents of one of its files, which is removed."""
        contents = self.read(path)
        with _naming_the_folder(self._contents):
            path.unlink()
        return contents
