"""What is given beside a policy, checked against it before any data is read."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import PurePath
from typing import Any

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.policy import Policy
from evalpolicy.policy.checks import unpinned_columns
from evalpolicy.policy.settings import THRESHOLD_CHOICES
from evalpolicy.policy.values import Invalid, parse_date, parse_number
from evalpolicy.result import Options
from evalpolicy.words import exact, quote


def today(as_of: str | date | None) -> date:
    if isinstance(as_of, datetime):
        return (as_of.astimezone(UTC) if as_of.tzinfo else as_of).date()
    try:
        return datetime.now(UTC).date() if as_of is None else parse_date(as_of)
    except Invalid as fault:
        raise PolicyError(Problem(f"--as-of: {fault}", fault.remedy)) from None


def finite(value: Any, option: str) -> float:
    """Read through text, so that a 32-bit 0.7 stays 0.7 and neither NaN nor True is a number."""
    try:
        return parse_number(str(value))
    except Invalid as fault:
        raise PolicyError(Problem(f"{option}: {fault}", fault.remedy)) from None


def text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise PolicyError(Problem(f"--encoding: unknown encoding {quote(name)}", "Try cp1252 or utf-16.")) from None
    return name


def relative(path: str) -> str:
    """Records hold no absolute paths, so that a folder can move."""
    if os.path.isabs(path) and PurePath(path).drive == PurePath(os.getcwd()).drive:
        path = os.path.relpath(path)
    return PurePath(path).as_posix()


def with_relative_files(policy: Policy) -> Policy:
    files = tuple(replace(file, path=relative(file.path)) for file in policy.origin.files)
    return policy.located(replace(policy.origin, files=files))


def baseline_threshold(policy: Policy, options: Options) -> float | None:
    """The threshold that the baseline runs with: its own if one is stated, or else the policy's fixed one."""
    stated = (policy.baseline_threshold, options.baseline_threshold, policy.fixed_threshold)
    return next((value for value in stated if value is not None), None)


def _threshold_problems(policy: Policy, options: Options, tuned: bool) -> Iterator[Problem]:
    given, at_threshold = options.threshold is not None, [rule for rule in policy.rules if rule.needs_threshold]
    if given and policy.columns.prediction:
        yield policy.problem(("columns",), "a predicted label has no threshold", "Remove --threshold.")
    elif given and policy.fixed_threshold is not None:
        message = f"the policy fixes the threshold at {exact(policy.fixed_threshold)}"
        yield policy.problem(("threshold",), message, "Remove --threshold, or change the policy.")
    if tuned and (given or not policy.search):
        yield Problem("--tune-on needs a threshold to search for", "Remove it, or search: threshold: cheapest.")
    if at_threshold and not (given or policy.search or policy.columns.prediction or policy.threshold is not None):
        remedy = f"Write {THRESHOLD_CHOICES}; the cheapest needs costs. Or pass --threshold X."
        path = ("rules", policy.rules.index(at_threshold[0]))
        yield policy.problem(path, f"{at_threshold[0].measure} needs a threshold, and 0.5 is never assumed", remedy)
    for rule in at_threshold if policy.search and not (given or tuned) else ():
        if rule.confidence:
            remedy = "Fix the threshold in the policy, pass --threshold X, or search on other rows with --tune-on FILE."
            message = "a confidence bound does not hold at a threshold searched on the same rows"
            yield policy.problem(("rules", policy.rules.index(rule), "confidence"), message, remedy)


def _baseline_problems(policy: Policy, options: Options, from_file: bool) -> Iterator[Problem]:
    if from_file and policy.columns.baseline_score:
        yield policy.problem(("columns", "baseline_score"), "the baseline is given twice", "Remove --baseline.")
    if options.baseline_threshold is not None and policy.baseline_threshold is not None:
        message = "the baseline's threshold is given twice"
        yield policy.problem(("baseline_threshold",), message, "Remove --baseline-threshold.")
    baseline_has_scores = not (from_file and policy.columns.prediction)
    for index, rule in enumerate(policy.rules):
        path = ("rules", index)
        if not rule.uses_baseline:
            continue
        if not (from_file or policy.columns.baseline_score):
            remedy = "Name its column under columns.baseline_score, or pass --baseline FILE."
            yield policy.problem(path, "the rule needs a baseline", remedy)
        elif rule.needs_threshold and baseline_has_scores and baseline_threshold(policy, options) is None:
            remedy = "Write baseline_threshold: X, or pass --baseline-threshold X."
            yield policy.problem(path, "the rule needs the threshold that the baseline runs with", remedy)
        elif rule.confidence and from_file and not policy.columns.id:
            yield policy.problem(path, "a baseline matched by position allows no confidence", "Name columns.id.")


def pin_without_id(policy: Policy) -> Problem:
    """The problem of a dataset that names no id."""
    message = "a dataset needs columns.id: without one it pins only how many rows each class has"
    remedy = "Name a column that identifies each row under columns.id, and run `evalpolicy fingerprint`."
    return policy.problem(("dataset",) if policy.dataset else ("columns",), message, remedy)


def check_options(policy: Policy, options: Options, given: set[str], *, needs_threshold: bool = True) -> None:
    """`given` names the files that came beside the data."""
    problems = list(_threshold_problems(policy, options, "tune_on" in given)) if needs_threshold else []
    problems += _baseline_problems(policy, options, "baseline" in given)
    problems += unpinned_columns(policy)
    if problems:
        raise PolicyError(*problems)
