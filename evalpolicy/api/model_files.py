"""The SHA-256 of a model's file or folder."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from evalpolicy.addresses import is_address, without_credentials
from evalpolicy.api.options import relative
from evalpolicy.errors import DataError, Problem
from evalpolicy.io.git_lfs import LFS_POINTER_START
from evalpolicy.provenance import ModelFile


def _refusal(path: str | Path, reason: str, remedy: str) -> DataError:
    return DataError(Problem(f"--model: {path}: {reason}", remedy))


def _files_under(path: Path, folders_above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, since a model hub's cache is made of them."""
    if not path.is_dir():
        yield path
        return
    folder = path.resolve()
    if folder in folders_above:
        raise _refusal(path, "the link leads back to a folder that holds it", "Remove the link.")
    for inner in path.iterdir():
        yield from _files_under(inner, folders_above | {folder})


def _of_file(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise _refusal(path, "it is a pipe, a socket or a device", "Name the saved model.")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER_START)) == LFS_POINTER_START:
            raise _refusal(path, "it is a Git LFS pointer, not the model", "Run: git lfs pull")
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_folder(folder: Path) -> str:
    """That of the lines which `sha256sum` prints for its files, in the order of their names."""
    by_name = {
        os.fsencode(file.relative_to(folder).as_posix()): _of_file(file)
        for file in _files_under(folder)
    }
    if not by_name:
        raise _refusal(folder, "the folder holds no file", "Name the saved model.")
    lines = [b"%s  ./%s\n" % (by_name[name].encode(), name) for name in sorted(by_name)]
    return hashlib.sha256(b"".join(lines)).hexdigest()


def model_file(given: str | os.PathLike[str]) -> ModelFile:
    """The model at a path. Raises DataError if it cannot be read whole."""
    path = os.fspath(given)
    if is_address(path):
        raise _refusal(without_credentials(path), "it is an address", "Download it, and name that.")
    if not path:
        raise DataError(Problem("--model is empty", "Name the model's file or folder."))
    try:
        sha256 = _of_folder(Path(path)) if os.path.isdir(path) else _of_file(Path(path))
    except OSError as error:
        raise _refusal(error.filename or path, str(error.strerror), "Check the path.") from None
    return ModelFile(relative(path), sha256)
