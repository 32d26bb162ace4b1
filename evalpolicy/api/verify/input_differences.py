"""How the inputs of a check differ from those that a record lists."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

from evalpolicy.api.inputs import Sources
from evalpolicy.io.sources.file import File
from evalpolicy.result import Input

_LINE_ENDS = {"LF": "\n", "CRLF": "\r\n", "CR": "\r"}
_PIECE_CHARACTERS = 2**20


def _line_ends_with_hash(file: File, sha256: str) -> str | None:
    """The name of the line end with which a file would have a hash, if there is one."""
    digests = {name: hashlib.sha256() for name in _LINE_ENDS}
    # Latin-1 gives back every byte as it was, and text mode turns each kind of line end into \n.
    with open(file.path, encoding="latin-1") as text:
        for piece in iter(partial(text.read, _PIECE_CHARACTERS), ""):
            for name, line_end in _LINE_ENDS.items():
                digests[name].update(piece.replace("\n", line_end).encode("latin-1"))
    return next((name for name, digest in digests.items() if digest.hexdigest() == sha256), None)


def _file_difference(item: Input, file: File) -> str | None:
    if item.sha256 is None:
        return f"{file.name}: the record holds no SHA-256 to compare with"
    sha256 = file.sha256()
    if (item.size, item.sha256) == (file.size, sha256):
        return None
    has_other_bytes = sha256 not in (None, item.sha256)
    if has_other_bytes and (line_ends := _line_ends_with_hash(file, item.sha256)):
        return (
            f"{file.name} differs from the record's {item.path} only in its line ends: "
            f"with {line_ends} it has the recorded SHA-256. Git's autocrlf makes such changes"
        )
    return f"{file.name} has another size or SHA-256 than the record's {item.path}"


def _difference(item: Input, file: File) -> str | None:
    if file.table is None and item.table_version is None:
        return _file_difference(item, file)
    if file.table is None:
        return f"{file.name} is a file, and the record's {item.path} is a Delta table"
    version = file.table.version
    if version.table_id != item.table_id:
        return f"{file.name} is a Delta table, and not the record's {item.path}"
    if version.number != item.table_version:
        return (
            f"{file.name} is at version {version.number}, and the record has {item.table_version}"
        )
    return None


def input_differences(recorded: Sequence[Input], sources: Sources) -> Iterator[str]:
    """How the inputs differ from the sizes, hashes and table versions in a record."""
    for role, source in sources.items():
        items = [item for item in recorded if item.role == role]
        files = source.files
        if len(items) != len(files):
            yield f"the record lists {len(items)} {role} files, and there are {len(files)}"
        yield from filter(None, map(_difference, items, files))


def table_remarks(sources: Sources) -> Iterator[str]:
    """Which version of each Delta table was read, and whether the table has moved on."""
    for source in sources.values():
        for file in source.files:
            if file.table is None:
                continue
            number = file.table.version.number
            yield f"{file.name} was read at version {number}, and compared by that, not by a hash."
            if file.table.latest != number:
                yield f"The table has moved on to version {file.table.latest}."
