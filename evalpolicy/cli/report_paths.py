"""Which paths a report may be written to: ordinary local files that the run does not read."""

import codecs
import os
import re
import stat
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Literal

from evalpolicy.addresses import without_credentials
from evalpolicy.errors import EvalPolicyError, Problem
from evalpolicy.report import BY_EXTENSION
from evalpolicy.words import listing

_STDIN = "-"
# One letter before the colon is a Windows drive.
_URL = re.compile(r"://|\A[a-z][a-z0-9+.-]+:/", re.IGNORECASE)
_LIKE_A_RECORD = re.compile(rb'\A\{\s*"(format_version|verdict)"')
_LIKE_A_REPORT = re.compile(rb"pass|verdict|evalpolicy|testsuite", re.IGNORECASE)


def format_of(path: str) -> str | None:
    """The kind of report that a path's extension stands for, if any."""
    return BY_EXTENSION.get(Path(path).suffix.lower())


class InputFiles:
    """The files and folders that a run reads, under whatever name or link it reaches them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.has_pipe = False
        """Whether an input is a pipe, behind which any file could be."""
        self._real_paths: set[Path] = set()
        self._inodes: set[tuple[int, int]] = set()
        for path in paths:
            self.add(path)

    def add(self, path: str) -> None:
        """Count a file, a folder with all that it holds, or standard input among the inputs."""
        # An input that cannot be looked at is reported by its reader.
        with suppress(OSError, ValueError):
            if path != _STDIN:
                self._add_path(path)
            elif sys.stdin is not None:
                self._add_inode(os.fstat(sys.stdin.fileno()))

    def _add_path(self, path: str) -> None:
        real_path = Path(os.path.realpath(path))
        if real_path in self._real_paths:
            return
        self._real_paths.add(real_path)
        self._add_inode(os.stat(path))
        if os.path.isdir(path):
            for name in os.listdir(path):
                if not name.startswith("."):
                    self.add(os.path.join(path, name))

    def _add_inode(self, status: os.stat_result) -> None:
        self._inodes.add((status.st_dev, status.st_ino))
        if stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode):
            self.has_pipe = True

    def __contains__(self, path: str) -> bool:
        """Whether a path is an input or lies in a folder that is one. It need not exist."""
        real_path = Path(os.path.realpath(path))
        for candidate in (real_path, *real_path.parents):
            if candidate in self._real_paths:
                return True
            with suppress(OSError):
                status = candidate.stat()
                if (status.st_dev, status.st_ino) in self._inodes:
                    return True
        return False


def records_among(thresholds: Iterable[str | None]) -> list[str]:
    """Those values of the threshold options that could be the path of a record."""
    return [text for text in thresholds if text and (format_of(text) or os.path.isfile(text))]


def _path_problem(path: str) -> Problem | None:
    """Why a path can hold no report, whatever the inputs are."""
    if _URL.search(path):
        return Problem(
            f"{without_credentials(path)}: a report cannot be written to a URL",
            "Write it to a local file, then upload that.",
        )
    if os.path.isdir(path) or path.endswith(("/", os.sep)):
        return Problem(f"{path}: a report cannot be a folder", "Name a file, such as report.json.")
    if os.path.exists(path) and not os.path.isfile(path):
        remedy = "Name an ordinary file, or use --format and redirect standard output."
        return Problem(f"{path}: a report cannot be a pipe, a socket or a device", remedy)
    if not format_of(path):
        return Problem(
            f"{path}: unknown kind of report",
            f"End its name in {listing(BY_EXTENSION, last='or')}.",
        )
    return None


def _holds_something_else(path: str) -> bool:
    """Whether a file has contents that do not read like a report."""
    try:
        with open(path, "rb") as file:
            head = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    except OSError:
        return False
    if head.startswith((b"{", b"[")):
        is_json_lines = b"\n{" in head
        return is_json_lines or not _LIKE_A_RECORD.search(head)
    return bool(head) and not _LIKE_A_REPORT.search(head)


def could_be_unlisted_input(path: str) -> bool:
    """Whether a file could be the data behind a pipe, or a parent of a policy that has not loaded."""
    return format_of(path) == "json" and _holds_something_else(path)


def refusal(path: str, inputs: InputFiles) -> Problem | None:
    """Why a report may not be written to a path, or None if it may."""
    if problem := _path_problem(path):
        return problem
    if path in inputs:
        message = f"{path}: a report would overwrite an input, or lie in the data's folder"
        return Problem(message, "Choose another path.")
    if inputs.has_pipe and could_be_unlisted_input(path):
        message = f"{path}: the file is not a report, and could be the input that is piped in"
        return Problem(message, "Choose another path, or delete the file.")
    return None


def refusals(paths: Iterable[str], inputs: InputFiles) -> dict[str, Problem]:
    """Those of some paths that a report may not be written to, each with the reason."""
    return {path: problem for path in paths if (problem := refusal(path, inputs))}


def surely_no_inputs(paths: Sequence[str], known_inputs: Iterable[str]) -> list[str]:
    """Those of some paths that a report may be written to before any policy has loaded.

    Until then, any JSON file that is not a report could be a policy's parent.
    """
    inputs = InputFiles(known_inputs if paths else [])
    return [path for path in paths if not (refusal(path, inputs) or could_be_unlisted_input(path))]


def option_among(arguments: Sequence[str], option: str) -> tuple[list[str], list[str]]:
    """The values of one option in a command line that did not parse, and all the other words."""
    words: list[str] = []
    for argument in arguments:
        if argument.startswith("--"):
            words += argument.split("=", 1)
        else:
            words.append(argument)
    named = [word for before, word in pairwise(words) if before == option]
    others = [word for before, word in pairwise(words) if before != option]
    return named, others


def reports_among(arguments: Sequence[str]) -> list[str]:
    """The reports of a command line that did not parse.

    A slip there could name the data, so only reports count.
    """
    named, others = option_among(arguments, "--report")
    files = InputFiles(word for word in others if word == _STDIN or os.path.isfile(word))
    folders = [os.path.realpath(word) for word in others if os.path.isdir(word)]

    def may_write(path: str) -> bool:
        if refusal(path, files):
            return False
        if os.path.exists(path):
            return not _holds_something_else(path)
        return not any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in folders)

    return list(filter(may_write, named))


def rows_format_of(path: str, inputs: InputFiles) -> Literal["csv", "parquet"]:
    """The format of the file for --rows. Raises EvalPolicyError if it may not be written."""
    suffix = Path(path).suffix.lower()
    if _URL.search(path) or (os.path.exists(path) and not os.path.isfile(path)):
        problem = Problem(
            f"{without_credentials(path)}: --rows needs an ordinary local file",
            "Name one, such as errors.csv.",
        )
    elif suffix not in (".csv", ".parquet"):
        problem = Problem(
            f"{path}: unknown kind of file for --rows", "End its name in .csv or .parquet."
        )
    elif path in inputs:
        message = f"{path}: --rows would overwrite an input, or lie in the data's folder"
        problem = Problem(message, "Choose another path.")
    elif inputs.has_pipe and os.path.exists(path):
        message = f"{path}: the file could be the input that is piped in"
        problem = Problem(message, "Choose another path, or delete the file.")
    else:
        return "csv" if suffix == ".csv" else "parquet"
    raise EvalPolicyError(problem)
