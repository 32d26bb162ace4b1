"""The verdict, with all that explains it."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import THE_DECISION
from evalpolicy.engine.counting.table import ConfusionTable, Query
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.policy import WHOLE, Policy, Rule
from evalpolicy.policy.task import CELL_OF, DECIDED_CELL_OF, UNDECIDED_CELL_OF, Action, Class, Model
from evalpolicy.result import (
    ConfusionCell,
    ConstantCosts,
    Options,
    Outcome,
    RuleResult,
)
from evalpolicy.verdict import notes
from evalpolicy.verdict.at_decision import RulesAtDecision
from evalpolicy.verdict.chance import (
    chance_failure,
    chance_failure_with_undecided_rows,
    chance_within_groups,
)
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.figures import Metrics, counts_in, metrics_at, number, reported_measures
from evalpolicy.verdict.steering import noting_no_say
from evalpolicy.verdict.summary import data_summary, rule_results, verdict_of, waiver_uses

_CONSTANT_COSTS = Query.of([pl.col("cost_all"), pl.col("cost_none")])


def _metrics(evaluator: Evaluator, chosen: ChosenThreshold) -> Metrics:
    metrics = metrics_at(
        chosen.at_decision.all_rows.values, reported_measures(evaluator, decides=chosen.decides), 0
    )
    for measure in evaluator.plan.reported_of_scores:
        metrics[str(measure)] = number(evaluator.fixed.values(WHOLE, measure).item(0))
        if evaluator.dataset.profile.unscored[Model.JUDGED]:
            # In `metrics` no row is left out, and these have no place in a ranking.
            metrics[str(measure)] = None
    return metrics


def _chance(evaluator: Evaluator, chosen: ChosenThreshold, metrics: Metrics) -> RuleResult | None:
    evaluation = chosen.at_decision.chance
    if evaluation is None:
        return None
    if not evaluation.holds[0] and metrics.get("undecided"):
        has_band = chosen.threshold.band is not None
        return chance_failure_with_undecided_rows(evaluation.rule, has_band=has_band)
    if not evaluation.holds[0]:
        return chance_failure(metrics)
    if not chosen.threshold.values:
        return None
    row_slice = evaluator.policy.threshold_slices[0]
    measured = chosen.at_decision.tables[row_slice].at(THE_DECISION)
    return chance_within_groups(evaluation.rule, measured, evaluator.dataset, row_slice)


def _constant_costs(evaluator: Evaluator, at_decision: RulesAtDecision) -> ConstantCosts | None:
    if evaluator.policy.costs is None:
        return None
    flag_all, flag_none = at_decision.all_rows.table.select(_CONSTANT_COSTS)
    return ConstantCosts(flag_all=flag_all.item(0), flag_none=flag_none.item(0))


def _confusion(dataset: Dataset, table: ConfusionTable) -> tuple[ConfusionCell, ...]:
    names = dataset.class_names
    said = {Action.FLAG: names[Class.POSITIVE], Action.CLEAR: names[Class.NEGATIVE]}
    cells = []
    for truth, undecided in UNDECIDED_CELL_OF.items():
        answers: dict[str, str | None] = {
            DECIDED_CELL_OF[CELL_OF[truth, action]]: name for action, name in said.items()
        }
        for cell, answer in (answers | {undecided: None}).items():
            cells.append(ConfusionCell(names[truth], answer, int(table.total([cell]).item(0))))
    return tuple(cell for cell in cells if cell.rows)


def _notes(evaluator: Evaluator, chosen: ChosenThreshold, metrics: Metrics) -> Iterator[str]:
    yield from notes.on_the_inputs(evaluator.dataset, tuned=chosen.threshold.source == "tuned")
    yield from chosen.notes
    if chosen.decides and not evaluator.policy.has_undecided:
        yield from notes.on_constant_models(evaluator, chosen.at_decision)
    yield from notes.on_the_direction(evaluator.policy, metrics.get("roc_auc"))
    yield from notes.on_the_counting(evaluator.dataset)


def _with_its_say(policy: Policy, rule: Rule, result: RuleResult) -> RuleResult:
    """An unmet error rule says so if it had no say in the band, or in the one threshold."""
    return noting_no_say(
        policy, rule, result, those_that_do="rules on one end of the band, and caps on it,"
    )


def judge(evaluator: Evaluator, chosen: ChosenThreshold, options: Options) -> Outcome:
    """The outcome at a threshold."""
    metrics = _metrics(evaluator, chosen)
    dataset = evaluator.dataset
    evaluations = chosen.at_decision.rules
    rules = tuple(rule_results(evaluations, lambda _: dataset, chosen.group_thresholds))
    if chosen.threshold.is_searched and chosen.group_thresholds is None:
        rules = tuple(map(partial(_with_its_say, evaluator.policy), evaluator.plan.rules, rules))
    if failure := _chance(evaluator, chosen, metrics):
        rules += (failure,)
    verdict = verdict_of(rules)
    counts = counts_in(metrics)
    confusion = None
    if counts is not None:
        confusion = _confusion(dataset, chosen.at_decision.all_rows.table)
    advice = alternative = None
    if verdict != "pass":
        from evalpolicy.verdict.advice import advise

        advice, alternative = advise(evaluator, chosen, options)
    return Outcome(
        verdict=verdict,
        policy=evaluator.policy,
        threshold=chosen.threshold,
        alternative=alternative,
        counts=counts,
        confusion=confusion,
        metrics=metrics,
        rules=rules,
        data=data_summary(dataset),
        constant_costs=_constant_costs(evaluator, chosen.at_decision),
        advice=advice,
        notes=tuple(_notes(evaluator, chosen, metrics)),
        waivers=tuple(waiver_uses(evaluator.policy, evaluations, evaluator.as_of)),
        options=options,
    )
