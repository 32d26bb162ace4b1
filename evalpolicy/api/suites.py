"""Many gates in one process: those of a suite file, or one policy on each of several candidates."""

import copy
import gc
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from evalpolicy.api.check import check, policy_to_judge
from evalpolicy.api.inputs import PolicyLike
from evalpolicy.api.options import today
from evalpolicy.api.result import Result
from evalpolicy.errors import EvalPolicyError, GateFailure, PolicyError, as_failure
from evalpolicy.execution.executor import Progress
from evalpolicy.execution.memory import release_memory
from evalpolicy.frozen import frozen
from evalpolicy.policy.gates import Gate, conflicts, gates_for_each, gates_of
from evalpolicy.policy.suites import read_suite
from evalpolicy.report.overview import json as overview_json
from evalpolicy.report.overview import text as overview_text
from evalpolicy.suite_outcome import GateOutcome, Objective, SuiteOutcome

_SECONDS_OF_A_SMALL_GATE = 0.05
"""A quicker gate leaves too little behind to be worth a full garbage collection."""


@frozen
class SuiteResult(SuiteOutcome[Result]):
    """The outcome of several gates. It is true only if all passed, and prints as the overview."""

    def to_dict(self) -> dict[str, Any]:
        """The overview, as --format json gives it."""
        return overview_json.to_dict(self)

    def raise_for_failure(self) -> None:
        """Raise GateFailure, with the overview as its message, unless every gate passed."""
        if not self.passed:
            raise GateFailure(str(self))

    def __str__(self) -> str:
        return overview_text.render(self)

    __repr__ = __str__


def with_options(
    gates: Iterable[Gate],
    *,
    as_of: date | str | None,
    meta: Mapping[str, Any] | None,
    dask: str | None,
) -> list[Gate]:
    """Gates with the options of the whole run, which replace their own."""
    shared: dict[str, Any] = {"dask": dask}
    if as_of is not None:
        shared["as_of"] = today(as_of)
    changed = []
    for gate in gates:
        facts = {**gate.options.get("meta", {}), **(meta or {})}
        changed.append(replace(gate, options={**gate.options, **shared, "meta": facts}))
    return changed


def _judge(gate: Gate, progress: Progress | None) -> GateOutcome[Result]:
    unjudged = GateOutcome[Result](gate.name, None, gate.problems, place=gate.place)
    try:
        if gate.options.get("as_of") is not None:
            unjudged = replace(unjudged, as_of=today(gate.options["as_of"]))
        if gate.policy is None:
            return unjudged
        keywords: dict[str, Any] = {"progress": progress, **gate.options, "record": True}
        # A copy has all that a record needs, and no hold on the rows.
        return replace(unjudged, result=copy.copy(check(gate.policy, **keywords)))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        # A panic in Polars is no Exception.
        if os.environ.get("EVALPOLICY_DEBUG") and not isinstance(error, EvalPolicyError):
            raise
        return replace(unjudged, problems=as_failure(error).problems)


def run_gate(gate: Gate, progress: Progress | None = None) -> GateOutcome[Result]:
    """Judge one gate, and free its data. An error becomes its outcome."""
    started = time.monotonic()
    outcome = _judge(gate, progress)
    if time.monotonic() - started > _SECONDS_OF_A_SMALL_GATE:
        release_memory()
    else:
        gc.collect(generation=1)
    return outcome


def _objective_of(result: Result) -> Objective | None:
    """What the policy searches for, as the result lists it, or else the cost."""
    choices = [Objective("cost", maximize=False)]
    if search := result.policy.search:
        # Under multi_label, each class is searched by itself.
        names = [str(search.objective), f"macro({search.objective})"]
        choices = [Objective(name, search.maximize) for name in names]
    return next((choice for choice in choices if choice.metric in result.metrics), None)


def _rank(objective: Objective | None, gate: GateOutcome[Result]) -> tuple[bool, bool, float]:
    loss = float("inf")
    if gate.result is not None and objective is not None:
        value = gate.result.metrics.get(objective.metric)
        if value is not None:
            loss = -value if objective.maximize else value
    return gate.result is None, not gate.passed, loss


def best_first(candidates: Sequence[GateOutcome[Result]]) -> SuiteResult:
    """Those that pass, then the others, each by the objective. Ties stay in order."""
    results = [gate.result for gate in candidates if gate.result is not None]
    objective = next(filter(None, map(_objective_of, results)), None)
    return SuiteResult(tuple(sorted(candidates, key=partial(_rank, objective))), objective)


def _run_all(gates: Sequence[Gate]) -> list[GateOutcome[Result]]:
    if problems := conflicts(gates):
        raise PolicyError(*problems)
    return [run_gate(gate) for gate in gates]


def suite(
    path: str | os.PathLike[str],
    *,
    as_of: date | str | None = None,
    meta: Mapping[str, Any] | None = None,
    dask: str | None = None,
) -> SuiteResult:
    """Run the gates of a suite file. Raises PolicyError only for a fault in that file.

    A gate that cannot be evaluated has the verdict "error", and the others still run. The keywords
    are those of `check`, for every gate.
    """
    gates = gates_of(read_suite(os.fspath(path)))
    gates = with_options(gates, as_of=as_of, meta=meta, dask=dask)
    return SuiteResult(tuple(_run_all(gates)))


def check_each(
    policy: PolicyLike,
    candidates: Sequence[str | os.PathLike[str]] | Mapping[str, Any],
    **options: Any,
) -> SuiteResult:
    """Judge each of several models' predictions apart, and list them from the best on.

    `candidates` is a list of paths, or a dict from a name to any data that `check` takes. `options`
    are the keywords of `check`. Raises PolicyError for a fault in the policy; a candidate that
    cannot be evaluated has the verdict "error".
    """
    return best_first(_run_all(gates_for_each(policy_to_judge(policy), candidates, options)))
