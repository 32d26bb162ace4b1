"""What is given beside a policy, checked against it before any data is read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import PurePath
from typing import Any, TypeAlias

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.policy import Policy
from evalpolicy.policy.certifiable import rules_to_certify, why_not_certifiable
from evalpolicy.policy.checks import problems_with_undecided_rows, unpinned_columns
from evalpolicy.policy.fallback import baseline_may_fall_back
from evalpolicy.policy.governance import check_in_force
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN, THRESHOLD_CHOICES, FixedThreshold
from evalpolicy.policy.values import Invalid, parse_date, parse_number
from evalpolicy.result import Options
from evalpolicy.words import exact, quote

Header: TypeAlias = str | Sequence[str] | None


def today(as_of: str | date | None) -> date:
    """The date on which waivers are judged: `as_of`, or else today's in UTC."""
    if as_of is None:
        return datetime.now(UTC).date()
    if isinstance(as_of, datetime):
        if as_of.tzinfo:
            as_of = as_of.astimezone(UTC)
        return as_of.date()
    try:
        return parse_date(as_of)
    except Invalid as fault:
        raise PolicyError(Problem(f"--as-of: {fault}", fault.remedy)) from None


def finite(value: Any, option: str, *, or_else: str = "") -> float:
    """An option's value as a finite number. `or_else` ends the remedy for one that is not.

    It is read through text, so that a 32-bit 0.7 stays 0.7 and neither NaN nor True is a number.
    """
    try:
        return parse_number(str(value))
    except Invalid as fault:
        raise PolicyError(Problem(f"{option}: {fault}", (fault.remedy + or_else).strip())) from None


def text_encoding(name: str) -> str:
    """The name of an encoding, once it is known to be one for text."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise PolicyError(
            Problem(f"--encoding: unknown encoding {quote(name)}", "Try cp1252 or utf-16.")
        ) from None
    return name


def column_names(header: Header) -> tuple[str, ...]:
    """Those of --header, which are in a list or between commas."""
    if isinstance(header, str):
        return tuple(header.split(","))
    return tuple(header or ())


def relative(path: str) -> str:
    """A path from the current folder. Records hold no absolute paths, so that a folder can move."""
    if os.path.isabs(path) and PurePath(path).drive == PurePath(os.getcwd()).drive:
        path = os.path.relpath(path)
    return PurePath(path).as_posix()


def with_relative_files(policy: Policy) -> Policy:
    """A copy of a policy whose files' paths are `relative`."""
    files = tuple(replace(file, path=relative(file.path)) for file in policy.origin.files)
    return policy.located(replace(policy.origin, files=files))


def with_given_fallback(policy: Policy, options: Options) -> Policy:
    """With one class a row, a threshold among the options lets rows be undecided.

    Raises PolicyError if a rule cannot have those.
    """
    is_given = options.gives_threshold or options.baseline_threshold is not None
    if not is_given or not policy.is_multi_class:
        return policy
    policy = policy.with_fallback_enabled()
    if problems := list(problems_with_undecided_rows(policy)):
        raise PolicyError(*problems)
    return policy


def baseline_threshold(policy: Policy, options: Options) -> FixedThreshold | None:
    """The threshold that the baseline runs with: its own if one is stated, or else the policy's
    fixed one.
    """
    if policy.baseline_threshold is not None:
        return policy.baseline_threshold
    if options.baseline_threshold is not None:
        return options.baseline_threshold
    return policy.fixed_threshold


def _missing_threshold(policy: Policy) -> Iterator[Problem]:
    """The problem of the first rule that needs a threshold, in a run that has none."""
    for index, rule in enumerate(policy.rules):
        if rule.needs_threshold:
            message = f"{rule.measure} needs a threshold, and 0.5 is never assumed"
            remedy = f"Write {THRESHOLD_CHOICES}; the cheapest needs costs. Or pass --threshold X."
            yield policy.problem(("rules", index), message, remedy)
            return


def _bounds_after_search(policy: Policy) -> Iterator[Problem]:
    """The problems of a run that searches for its threshold on the rows that it judges."""
    for rule in rules_to_certify(policy):
        if reason := why_not_certifiable(policy, rule):
            message = (
                "a confidence bound does not hold at a threshold searched on the same rows, "
                f"and a certified search cannot take its place: {reason}"
            )
            remedy = (
                "Fix the threshold in the policy, pass --threshold X or RECORD.json, "
                "or search on other rows with --tune-on FILE."
            )
            if policy.confidence and rule.takes_policy_confidence:
                remedy += " Or give the rule confidence: none, in the file that states it."
            yield policy.problem(("rules", policy.rules.index(rule), "confidence"), message, remedy)


def _threshold_problems(
    policy: Policy, options: Options, *, has_tuning_data: bool
) -> Iterator[Problem]:
    is_given = options.gives_threshold
    if is_given and policy.columns.prediction:
        yield policy.problem(
            ("columns",), "a predicted label has no threshold", "Remove --threshold."
        )
    elif is_given and policy.fixed_threshold is not None:
        message = "the policy fixes the thresholds"
        if isinstance(policy.fixed_threshold, float):
            message = f"the policy fixes the threshold at {exact(policy.fixed_threshold)}"
        if policy.fixed_threshold == ABOVE_MEDIAN:
            message = "the policy fixes the threshold at the median"
        yield policy.problem(("threshold",), message, "Remove --threshold, or change the policy.")
    elif options.threshold is not None and policy.searches_a_band:
        message = "the policy searches for a band, and one number would leave no row undecided"
        remedy = "Pass the record of the check that found the band, as in: --threshold RECORD.json"
        yield policy.problem(("threshold",), message, remedy)

    is_searched = policy.search is not None and not is_given
    if has_tuning_data and is_given:
        yield Problem(
            "--tune-on needs a threshold to search for, and --threshold replaces the search",
            "Remove one of them.",
        )
    elif has_tuning_data and not is_searched:
        yield Problem(
            "--tune-on needs a threshold to search for",
            "Remove it, or search: threshold: cheapest.",
        )
    if is_searched and not has_tuning_data:
        yield from _bounds_after_search(policy)

    has_threshold = is_given or is_searched or policy.threshold is not None
    if policy.flags_by_score and not has_threshold:
        yield from _missing_threshold(policy)


def _baseline_problems(policy: Policy, options: Options, *, from_file: bool) -> Iterator[Problem]:
    role = "baseline_scores" if policy.has_classes or policy.columns.scores else "baseline_score"
    if from_file and policy.columns.has_baseline:
        yield policy.problem(("columns", role), "the baseline is given twice", "Remove --baseline.")
    predicts_a_class = policy.is_multi_class and not baseline_may_fall_back(policy)
    if options.baseline_threshold is not None and predicts_a_class:
        message = "the baseline's predicted label has no threshold"
        yield policy.problem(("columns",), message, "Remove --baseline-threshold.")
    if options.baseline_threshold is not None and policy.baseline_threshold is not None:
        message = "the baseline's threshold is given twice"
        yield policy.problem(("baseline_threshold",), message, "Remove --baseline-threshold.")

    has_baseline = from_file or policy.columns.has_baseline
    never_falls_back = (
        policy.is_multi_class and policy.threshold is None and not options.gives_threshold
    )
    has_answers = never_falls_back or (from_file and policy.columns.prediction)
    lacks_threshold = not has_answers and baseline_threshold(policy, options) is None
    for index, rule in enumerate(policy.rules):
        if not rule.uses_baseline:
            continue
        path = ("rules", index)
        if not has_baseline:
            remedy = f"Name its column under columns.{role}, or pass --baseline FILE."
            yield policy.problem(path, "the rule needs a baseline", remedy)
        elif rule.needs_threshold and lacks_threshold:
            remedy = "Write baseline_threshold: X, or pass --baseline-threshold X."
            yield policy.problem(
                path, "the rule needs the threshold that the baseline runs with", remedy
            )
        elif rule.confidence and from_file and not policy.columns.id:
            yield policy.problem(
                path, "a baseline matched by position allows no confidence", "Name columns.id."
            )


def _reference_problems(policy: Policy, *, is_given: bool) -> Iterator[Problem]:
    if is_given and not policy.reads_reference:
        remedy = "Remove it, or add a rule such as psi <= 0.1 or roc_auc >= reference - 0.02."
        yield Problem("no rule reads --reference", remedy)
    if policy.reads_reference and not is_given:
        first = [rule.reads_reference for rule in policy.rules].index(True)
        remedy = "Pass the rows to compare with, such as the development sample: --reference FILE"
        yield policy.problem(("rules", first), "the rule needs a reference", remedy)


def pin_without_id(policy: Policy) -> Problem:
    """The problem of a dataset that names no id."""
    message = "a dataset needs columns.id: without one it pins only how many rows each class has"
    remedy = (
        "Name a column that identifies each row under columns.id, and run `evalpolicy fingerprint`."
    )
    key = "dataset" if policy.dataset else "columns"
    return policy.problem((key,), message, remedy)


def check_options(
    policy: Policy, options: Options, given: set[str], *, needs_threshold: bool = True
) -> None:
    """Raise PolicyError unless the policy is in force and the options fit it.

    `given` names the files that came beside the data.
    """
    check_in_force(policy, options.as_of)
    problems: list[Problem] = []
    if needs_threshold:
        problems += _threshold_problems(policy, options, has_tuning_data="tune_on" in given)
    problems += _baseline_problems(policy, options, from_file="baseline" in given)
    problems += _reference_problems(policy, is_given="reference" in given)
    problems += unpinned_columns(policy)
    if problems:
        raise PolicyError(*problems)
