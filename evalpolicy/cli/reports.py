"""Report files and GitHub's files. Each is written whole, and says `error` until there is a verdict."""

import codecs
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from evalpolicy.cli.console import instruct_runner
from evalpolicy.errors import EvalPolicyError, Problem
from evalpolicy.report import BY_EXTENSION, renderer

if TYPE_CHECKING:
    from evalpolicy.api.result import Result

_LIKE_A_RECORD = re.compile(rb'\A\{\s*"(format_version|verdict)"')
_LIKE_A_REPORT = re.compile(rb"pass|verdict|evalpolicy|testsuite", re.IGNORECASE)


def format_of(path: str) -> str | None:
    return BY_EXTENSION.get(Path(path).suffix.lower())


def is_input(path: str, inputs: Iterable[str]) -> bool:
    target = Path(os.path.realpath(path))
    return any(target.is_relative_to(os.path.realpath(other)) for other in inputs)


def _write_whole(path: str, text: str) -> None:
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".evalpolicy-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(text.encode(errors="backslashreplace"))
            draft.replace(target)
    except OSError as error:
        raise EvalPolicyError(
            Problem(f"{path}: cannot write the report: {error.strerror}", "Check the path.")
        ) from None


def write_reports(paths: Sequence[str], result: "Result") -> None:
    names = {name for path in paths if (name := format_of(path))}
    texts = {name: renderer(name).render(result, *[result.curves()] if name == "html" else []) for name in names}
    for path in paths:
        _write_whole(path, texts[format_of(path) or ""])


def write_errors(paths: Iterable[str], message: str) -> list[Problem]:
    """Every file that can be written is. The problems are those of the others."""
    problems: list[Problem] = []
    for path in paths:
        try:
            if name := format_of(path):
                _write_whole(path, renderer(name).render_error(message))
        except EvalPolicyError as error:
            problems += error.problems
    return problems


def may_replace(path: str) -> bool:
    """For when not all inputs are known: whether the file is absent or reads like a report."""
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
        return bool((_LIKE_A_RECORD if head.startswith((b"{", b"[")) else _LIKE_A_REPORT).search(head))
    return True


def reports_among(arguments: Sequence[str]) -> list[str]:
    """The reports of a command line that did not parse. A slip there could name the data, so only reports count."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    named = [word for before, word in pairwise(words) if before == "--report"]
    others = [word for before, word in pairwise(words) if before != "--report" and os.path.isfile(word)]
    return [path for path in named if not is_input(path, others) and may_replace(path)]


def tell_github(result: "Result | EvalPolicyError") -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    from evalpolicy.report import github, markdown

    if isinstance(result, EvalPolicyError):
        instruct_runner(github.error_annotations(result.problems))
        summary, outputs = markdown.render_error(str(result)), github.outputs(None)
    else:
        instruct_runner(github.annotations(result))
        summary, outputs = markdown.render(result), github.outputs(result)
    files = [("GITHUB_STEP_SUMMARY", summary), ("GITHUB_OUTPUT", outputs)]
    # A pass is output last, once nothing else can fail, and an error first.
    for variable, text in files[::-1] if isinstance(result, EvalPolicyError) else files:
        if path := os.environ.get(variable):
            try:
                with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
                    file.write(text.removesuffix("\n") + "\n")
            except OSError as error:
                raise EvalPolicyError(Problem(f"cannot write {variable}, {path}: {error.strerror}")) from None
