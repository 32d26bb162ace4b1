"""A suite file: a list of gates, each a policy with its data and the options of `check`."""

import os
from typing import Annotated, Any

from pydantic import Field, ValidationError

from evalpolicy.addresses import is_address
from evalpolicy.errors import Place, PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.files.document import parse_document
from evalpolicy.policy.files.other_files import is_a_suite
from evalpolicy.policy.files.validation import explain_errors
from evalpolicy.policy.loading import Reader, has_policy_suffix, read_disk, read_text
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import Places, PolicyFile, nearest_place
from evalpolicy.policy.values import (
    NUMERIC,
    SCALAR,
    STRING,
    Date,
    Invalid,
    Model,
    ParsedBy,
    Text,
    one_or_many,
    parse_number,
    parse_text,
)

FILE_OPTIONS = ("data", "labels", "baseline", "tune_on", "reference")
"""The options of `check` that each take some files of rows."""
THRESHOLD_OPTIONS = ("threshold", "baseline_threshold")

_A_GATE = "Write: gates: [{policy: fraud.yaml, data: fraud.csv}]"


def _parse_path(value: Any) -> str:
    path = parse_text(value)
    if os.path.normpath(path) == "-":
        raise Invalid("a suite reads files, not standard input", "Save the rows to a file.")
    if "\0" in path:
        raise Invalid("a path holds no zero byte", "Remove it.")
    return path


def _parse_paths(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        return (_parse_path(value),)
    if not value:
        raise Invalid("the list is empty", "Name at least one file.")
    return tuple(map(_parse_path, value))


def _parse_policy_path(value: Any) -> str:
    """`lint` and `diff` would not find a policy of another extension."""
    path = _parse_path(value)
    if is_address(path) or not has_policy_suffix(path):
        raise Invalid("this is not a local policy file", "Name a .yaml file, relative to this one.")
    return path


def _parse_threshold(value: Any) -> float | str:
    if isinstance(value, str) and value.lower().endswith(".json"):
        return _parse_path(value)
    try:
        return parse_number(value)
    except Invalid as fault:
        remedy = "Write a number, or the path of a record's .json file. A search is the policy's."
        raise Invalid(str(fault), remedy) from None


def _parse_header(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(value.split(","))
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise Invalid("expected the names of columns", "Write: header: [label, score]")
    return tuple(value)


def _parse_meta(value: Any) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(fact, str) for fact in value.values()):
        raise Invalid("meta holds one value under each key", "Write: meta: {team: risk}")
    return value


_Path = Annotated[str, ParsedBy(_parse_path, STRING)]
_PolicyPath = Annotated[str, ParsedBy(_parse_policy_path, STRING)]
_Paths = Annotated[tuple[str, ...], ParsedBy(_parse_paths, one_or_many(STRING))]
_RECORD = {"type": "string", "pattern": r"\.[jJ][sS][oO][nN]$"}
_Threshold = Annotated[float | str, ParsedBy(_parse_threshold, {"anyOf": [NUMERIC, _RECORD]})]
_Header = Annotated[tuple[str, ...], ParsedBy(_parse_header, one_or_many(SCALAR))]
_Meta = Annotated[
    dict[str, str], ParsedBy(_parse_meta, {"type": "object", "additionalProperties": SCALAR})
]


class GateEntry(Model):
    """One check. Paths are relative to the suite file."""

    name: Text | None = Field(None, description="What reports call it. Default: its policy's name.")
    policy: _PolicyPath = Field(description="The policy file.")
    data: _Paths = Field(description="The predictions: files, or a folder of parts.")
    labels: _Paths = Field((), description="The true labels, if the data lacks them.")
    baseline: _Paths = Field((), description="The production model's predictions.")
    tune_on: _Paths = Field((), description="Search for the threshold on these rows.")
    reference: _Paths = Field((), description="The rows that psi and `reference` compare with.")
    threshold: _Threshold | None = Field(
        None, description="The threshold that the model ships with, or an earlier record."
    )
    baseline_threshold: _Threshold | None = Field(
        None, description="The threshold that the baseline runs with, or its record."
    )
    as_of: Date | None = Field(None, description="Judge waivers as of this date, and not today.")
    encoding: Text | None = Field(None, description="The encoding of text files, if not UTF-8.")
    header: _Header = Field((), description="The columns of a CSV file with no header.")
    model: _Path | None = Field(None, description="The model's file or folder, to record its hash.")
    meta: _Meta = Field({}, description="Facts to record, such as {team: risk}.")

    @property
    def options(self) -> dict[str, Any]:
        """The data and the options that it sets, as the keywords of `check`."""
        stated = {key: value for key, value in self if value not in (None, (), {})}
        return {key: value for key, value in stated.items() if key not in ("name", "policy")}

    def with_paths_from(self, folder: str) -> "GateEntry":
        """The same gate, with paths that start at the current folder."""
        paths: dict[str, Any] = {}
        for key in FILE_OPTIONS:
            paths[key] = tuple(path_from(folder, path) for path in getattr(self, key))
        for key in ("policy", "model", *THRESHOLD_OPTIONS):
            if isinstance(getattr(self, key), str):
                paths[key] = path_from(folder, getattr(self, key))
        return self.model_copy(update=paths)


class SuiteFile(Model):
    """Gates that `evalpolicy suite` runs in one process."""

    gates: tuple[GateEntry, ...] = Field(
        description="The checks to run.", json_schema_extra={"minItems": 1}
    )


@frozen
class Suite:
    """A suite file that has loaded. The paths of its gates start at the current folder."""

    path: str
    gates: tuple[GateEntry, ...]
    places: Places

    def place(self, index: int, *keys: str) -> Place | None:
        """The position of a gate, or of one of its values."""
        return nearest_place(self.places, ("gates", index, *keys))


def path_from(folder: str, path: str) -> str:
    """Where a path leads that is written in a file of that folder. An address stays as it is."""
    if is_address(path):
        return path
    as_written = os.path.join(folder, path)
    joined = os.path.normpath(as_written)
    if os.pardir in as_written and os.path.realpath(joined) != os.path.realpath(as_written):
        # Out of a linked folder, `..` leads to where that really is.
        joined = os.path.relpath(os.path.realpath(as_written))
    if joined == "-":
        return os.path.join(os.curdir, joined)
    return joined


def is_a_suite_file(path: str, read: Reader = read_disk) -> bool:
    """Whether a path holds a suite, valid or not."""
    try:
        return is_a_suite(read_text(path, read))
    except PolicyError:
        return False


def read_suite(path: str, read: Reader = read_disk) -> Suite:
    """The suite at a path. Raises PolicyError. Neither its policies nor its data are opened."""
    text = read_text(path, read, kind="suite")
    document = parse_document(PolicyFile(path, text), kind="suite")
    if "gates" not in document.value and document.value.keys() & Policy.model_fields.keys():
        remedy = "Run: evalpolicy check POLICY DATA, or list it under a suite's gates."
        raise PolicyError(Problem("this is a policy, not a suite", remedy, Place(path)))
    if not document.value.get("gates", True):
        place = document.key_places["gates",]
        raise PolicyError(Problem("the suite has no gates", _A_GATE, place))
    try:
        written = SuiteFile.model_validate(document.value)
    except ValidationError as invalid:
        problems = explain_errors(invalid, document, {"": SuiteFile, "gates": GateEntry})
        raise PolicyError(*document.problems, *problems) from None
    if document.problems:
        raise PolicyError(*document.problems)
    folder = os.path.dirname(path)
    gates = tuple(gate.with_paths_from(folder) for gate in written.gates)
    return Suite(path, gates, document.places)
