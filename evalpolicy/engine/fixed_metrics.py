"""All that no choice of threshold can change: the judged model's ranking and calibration, and the
whole baseline.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import THE_DECISION, SingleDecision
from evalpolicy.engine.counting.counter import count_tables
from evalpolicy.engine.counting.curve import AnyCurve
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import Decision
from evalpolicy.engine.plan import AUC, Plan
from evalpolicy.engine.ranking import RankingMetrics, measure_ranking
from evalpolicy.policy import Measure, Slice
from evalpolicy.policy.task import CELL_OF, Action, Model

if TYPE_CHECKING:
    from evalpolicy.engine.probabilities import ProbabilityMetrics
    from evalpolicy.engine.reference.stability import ScoreShift


def is_defined(measure: Measure, dataset: Dataset) -> bool:
    """Whether a dataset has the classes that a measure needs.

    Rows without labels are not of one class.
    """
    return (
        dataset.has_both_classes or not dataset.is_labelled or not measure.metric.needs_both_classes
    )


def undefined_where_due(values: Floats, measure: Measure, dataset: Dataset) -> Floats:
    """A measure's values, or NaN for each if the dataset lacks a class that it needs."""
    if is_defined(measure, dataset):
        return values
    return np.full(len(values), math.nan)


class FixedMetrics:
    """Those of a plan, all measured when it is made."""

    def __init__(
        self,
        dataset: Dataset,
        plan: Plan,
        curves: Mapping[Model, AnyCurve],
        baseline: Decision | None,
        *,
        reference: Dataset | None = None,
    ) -> None:
        """`reference` is the same view of the reference as `dataset` is of the judged rows."""
        self._dataset = dataset
        self._plan = plan
        self._values: dict[Model, dict[tuple[Slice, Measure], Floats]] = {}
        self.baseline_tables: dict[Slice, ConfusionTable] = {}
        """Those at its decision, with an entry for each group."""
        self.ranking: dict[Model, RankingMetrics] = {}
        self.probabilities: dict[Model, ProbabilityMetrics] = {}
        """For each model of which the plan has any."""
        for model, planned in plan.models.items():
            self.ranking[model] = measure_ranking(curves[model], planned.along_curve)
            self._values[model] = dict(self.ranking[model].values)
            if planned.by_row:
                from evalpolicy.engine.probabilities import measure_probabilities

                self.probabilities[model] = measure_probabilities(dataset, model, planned.by_row)
                self._values[model] |= self.probabilities[model].values
        self.shifts: dict[Slice, ScoreShift] = {}
        if reference is not None:
            self._measure_stability(reference)
        if baseline is not None:
            self._measure_baseline(baseline)
        self.paired_auc_variance = self._measure_paired_variance(curves)

    def _measure_stability(self, reference: Dataset) -> None:
        for row_slice, measures in self._plan.models[Model.JUDGED].against_reference.items():
            from evalpolicy.engine.reference.stability import ScoreShift

            shift = ScoreShift.of(row_slice, self._dataset, reference)
            self.shifts[row_slice] = shift
            for measure in measures:
                self._values[Model.JUDGED][row_slice, measure] = shift.values(measure)

    def _measure_baseline(self, baseline: Decision) -> None:
        measures = self._plan.models[Model.BASELINE].at_decision
        for row_slice, table in count_tables(
            self._dataset, self._plan, SingleDecision(baseline), measures
        ):
            at_decision = table.at(THE_DECISION)
            self.baseline_tables[row_slice] = at_decision
            for measure, values in at_decision.values(measures[row_slice]).items():
                self._values[Model.BASELINE][row_slice, measure] = values

    def _measure_paired_variance(self, curves: Mapping[Model, AnyCurve]) -> dict[Slice, Floats]:
        slices = self._plan.bounded_slices("auc", paired=True)
        if not slices:
            return {}
        from evalpolicy.engine.paired_auc import paired_auc_variance

        differences = {
            each: self.values(each, AUC) - self.values(each, AUC, Model.BASELINE) for each in slices
        }
        return paired_auc_variance(curves, differences)

    def values(self, row_slice: Slice, measure: Measure, model: Model = Model.JUDGED) -> Floats:
        """A planned measure, or one of the labels alone, in each group of a slice."""
        if measure.metric.is_of_labels_alone:
            return self.labels(row_slice).values([measure])[measure]
        return undefined_where_due(self._values[model][row_slice, measure], measure, self._dataset)

    def labels(self, row_slice: Slice) -> ConfusionTable:
        """A table of each group's labels, in which no row is flagged. It takes no pass."""
        groups = self._dataset.groups[row_slice]
        sizes = {Sum.ROWS: groups.rows}
        if self._plan.policy.columns.weight:
            sizes[Sum.WEIGHT] = groups.weight
        sums = {
            (name, cell): size[truth] if action is Action.CLEAR else np.zeros(groups.count)
            for name, size in sizes.items()
            for (truth, action), cell in CELL_OF.items()
        }
        index = TableIndex.dense(groups.count)
        return ConfusionTable(index, sums, self._plan.task, self._dataset.class_weights)
