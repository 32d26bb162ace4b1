"""Whether the model beats chance on the reference, which is otherwise no standard to meet."""

from collections.abc import Iterable, Mapping

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.rules.chance import RECALL_ABOVE_FPR, is_above_chance
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.skipping import skipped_groups
from evalpolicy.engine.rules.weak_standards import NO_STANDARD, ChanceTests
from evalpolicy.policy import WHOLE, Rule, Slice

_BY_LABEL = ("positives", "negatives")


def lacks_a_class(judged: Dataset, dataset: Dataset) -> str | None:
    """The obstacle of a reference with rows of one class, where the judged rows have both."""
    if judged.has_both_classes and dataset.is_labelled and not dataset.has_both_classes:
        return f"the reference has rows of one class and cannot beat chance, {NO_STANDARD}"
    return None


def reference_with_too_few_answers(has_too_few: Bools) -> str | None:
    """The obstacle of a reference that has too few answers in every one of a rule's groups."""
    if has_too_few.size and has_too_few.all():
        return f"the reference has too few answers in these rows, {NO_STANDARD}"
    return None


def chance_tests_of(dataset: Dataset) -> ChanceTests:
    """The tests of chance on the reference's rows."""
    return ChanceTests(dataset, name="reference", whose_threshold="this")


def weak_decisions(
    rule: Rule,
    dataset: Dataset,
    tables: Mapping[Slice, MeasuredTable],
    threshold_slices: Iterable[Slice] = (),
) -> str | None:
    """The obstacle of a reference whose decisions are no better than chance.

    That is on all its rows, or within every group of a slice whose groups have their own thresholds.
    """
    tests = chance_tests_of(dataset)

    def values_of(row_slice: Slice) -> Floats:
        return tables[row_slice].table.values([tests.measure])[tests.measure]

    obstacle = tests.of_decisions(
        rule, values_of(WHOLE), by_threshold=dataset.policy.flags_by_score
    )
    for row_slice in threshold_slices:
        obstacle = obstacle or tests.within_groups(row_slice, values_of(row_slice))
    return obstacle


def too_small(rule: Rule, shown: Rule, dataset: Dataset) -> Bools:
    """Whether a rule would skip each of the reference's groups for its size.

    `shown` is the rule as the reference is read under it.
    """
    skip = rule.skip_groups_under
    if skip is None or not shown.per or (skip.unit in _BY_LABEL and not dataset.is_labelled):
        return np.zeros(1, bool)
    return skipped_groups(shown.with_options(skip_groups_under=skip), dataset)


def no_better_than_chance(chance: RuleEvaluation, dataset: Dataset) -> Bools:
    """For each group, whether it has both classes and the reference does not beat chance there.

    `chance` shows the AUC or the balanced accuracy, of the decided rows. Decisions must also beat
    chance with the undecided rows as neither flagged nor cleared.
    """
    beats_chance = meets(chance.value, ">", 0.5)
    if (measured := chance.measurement.measured) is not None:
        measure = RECALL_ABOVE_FPR.measure
        beats_chance &= is_above_chance(measure, measured.table.values([measure])[measure])
    return dataset.groups[chance.rule.slice].has_both_classes & ~beats_chance
