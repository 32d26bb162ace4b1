"""The result of `beats-chance`, which is reported only where it fails."""

import numpy as np

from evalpolicy.data.dataset import Dataset
from evalpolicy.data.one_vs_rest import EachClass
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.rules.chance import GIVES_BOTH_ANSWERS, beats_chance_by_group
from evalpolicy.metrics import BY_NAME, DECIDED_CELLS, UNDECIDED_CELLS
from evalpolicy.policy import BEATS_CHANCE, WHOLE, Measure, Rule, Slice
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.result import RuleResult
from evalpolicy.verdict.figures import Metrics, number
from evalpolicy.words import a_few, figure, shorten


def _failure(reason: str, recall: float | None = None, fpr: float | None = None) -> RuleResult:
    return RuleResult(
        id=BEATS_CHANCE,
        status="fail",
        severity="error",
        value=recall,
        limit=fpr,
        bound=None,
        sample_needed=None,
        reason=reason,
        text=BEATS_CHANCE,
        measure="recall",
        operator=">",
    )


def _why(*, flags_any: bool, clears_any: bool, recall: float | None, fpr: float | None) -> str:
    if not flags_any:
        return "no row is flagged, which takes no model"
    if not clears_any:
        return "every row is flagged, which takes no model"
    return (
        f"recall {figure(recall)} is not above the false positive rate {figure(fpr)}: "
        "ignoring the model does as well"
    )


def chance_failure(metrics: Metrics) -> RuleResult:
    """Of two classes. It is given as recall against the false positive rate."""
    recall = metrics.get("recall")
    fpr = metrics.get("fpr")
    clears_any = bool(metrics.get("fn") or metrics.get("tn"))
    why = _why(flags_any=metrics["flag_rate"] != 0, clears_any=clears_any, recall=recall, fpr=fpr)
    return _failure(why, recall, fpr)


def chance_failure_with_undecided_rows(rule: Rule, *, has_band: bool) -> RuleResult:
    """The figures in `metrics` count those as wrong, so they would not explain it."""
    if has_band:
        return _failure("neither end of the band does better than ignoring the model")
    if rule is GIVES_BOTH_ANSWERS:
        return _failure("every row that has an answer gets the same one, which takes no model")
    return _failure(
        "a positive is flagged no more often than a negative, or cleared no less often: "
        "ignoring the model does as well"
    )


def chance_within_groups(
    rule: Rule, measured: MeasuredTable, dataset: Dataset, row_slice: Slice
) -> RuleResult | None:
    """Where each group has its own threshold, the rule must hold within one that has both classes.

    Otherwise a constant score could pass by flagging a whole group.
    """
    _, holds = beats_chance_by_group(
        rule.measure, measured.values[rule.measure], dataset, row_slice
    )
    if holds.any():
        return None
    return _failure(
        f"the model does no better than chance within any {in_words(row_slice.per)}: "
        "the groups alone decide as well"
    )


def nothing_decided(measured: MeasuredTable) -> RuleResult | None:
    """The failure of a decision that leaves every row undecided, whatever the labels are."""
    if measured.table.total(DECIDED_CELLS).any():
        return None
    return _failure("every row is undecided, which takes no model")


def chance_of_classes(rule: Rule, measured: MeasuredTable, view: EachClass) -> RuleResult | None:
    """One class a row must get more than one answer. Under `multi_label`, each class is tested."""
    names = view.policy.classes
    groups = view.groups[WHOLE]
    can_show, holds = beats_chance_by_group(
        rule.measure, measured.values[rule.measure], view, WHOLE
    )
    flagged = measured.table.total(["tp", "fp"])
    if view.policy.is_multi_class:
        if np.count_nonzero(flagged) > 1:
            return None
        answer = shorten(names[flagged.argmax()])
        rows = "decided row" if measured.table.total(UNDECIDED_CELLS).any() else "row"
        return _failure(f"every {rows} gets the answer {answer}, which takes no model")
    failing = np.flatnonzero(can_show & ~holds)
    if not len(failing):
        return None
    first = int(failing[0])
    rates = [Measure(BY_NAME["recall"]), Measure(BY_NAME["fpr"])]
    recall, fpr = (number(each.item(first)) for each in measured.table.values(rates).values())
    why = _why(
        flags_any=flagged[first] > 0,
        clears_any=flagged[first] < groups.rows[:, first].sum(),
        recall=recall,
        fpr=fpr,
    )
    reason = f"for {shorten(names[first])}, {why}"
    if len(failing) > 1:
        others = a_few(names[each] for each in failing[1:])
        reason += f"; it also fails for {others}"
    return _failure(reason, recall, fpr)
