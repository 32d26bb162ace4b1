"""What changed from one record to the next: the policy, inputs, model and threshold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from evalpolicy.api.history.reading import Run
from evalpolicy.api.stored_records import ROLES, stored_policy
from evalpolicy.errors import PolicyError
from evalpolicy.policy import Policy
from evalpolicy.report.history.timeline import Changes, PolicyChange, Sameness
from evalpolicy.result import Role, Threshold

_MOST_KEPT = 16
"""How many loaded policies are kept. Records come in order of time, so old ones are rarely needed."""
_Texts: TypeAlias = tuple[str, ...]
"""A policy's name, then the text of its file and of each parent. Where they lay does not matter."""


def _texts(run: Run) -> _Texts:
    return (run.record.policy_name, *(file.text for file in run.stored.policy.files))


class PolicyComparer:
    """Compares the policies of records as `diff` does. Each pair is worked on once."""

    def __init__(self) -> None:
        self._loaded: dict[_Texts, Policy | PolicyError] = {}
        self._compared: dict[tuple[_Texts, _Texts], PolicyChange] = {}

    def change(self, before: Run, after: Run) -> PolicyChange:
        """How the second record's policy differs from the first's."""
        pair = (_texts(before), _texts(after))
        if pair[0] == pair[1]:
            return PolicyChange("same")
        if pair not in self._compared:
            self._compared[pair] = self._compare(before, after)
        return self._compared[pair]

    def _load(self, run: Run) -> Policy | PolicyError:
        texts = _texts(run)
        if texts not in self._loaded:
            if len(self._loaded) == _MOST_KEPT:
                oldest = next(iter(self._loaded))
                del self._loaded[oldest]
            try:
                self._loaded[texts] = stored_policy(run.stored)
            except PolicyError as error:
                self._loaded[texts] = error
        return self._loaded[texts]

    def _compare(self, before: Run, after: Run) -> PolicyChange:
        from evalpolicy.review.changes import overall
        from evalpolicy.review.diff import compare

        new = self._load(after)
        if isinstance(new, PolicyError):
            return _unknown("its policy", new)
        old = self._load(before)
        if isinstance(old, PolicyError):
            return _unknown("the policy before", old)
        details = compare(old, new)
        return PolicyChange(overall(details), details)


def _unknown(which: str, error: PolicyError) -> PolicyChange:
    reason = f"this release cannot load {which}: {error.problems[0].message}"
    return PolicyChange("unknown", why_unknown=reason)


def _sameness(before: Sequence[object], after: Sequence[object]) -> Sameness:
    """Of two lists of things to compare, in which None stands for one that has no hash."""
    if None in before or None in after:
        return "unknown"
    if before == after:
        return "same"
    return "changed"


def _input_hashes(run: Run, role: Role) -> list[object]:
    return [item.identity for item in run.stored.inputs if item.role == role]


def _model_hash(run: Run) -> str | None:
    model = run.record.model
    return model.sha256 if model else None


def _numbers(run: Run) -> Threshold:
    """A record's threshold, without how it was chosen."""
    return replace(run.record.threshold, source=None, how="")


def changes_between(before: Run, after: Run, policies: PolicyComparer) -> Changes:
    """How a record differs from the one before it."""
    inputs: dict[Role, Sameness] = {}
    for role in ROLES:
        old = _input_hashes(before, role)
        new = _input_hashes(after, role)
        if old and new:
            inputs[role] = _sameness(old, new)
        elif old or new:
            inputs[role] = "changed"
    return Changes(
        policy=policies.change(before, after),
        inputs=inputs,
        model=_sameness([_model_hash(before)], [_model_hash(after)]),
        threshold=_sameness([_numbers(before)], [_numbers(after)]),
        is_tied=after.record.is_tied_with(before.record),
    )
