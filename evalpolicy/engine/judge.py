"""The threshold, the rules checked there, and the verdict."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import polars as pl

from evalpolicy.engine import advice, remarks
from evalpolicy.engine.bench import AUC, Bench, Page
from evalpolicy.engine.chance import ChanceTest, chance_failure, chance_test
from evalpolicy.engine.cuts import cut_for, thresholds_for
from evalpolicy.engine.findings import number, rule_result
from evalpolicy.engine.search import Scan, check_searchable, optimum, scan_nearest, scan_rules
from evalpolicy.engine.standing import PASS, WAIVED, Standing
from evalpolicy.engine.table import Table
from evalpolicy.metrics import BY_NAME, CELLS, METRICS
from evalpolicy.policy import Measure, Search
from evalpolicy.policy.settings import CHEAPEST
from evalpolicy.result import (
    Alternative,
    ConstantCosts,
    Counts,
    DataSummary,
    Options,
    Outcome,
    RuleResult,
    Threshold,
    Verdict,
    WaiverUse,
)

_RANKING = [AUC, Measure(BY_NAME["average_precision"])]


@cache
def _standard(labelled: bool, costs: bool) -> list[Measure]:
    metrics = [m for m in METRICS if m.at_a_point and not m.parameter and (costs or m.kind != "money")]
    return [Measure(metric) for metric in metrics if labelled or not metric.needs_labels]


def point_metrics(bench: Bench, table: Table, *, has_threshold: bool = True) -> list[dict[str, float | None]]:
    """For each row of a whole-data table: the standard metrics, and those that the policy names."""
    named = [measure.plain for measure in bench.policy.measures if measure.metric.at_a_point]
    measures = dict.fromkeys(_standard(bench.rows.labelled, bench.policy.costs is not None) + named)
    exprs = {
        str(m): m.expr.cast(pl.Int64) if m.metric.kind == "count" else bench.expr(m)
        for m in measures
        if has_threshold or not m.metric.needs_threshold
    }
    return [
        {name: number(value) if isinstance(value, float) else value for name, value in row.items()}
        for row in table.select(**exprs).iter_rows(named=True)
    ]


def counts_in(metrics: dict[str, float | None]) -> Counts | None:
    return Counts(*(int(metrics[cell] or 0) for cell in CELLS)) if "tp" in metrics else None


def _fixed_metrics(bench: Bench) -> dict[str, float | None]:
    if not bench.rows.labelled or bench.policy.columns.prediction:
        return {}
    measures = _RANKING + [measure.plain for measure in bench.policy.measures if not measure.metric.at_a_point]
    bench.prepare(measures)
    return {str(measure): number(bench.fixed_values(measure)[0]) for measure in measures}


@dataclass
class _Choice:
    threshold: Threshold
    cut: float | None
    standings: list[Standing]
    scan: Scan | None = None


def _stand(bench: Bench, cut: float | None) -> list[Standing]:
    return [Standing(bench, rule, None if cut is None else bench.point(cut), 1) for rule in bench.policy.rules]


def _beats_chance(bench: Bench, cut: float) -> bool:
    return not bench.chance_applies or bool(bench.beats_chance(bench.table(bench.point(cut)).at(1))[0])


def _search(
    bench: Bench, search: Search, tuning: Bench | None
) -> tuple[float | None, float, bool, list[Standing], Scan | None]:
    source = tuning or bench
    check_searchable(source)
    cut, scan, passes = optimum(source, search), None, True
    standings = [] if tuning else _stand(bench, cut)
    if tuning or not _beats_chance(bench, cut) or any(s.status[0] != PASS for s in standings if s.rule.gates):
        scan = scan_rules(source, search, tuning=tuning is not None)
        best = scan.best(search.among_passing)
        standings, cut, passes = standings if best.cut == cut else [], best.cut, best.level <= WAIVED
    value = thresholds_for(source.rows, [cut], bench.rows if tuning else None)[0]
    cut = cut_for(bench.rows, "score", value) if tuning else cut
    return value, cut, passes, standings or _stand(bench, cut), scan


def _choose(bench: Bench, given: float | None, tuning: Bench | None) -> _Choice:
    policy = bench.policy
    operator: Literal[">=", "<="] = "<=" if policy.higher_score_means == "negative" else ">="
    if policy.columns.prediction:
        return _Choice(Threshold(how="the data holds predicted labels"), 0.5, _stand(bench, 0.5))
    if (value := policy.fixed_threshold if given is None else given) is not None:
        cut = cut_for(bench.rows, "score", value)
        if given is None:
            return _Choice(Threshold(value, operator, "policy", "fixed by the policy"), cut, _stand(bench, cut))
        return _Choice(Threshold(value, operator, "option", "given with --threshold"), cut, _stand(bench, cut))
    if policy.search is None:
        return _Choice(Threshold(how="no rule needs one"), None, _stand(bench, None))
    value, cut, passes, standings, scan = _search(bench, policy.search, tuning)
    how = remarks.how_searched(policy.search, passes, tuning is not None)
    return _Choice(Threshold(value, operator, "tuned" if tuning else "search", how), cut, standings, scan)


def _verdict(rules: list[RuleResult]) -> Verdict:
    statuses = {rule.status for rule in rules if rule.severity == "error"}
    return "fail" if "fail" in statuses else "inconclusive" if "inconclusive" in statuses else "pass"


def _way_forward(bench: Bench, choice: _Choice, options: Options) -> tuple[Alternative | None, str | None]:
    policy, threshold = bench.policy, choice.threshold
    peeks = threshold.source == "tuned" or any(rule.confidence and rule.needs_threshold for rule in policy.rules)
    if threshold.source is None or choice.cut is None or peeks:
        return None, None
    if obstacle := advice.beyond_thresholds(choice.standings):
        return None, obstacle
    if choice.scan:
        scan = choice.scan
    elif search := policy.search or (CHEAPEST if policy.costs else None):
        scan = scan_rules(bench, search)
    else:
        scan = scan_nearest(bench, choice.cut, threshold.value or 0)
    if (best := scan.best(among_passing=True)).level > WAIVED:
        return None, advice.why_nowhere(bench, scan)
    cost = number(bench.table(bench.point(best.cut)).at(1).values(pl.col("cost"))[0]) if policy.costs else None
    alternative = Alternative(thresholds_for(bench.rows, [best.cut])[0], cost)
    return alternative, advice.what_to_change(policy, options, alternative)


def _waiver_uses(bench: Bench, standings: list[Standing]) -> tuple[WaiverUse, ...]:
    used = [w for s in standings if s.rule.require for w, covered in s.judged[1] if covered.any()]
    return tuple(
        WaiverUse(**dict(w), state="expired" if w.until < bench.as_of else "used" if w in used else "unused")
        for w in bench.policy.waivers
    )


def judge(bench: Bench, options: Options, tuning: Bench | None = None) -> Outcome:
    policy, rows = bench.policy, bench.rows
    fixed = _fixed_metrics(bench)
    choice = _choose(bench, options.threshold, tuning)
    page: Page | None = None if choice.cut is None else bench.point(choice.cut)
    table = bench.table(page or bench.point(math.inf)).at(1)
    metrics = point_metrics(bench, table, has_threshold=page is not None)[0] | fixed
    rules = [rule_result(standing, index) for index, standing in enumerate(choice.standings)]
    chance = ChanceTest.NOTHING if page is None else chance_test(bench, choice.threshold.value)
    if not chance.passes(bench, table)[0]:
        rules.append(chance_failure(metrics))
    verdict = _verdict(rules)
    alternative, way_forward = (None, None) if verdict == "pass" else _way_forward(bench, choice, options)
    constant = table.select(all=pl.col("cost_all"), none=pl.col("cost_none")).row(0) if policy.costs else None
    survey = rows.survey
    notes = remarks.notes(bench, page, metrics.get("roc_auc"), chance is not ChanceTest.NOTHING)
    return Outcome(
        verdict=verdict,
        policy=policy,
        threshold=choice.threshold,
        alternative=alternative,
        counts=counts_in(metrics),
        metrics=metrics,
        rules=tuple(rules),
        data=DataSummary(*rows.class_names, int(survey.rows), int(survey.left_out), int(survey.unlabelled)),
        constant_costs=ConstantCosts(*constant) if constant else None,
        advice=way_forward,
        notes=(*remarks.data_notes(rows, tuned=tuning is not None), *notes),
        waivers=_waiver_uses(bench, choice.standings),
        options=options,
    )
