"""`diff`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from evalpolicy.errors import DataError, EvalPolicyError, PolicyError, Problem
from evalpolicy.policy import Policy, read_policy
from evalpolicy.review.changes import (
    Change,
    Comparison,
    Effect,
    Review,
    Verdicts,
)
from evalpolicy.review.diff import compare, contents
from evalpolicy.review.diff.governance_changes import deletion
from evalpolicy.review.found import Found
from evalpolicy.review.git import Repository
from evalpolicy.review.repository import files_to_review
from evalpolicy.review.repository.pairs import Pair
from evalpolicy.review.repository.suite_changes import SuiteReviewer


class _Judgement(NamedTuple):
    """What one side makes of the data."""

    verdict: str
    reasons: tuple[str, ...]
    """Why it is not a pass."""
    problems: tuple[Problem, ...] = ()
    """Those of an error."""


@dataclass(frozen=True)
class Trial:
    """Data to judge under both sides, with the keywords of `check`."""

    data: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sources = list(self.data)
        for key in ("labels", "baseline", "tune_on", "reference"):
            sources += self.options.get(key) or ()
        for key in ("threshold", "baseline_threshold"):
            if isinstance(self.options.get(key), str):
                sources.append(self.options[key])
        if any(source == "-" or Path(source).is_fifo() for source in sources):
            raise DataError(
                Problem(
                    "diff reads the data twice, so it cannot come from a pipe", "Save it to a file."
                )
            )

    def judge(self, policy: Policy) -> _Judgement:
        """A policy's verdict on the data."""
        # Only --data needs the readers and the engine, and lint runs on every commit.
        from evalpolicy.api.check import check

        options = dict(self.options)
        if not policy.reads_reference:
            # The change may be what adds or removes the rules that read it.
            options.pop("reference", None)
        try:
            outcome = check(policy, list(self.data), **options)
        except EvalPolicyError as error:
            reasons = tuple(problem.message for problem in error.problems)
            return _Judgement("error", reasons, error.problems)
        missed = [rule for rule in outcome.rules if rule.blocks_release]
        return _Judgement(outcome.verdict, tuple(f"{rule.id}: {rule.reason}" for rule in missed))


def _changes(old: Found | None, new: Found | None) -> tuple[Change, ...]:
    if new is None:
        return (deletion(old.policy if old else None),)
    if new.policy is None:
        if old and old.policy is None and old.text == new.text:
            summary = f"the file was not a valid policy and still is not: {new.problems[0].message}"
            return (Change("same", summary),)
        effect: Effect = "looser" if old else "new"
        return (Change(effect, f"the policy cannot be read: {new.problems[0].message}"),)
    if old is None:
        return contents(new.policy)
    if old.policy is None:
        return (Change("changed", f"the old policy cannot be read: {old.problems[0].message}"),)
    return compare(old.policy, new.policy)


def _review(
    pairs: list[Pair], *, strict: bool, trial: Trial | None, against: str | None = None
) -> Review:
    comparisons: list[Comparison] = []
    problems: list[Problem] = []
    for pair in pairs:
        old = pair.old
        new = pair.new
        changes = _changes(old, new)
        if against and old and new and old.path != new.path:
            changes += (Change("same", f"the file moved from {old.path}"),)
        if new and new.problems and changes[0].effect != "same":
            problems += new.problems
        verdicts = None
        usable = [found.policy for found in pair.sides if found.policy and found.policy.complete]
        if against:
            usable = [policy for policy in usable if not policy.retired]
        if trial and len(usable) == 2 and (changes or len(pairs) == 1):
            before = trial.judge(usable[0])
            after = trial.judge(usable[1])
            verdicts = Verdicts(
                old=before.verdict,
                new=after.verdict,
                old_reasons=before.reasons,
                new_reasons=after.reasons,
            )
            problems += after.problems
        if changes or verdicts or against is None:
            comparison = Comparison(
                old=old.side if old else None,
                new=new.side if new else None,
                changes=changes,
                verdicts=verdicts,
                namesake=pair.namesake,
                has_waivers=bool(new and new.policy and new.policy.waivers),
            )
            comparisons.append(comparison)
    return Review(
        tuple(comparisons),
        strict=strict,
        against=against,
        unchanged=len(pairs) - len(comparisons),
        problems=tuple(dict.fromkeys(problems)),
    )


def diff(old: str, new: str, *, strict: bool = False, trial: Trial | None = None) -> Review:
    """The review of a change from one policy file to another."""
    sides: list[Policy] = []
    problems: list[Problem] = []
    for path in (old, new):
        try:
            sides.append(read_policy(path, may_be_incomplete=True))
        except PolicyError as error:
            problems += error.problems
    for policy in sides:
        if trial and not policy.complete:
            message = "a policy with no positive_class or classes cannot judge data"
            problems.append(policy.problem((), message, "Remove --data."))
    if problems:
        raise PolicyError(*dict.fromkeys(problems))
    return _review([Pair(Found.of(sides[0]), Found.of(sides[1]))], strict=strict, trial=trial)


def diff_against(
    ref: str, paths: Sequence[str] = (), *, strict: bool = False, trial: Trial | None = None
) -> Review:
    """The review of what the work tree changes since the merge base of `ref` and HEAD."""
    with Repository.around(Path()) as repository:
        base = repository.merge_base(ref)
        files = files_to_review(repository, base, paths)
    review = _review(files.policies, strict=strict, trial=trial, against=ref)
    suites = map(SuiteReviewer(files.policies, files.trees).compare, files.suites)
    unreadable = [problem for pair in files.suites if pair.new for problem in pair.new.problems]
    return replace(
        review,
        comparisons=(*review.comparisons, *(suite for suite in suites if suite.changes)),
        problems=(*review.problems, *unreadable),
        merge_base=base,
    )
