"""A workbook as a zip archive, checked before it is read: a small one can stand for more than
memory holds.
"""

import io
import os
import posixpath
import re
from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from evalpolicy.io.formats import zips
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.formats.xlsx.sheet_layout import Layout, moved_cells, used_cells, xml_pieces
from evalpolicy.io.reading import FileReading
from evalpolicy.words import quote

DAMAGED = (BadZipFile, ElementTree.ParseError, RuntimeError, LookupError, ValueError)
"""What a damaged archive raises.

An encrypted one, or one with an unknown compression, gives a RuntimeError.
"""

_MOST_RATIO = 100
"""Each limit below holds only for what is also this many times the file's size, or a sheet's number
of cells.
"""
_MOST_INFLATED_BYTES = 20 * 10**6
_MOST_TEXT_BYTES = 300 * 10**6
_MOST_AREA = 10**7

_HARMLESS_AREA = 10**6
_LONG_TEXT = 300
_BOOK = "xl/workbook.xml"
_RELATIONSHIPS = "xl/_rels/workbook.xml.rels"
_SHARED_TEXTS = "xl/sharedStrings.xml"
_END_OF_TEXT = re.compile(rb"</(?:\w{1,99}:)?si>|<(?:\w{1,99}:)?si/>")
_TEXT_IN_CELL = re.compile(rb"""t=["']s["'][^<>]{0,99}>\s*+<[\w:]{0,99}v>(\d{1,10})<""")
_AS_CSV = "Save the sheet to judge as CSV."


class SafeArchive(NamedTuple):
    """A workbook that the library can read in a bounded amount of memory."""

    stream: IO[bytes]
    layouts: dict[str, Layout]
    """That of each sheet whose empty rows and columns were taken out, by the sheet's name."""


def _member(archive: ZipFile, name: str) -> str | None:
    """A name as the archive spells it. Some writers differ in case, or use backslashes."""
    return next(
        (found for found in archive.namelist() if found.replace("\\", "/").lower() == name.lower()),
        None,
    )


def _elements(archive: ZipFile, name: str, tag: str) -> Iterator[dict[str, str]]:
    """The attributes of each element with a tag, without their namespaces."""
    if member := _member(archive, name):
        root = ElementTree.fromstring(archive.read(member).lstrip())
        for element in root.iterfind(f".//{{*}}{tag}"):
            yield {key.rpartition("}")[2]: value for key, value in element.items()}


def _visible_sheets(archive: ZipFile) -> dict[str, str]:
    """The member that holds each visible sheet, by the sheet's name."""
    targets = {
        link.get("Id"): link["Target"]
        for link in _elements(archive, _RELATIONSHIPS, "Relationship")
    }
    sheets = {}
    for sheet in _elements(archive, _BOOK, "sheet"):
        target = posixpath.normpath(posixpath.join("/xl", targets.get(sheet.get("id"), "")))
        member = _member(archive, target.lstrip("/"))
        if member and sheet.get("state", "visible") == "visible":
            sheets[sheet["name"]] = member
    return sheets


def _long_texts(archive: ZipFile) -> dict[int, int]:
    """The sizes of the long texts, by number.

    A workbook stores each text once, and cells refer to it by number.
    """
    member = _member(archive, _SHARED_TEXTS)
    if member is None:
        return {}
    sizes = [0]
    for piece in xml_pieces(archive, member):
        first, *others = map(len, _END_OF_TEXT.split(piece))
        sizes[-1] += first
        sizes.extend(others)
    return {number: size for number, size in enumerate(sizes) if size > _LONG_TEXT}


def _refuse_repeated_texts(
    reading: FileReading, archive: ZipFile, sheets: dict[str, str], *, given_bytes: int
) -> None:
    """Once read, each cell has a copy of its text."""
    sizes = _long_texts(archive)
    if not sizes:
        return
    total = 0
    for member in sheets.values():
        for piece in xml_pieces(archive, member):
            total += sum(sizes.get(int(number), 0) for number in _TEXT_IN_CELL.findall(piece))
    if total > max(_MOST_TEXT_BYTES, _MOST_RATIO * given_bytes):
        raise reading.error(
            f"its cells hold over 300 MB of text, and over {_MOST_RATIO} times its size", _AS_CSV
        )


def _refuse_inflation(reading: FileReading, members: list[ZipInfo], file: PlainFile) -> None:
    sizes = [member.file_size for member in members if "media/" not in member.filename]
    inflated = max(sum(sizes), os.path.getsize(file.path))
    if inflated > max(_MOST_INFLATED_BYTES, _MOST_RATIO * file.given_bytes):
        raise reading.error(
            f"it inflates to over 20 MB, and over {_MOST_RATIO} times its size", _AS_CSV
        )


def _closed_up_layouts(
    reading: FileReading, archive: ZipFile, sheets: dict[str, str]
) -> dict[str, Layout]:
    """The layout to give each sheet that is mostly empty rows and columns, by the sheet's member."""
    layouts = {}
    for name, member in sheets.items():
        used = used_cells(archive, member)
        layout = used.closed_up()
        if layout.area > max(_MOST_AREA, _MOST_RATIO * used.count):
            message = (
                f"sheet {quote(name)} scatters {used.count:,} cells "
                f"over {len(used.rows):,} rows and "
                f"{len(used.columns):,} columns, which is over 10 million places"
            )
            raise reading.error(message, f"Hide that sheet if it is not needed. {_AS_CSV}")
        if used.whole().area > 2 * layout.area + _HARMLESS_AREA:
            layouts[member] = layout
    return layouts


def _copy_with(archive: ZipFile, layouts: dict[str, Layout]) -> IO[bytes]:
    """A copy in memory, without pictures, in which some sheets have new layouts."""
    stream = io.BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for member in dict.fromkeys(archive.namelist()):
            if "media/" in member:
                continue
            with copy.open(member, "w", force_zip64=True) as file:
                if member in layouts:
                    file.writelines(moved_cells(archive, member, layouts[member]))
                else:
                    file.writelines(xml_pieces(archive, member))
    stream.seek(0)
    return stream


def open_archive(reading: FileReading, file: PlainFile) -> SafeArchive:
    """A workbook's bytes, with its mostly empty sheets closed up.

    It is an error if it would still fill memory.
    """
    with ZipFile(file.path) as archive:
        members = zips.members_of(reading, archive, what="workbooks")
        _refuse_inflation(reading, members, file)
        sheets = _visible_sheets(archive)
        _refuse_repeated_texts(reading, archive, sheets, given_bytes=file.given_bytes)
        layouts = _closed_up_layouts(reading, archive, sheets)
        if layouts:
            by_name = {
                name: layouts[member] for name, member in sheets.items() if member in layouts
            }
            return SafeArchive(_copy_with(archive, layouts), by_name)
    with open(file.path, "rb") as stream:
        return SafeArchive(io.BytesIO(stream.read()), {})
