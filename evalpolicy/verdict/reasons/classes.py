"""The counts behind a metric of several classes together, in words."""

import math
from itertools import compress

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.rules.evaluation import ClassValues, RuleEvaluation
from evalpolicy.policy import Measure
from evalpolicy.words import a_few, counted, figure, shorten


def _names(parts: ClassValues, chosen: Bools) -> str:
    return a_few(compress(parts.names, chosen))


def _cells(measure: Measure, table: ConfusionTable, entry: int) -> str:
    caught = table.total(["tp"]).item(entry)
    words = f"caught {figure(caught)} of {figure(table.total(['tp', 'fn']).item(entry))}"
    if measure.of_one_class.rows_read == "positives":
        return words
    return f"{words}, with {counted(table.total(['fp']).item(entry), 'false alarm')}"


def _undefined_classes(measure: Measure, parts: ClassValues, group: int) -> str:
    undefined = np.isnan(parts.values[:, group]) & (parts.weight[:, group] > 0)
    if not undefined.any():
        return ", since no class counts"
    words = f", since {measure.of_one_class} is undefined for {_names(parts, undefined)}"
    if not parts.rows[undefined, group].any():
        return f"{words}, with no rows; skip_classes_under: 1 leaves such classes out"
    if measure.metric.proportion is not None and measure.metric.proportion.margin == "flagged":
        return f"{words}, which the model never answers"
    if measure.undecided and measure.of_one_class.rows_read == "positives":
        return f"{words}, with no decided rows"
    return words


def _average(evaluation: RuleEvaluation, parts: ClassValues, group: int) -> str:
    rule = evaluation.rule
    if np.isnan(evaluation.value[group]):
        return _undefined_classes(rule.measure, parts, group)
    counts = parts.weight[:, group] > 0
    values = np.where(counts, parts.values[:, group], math.nan)
    worst = int(np.nanargmin(values) if rule.wants_high else np.nanargmax(values))
    words = (
        f" over {counted(counts.sum(), 'class', 'classes')}; the "
        f"{'lowest' if rule.wants_high else 'highest'} is {shorten(parts.names[worst])} "
        f"at {figure(values[worst])}"
    )
    if parts.table is None:
        return f"{words} ({counted(parts.rows[worst, group], 'row')})"
    return f"{words} ({_cells(rule.measure, parts.table, worst * parts.values.shape[1] + group)})"


def over_classes(evaluation: RuleEvaluation, group: int, *, rows: int) -> str:
    """What follows the value of a rule that does not judge classes one by one."""
    measurement = evaluation.measurement
    if measurement.averaged is not None:
        return _average(evaluation, measurement.averaged, group)
    if evaluation.rule.measure.metric.is_of_undecided_rows:
        return f", of {counted(rows, 'row')}"
    if measurement.right_rows is not None:
        if (
            evaluation.rule.measure.counting == "left_out"
            and measurement.undecided_rows is not None
        ):
            rows -= int(measurement.undecided_rows.item(group))
        return f": right on {figure(measurement.right_rows.item(group))} of {counted(rows, 'row')}"
    if measurement.measured is not None:
        cells = _cells(evaluation.rule.measure, measurement.measured.table, group)
        return f": over all classes, {cells}"
    if evaluation.rule.measure.metric.kind == "count":
        return ""
    return f", on {counted(rows, 'row')}"


def skipped_classes(evaluation: RuleEvaluation) -> list[str]:
    """The clause that names the classes that an average leaves out, if it does."""
    parts = evaluation.measurement.averaged
    if parts is None:
        return []
    skipped = parts.skipped[:, ~evaluation.scope.skipped]
    if not skipped.any():
        return []
    words = f"skipped {_names(parts, np.asarray(skipped.any(axis=1)))}"
    if evaluation.rule.slice.per:
        words += f" in {counted(skipped.any(axis=0).sum(), 'group')}"
    rows = parts.rows[parts.skipped & ~evaluation.scope.skipped].sum()
    return [f"{words}, with {counted(rows, 'row')}"]
