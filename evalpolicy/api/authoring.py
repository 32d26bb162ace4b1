"""Help in writing a policy: its own tests, its dataset's fingerprint, and a starter for a file."""

import os
from dataclasses import dataclass
from datetime import date
from typing import Any

from evalpolicy.api.check import check
from evalpolicy.api.inputs import PolicyLike, open_sources
from evalpolicy.api.options import pin_without_id, text_encoding
from evalpolicy.data.fingerprint import fingerprint as fingerprint_rows
from evalpolicy.data.inputs import Inputs
from evalpolicy.data.loading import load_datasets
from evalpolicy.errors import PolicyError
from evalpolicy.execution.executor import Executor, Progress
from evalpolicy.limits import DEFAULT_LIMITS
from evalpolicy.policy import WHOLE, Policy, PolicyTest, Rule, load_policy
from evalpolicy.policy.settings import Columns, DatasetPin
from evalpolicy.result import Outcome
from evalpolicy.words import listing


@dataclass(frozen=True)
class Case:
    test: PolicyTest
    outcome: Outcome
    undecided: tuple[str, ...]
    """The error rules that four counts cannot decide."""

    @property
    def passed(self) -> bool:
        return self.outcome.verdict == self.test.expect


def _counts_decide(policy: Policy, rule: Rule) -> bool:
    metric = rule.measure.metric
    by_row = metric.kind == "money" and policy.costs is not None and policy.costs.vary
    by_design = rule.confidence and (policy.columns.weight or policy.columns.cluster)
    return metric.at_a_point and rule.slice == WHOLE and not (rule.uses_baseline or by_row or by_design)


def _judge_counts(policy: Policy, index: int, as_of: date | str | None) -> Case:
    test = policy.tests[index]
    assert test.given
    undecided = tuple(rule.name for rule in policy.rules if rule.gates and not _counts_decide(policy, rule))
    if undecided and test.expect == "pass":
        message = f"four counts cannot show a pass: they do not decide {listing(undecided, most=3)}"
        raise PolicyError(policy.problem(("tests", index, "expect"), message, "Give this test a data file."))
    fixed = policy.fixed_threshold is not None or policy.columns.prediction is not None
    flagged = test.given.tp + test.given.fp
    unflagged = test.given.fn + test.given.tn
    if policy.gates_on_decisions and not (flagged and unflagged):
        # One answer for every row fails beats-chance even if the counts decide none of the rules that ask for it.
        fixed = False
    positive, negative = policy.positive_class[0], f"not {policy.positive_class[0]}"
    # The counts become four scored rows, so that the engine judges them as it would any data.
    on_counts = Policy.model_construct(
        name=policy.name,
        positive_class=(positive,),
        negative_class=(negative,),
        columns=Columns.model_construct(count="n"),
        costs=None if policy.costs and policy.costs.vary else policy.costs,
        prevalence=policy.prevalence,
        threshold=0.5 if fixed else None,
        rules=tuple(rule for rule in policy.rules if _counts_decide(policy, rule)),
        waivers=policy.waivers,
    ).located(policy.origin)
    counts = [count for _, count in test.given]
    rows = {"label": [positive, negative] * 2, "score": [1.0, 1.0, 0.0, 0.0], "n": counts}
    return Case(test, check(on_counts, rows, threshold=None if fixed else 0.5, as_of=as_of), undecided)


def run_tests(policy: Policy, as_of: date | str | None = None) -> list[Case]:
    folder = os.path.dirname(policy.origin.files[0].path)
    # A test's data is a made-up case, so the pinned dataset does not bind it.
    unpinned = policy.model_copy(update={"dataset": None})
    return [
        Case(test, check(unpinned, os.path.join(folder, test.data), as_of=as_of), ())
        if test.data
        else _judge_counts(policy, index, as_of)
        for index, test in enumerate(policy.tests)
    ]


def fingerprint(
    policy: PolicyLike, data: Any, *, labels: Any = None, encoding: str = "utf-8", progress: Progress | None = None
) -> DatasetPin:
    """The `dataset` block that pins some rows."""
    loaded = load_policy(policy)
    if not loaded.columns.id:
        raise PolicyError(pin_without_id(loaded))
    columns = loaded.dataset_columns
    pin = DatasetPin.model_construct(columns=tuple(columns), sha256="")
    sources = open_sources(loaded, {"data": data, "labels": labels}, text_encoding(encoding))
    inputs = Inputs(sources["data"], sources.get("labels"))
    pinned = loaded.model_copy(update={"dataset": pin})
    (dataset,) = load_datasets(pinned, [inputs], Executor(progress), DEFAULT_LIMITS)
    return pin.model_copy(update={"sha256": fingerprint_rows(dataset, columns)})
