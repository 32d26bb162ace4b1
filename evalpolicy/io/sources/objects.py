"""Addresses on object storage, as files and folders."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Self

from evalpolicy.addresses import without_credentials
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.sources.buckets import SERVICES, Bucket, Entry, NotFound, Refused
from evalpolicy.io.sources.locations import Location


@frozen
class ObjectPath(Location):
    """A location in a bucket. A folder is the keys that start with its own and a slash."""

    bucket: Bucket
    key: str

    def __str__(self) -> str:
        return self.bucket.address(self.key)

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(filter(None, self.key.split("/")))

    @property
    def parent(self) -> Self:
        return type(self)(self.bucket, self.key.rpartition("/")[0])

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.bucket, f"{self.key}/{name}".removeprefix("/"))

    def entry(self) -> Entry:
        """What the bucket holds here."""
        return self.bucket.entry(self.key)

    def _visible_entry(self) -> Entry:
        with suppress(Refused):
            return self.entry()
        return Entry()

    def is_folder(self) -> bool:
        entry = self._visible_entry()
        if entry.size == 0 and not entry.is_folder:
            # Some tools mark a folder with an empty object of its name, and only a listing tells.
            self.parent.visible_names()
            entry = self._visible_entry()
        return entry.is_folder

    def is_file(self) -> bool:
        return self._visible_entry().size is not None and not self.is_folder()

    def names(self) -> list[str]:
        return sorted(self.bucket.listing(self.key))

    def visible_names(self) -> list[str]:
        with suppress(NotFound, Refused):
            return self.names()
        return []

    def size(self) -> int:
        return self.entry().size or 0

    def read(self, most: int) -> bytes:
        return self.bucket.read(self.key, range(min(most, self.size())))

    def identity(self) -> Hashable:
        return str(self)

    def check_ordinary(self) -> None:
        if self.is_folder() and self.size():
            raise DataError(
                Problem(f"{self} is both an object and a folder", "Rename or remove one of them.")
            )


def _split(address: str) -> tuple[str, str, str]:
    """The scheme, the bucket and the key of an address that is safe to show and to record."""
    shown = without_credentials(address)
    scheme, _, path = address.partition("://")
    if scheme not in SERVICES:
        remedy = "Write s3://, gs:// or az://, as text and not as a Path. Or download the file."
        raise DataError(Problem(f"{shown}: this kind of address cannot be read", remedy))
    if shown != address or "?" in address:
        message = f"{shown}: an address may not hold a user, a password, a port or a query string"
        remedy = (
            f"Write {scheme}://BUCKET/KEY, and set the credentials in the environment: "
            f"{SERVICES[scheme].credentials}."
        )
        raise DataError(Problem(message, remedy))
    names = path.removesuffix("/").split("/")
    if not {"", ".", ".."}.isdisjoint(names):
        message = f"{shown}: a part of the address is empty, . or .."
        raise DataError(Problem(message, f"Write {scheme}://BUCKET/KEY."))
    return scheme, names[0], "/".join(names[1:])


class ObjectStorage:
    """The buckets that some addresses lead to. Each is opened once."""

    def __init__(self) -> None:
        self._buckets: dict[tuple[str, str], Bucket] = {}

    def locate(self, address: str) -> ObjectPath:
        """The object or the folder at an address. Raises DataError if there is none to be seen."""
        scheme, name, key = _split(address)
        if (scheme, name) not in self._buckets:
            self._buckets[scheme, name] = Bucket(scheme, name)
        location = ObjectPath(self._buckets[scheme, name], key)
        # Only a listing shows a folder whose name an object shares.
        if address.endswith("/") and location.entry().size is not None:
            location.parent.names()
        location.check_ordinary()
        entry = location.entry()
        if entry == Entry() or (address.endswith("/") and not location.is_folder()):
            message = f"{address}: there is no such object or folder"
            raise NotFound(Problem(message, "Check the address. It is not a pattern."))
        return location
