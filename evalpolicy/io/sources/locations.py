"""Where a file or a folder is. The rules for folders ask only this of a disk or of a bucket."""

import errno
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Self

from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen

_SPECIAL_FILES = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


class Location(ABC):
    """A file or a folder, which need not exist. As text, it is what messages show."""

    @property
    @abstractmethod
    def parts(self) -> tuple[str, ...]:
        """The names that lead to it, its own being the last."""

    @property
    def name(self) -> str:
        """Its own name."""
        return "".join(self.parts[-1:])

    @property
    @abstractmethod
    def parent(self) -> Self:
        """The folder that it is in. The topmost folder is its own parent."""

    @abstractmethod
    def __truediv__(self, name: str) -> Self:
        """An entry of this folder."""

    @abstractmethod
    def is_folder(self) -> bool:
        """False also where this user may not look."""

    @abstractmethod
    def is_file(self) -> bool:
        """False also where this user may not look."""

    @abstractmethod
    def names(self) -> list[str]:
        """The entries of this folder, sorted."""

    @abstractmethod
    def visible_names(self) -> list[str]:
        """The same for a folder that was not asked for, and may be absent or closed to this user."""

    @abstractmethod
    def size(self) -> int:
        """The bytes of this file."""

    @abstractmethod
    def read(self, most: int) -> bytes:
        """The first bytes of this file."""

    @abstractmethod
    def identity(self) -> Hashable:
        """What all names of one file or folder share."""

    @abstractmethod
    def check_ordinary(self) -> None:
        """Refuse an entry of a folder that is not simply a file or a folder."""

    def absolute(self) -> Self:
        """The same from the topmost folder."""
        return self

    def resolved(self) -> Self:
        """The same from the topmost folder, with every link followed."""
        return self

    def is_link(self) -> bool:
        """Whether it is a symbolic link."""
        return False


@frozen
class LocalPath(Location):
    """A location on this machine."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def parts(self) -> tuple[str, ...]:
        return self.path.parts

    @property
    def parent(self) -> Self:
        return type(self)(self.path.parent)

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.path / name)

    def is_folder(self) -> bool:
        return os.path.isdir(self.path)

    def is_file(self) -> bool:
        return os.path.isfile(self.path)

    def names(self) -> list[str]:
        return sorted(os.listdir(self.path))

    def visible_names(self) -> list[str]:
        with suppress(OSError):
            return self.names()
        return []

    def size(self) -> int:
        return self.path.stat().st_size

    def read(self, most: int) -> bytes:
        with open(self.path, "rb") as file:
            return file.read(most)

    def identity(self) -> Hashable:
        """Hard links share it too. A file system with no inode numbers reports 0 for them."""
        status = self.path.stat()
        return status.st_dev, status.st_ino or os.path.realpath(self.path)

    def check_ordinary(self) -> None:
        file_type = self._file_type()
        if file_type not in (stat.S_IFREG, stat.S_IFDIR):
            message = f"{self} is {_SPECIAL_FILES.get(file_type, 'a device')}, not a file of rows"
            raise DataError(
                Problem(message, "Move it out of the folder, or name the files to read.")
            )

    def _file_type(self) -> int:
        try:
            return stat.S_IFMT(self.path.stat().st_mode)
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise DataError(
                    Problem(f"{self} is a link loop: it leads to itself", "Remove the link.")
                ) from None
            if error.errno == errno.ENOENT and self.is_link():
                raise DataError(
                    Problem(f"{self} is a link to nothing", "Restore its file, or remove it.")
                ) from None
            raise

    def absolute(self) -> Self:
        return type(self)(Path(os.path.abspath(self.path)))

    def resolved(self) -> Self:
        return type(self)(Path(os.path.realpath(self.path)))

    def is_link(self) -> bool:
        return os.path.islink(self.path)
