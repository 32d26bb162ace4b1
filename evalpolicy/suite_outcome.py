"""The outcome of several gates: those of a suite, or of `check --each`."""

from collections.abc import Iterable
from datetime import date
from typing import Generic, NamedTuple, TypeVar

from evalpolicy.errors import Place, Problem
from evalpolicy.frozen import frozen
from evalpolicy.result import Outcome

VERDICTS_BEST_FIRST = ("pass", "inconclusive", "fail", "error")

_Outcome = TypeVar("_Outcome", bound=Outcome, covariant=True)


def worst_verdict(verdicts: Iterable[str]) -> str:
    """Error, then fail, then inconclusive. With no verdict at all, nothing has passed."""
    return max(verdicts, key=VERDICTS_BEST_FIRST.index, default="error")


class Objective(NamedTuple):
    """The metric that candidates are ranked by."""

    metric: str
    maximize: bool


@frozen
class GateOutcome(Generic[_Outcome]):
    """One gate's result, or the problems that kept it from having one."""

    name: str
    result: _Outcome | None
    problems: tuple[Problem, ...] = ()
    as_of: date | None = None
    """The date that it was given in place of today's."""
    place: Place | None = None
    """Where its suite file states it."""
    record: str | None = None
    """The file that its record was written to."""

    @property
    def verdict(self) -> str:
        """pass, fail, inconclusive or error."""
        if self.result is None:
            return "error"
        return self.result.verdict

    @property
    def passed(self) -> bool:
        """Whether the verdict is a pass."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed


@frozen
class SuiteOutcome(Generic[_Outcome]):
    """Gates in the order of their file, or candidates from the best on."""

    gates: tuple[GateOutcome[_Outcome], ...]
    objective: Objective | None = None

    @property
    def verdict(self) -> str:
        """The worst gate's."""
        return worst_verdict(gate.verdict for gate in self.gates)

    @property
    def unmet_warnings(self) -> int:
        """Those of all the gates."""
        return sum(gate.result.unmet_warnings for gate in self.gates if gate.result is not None)

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed
