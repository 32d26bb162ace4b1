"""What a rule's reason says of its undecided rows."""

import numpy as np

from evalpolicy.engine.rules.abstaining import UNDECIDED_CELLS_OF
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.policy.rules.text import COUNTING_IN_WORDS
from evalpolicy.policy.undecided import is_guarded_within_a_class
from evalpolicy.words import counted, figure_beside


def _rows_guarded(evaluation: RuleEvaluation) -> str:
    if is_guarded_within_a_class(evaluation.rule.measure):
        return "rows, or of one class's,"
    return "rows"


def _too_many(evaluation: RuleEvaluation, group: int) -> str:
    shares = evaluation.measurement.undecided_share
    assert shares is not None
    share = shares[group]
    whose = "its"
    named = evaluation.scope.named
    if evaluation.rule.measure.overall_spread:
        share = np.max(shares[~evaluation.scope.skipped])
        whose = "one group's"
    elif named is not None and shares[named] > share:
        share = shares[named]
        whose = "the named group's"
    where = ""
    if evaluation.rule.files_above:
        where = ", in the parent that states this rule"
    return (
        f"{figure_beside(100 * share, 50)}% of {whose} {_rows_guarded(evaluation)} are undecided, "
        "so abstaining could pass it; "
        f"cap them with a rule such as undecided_rate <= 20%{where}"
    )


def _count(evaluation: RuleEvaluation, group: int) -> float:
    """The undecided rows that a rule reads in a group."""
    measurement = evaluation.measurement
    if measurement.undecided_rows is not None:
        return measurement.undecided_rows.item(group)
    if measurement.measured is None:
        return 0
    cells = UNDECIDED_CELLS_OF[evaluation.rule.measure.rows_read]
    return measurement.measured.table.total(cells).item(group)


def undecided_rows(evaluation: RuleEvaluation, group: int) -> list[str]:
    """The clauses on how many there are in the group that stands for the rule, and how they count."""
    measure = evaluation.rule.measure
    if evaluation.is_mostly_undecided[group]:
        return [_too_many(evaluation, group)]
    if measure.spread or measure.metric.is_of_undecided_rows:
        return []
    count = _count(evaluation, group)
    if not count:
        return []
    rows = counted(count, "undecided row")
    if measure.metric.kind == "money":
        return [f"that includes {rows}"]
    is_of_a_class = evaluation.rule.by_class or measure.average
    if is_of_a_class and measure.counting == "wrong":
        return [f"with {rows} as missing the true class"]
    return [f"with {rows} {COUNTING_IN_WORDS[measure.counting]}"]
