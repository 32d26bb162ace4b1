"""Requests to object storage, through fsspec. The libraries page through listings and retry.

What a library says of an error can quote a signed URL or a connection string, so none of its words
are passed on.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, NamedTuple

from evalpolicy.errors import DataError, Problem, import_extra
from evalpolicy.frozen import frozen

_VERSION_KEYS = ("generation", "ETag", "etag")
"""What Google, Amazon and Azure call the mark that changes when an object is written again."""
_SILENCE = logging.NullHandler()


@frozen
class Service:
    """A kind of object storage."""

    extra: str
    module: str
    loggers: tuple[str, ...]
    """With no handler, these would print the text of errors on standard error."""
    credentials: str
    """Where they usually come from."""
    ends_a_key: tuple[str, ...] = ()
    """Text at which the library cuts a key short, and so reads another object."""


SERVICES = {
    "s3": Service(
        extra="s3",
        module="s3fs",
        loggers=("s3fs", "aiobotocore", "botocore"),
        credentials="AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ends_a_key=("?versionId=",),
    ),
    "gs": Service(
        extra="gcs",
        module="gcsfs",
        loggers=("gcsfs", "google"),
        credentials="GOOGLE_APPLICATION_CREDENTIALS",
    ),
    "az": Service(
        extra="azure",
        module="adlfs",
        loggers=("adlfs", "azure"),
        credentials="AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY or _SAS_TOKEN",
        ends_a_key=("#", "?versionid="),
    ),
}
"""By the scheme of their addresses."""


class Entry(NamedTuple):
    """What a bucket holds under one name. That can be an object and a folder at once."""

    is_folder: bool = False
    size: int | None = None
    """None if there is no object."""
    version: str | None = None


class NotFound(DataError):
    """The service has nothing at an address."""


class Refused(DataError):
    """The service does not let this user look at an address."""


def _is_refusal(error: Exception) -> bool:
    """s3fs raises PermissionError, gcsfs a plain OSError, and adlfs an error with a status."""
    return (
        isinstance(error, PermissionError)
        or (isinstance(error, OSError) and str(error).startswith("Forbidden"))
        or getattr(error, "status_code", None) == HTTPStatus.FORBIDDEN
    )


def _with_details(entry: Entry, details: dict[str, Any]) -> Entry:
    """An entry, with what fsspec says of an object or a folder of its name."""
    if details["type"] == "directory":
        return entry._replace(is_folder=True)
    version = next((details[key] for key in _VERSION_KEYS if key in details), None)
    return entry._replace(size=details["size"], version=version)


class Bucket:
    """A bucket, or a container of Azure's. It remembers what it was told, until `forget`."""

    def __init__(self, scheme: str, name: str) -> None:
        self._scheme = scheme
        self._name = name
        self._service = SERVICES[scheme]
        self._listings: dict[str, dict[str, Entry]] = {}
        self._entries: dict[str, Entry] = {}
        import_extra(self._service.module, self._service.extra, f"reading {self.address('')}")
        import fsspec

        for logger in self._service.loggers:
            logging.getLogger(logger).addHandler(_SILENCE)
        with self._asking(""):
            # The libraries' own caches would hide new credentials, and objects that have changed.
            self._files = fsspec.filesystem(
                scheme, skip_instance_cache=True, use_listings_cache=False
            )

    def address(self, key: str) -> str:
        """The address of a key. That of the empty key is the bucket's own."""
        return f"{self._scheme}://{self._path(key)}"

    def _path(self, key: str) -> str:
        return f"{self._name}/{key}".removesuffix("/")

    @contextmanager
    def _asking(self, key: str) -> Iterator[None]:
        """Word whatever a library raises as a problem of an address."""
        address = self.address(key)
        credentials = f"the credentials ({self._service.credentials})"
        for text in self._service.ends_a_key:
            if text in key:
                message = f"{address}: {self._service.module} cannot read a key with {text} in it"
                raise DataError(Problem(message, "Rename it."))
        try:
            yield
        except FileNotFoundError:
            message = f"{address}: there is no such object or folder"
            raise NotFound(Problem(message, "Check the address. It is not a pattern.")) from None
        except MemoryError:
            raise
        except Exception as error:
            if _is_refusal(error):
                remedy = f"Check {credentials}, and that they may list and read it."
                raise Refused(Problem(f"{address}: access was refused", remedy)) from None
            message = f"{address}: the request failed with {type(error).__name__}"
            remedy = f"Check the network, the endpoint and {credentials}, and try again."
            raise DataError(Problem(message, remedy)) from None

    def forget(self) -> None:
        """Have every question asked anew."""
        self._listings.clear()
        self._entries.clear()

    def listing(self, key: str) -> dict[str, Entry]:
        """The entries of a folder, by name."""
        if key not in self._listings:
            self._listings[key] = self._list(key)
        return self._listings[key]

    def _list(self, key: str) -> dict[str, Entry]:
        with self._asking(key):
            listed = self._files.ls(self._path(key), detail=True)
        prefix = f"{self._path(key)}/"
        entries: dict[str, Entry] = {}
        for details in listed:
            # Where a blob has a folder's name, adlfs lists it in place of what the folder holds.
            if details["name"] == self._path(key) and details["type"] == "file":
                message = f"{self.address(key)} cannot be listed: an object of its name hides it"
                remedy = "Remove that object, which may be an empty marker of the folder."
                raise DataError(Problem(message, remedy))
            if not details["name"].startswith(prefix):
                continue
            name = details["name"].removeprefix(prefix).removesuffix("/")
            if name:
                entries[name] = _with_details(entries.get(name, Entry()), details)
            # A console makes a folder as an empty object whose key ends in a slash.
            elif details["type"] == "directory" or details["size"]:
                message = f"{self.address(key)} holds a folder or an object that has no name"
                raise DataError(
                    Problem(
                        message, "Rename the keys that have two slashes in a row, or end in one."
                    )
                )
        return entries

    def entry(self, key: str) -> Entry:
        """What is at a key. A folder that has been listed is not asked again."""
        folder, _, name = key.rpartition("/")
        if not key:
            return Entry(is_folder=True)
        if folder in self._listings:
            return self._listings[folder].get(name, Entry())
        if key not in self._entries:
            try:
                with self._asking(key):
                    self._entries[key] = _with_details(Entry(), self._files.info(self._path(key)))
            except NotFound:
                self._entries[key] = Entry()
        return self._entries[key]

    def read(self, key: str, span: range) -> bytes:
        """Some bytes of an object: all that were asked for, or an error."""
        if not span:
            return b""
        with self._asking(key):
            content: bytes = self._files.cat_file(self._path(key), start=span.start, end=span.stop)
        if len(content) != len(span):
            message = (
                f"{self.address(key)}: the transfer broke, or the object changed: "
                f"{len(content):,} bytes came in place of {len(span):,}"
            )
            raise DataError(Problem(message, "Run the check again, once the object is complete."))
        return content
