"""The verdict, with all that explains it."""

from collections.abc import Iterator

from evalpolicy.engine.decisions import FLAG_ALL, FLAG_NONE
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.policy import WHOLE
from evalpolicy.policy.settings import CHEAPEST
from evalpolicy.policy.task import Class
from evalpolicy.result import (
    ConstantCosts,
    DataSummary,
    Options,
    Outcome,
    RuleResult,
    Verdict,
    WaiverUse,
)
from evalpolicy.verdict import notes
from evalpolicy.verdict.advice import Advice, advise
from evalpolicy.verdict.at_decision import RulesAtDecision
from evalpolicy.verdict.figures import Metrics, counts_in, metrics_at, number, reported_measures
from evalpolicy.verdict.rule_results import chance_failure, rule_result
from evalpolicy.verdict.threshold import ChosenThreshold


def _metrics(evaluator: Evaluator, chosen: ChosenThreshold) -> Metrics:
    metrics = metrics_at(
        chosen.at_decision.all_rows.values, reported_measures(evaluator, decides=chosen.decides), 0
    )
    for measure in evaluator.plan.reported_of_scores:
        metrics[str(measure)] = number(evaluator.fixed.values(WHOLE, measure).item(0))
    return metrics


def _rule_results(
    evaluator: Evaluator, at_decision: RulesAtDecision, metrics: Metrics
) -> Iterator[RuleResult]:
    origin = evaluator.policy.origin
    for index, evaluation in enumerate(at_decision.rules):
        yield rule_result(evaluation, evaluator.dataset, origin.place(("rules", index)))
    if at_decision.chance is not None and not at_decision.chance.holds[0]:
        yield chance_failure(metrics)


def _verdict(rules: tuple[RuleResult, ...]) -> Verdict:
    statuses = {rule.status for rule in rules if rule.blocks_release}
    if "fail" in statuses:
        return "fail"
    if statuses:
        return "inconclusive"
    return "pass"


def _waiver_uses(evaluator: Evaluator, at_decision: RulesAtDecision) -> Iterator[WaiverUse]:
    used = [
        waiver
        for evaluation in at_decision.rules
        for waiver, covered in evaluation.waived
        if covered.any()
    ]
    for waiver in evaluator.policy.waivers:
        if waiver.until < evaluator.as_of:
            yield WaiverUse(**dict(waiver), state="expired")
        elif waiver in used:
            yield WaiverUse(**dict(waiver), state="used")
        else:
            yield WaiverUse(**dict(waiver), state="unused")


def _constant_costs(evaluator: Evaluator, at_decision: RulesAtDecision) -> ConstantCosts | None:
    if evaluator.policy.costs is None:
        return None
    costs = at_decision.tables[WHOLE].values[CHEAPEST.objective]
    return ConstantCosts(flag_all=costs.item(FLAG_ALL), flag_none=costs.item(FLAG_NONE))


def _summary(evaluator: Evaluator) -> DataSummary:
    dataset = evaluator.dataset
    return DataSummary(
        positive=dataset.class_names[Class.POSITIVE],
        negative=dataset.class_names[Class.NEGATIVE],
        rows=int(dataset.profile.rows),
        left_out=int(dataset.profile.left_out),
        unlabelled=int(dataset.profile.unlabelled),
    )


def _notes(evaluator: Evaluator, chosen: ChosenThreshold, metrics: Metrics) -> Iterator[str]:
    yield from notes.on_the_inputs(evaluator.dataset, tuned=chosen.threshold.source == "tuned")
    if chosen.decides:
        yield from notes.on_constant_models(evaluator, chosen.at_decision)
    yield from notes.on_the_direction(evaluator.policy, metrics.get("roc_auc"))
    yield from notes.on_the_counting(evaluator.dataset)


def judge(evaluator: Evaluator, chosen: ChosenThreshold, options: Options) -> Outcome:
    """The outcome at a threshold."""
    metrics = _metrics(evaluator, chosen)
    rules = tuple(_rule_results(evaluator, chosen.at_decision, metrics))
    verdict = _verdict(rules)
    advice = Advice()
    if verdict != "pass":
        advice = advise(evaluator, chosen, options)
    return Outcome(
        verdict=verdict,
        policy=evaluator.policy,
        threshold=chosen.threshold,
        alternative=advice.alternative,
        counts=counts_in(metrics),
        metrics=metrics,
        rules=rules,
        data=_summary(evaluator),
        constant_costs=_constant_costs(evaluator, chosen.at_decision),
        advice=advice.words,
        notes=tuple(_notes(evaluator, chosen, metrics)),
        waivers=tuple(_waiver_uses(evaluator, chosen.at_decision)),
        options=options,
    )
