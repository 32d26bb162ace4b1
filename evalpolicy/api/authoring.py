"""Help in writing a policy: its own tests, and its dataset's fingerprint."""

import os
from datetime import date
from typing import Any

from evalpolicy.api.check import check
from evalpolicy.api.given import check_cells, check_counts, has_undecided_rows, rules_decided_by
from evalpolicy.api.inputs import PolicyLike, limits_for, make_options, open_sources
from evalpolicy.api.options import Header, pin_without_id, today
from evalpolicy.data.fingerprint import fingerprint as fingerprint_rows
from evalpolicy.data.inputs import Inputs
from evalpolicy.data.loading import load_datasets
from evalpolicy.errors import PolicyError
from evalpolicy.execution.executor import Executor, Progress
from evalpolicy.frozen import frozen
from evalpolicy.limits import DEFAULT_LIMITS
from evalpolicy.policy import Policy, PolicyTest, load_policy
from evalpolicy.policy.governance import check_in_force
from evalpolicy.policy.inheritance.undecided import keys_that_leave_rows_undecided
from evalpolicy.policy.keys.cases import Given
from evalpolicy.policy.keys.identity import DatasetPin
from evalpolicy.result import Outcome
from evalpolicy.words import listing


@frozen
class Case:
    """A test of a policy, with the outcome that it got."""

    test: PolicyTest
    outcome: Outcome
    undecided: tuple[str, ...]
    """The error rules that its counts cannot decide."""

    @property
    def passed(self) -> bool:
        """Whether the verdict is the one that the test expects."""
        return self.outcome.verdict == self.test.expect


def _judge_counts(policy: Policy, index: int, as_of: date | str | None) -> Case:
    test = policy.tests[index]
    assert test.given
    can_abstain = set(keys_that_leave_rows_undecided(policy)) - {"baseline_threshold"}
    if has_undecided_rows(test.given) and not can_abstain:
        message = "the test has undecided rows, and the policy leaves no row undecided"
        remedy = "Remove them, or give the policy a band, a fallback threshold or undecided values."
        raise PolicyError(policy.problem(("tests", index, "given"), message, remedy))
    decided = {rule.name for rule in rules_decided_by(policy, test.given)}
    undecided = tuple(rule.name for rule in policy.rules if rule.gates and rule.name not in decided)
    if undecided and test.expect == "pass":
        counts = "counts" if policy.has_classes or can_abstain else "four counts"
        message = f"{counts} cannot show a pass: they do not decide {listing(undecided, most=3)}"
        raise PolicyError(
            policy.problem(("tests", index, "expect"), message, "Give this test a data file.")
        )
    if isinstance(test.given, Given):
        return Case(test, check_counts(policy, test.given, as_of), undecided)
    return Case(test, check_cells(policy, test.given, as_of), undecided)


def _reference_of_test(policy: Policy, index: int, folder: str) -> str | None:
    test = policy.tests[index]
    if test.reference is not None:
        return os.path.join(folder, test.reference)
    if policy.reads_reference:
        message = "a rule needs a reference, and the test names none"
        raise PolicyError(policy.problem(("tests", index), message, "Give it reference: FILE"))
    return None


def run_tests(policy: Policy, as_of: date | str | None = None) -> list[Case]:
    """The outcome of each of a policy's own tests."""
    if policy.tests:
        check_in_force(policy, today(as_of))
    path = policy.origin.files[0].path
    if policy.tests and not policy.complete:
        # A parent may be incomplete only while it has no tests. This raises what it lacks.
        policy = load_policy(path)
    folder = os.path.dirname(path)
    # A test's data is a made-up case, so the pinned dataset does not bind it.
    unpinned = policy.model_copy(update={"dataset": None})
    cases = []
    for index, test in enumerate(policy.tests):
        if test.data:
            labels = None if test.labels is None else os.path.join(folder, test.labels)
            reference = _reference_of_test(policy, index, folder)
            data = os.path.join(folder, test.data)
            outcome = check(unpinned, data, labels=labels, reference=reference, as_of=as_of)
            cases.append(Case(test, outcome, undecided=()))
        else:
            cases.append(_judge_counts(policy, index, as_of))
    return cases


def fingerprint(
    policy: PolicyLike,
    data: Any,
    *,
    labels: Any = None,
    encoding: str = "utf-8",
    header: Header = None,
    progress: Progress | None = None,
) -> DatasetPin:
    """The `dataset` block that pins some rows."""
    loaded = load_policy(policy)
    if not loaded.columns.id:
        raise PolicyError(pin_without_id(loaded))
    columns = loaded.dataset_columns
    pin = DatasetPin.model_construct(columns=tuple(columns), sha256="")
    options = make_options(as_of=None, encoding=encoding, header=header)
    sources = open_sources(loaded, {"data": data, "labels": labels}, options)
    inputs = Inputs(sources["data"], sources.get("labels"))
    pinned = loaded.model_copy(update={"dataset": pin})
    (dataset,) = load_datasets(
        pinned, [inputs], executor=Executor(progress), limits=limits_for(pinned, DEFAULT_LIMITS)
    )
    return pin.model_copy(update={"sha256": fingerprint_rows(dataset, columns)})
