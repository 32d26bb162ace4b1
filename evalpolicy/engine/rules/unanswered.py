"""The rows on which a model gave no answer, and the rules that they leave too little to judge.

A row inside a band, or under a fallback, is not among them: it has an answer, which the policy
chose not to use.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import THE_DECISION, SingleDecision
from evalpolicy.engine.counting.counter import count_tables
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import AbstainsWhereUnanswered, AbstainsWhereUnscored, Decision
from evalpolicy.engine.plan import Plan
from evalpolicy.engine.rules.abstaining import undecided_share
from evalpolicy.metrics.metric import MARGINS
from evalpolicy.policy import WHOLE, Measure, Rule, Slice
from evalpolicy.policy.measure import Rows
from evalpolicy.policy.task import Model
from evalpolicy.policy.undecided import MOST_UNDECIDED


def _rows_that_need_answers(measure: Measure) -> list[Rows]:
    """The sets of rows of which most must have an answer, for a measure to say what a model does."""
    if measure.metric.is_of_labels_alone or measure.metric.is_of_undecided_rows:
        return []
    if not measure.needs_labels:
        return ["rows"]
    if measure.rows_read == "rows":
        return ["positives", "negatives"]
    return [measure.rows_read]


class UnansweredRows:
    """The rows on which one model gave no answer, in each group of some rules.

    They are counted when first asked for, in one pass for all the rules.
    """

    def __init__(self, dataset: Dataset, model: Model, rules: Sequence[Rule]) -> None:
        self._dataset = dataset
        self._model = model
        self._rules = rules

    def _count(self, decision: Decision) -> dict[Slice, ConfusionTable]:
        plan = Plan(self._dataset.policy.model_copy(update={"costs": None}), rules=())
        slices = dict.fromkeys([WHOLE, *(rule.slice for rule in self._rules)], ())
        tables = count_tables(self._dataset, plan, SingleDecision(decision), slices)
        return {row_slice: table.at(THE_DECISION) for row_slice, table in tables}

    @cached_property
    def with_no_score(self) -> dict[Slice, ConfusionTable]:
        """Tables of one candidate, whose undecided rows are those with no score."""
        return self._count(AbstainsWhereUnscored(self._model))

    @cached_property
    def _with_no_answer(self) -> dict[Slice, ConfusionTable]:
        return self._count(AbstainsWhereUnanswered(self._model))

    def _table(self, rule: Rule, row_slice: Slice) -> ConfusionTable:
        if rule.needs_threshold:
            return self._with_no_answer[row_slice]
        return self.with_no_score[row_slice]

    def too_few_answers(self, rule: Rule) -> Bools:
        """For each of a rule's groups, whether most of some rows that it reads have no answer."""
        has_too_few = np.zeros(self._dataset.groups[rule.slice].count, bool)
        if not self._dataset.policy.undecided:
            return has_too_few
        for rows in _rows_that_need_answers(rule.measure):
            share = undecided_share(self._table(rule, rule.slice), rows)
            has_too_few |= meets(share, ">", MOST_UNDECIDED)
        return has_too_few

    def one_class_obstacle(self, rule: Rule) -> str | None:
        """The obstacle of a rule that has rows of one class, once it leaves these out.

        With `classes`, the dataset must be that of each class against the rest.
        """
        policy = self._dataset.policy
        measure = rule.measure
        if not policy.undecided or not self._dataset.has_both_classes:
            return None
        if measure.counting != "left_out" or not measure.metric.needs_both_classes:
            return None
        answered = self._table(rule, WHOLE).counting("left_out")
        positives = answered.total(MARGINS["positives"])
        negatives = answered.total(MARGINS["negatives"])
        if positives.any() and negatives.all():
            return None
        if policy.has_classes:
            fault = "no two classes have answers"
        elif positives.any():
            fault = "no negative has an answer"
        else:
            fault = "no positive has an answer"
        return f"{fault}, so {measure.plain} of the others is undefined"
