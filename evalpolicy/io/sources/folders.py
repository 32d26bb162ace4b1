"""The part files under a folder."""

import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from evalpolicy.errors import DataError, Problem
from evalpolicy.io.sources.databricks import Commits
from evalpolicy.io.sources.managed_folders import ManagedFolders

Identity: TypeAlias = tuple[int, int | str]
"""A device, and a file's inode number or else its real path."""

_SPECIAL_FILES = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


def identity_of(path: str | Path) -> Identity:
    """What all names of one file share, hard links too.

    A file system with no inode numbers reports 0.
    """
    status = os.stat(path)
    return status.st_dev, status.st_ino or os.path.realpath(path)


def _is_passed_over(entry: Path) -> bool:
    """Whether an entry is hidden, a checksum, or a marker such as _SUCCESS."""
    is_marker = entry.name.startswith("_") and "=" not in entry.name and not entry.suffix
    return entry.name.startswith(".") or entry.suffix == ".crc" or is_marker


def _is_idle_task(part: Path, folder: Path) -> bool:
    """Spark leaves a text file of no bytes for a task with no rows.

    Without its _SUCCESS, so does a crash.
    """
    return part.suffix != ".parquet" and not part.stat().st_size and (folder / "_SUCCESS").exists()


def _file_type(entry: Path) -> int:
    try:
        return stat.S_IFMT(entry.stat().st_mode)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise DataError(
                Problem(f"{entry} is a link loop: it leads to itself", "Remove the link.")
            ) from None
        if error.errno == errno.ENOENT and entry.is_symlink():
            raise DataError(
                Problem(f"{entry} is a link to nothing", "Restore its file, or remove it.")
            ) from None
        raise


def _walk(folder: Path, managed: ManagedFolders, visited: dict[Identity, Path]) -> Iterator[Path]:
    """Every file under a folder. `visited` has the name by which each folder was first reached."""
    earlier = visited.setdefault(identity_of(folder), folder)
    if earlier != folder:
        if folder.is_relative_to(earlier):
            raise DataError(
                Problem(f"{folder} is a link loop: it leads back to {earlier}", "Remove the link.")
            )
        message = f"{folder} is given twice: it is the same folder as {earlier}"
        raise DataError(Problem(message, "Its rows would count double. Remove the link."))
    managed.check_folder(folder)
    names = sorted(os.listdir(folder))
    entries = [folder / name for name in names]
    types = {entry: _file_type(entry) for entry in entries if not _is_passed_over(entry)}
    file_names = [entry.name for entry, file_type in types.items() if file_type == stat.S_IFREG]
    Commits(str(folder), names).check_folder(file_names)
    for entry, file_type in types.items():
        if file_type == stat.S_IFDIR:
            yield from _walk(entry, managed, visited)
        elif file_type == stat.S_IFREG:
            if entry.is_symlink():
                managed.check_file(str(entry))
            yield entry
        else:
            message = f"{entry} is {_SPECIAL_FILES.get(file_type, 'a device')}, not a file of rows"
            raise DataError(
                Problem(message, "Move it out of the folder, or name the files to read.")
            )


def parts_under(folder: Path, managed: ManagedFolders) -> list[Path]:
    """The files that hold a folder's rows, in the order of their names."""
    return [part for part in _walk(folder, managed, visited={}) if not _is_idle_task(part, folder)]
