"""An earlier record, given as --threshold or --baseline-threshold."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from evalpolicy.addresses import without_credentials
from evalpolicy.api.options import finite, relative
from evalpolicy.api.stored_records import (
    UNREADABLE,
    StoredRun,
    parse_record,
    stored_policy,
    why_unreadable,
)
from evalpolicy.api.threshold_compatibility import (
    incompatibilities,
    other_groups,
    why_it_does_not_fit,
)
from evalpolicy.api.thresholds import ThresholdLike
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.policy import Policy
from evalpolicy.policy.certifiable import rules_to_certify
from evalpolicy.report.record import render
from evalpolicy.report.syntax.json import to_json
from evalpolicy.result import Input, Outcome, Threshold, ThresholdRecord, Verdict
from evalpolicy.verdict.recorded import searched_and_judged
from evalpolicy.words import listing

_ROLE_SEARCHED = {"search": "data", "tuned": "tune_on"}
"""By a threshold's source, the role of the inputs that it was searched on."""


class _Judged(BaseModel):
    """What a record says of its threshold."""

    verdict: Verdict
    threshold: Threshold


def _path_of(given: ThresholdLike) -> str | None:
    if isinstance(given, str | os.PathLike):
        return os.fsdecode(given)
    return None


def _content_of(given: ThresholdLike) -> bytes:
    """A result, and its dict, have the bytes that --report would write."""
    if isinstance(given, Outcome):
        return render(given).encode()
    if isinstance(given, Mapping):
        return to_json(dict(given)).encode()
    return Path(str(_path_of(given))).read_bytes()


def _refusal(option: str, given: ThresholdLike, reasons: Sequence[str], remedy: str) -> PolicyError:
    name = without_credentials(_path_of(given) or "the record")
    messages = [f"{option}: {name} cannot be used: {reason}" for reason in reasons]
    return PolicyError(*(Problem(message, remedy) for message in messages))


def _origin_of(judged: _Judged, run: StoredRun) -> tuple[Threshold, tuple[Input, ...]]:
    """A record's threshold as the first check of a chain stated it, and what that one searched."""
    first = run.options.threshold_record
    if first is None:
        role = _ROLE_SEARCHED.get(str(judged.threshold.source))
        return judged.threshold, tuple(item for item in run.inputs if item.role == role)
    threshold = replace(judged.threshold, source=first.threshold.source, how=first.threshold.how)
    return threshold, first.searched_on


def _read(option: str, given: ThresholdLike, policy: Policy) -> tuple[ThresholdRecord, Policy]:
    """A record whose numbers mean the same under a policy, and the policy that it holds."""
    remedy = "Give the JSON that `evalpolicy check` wrote, or a number."
    try:
        content = _content_of(given)
        record, run = parse_record(content)
        judged = _Judged.model_validate(record)
        earlier = stored_policy(run)
    except (*UNREADABLE, TypeError) as error:
        raise _refusal(option, given, [why_unreadable(error)], remedy) from None
    except PolicyError as error:
        reason = f"its policy is not valid: {error.problems[0].message}"
        raise _refusal(option, given, [reason], remedy) from None
    if judged.threshold.operator is None:
        raise _refusal(option, given, [f"it has no threshold, as {judged.threshold.how}"], remedy)
    if reasons := list(incompatibilities(earlier, policy)):
        remedy = "Give a record with the policy's classes, direction and scale."
        raise _refusal(option, given, reasons, remedy)

    threshold, searched_on = _origin_of(judged, run)
    path = _path_of(given)
    taken = ThresholdRecord(
        path=path and relative(path),
        sha256=hashlib.sha256(content).hexdigest(),
        verdict=judged.verdict,
        threshold=threshold,
        searched_on=searched_on,
    )
    return taken, earlier


def threshold_record(given: ThresholdLike, policy: Policy) -> ThresholdRecord:
    """What is taken from the record of --threshold."""
    record, earlier = _read("--threshold", given, policy)
    are_by_group = bool(record.threshold.values) and policy.searches_by_group
    if are_by_group and (reasons := list(other_groups(earlier, policy))):
        raise _refusal("--threshold", given, reasons, "Give a record with the policy's groups.")
    return record


def baseline_number(given: ThresholdLike, policy: Policy) -> float:
    """The one threshold in the record of --baseline-threshold."""
    option = "--baseline-threshold"
    record, _ = _read(option, given, policy)
    threshold = record.threshold
    if threshold.value is None or threshold.values or threshold.band:
        remedy = "Write the baseline's thresholds in the policy, under baseline_threshold."
        raise _refusal(option, given, ["its threshold is not one number"], remedy)
    return finite(threshold.value, option)


def check_fit(policy: Policy, record: ThresholdRecord) -> None:
    """Raise PolicyError unless a record's thresholds can stand in for the policy's search."""
    if reason := why_it_does_not_fit(record.threshold, policy):
        remedy = "Give the record of a check whose policy sets its threshold in the same way."
        raise _refusal("--threshold", record.path, [reason], remedy)


def check_held_out(policy: Policy, record: ThresholdRecord, judged: Sequence[Input]) -> None:
    """Raise PolicyError if a rule has `confidence` on rows that the thresholds were searched on."""
    paths = searched_and_judged(record, judged)
    rules = rules_to_certify(policy)
    if not paths or not rules:
        return
    message = (
        "a confidence bound does not hold at a threshold searched on the same rows, "
        f"and the record's was searched on {listing(paths, most=3)}"
    )
    remedy = "Judge other rows. Or remove --threshold, for a search that allows for confidence."
    places = [("rules", policy.rules.index(rule), "confidence") for rule in rules]
    raise PolicyError(*(policy.problem(place, message, remedy) for place in places))
