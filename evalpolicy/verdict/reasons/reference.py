"""The clauses of a reason that are about the reference."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.reference import is_a_period
from evalpolicy.result import Group
from evalpolicy.words import a_few, figure


def _lacking_groups(evaluation: RuleEvaluation, groups: Sequence[Group]) -> Iterator[str]:
    is_lacking = evaluation.measurement.lacks_reference
    if is_lacking is None:
        return
    lacking = np.flatnonzero(is_lacking & ~evaluation.scope.skipped).tolist()
    if not lacking or not groups:
        return
    if evaluation.rule.slice.per:
        yield f"the reference has no rows for {a_few(groups[each].name for each in lacking)}"
    else:
        yield "no row of the reference matches the filter"


def _weak_groups(evaluation: RuleEvaluation, groups: Sequence[Group]) -> Iterator[str]:
    is_weak = evaluation.measurement.weak_reference
    if is_weak is None or not groups:
        return
    weak = np.flatnonzero(is_weak & ~evaluation.scope.skipped).tolist()
    if not weak:
        return
    where = "in these rows"
    if evaluation.rule.per:
        where = f"for {a_few(groups[each].name for each in weak)}"
    yield (
        f"the reference is no standard to meet {where}: it has too few rows or answers there, "
        "or does not beat chance"
    )


def _percent(share: float) -> str:
    return f"{figure(100 * share, 3)}%"


def _largest_move(evaluation: RuleEvaluation, group: int) -> Iterator[str]:
    """The bin that adds most to a group's value."""
    shift = evaluation.measurement.shift
    if shift is None or shift.lacks_reference[group]:
        return
    if not shift.reference_rows[group]:
        yield "the reference has no score in these rows"
    elif shift.is_blind[group]:
        yield "the reference's scores all fall in one bin, which could show no shift"
    elif shift.rows[group]:
        terms = shift.terms(evaluation.rule.measure.of_one_class)[group]
        moved = shift.bins(group)[terms.argmax()]
        if moved.share != moved.reference_share:
            yield (
                f"scores {moved.name} moved most, from {_percent(moved.reference_share)} "
                f"of the reference to {_percent(moved.share)}"
            )


def on_the_reference(
    evaluation: RuleEvaluation, groups: Sequence[Group], index: int
) -> Iterator[str]:
    """What a rule's groups were compared with. `index` is that of the group that stands for it."""
    rule = evaluation.rule
    if not rule.reads_reference:
        return
    if not rule.measure.spread:
        yield from _largest_move(evaluation, index)
    yield from _lacking_groups(evaluation, groups)
    yield from _weak_groups(evaluation, groups)
    if periods := tuple(filter(is_a_period, rule.per)):
        yield f"the reference is not split by {in_words(periods)}"
