"""Macro and weighted averages of a metric over classes."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.data.one_vs_rest import EachClass, classes_of
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.measurer import standard_of_entries
from evalpolicy.engine.rules.evaluation import ClassValues, Measurement, Scope
from evalpolicy.policy import Rule
from evalpolicy.policy.task import Class, Model


def average_of(values: Floats, weight: Floats) -> Floats:
    """In each group. It is undefined if any class that counts is, and never takes that for 0."""
    total = weight.sum(axis=0)
    weighted = np.where(weight > 0, values.reshape(weight.shape), 0) * weight
    return np.asarray(weighted.sum(axis=0) / np.where(total > 0, total, math.nan))


class Averager:
    """The classes that one rule averages, and what each counts for. Arrays are by class and group."""

    def __init__(self, rule: Rule, view: EachClass) -> None:
        self._rule = rule
        self._view = view
        groups = view.groups[rule.slice]
        self.classes = classes_of(view.policy, rule.slice)
        self._rows = groups.rows[Class.POSITIVE].reshape(len(self.classes), -1)
        self.skipped = self._rows < (rule.skip_classes_under or 0)
        self.weight: Floats = (~self.skipped).astype(np.float64)
        if rule.measure.average == "weighted":
            self.weight *= groups.weight[Class.POSITIVE].reshape(self._rows.shape)

    def _weight_of(self, table: ConfusionTable | None) -> Floats:
        """What each class counts for, once the undecided rows of a table are left out."""
        if table is None:
            return self.weight
        summed = Sum.WEIGHT if table.is_weighted else Sum.ROWS
        decided = table.counting("left_out").total(["tp", "fn"], summed)
        return np.asarray(np.where(self.skipped, 0, decided.reshape(self.weight.shape)))

    def averaged(
        self, of_classes: Measurement, scope: Scope, left_out: Mapping[Model, ConfusionTable]
    ) -> Measurement:
        """The rule's measurement, from that of each class in each group.

        `left_out` has each model's table, where a weighted average goes by its decided rows.
        """
        index = TableIndex.dense(self.weight.shape[1])
        baseline = None
        if of_classes.standard is not None:
            by_group = average_of(
                of_classes.standard, self._weight_of(left_out.get(Model.BASELINE))
            )
            baseline = standard_of_entries(self._rule, scope, index, by_group)
        parts = ClassValues(
            names=[self._view.policy.classes[number] for number in self.classes],
            values=of_classes.values.reshape(self.weight.shape),
            rows=self._rows,
            weight=self._weight_of(left_out.get(Model.JUDGED)),
            skipped=self.skipped,
            table=of_classes.measured.table if of_classes.measured else None,
        )
        measurement = Measurement(
            index, average_of(parts.values, parts.weight), baseline, averaged=parts
        )
        if of_classes.undecided_share is None:
            return measurement
        shares = of_classes.undecided_share.reshape(self.weight.shape)
        of_the_worst_class = np.where(self.skipped, 0, shares).max(axis=0)
        return replace(measurement, undecided_share=of_the_worst_class)
