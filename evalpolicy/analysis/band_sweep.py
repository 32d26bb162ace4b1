"""The same judgement at many bands. Each takes its own pass over the rows, as in a check."""

from collections.abc import Sequence

from evalpolicy.analysis.points import (
    statuses_at_a_decision,
    undecided_counts,
    values_as_rules_count,
)
from evalpolicy.analysis.sweep import default_thresholds
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_decisions import decision_at
from evalpolicy.engine.reference.standards import TwoClassReference, compared
from evalpolicy.engine.rules.chance import chance_rule, is_the_policys_own
from evalpolicy.policy.keys.thresholds import Band
from evalpolicy.policy.task import Model
from evalpolicy.result import Point, Threshold
from evalpolicy.verdict.at_decision import judge_decision
from evalpolicy.verdict.figures import counts_in, metrics_at, number, reported_measures
from evalpolicy.verdict.threshold import choose_threshold


def _point_at(evaluator: Evaluator, band: Band, reference: TwoClassReference | None) -> Point:
    dataset = evaluator.dataset
    chance = chance_rule(dataset, is_fixed=is_the_policys_own(evaluator.policy, band))
    at_band = judge_decision(evaluator, decision_at(dataset, Model.JUDGED, band), chance)
    evaluations = at_band.rules
    if reference is not None:
        evaluations = compared(evaluations, reference.at(Threshold(band=(band.low, band.high))))
    beats_chance = at_band.chance is None or bool(at_band.chance.holds[0])
    statuses, passed = statuses_at_a_decision(evaluations, beats_chance=beats_chance)

    metrics = metrics_at(at_band.all_rows.values, reported_measures(evaluator), 0)
    for name, values in values_as_rules_count(evaluator, at_band.all_rows.table).items():
        metrics[name] = number(values.item(0))
    (undecided,) = undecided_counts(dataset, at_band.all_rows.table)
    flagging, _ = band.ends(evaluator.policy.operator)
    return Point(
        threshold=flagging,
        counts=counts_in(metrics),
        metrics=metrics,
        passed=passed,
        rules=statuses,
        undecided=undecided,
        band=(band.low, band.high),
    )


def band_points_at(
    evaluator: Evaluator, bands: Sequence[Band], reference: TwoClassReference | None
) -> list[Point]:
    """The metrics, and each rule's status, at some bands."""
    return [_point_at(evaluator, band, reference) for band in bands]


def band_points_across(
    evaluator: Evaluator, count: int, reference: TwoClassReference | None
) -> list[Point]:
    """About so many bands, each of which shares an end with the policy's own.

    First the flagging end moves while the clearing end is held, and then the reverse.
    """
    operator = evaluator.policy.operator
    own = choose_threshold(evaluator, None, None).threshold.band
    assert own is not None
    flagging, clearing = Band(*own).ends(operator)
    thresholds = default_thresholds(evaluator, count, including=own)
    flagging_ends = thresholds[: thresholds.index(clearing) + 1]
    clearing_ends = thresholds[thresholds.index(flagging) :]
    bands = [Band.of_ends(end, clearing, operator) for end in flagging_ends]
    bands += [Band.of_ends(flagging, end, operator) for end in clearing_ends]
    return band_points_at(evaluator, list(dict.fromkeys(bands)), reference)
