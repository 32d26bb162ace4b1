"""Workbooks and .npz files are both zip archives, which only their members tell apart."""

from collections.abc import Iterator

from evalpolicy.io.formats import zips
from evalpolicy.io.formats.format import PlainFile
from evalpolicy.io.formats.numpy_files import npz_batches
from evalpolicy.io.raw import ReadBatch
from evalpolicy.io.reading import FileReading


def archive_batches(reading: FileReading, file: PlainFile) -> Iterator[ReadBatch]:
    """The batches of either."""
    with zips.open_zip(reading, file.path) as archive:
        is_npz = zips.is_npz(archive)
        is_workbook = zips.is_workbook(archive)
    if is_npz:
        return npz_batches(reading, file)
    if not is_workbook:
        raise reading.error(
            "it is a zip archive inside another compressed file", "Unpack it, and pass the table."
        )
    # Imported late, so that only a workbook pays for the XML modules.
    from evalpolicy.io.formats.xlsx.workbook import workbook_batches

    return workbook_batches(reading, file)
