"""`lint`."""

from collections.abc import Sequence
from datetime import date

from evalpolicy.api.options import today
from evalpolicy.errors import PolicyError
from evalpolicy.frozen import frozen
from evalpolicy.policy import read_policy
from evalpolicy.review.folders import PolicyFiles, find_policies
from evalpolicy.review.found import Found
from evalpolicy.review.lint import Finding, findings
from evalpolicy.review.lint.between_policies import dated_gates, missing_ancestor, shared_names


@frozen
class Linted:
    """The files that `lint` read, and what it found in them."""

    files: PolicyFiles
    findings: tuple[Finding, ...]
    """A parent's is given once, however many children share it."""


def lint(
    paths: Sequence[str], *, as_of: str | date | None = None, must_extend: str | None = None
) -> Linted:
    """The findings of the policies in some files and folders."""
    day = today(as_of)
    files = find_policies(paths)
    found = [Finding("error", problem) for problem in files.problems]
    for policy in files.policies:
        found += findings(policy, day)
    found += [Finding("warning", problem) for problem in dated_gates(files.suites)]
    violations = list(shared_names(files.found))
    if must_extend is not None:
        try:
            ancestor = Found.of(read_policy(must_extend, may_be_incomplete=True))
        except PolicyError as error:
            found += [Finding("error", problem) for problem in error.problems]
        else:
            violations += missing_ancestor(files.found, ancestor)
    found += [Finding("violation", problem) for problem in violations]
    return Linted(files, tuple(dict.fromkeys(found)))
