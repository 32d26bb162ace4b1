"""An outcome that can show itself, and decide new rows."""

from collections.abc import Callable
from dataclasses import field, fields
from typing import TYPE_CHECKING, Any

import polars as pl

from evalpolicy.api.options import Header
from evalpolicy.data.vocabulary import Vocabulary
from evalpolicy.errors import EvalPolicyError, GateFailure
from evalpolicy.frozen import frozen
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.report import text
from evalpolicy.result import Outcome

if TYPE_CHECKING:
    from evalpolicy.chart_data import Curves


def _no_curves() -> None:
    """The curves of a result that no longer has its data."""


@frozen
class Result(Outcome):
    """The outcome of a check, as `check` returns it.

    It prints as the report and converts to the audit record.
    """

    curves: Callable[[], "Curves | None"] = field(default=_no_curves, compare=False)
    """The charts' points. They are worked out on the first call, from the same data."""
    _vocabulary: Vocabulary | None = field(default=None, compare=False)
    """None where no rule needs a decision."""

    def decide(
        self,
        data: Any,
        *,
        encoding: str = "utf-8",
        header: Header = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> pl.Series:
        """The class that the judged decision gives each new row, or null if it is undecided.

        Under `multi_label` a row has a list. `data` is anything that `check` takes, and needs only
        the model's outputs and any columns that thresholds are `per`. The policy's `where` leaves
        no row out.
        """
        from evalpolicy.api.decide import decide

        return decide(self, self._vocabulary, data, encoding=encoding, header=header, limits=limits)

    def to_dict(self) -> dict[str, Any]:
        """The audit record."""
        from evalpolicy.report.record import to_record

        return dict(to_record(self))

    def raise_for_failure(self) -> None:
        """Raise GateFailure, with the report as its message, unless the verdict is a pass."""
        if not self.passed:
            raise GateFailure(str(self))

    def __str__(self) -> str:
        return text.render(self)

    __repr__ = __str__

    def _repr_html_(self) -> str | None:
        """The HTML report, for a notebook.

        None makes the notebook show the text, as it should without the html extra or once the files
        are gone.
        """
        from evalpolicy.report import html

        try:
            page = html.render(self, self.curves())
        except EvalPolicyError:
            return None
        return html.embed(page)

    def __getstate__(self) -> dict[str, Any]:
        """The state to pickle: all that the record needs, and not the data behind the charts."""
        state = {member.name: getattr(self, member.name) for member in fields(self)}
        state["provenance"] = self.provenance.settled()
        state["curves"] = _no_curves
        state["inputs"] = _Constant(self.inputs())
        state["work_out_outlook"] = _Constant(self.outlook)
        return state


@frozen
class _Constant:
    """A function that returns one value. Unlike a lambda, it can be pickled."""

    value: Any

    def __call__(self) -> Any:
        return self.value
