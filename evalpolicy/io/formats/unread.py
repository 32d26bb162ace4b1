"""Files that are given as data and are not read, each with what to do instead."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from evalpolicy.errors import DataError
from evalpolicy.io.formats.format import Clues
from evalpolicy.io.git_lfs import LFS_POINTER_START
from evalpolicy.io.reading import FileReading

_YAML_START = re.compile(r"(?:(?:#.*|---|)\r?\n)*+\{?\s*\w+:\s")
_YAML_KEY = re.compile(r"(?:^|[{,]\s*)(\w+):\s", re.MULTILINE)
_DVC_POINTER = re.compile(r"^outs:\r?\n *- (?:md5|hash|path|etag):", re.MULTILINE)
_PICKLE_MAGIC = re.compile(rb"\x80[\x02-\x05]")


class Unread(NamedTuple):
    """A kind of file that holds no rows, or holds them in a format that has no reader."""

    what: str
    """It ends the sentence "It is ..."."""
    remedy: str

    def refuse(self, reading: FileReading) -> None:
        """Raise the error for such a file."""
        raise reading.error(f"it is {self.what}", self.remedy)


POLICY = Unread(
    "a policy, not data",
    "Are the arguments swapped? The policy comes first, and the predictions after it.",
)
RECORD = Unread(
    "the record of a check, not data",
    "Pass the predictions. To repeat that check, give the record to evalpolicy verify.",
)


def end_to_end(reading: FileReading, what: str) -> DataError:
    """The error for a file that `cat` made of several. `what` is plural, as in "Parquet files"."""
    remedy = "Pass each as a file of its own, or put them in a folder."
    return reading.error(f"it is several {what} end to end, so rows would be lost", remedy)


def are_keys_of_a_policy(keys: Collection[str]) -> bool:
    """Whether the keys of a mapping are those of a policy."""
    return "rules" in keys and not {"positive_class", "classes", "extends"}.isdisjoint(keys)


def _is_yaml_policy(clues: Clues) -> bool:
    if clues.name.endswith((".yaml", ".yml")):
        # Its comments may fill the head.
        return clues.text.startswith("#") or bool(_YAML_START.match(clues.text))
    if not _YAML_START.match(clues.text):
        return False
    return are_keys_of_a_policy(_YAML_KEY.findall(clues.text))


def _is_dvc_pointer(clues: Clues) -> bool:
    return bool(_YAML_START.match(clues.text) and _DVC_POINTER.search(clues.text))


def _is_orc(clues: Clues) -> bool:
    """A table's first column may be ORCID."""
    return clues.head.startswith(b"ORC") and b"\0" in clues.head


_KINDS: dict[Unread, Callable[[Clues], bool]] = {
    Unread(
        "a Git LFS pointer, not the file that it stands for",
        "Run git lfs pull. In GitHub Actions, give actions/checkout the input lfs: true.",
    ): lambda clues: clues.head.startswith(LFS_POINTER_START),
    Unread(
        "a DVC pointer, not the file that it stands for",
        "Run dvc pull, and pass the file that it names under path.",
    ): _is_dvc_pointer,
    Unread(
        "an ORC file, which is not read",
        "Save it as Parquet, as with pandas.read_orc(...).to_parquet(...).",
    ): _is_orc,
    Unread(
        "an Avro file, which is not read",
        "Save it as Parquet, as with polars.read_avro(...).write_parquet(...).",
    ): lambda clues: clues.head.startswith(b"Obj\x01"),
    Unread(
        "an old Excel workbook (.xls), or one with a password",
        "Save it as .xlsx with no password, or as CSV.",
    ): lambda clues: clues.head.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    Unread(
        "a Python pickle, which is never loaded, since that can run code",
        "Save the rows as Parquet or CSV, or load them yourself and call evalpolicy.check.",
    ): lambda clues: bool(_PICKLE_MAGIC.match(clues.head)),
    POLICY: _is_yaml_policy,
}


def refuse_unread_kinds(reading: FileReading, clues: Clues) -> None:
    """Raise if a file's first bytes show it to be of such a kind."""
    for kind, recognises in _KINDS.items():
        if recognises(clues):
            kind.refuse(reading)
