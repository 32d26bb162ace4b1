"""A two-class policy with a band of undecided scores, fixed or searched."""

from dataclasses import replace

from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_decisions import decision_at
from evalpolicy.engine.rules.chance import chance_rule
from evalpolicy.engine.rules.status import UNMET
from evalpolicy.engine.search.band.near import NearBand
from evalpolicy.engine.search.band.pairs import BandChoice, choose_band
from evalpolicy.engine.search.band.scan import scan_for_a_band
from evalpolicy.engine.search.objective import check_searchable
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.policy import Rule
from evalpolicy.policy.keys.thresholds import Band, Search
from evalpolicy.policy.task import Model
from evalpolicy.result import Threshold
from evalpolicy.verdict.at_decision import judge_decision
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.edits import search_among_passing
from evalpolicy.verdict.origins import searched_threshold
from evalpolicy.verdict.steering import steering_rules
from evalpolicy.words import figure, listing


def judge_band(evaluator: Evaluator, band: Band, origin: Threshold) -> ChosenThreshold:
    """The rules at a band. `origin` says where it came from."""
    flagging, _ = band.ends(evaluator.policy.operator)
    threshold = replace(origin, value=flagging, band=(band.low, band.high))
    decision = decision_at(evaluator.dataset, Model.JUDGED, band)
    chance = chance_rule(evaluator.dataset, is_fixed=origin.source == "policy")
    return ChosenThreshold(threshold, judge_decision(evaluator, decision, chance))


def _stated(choice: BandChoice, searcher: Evaluator, evaluator: Evaluator) -> Band:
    judged = None if searcher is evaluator else evaluator.dataset
    flagging, other = stated_thresholds(
        searcher.dataset, [choice.flagging, choice.clearing], judged=judged
    )
    return Band.of_ends(flagging, other, evaluator.policy.operator)


def _advice(
    evaluator: Evaluator, search: Search, steering: list[Rule], holding: BandChoice | None
) -> str:
    """What to do where the rules that steer the search do not hold at its band."""
    if holding is None:
        return f"No band meets {listing((rule.name for rule in steering), most=4)}."
    return (
        f"The rules that steer the search hold at {_stated(holding, evaluator, evaluator)} "
        f"(cost {figure(holding.cost)}). "
        f"To use it, write {search_among_passing(evaluator.policy, search)}"
    )


def search_band(evaluator: Evaluator, search: Search, tuning: Evaluator | None) -> ChosenThreshold:
    """The cheapest band, on the tuning rows if there are any."""
    searcher = tuning or evaluator
    check_searchable(searcher)
    steering = steering_rules(searcher.policy, searcher.plan.rules, is_tuned=tuning is not None)
    curve = scan_for_a_band(searcher, steering)
    choice, holding = choose_band(curve, among_passing=search.among_passing)
    origin = searched_threshold(
        evaluator.policy, None, rules_hold=choice.status != UNMET, is_tuned=tuning is not None
    )
    chosen = judge_band(evaluator, _stated(choice, searcher, evaluator), origin)
    if tuning is not None:
        return chosen
    heeded = steering if search.among_passing else []
    chosen = replace(chosen, near_band=NearBand.around(curve, choice, heeded))
    if choice.status == UNMET:
        return replace(chosen, advice=_advice(evaluator, search, steering, holding))
    return chosen
