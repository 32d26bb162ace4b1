"""Zip archives. One may be a workbook, NumPy's arrays, or the wrapping of a table."""

import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from evalpolicy.io.formats.unread import end_to_end
from evalpolicy.io.reading import FileReading
from evalpolicy.words import listing, quote

_PARTS_OF_A_WORKBOOK = {"[content_types].xml", "xl/workbook.xml"}
_NO_TABLE = re.compile(
    r"(^|/)(__macosx/.*|\.[^/]*|_success|thumbs\.db|(readme|licen[cs]e)(\.txt|\.md)?|)$"
)
"""In lower case: folders, hidden files, and what systems and people put beside a table."""
_UNPACK = "Unpack it, and pass the table."


def _plain_name(member: ZipInfo) -> str:
    return member.filename.replace("\\", "/").lower()


@contextmanager
def open_zip(reading: FileReading, path: str) -> Iterator[ZipFile]:
    """An archive. Damage that shows while it is open is a problem of the file."""
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, NotImplementedError, lzma.LZMAError) as error:
        raise reading.error(
            f"not a readable workbook or zip archive: {error}",
            "Is the file cut off or corrupt? Write it again.",
        ) from None


def is_workbook(archive: ZipFile) -> bool:
    """Whether an archive has the parts of an Office file."""
    return not _PARTS_OF_A_WORKBOOK.isdisjoint(map(_plain_name, archive.infolist()))


def is_npz(archive: ZipFile) -> bool:
    """Whether an archive holds NumPy's arrays, and nothing else."""
    names = archive.namelist()
    return bool(names) and all(name.endswith(".npy") for name in names)


def members_of(
    reading: FileReading, archive: ZipFile, *, what: str = "zip archives"
) -> list[ZipInfo]:
    """All that an archive holds.

    Of several end to end, only the last would be seen. `what` names them in that error.
    """
    members = archive.infolist()
    if min((member.header_offset for member in members), default=0) > 0:
        raise end_to_end(reading, what)
    return members


def only_table(reading: FileReading, archive: ZipFile) -> ZipInfo:
    """The one member that can be a table."""
    members = members_of(reading, archive)
    tables = [member for member in members if not _NO_TABLE.search(_plain_name(member))]
    if not tables:
        raise reading.error("the zip archive holds no table", "Check the step that wrote it.")
    if len(tables) > 1:
        names = listing((quote(table.filename) for table in tables), most=10)
        raise reading.error(
            f"the zip archive holds several files: {names}",
            "Unpack it, and pass the one to judge, or the folder if they are parts of one table.",
        )
    return tables[0]


def open_member(reading: FileReading, archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    """A member's contents. Reading their last byte tests their checksum."""
    try:
        return archive.open(member)
    except NotImplementedError as error:
        raise reading.error(f"cannot read {quote(member.filename)}: {error}", _UNPACK) from None
    except RuntimeError:
        raise reading.error(f"{quote(member.filename)} is encrypted", _UNPACK) from None
