"""The engine's arrays as the plain numbers of a result."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from evalpolicy.arrays import Floats
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.metrics import CELLS
from evalpolicy.policy import Measure
from evalpolicy.result import Counts

Metrics = dict[str, float | None]


def number(value: float) -> float | None:
    """A value as JSON can hold it: None where it is undefined, and never -0."""
    if math.isfinite(value):
        return value + 0.0
    return None


def numbers(values: Floats) -> list[float | None]:
    """Each of some values, likewise."""
    return [number(value) for value in values.tolist()]


def reported_measures(evaluator: Evaluator, *, decides: bool = True) -> list[Measure]:
    """The metrics of all the rows that a result lists at a decision, or where there is none."""
    measures = evaluator.plan.reported_at_decision
    if not evaluator.dataset.is_labelled:
        measures = [measure for measure in measures if not measure.metric.needs_labels]
    if not decides:
        measures = [measure for measure in measures if not measure.metric.needs_threshold]
    return measures


@lru_cache(maxsize=256)
def _name(measure: Measure) -> str:
    return str(measure)


def metrics_at(
    values: Mapping[Measure, Floats], measures: Sequence[Measure], entry: int
) -> Metrics:
    """Some measures at one entry of a table, by name. Counts are whole numbers."""
    metrics: Metrics = {}
    for measure in measures:
        value = values[measure].item(entry)
        metrics[_name(measure)] = int(value) if measure.metric.kind == "count" else number(value)
    return metrics


def counts_in(metrics: Metrics) -> Counts | None:
    """The confusion matrix, if the metrics hold one."""
    if "tp" not in metrics:
        return None
    return Counts(*(int(metrics[cell] or 0) for cell in CELLS))
