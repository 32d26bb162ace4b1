"""Several gates in the words and the order that every format shares. Nothing here is escaped."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from evalpolicy.errors import EvalPolicyError
from evalpolicy.report.syntax.direction import RightToLeftNames
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.result import Outcome
from evalpolicy.suite_outcome import VERDICTS_BEST_FIRST, GateOutcome, Objective, SuiteOutcome
from evalpolicy.words import counted, exact, shorten

_LONGEST_ERROR = 200


class GateView:
    """One gate, as an overview shows it."""

    def __init__(self, gate: GateOutcome[Outcome], objective: Objective | None) -> None:
        self.gate = gate
        self.name = gate.name
        self.verdict = gate.verdict.upper()
        self._objective = objective

    @cached_property
    def view(self) -> OutcomeView | None:
        """That of its own report. A gate that could not be evaluated has none."""
        if self.gate.result is None:
            return None
        return OutcomeView(self.gate.result)

    @property
    def error(self) -> str:
        """Why it could not be evaluated, in full."""
        return str(EvalPolicyError(*self.gate.problems))

    @property
    def summary(self) -> str:
        """Its line in the overview. It has all that a reader must know of a pass."""
        if self.view is not None:
            return "; ".join(filter(None, self._facts(self.view)))
        summary = shorten(self.gate.problems[0].message, _LONGEST_ERROR)
        if self.gate.as_of:
            return f"--as-of {self.gate.as_of}; {summary}"
        return summary

    def _facts(self, view: OutcomeView) -> Iterator[str]:
        outcome = view.outcome
        # The options come first, so that no cut can hide them.
        yield view.options
        if self._objective:
            metric = self._objective.metric
            value = view.metric_text(metric, outcome.metrics.get(metric))
            yield f"{view.spelling.of(metric)} {value} on {counted(outcome.data.rows, 'row')}"
        yield view.summary
        for sentence in view.departures:
            yield sentence[0].lower() + sentence[1:].removesuffix(".")
        threshold = outcome.threshold
        is_one_number = not (threshold.values or threshold.band or outcome.policy.is_multi_class)
        if is_one_number and threshold.value is not None and outcome.options.threshold is None:
            yield f"threshold {exact(threshold.value)}"
        if outcome.passed and outcome.outlook and outcome.outlook.likely is False:
            yield "may not hold on new rows"


class SuiteView:
    """Several gates, as reports show them. `gates` are in the order of the outcome."""

    def __init__(self, outcome: SuiteOutcome[Outcome]) -> None:
        self.outcome = outcome
        self.verdict = outcome.verdict.upper()
        self.gates = [GateView(gate, outcome.objective) for gate in outcome.gates]
        self.right_to_left = RightToLeftNames([gate.name for gate in self.gates])

    @property
    def worst_first(self) -> list[GateView]:
        """The order for a format that may run out of room, so that a cut hides only the best."""
        return sorted(self.gates, key=lambda gate: -VERDICTS_BEST_FIRST.index(gate.gate.verdict))

    @property
    def not_passed(self) -> list[GateView]:
        """The gates that get details, from the worst on."""
        return [gate for gate in self.worst_first if not gate.gate.passed]

    @property
    def tally(self) -> str:
        """How many gates have each verdict, as in '3 gates: 1 fail, 2 pass'."""
        counts = Counter(gate.gate.verdict for gate in self.worst_first)
        listed = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        tally = f"{counted(len(self.gates), 'gate')}: {listed}"
        if self.outcome.unmet_warnings:
            tally += f", with {counted(self.outcome.unmet_warnings, 'warning')}"
        return tally
