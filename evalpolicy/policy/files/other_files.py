"""Files that are given in place of a policy, named as what they are."""

import re
from pathlib import PurePath

from evalpolicy.errors import Place, PolicyError, Problem
from evalpolicy.policy.files.document import Document, parse_document
from evalpolicy.policy.origin import PolicyFile

POLICY_COMES_FIRST = "The policy comes first, then the data: evalpolicy check POLICY DATA"
RECORD_KEYS = frozenset({"format_version", "verdict"})
"""JSON that has both is taken for a record, whatever else is wrong with it."""

_HEAD_BYTES = 2**16
_DATA_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".arrow", ".feather", ".xlsx"}
_DATA_SIGNATURES = (
    b"PAR1",
    b"ARROW1",
    b"\xff\xff\xff\xff",  # An Arrow stream.
    b"\x93NUMPY",
    b"PK\x03\x04",  # zip, which xlsx and npz are too.
    b"\x1f\x8b",  # gzip
    b"\x28\xb5\x2f\xfd",  # zstd
    b"BZh",
    b"\xfd7zXZ",
)
_POLICY_KEY = re.compile(rb"""\b(rules|positive_class|extends)["']?\s*:""")
_GATES_LINE = re.compile(r"""^(\{\s*)?["']?gates["']? *:""", re.MULTILINE)
_POLICY_ENTRY = re.compile(r"""\bpolicy["']? *:""")
_JSON_ROWS = re.compile(
    rb'\s*\[\s*\{\s*"'  # An array of objects.
    rb'|\{".*\}\s*\n\{"'  # An object a line.
    rb'|\s*\{[^\[]*\[\s*\{\s*"'  # Such an array inside an object.
)


def is_a_record(content: bytes) -> bool:
    """Whether a file that is no policy has the `RECORD_KEYS`. The start of a long one is enough."""
    if not content.lstrip().startswith(b"{"):
        return False
    return all(re.search(rf'"{key}"\s*:'.encode(), content) for key in RECORD_KEYS)


def _states_a_policy(document: Document) -> bool:
    """Whether it has a key that says what a model must do."""
    return not document.value.keys().isdisjoint(("rules", "positive_class", "classes", "extends"))


def is_a_suite(text: str) -> bool:
    """Whether a file's text is meant as a suite, valid or not.

    Other tools have `gates` too, but theirs name no policy. A policy with a stray `gates` stays a
    policy, so that it cannot hide from review behind that key.
    """
    if "gates" not in text:
        return False
    names_a_policy = _POLICY_ENTRY.search(text) is not None
    try:
        document = parse_document(PolicyFile("", text))
    except PolicyError:
        return names_a_policy and _GATES_LINE.search(text) is not None
    if "gates" not in document.value or _states_a_policy(document):
        return False
    return names_a_policy or document.value in ({"gates": []}, {"gates": ""})


def _is_a_table(head: bytes) -> bool:
    """Whether it starts with a header, and a row with as many fields."""
    lines = head.splitlines()
    if len(lines) < 2 or b":" in lines[0] or lines[0].startswith((b"#", b"-")):
        return False
    return any(0 < lines[0].count(mark) <= lines[1].count(mark) for mark in b",;\t|")


def _is_data(path: str, content: bytes) -> bool:
    if content.startswith(_DATA_SIGNATURES):
        return True
    head = content[:_HEAD_BYTES]
    if _POLICY_KEY.search(head):
        return False
    has_its_suffix = PurePath(path).suffix.lower() in _DATA_SUFFIXES
    return has_its_suffix or _is_a_table(head) or _JSON_ROWS.match(head) is not None


def mistaken_file(path: str, content: bytes) -> Problem | None:
    """What a file that did not load as a policy is instead, if that can be told."""
    content = content.removeprefix(b"\xef\xbb\xbf")
    if is_a_record(content):
        remedy = "Name the policy's own file. To check a record, run: evalpolicy verify RECORD"
        return Problem("this is the record of a check, not a policy", remedy, Place(path))
    if is_a_suite(content.decode(errors="replace")):
        return Problem("this is a suite, not a policy", "Run: evalpolicy suite FILE", Place(path))
    if _is_data(path, content):
        return Problem("this is a data file, not a policy", POLICY_COMES_FIRST, Place(path))
    # With no byte-order mark, every other byte of ASCII text is zero.
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0\0" in (content[:4:2], content[1:4:2]):
        remedy = (
            "Save it as UTF-8. In Windows PowerShell, use Out-File -Encoding utf8 in place of >."
        )
        return Problem("the policy is UTF-16 text, not UTF-8", remedy, Place(path))
    return None
