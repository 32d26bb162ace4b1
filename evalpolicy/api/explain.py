"""Why a model fails."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace
from datetime import date
from typing import IO, Any, Literal

import polars as pl

from evalpolicy.analysis.explain import export
from evalpolicy.analysis.explain.findings import find
from evalpolicy.analysis.explain.rows import JudgedRows
from evalpolicy.api.check import evaluate, policy_to_judge
from evalpolicy.api.inputs import PolicyLike, make_options
from evalpolicy.api.options import Header, baseline_threshold
from evalpolicy.api.result import Result
from evalpolicy.api.thresholds import ThresholdLike, with_thresholds
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.decisions import Decision
from evalpolicy.engine.fixed_decisions import class_decision_at, decision_at
from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import Progress
from evalpolicy.explained import Findings
from evalpolicy.frozen import frozen
from evalpolicy.limits import DEFAULT_LIMITS, Limits
from evalpolicy.policy.task import Model
from evalpolicy.report.listings import explanation
from evalpolicy.result import Options, Role


@frozen
class Explanation(Findings):
    """Where a model's errors are, as `explain` returns it. It prints as the command's report."""

    _: KW_ONLY
    result: Result
    """What `check` would return."""
    _judged: JudgedRows | None = field(compare=False)

    def _judged_rows(self) -> JudgedRows:
        if self._judged is None:
            raise DataError(Problem(f"there are no misjudged rows to list. {self.notes[0]}"))
        return self._judged

    def rows(self) -> pl.DataFrame:
        """Every misjudged row, with all its columns and `error`, its kind. The data is read again."""
        return export.misjudged_rows(self._judged_rows())

    def write_rows(self, file: IO[bytes], format: Literal["csv", "parquet"]) -> None:
        """Write those rows to an open file, without holding them all."""
        write = {"csv": export.write_csv, "parquet": export.write_parquet}[format]
        write(self._judged_rows(), file)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return explanation.to_dict(self.result, self)

    def __str__(self) -> str:
        return explanation.render_text(self.result, self)

    __repr__ = __str__


def _baseline_decision(dataset: Dataset, options: Options) -> Decision | None:
    """None if the data has no baseline, or nothing says at what threshold it runs."""
    threshold = baseline_threshold(dataset.policy, options)
    can_decide = threshold is not None or dataset.schema.has_answers(Model.BASELINE)
    if not dataset.schema.has_baseline or not can_decide:
        return None
    if dataset.policy.has_classes:
        return class_decision_at(dataset, Model.BASELINE, threshold)
    return decision_at(dataset, Model.BASELINE, threshold)


def explain(
    policy: PolicyLike,
    data: Any,
    *,
    by: str | Sequence[str] = (),
    labels: Any = None,
    baseline: Any = None,
    tune_on: Any = None,
    reference: Any = None,
    threshold: ThresholdLike = None,
    baseline_threshold: ThresholdLike = None,
    as_of: date | str | None = None,
    encoding: str = "utf-8",
    header: Header = None,
    dask: str | None = None,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Explanation:
    """Judge predictions as `check` does, and say where the errors are, whatever the verdict.

    `by` names the columns in which to look for weak segments. By default, all are tried.
    """
    given: dict[Role, Any] = {
        "data": data,
        "labels": labels,
        "baseline": baseline,
        "tune_on": tune_on,
        "reference": reference,
    }
    loaded = policy_to_judge(policy)
    options = make_options(as_of=as_of, encoding=encoding, header=header)
    options = with_thresholds(options, loaded, threshold=threshold, baseline=baseline_threshold)
    result, judged = evaluate(loaded, given, options, dask=dask, progress=progress, limits=limits)
    dataset = judged.dataset
    if not dataset.is_labelled:
        note = "The data has no labels, so no row is right or wrong."
        return Explanation(notes=(note,), result=result, _judged=None)
    if judged.decision is None:
        note = "No rule needs a threshold, so no row is right or wrong. Pass --threshold X."
        return Explanation(notes=(note,), result=result, _judged=None)

    rows = JudgedRows(
        dataset, judged.decision, _baseline_decision(dataset, options), dataset.schema.columns
    )
    findings = find(rows, [by] if isinstance(by, str) else by)
    if dataset.schema.has_baseline and rows.baseline is None:
        note = "To compare with the baseline row by row, pass --baseline-threshold X."
        findings = replace(findings, notes=(*findings.notes, note))
    return Explanation(**vars(findings), result=result, _judged=rows)
