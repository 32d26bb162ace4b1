"""Where things wait between passes: in memory up to a budget, and after that on disk."""

import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from evalpolicy.execution.temporary import TemporaryFolder

T = TypeVar("T")


class SpillSpace:
    """A budget of memory, and a temporary folder for what exceeds it. Threads may share it."""

    def __init__(self, budget_bytes: float) -> None:
        self._bytes_left = budget_bytes
        self._lock = threading.Lock()
        self._folder: TemporaryFolder | None = None

    def reserve(self, size_in_bytes: float) -> bool:
        """Take some of the budget, if so much is left."""
        with self._lock:
            if size_in_bytes > self._bytes_left:
                return False
            self._bytes_left -= size_in_bytes
            return True

    def give_back(self, size_in_bytes: float) -> None:
        """Undo a `reserve`."""
        with self._lock:
            self._bytes_left += size_in_bytes

    @property
    def folder(self) -> TemporaryFolder:
        """Where to spill. It is made when it is first needed."""
        with self._lock:
            if self._folder is None:
                self._folder = TemporaryFolder("the rows that do not fit in memory")
            return self._folder

    def keep(self, item: T, size_in_bytes: float) -> Callable[[], T]:
        """Put an object aside. The result gives it back, any number of times."""
        if self.reserve(size_in_bytes):
            return lambda: item
        return OnDisk(item, self.folder).read

    def clear(self) -> None:
        """Remove any files now, rather than with the last object that refers to them."""
        if self._folder is not None:
            self._folder.remove()


class OnDisk(Generic[T]):
    """An object in a file that only this user can read or write. It keeps the folder alive."""

    def __init__(self, item: T, folder: TemporaryFolder) -> None:
        self._folder = folder
        self._path = Path(folder.write([pickle.dumps(item)]))

    def read(self) -> T:
        """A copy of the object."""
        item: T = pickle.loads(self._folder.read(self._path))
        return item
