"""The files that Redshift and Athena write beside their parts.

Redshift's UNLOAD TO 'PREFIX' MANIFEST writes PREFIXmanifest, a JSON object whose `entries` each have
a `url`, and may have its size. Athena writes ID-manifest.csv, with an address on each line, and
describes the columns in a binary *.metadata.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalpolicy.addresses import is_address, without_credentials
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.sources.file import File

_HEAD_BYTES = 1024
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_REDSHIFT_START = re.compile(rb'\s*\{\s*"entries"\s*:')


@frozen
class _Manifest:
    """A list of the parts of one export."""

    file: File
    sizes: dict[str, int | None]
    """By address, and None where it does not say."""
    prefix: str
    """It lists every part whose full name starts so."""


def _full_name(file: File) -> str:
    if is_address(file.name):
        return file.name
    return Path(os.path.abspath(file.name)).as_posix()


def _head(file: File) -> bytes:
    with open(file.path, "rb") as stream:
        return stream.read(_HEAD_BYTES)


def _redshift_sizes(file: File) -> dict[str, int | None]:
    try:
        entries = json.loads(Path(file.path).read_bytes())["entries"]
        return {str(each["url"]): each.get("meta", {}).get("content_length") for each in entries}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = f"{file.name}: the manifest cannot be read"
        raise DataError(Problem(message, "Is it cut off? Copy it again.")) from None


def _manifest_in(file: File) -> _Manifest | None:
    """None for a file of rows, even one that is named like a manifest."""
    if file.name.endswith("manifest") and _REDSHIFT_START.match(_head(file)):
        return _Manifest(
            file, _redshift_sizes(file), prefix=_full_name(file).removesuffix("manifest")
        )
    if file.name.endswith("-manifest.csv") and (not file.size or _head(file).startswith(b"s3://")):
        lines = Path(file.path).read_text(encoding="utf-8", errors="replace").splitlines()
        folder, _, _ = _full_name(file).rpartition("/")
        return _Manifest(file, dict.fromkeys(filter(None, lines)), prefix=f"{folder}/")
    return None


def _describes_columns(file: File) -> bool:
    """Whether it is Athena's *.metadata, which unlike a table of text has control bytes."""
    return file.name.endswith(".metadata") and (not file.size or bool(_CONTROL.search(_head(file))))


def _endings(address: str) -> Iterator[str]:
    """For a/b/c, that and b/c and c."""
    names = address.split("/")
    return ("/".join(names[start:]) for start in range(len(names)))


def _listed_parts(manifest: _Manifest, parts: dict[str, File]) -> dict[File, int | None]:
    """The parts that a manifest lists, with their sizes in it. `parts` is by full name.

    The folder may have been moved or downloaded, so an address counts by how it ends.
    """
    folder = _full_name(manifest.file).rpartition("/")[0]
    listed: dict[File, int | None] = {}
    for address, size in manifest.sizes.items():
        names = (f"{folder}/{ending}" for ending in _endings(address))
        part = next((parts[name] for name in names if name in parts), None)
        if part is None or part in listed:
            shown = without_credentials(address)
            message = f"{manifest.file.name} lists a part that is not there: {shown}"
            remedy = "Copy the whole export, or name the parts to read without the manifest."
            raise DataError(Problem(message, remedy))
        if isinstance(size, int) and size != part.size:
            message = (
                f"{part.name} has {part.size:,} bytes, and {manifest.file.name} lists {size:,}"
            )
            raise DataError(Problem(message, "Is it cut off, or edited? Copy it again."))
        listed[part] = size
    return listed


def _refuse_leftovers(manifest: _Manifest, unlisted: dict[str, File]) -> None:
    """An export into the place of another leaves that one's parts behind."""
    for name, part in unlisted.items():
        if name.startswith(manifest.prefix):
            message = f"{part.name} is not in {manifest.file.name}, so may be of an earlier export"
            raise DataError(Problem(message, "Remove it, or name the parts to read."))


def without_manifests(files: Sequence[File]) -> list[File]:
    """The files that hold rows. Raises DataError if they are not those that a manifest lists."""
    manifests = {file: found for file in files if (found := _manifest_in(file))}
    parts = [file for file in files if file not in manifests and not _describes_columns(file)]
    if not manifests:
        return parts
    by_name = {_full_name(part): part for part in parts}
    listed: dict[File, int | None] = {}
    for manifest in manifests.values():
        listed |= _listed_parts(manifest, by_name)
    unlisted = {name: part for name, part in by_name.items() if part not in listed}
    for manifest in manifests.values():
        _refuse_leftovers(manifest, unlisted)
    # A slice with no rows writes a file of no bytes.
    return [part for part in parts if listed.get(part) != 0]
