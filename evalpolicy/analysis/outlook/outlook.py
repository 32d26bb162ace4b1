"""The outlook of a search, worked out when it is first asked for."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from evalpolicy.analysis.outlook.bootstrap import expected_table
from evalpolicy.analysis.outlook.cells import Sample, sample_of
from evalpolicy.analysis.outlook.holding import holding
from evalpolicy.analysis.outlook.reach import within_reach
from evalpolicy.engine.candidates import THE_DECISION
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.chance import chance_rule_in_a_search
from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.curves import curve_to_search
from evalpolicy.policy import WHOLE, Measure, Policy, Rule, Search
from evalpolicy.policy.keys.thresholds import CHEAPEST
from evalpolicy.policy.rules.text import COUNTING_IN_WORDS
from evalpolicy.result import Outlook
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.figures import Metrics, number

if TYPE_CHECKING:
    from evalpolicy.analysis.outlook.band import BandSample

T = TypeVar("T")


def _steering_rules(evaluator: Evaluator, search: Search, choice: Choice) -> list[Rule]:
    """The rules that had a say in the threshold."""
    if not search.among_passing or not choice.rules_hold:
        return []
    rules = [rule for rule in evaluator.plan.rules if rule.constrains_a_search]
    rules = [rule for rule in rules if rule.needs_threshold]
    if chance := chance_rule_in_a_search(evaluator.dataset):
        rules.append(chance)
    return rules


def _measures(policy: Policy, search: Search) -> list[Measure]:
    """What the rules measure of the model on all the rows, the search's objective, and the cost."""
    measures = [rule.measure for rule in policy.rules if rule.slice == WHOLE]
    measures.append(search.objective)
    if policy.costs is not None:
        measures.append(CHEAPEST.objective)
    of_the_model = [m for m in measures if m.metric.needs_threshold or not m.metric.at_a_point]
    return list(dict.fromkeys(of_the_model))


def _name(measure: Measure) -> str:
    """A bare name counts undecided rows as `metrics` does."""
    if measure.undecided is None:
        return str(measure)
    return f"{measure} with undecided {COUNTING_IN_WORDS[measure.undecided]}"


def _metrics(evaluator: Evaluator, search: Search, expected: ConfusionTable) -> Metrics:
    """A metric that needs no threshold was not flattered by the search, and stays as it was seen."""
    measures = _measures(evaluator.policy, search)
    values = expected.values([measure for measure in measures if measure.metric.needs_threshold])
    for measure in measures:
        if measure not in values:
            values[measure] = evaluator.fixed.values(WHOLE, measure)
    return {_name(measure): number(values[measure].item(0)) for measure in measures}


def _sample(evaluator: Evaluator, chosen: ChosenThreshold, search: Search) -> Sample:
    """What is resampled of a search for one threshold. It may read the rows."""
    assert chosen.choice is not None
    curve = curve_to_search(evaluator, search) if chosen.scan is None else chosen.scan.curve
    rules = _steering_rules(evaluator, search, chosen.choice)
    near = within_reach(curve, chosen.choice)
    return sample_of(evaluator, near, rules, chosen.at_decision.tables)


def _outlook(
    evaluator: Evaluator, chosen: ChosenThreshold, search: Search, sample: Callable[[], Sample]
) -> Outlook:
    expected = expected_table(evaluator, sample(), search)
    rules = holding(evaluator, chosen.at_decision, expected)
    likely = None
    if not rules.uncovered:
        likely = not rules.doubtful
    return Outlook(_metrics(evaluator, search, expected), likely, rules.doubtful, rules.uncovered)


def without_an_estimate(policy: Policy) -> Outlook:
    """That of a search which cannot be resampled. It names every error rule as uncovered."""
    return Outlook(
        {}, likely=None, uncovered=tuple(rule.name for rule in policy.rules if rule.gates)
    )


def _of_a_band(
    evaluator: Evaluator, search: Search, sample: "Callable[[], BandSample | None]"
) -> Outlook:
    """Its two ends are several thresholds, so it too gives only the figures."""
    from evalpolicy.analysis.outlook.band import expected_at_a_band

    band = sample()
    if band is None:
        return without_an_estimate(evaluator.policy)
    return Outlook(_metrics(evaluator, search, expected_at_a_band(evaluator, band)), likely=None)


def _read_in_time(evaluator: Evaluator, read: Callable[[], T]) -> Callable[[], T]:
    """Files are read at once, since they may be gone by the time that the outlook is asked for."""
    read_once = cache(read)
    if evaluator.dataset.is_all_from_files:
        read_once()
    return read_once


def prepare_outlook(evaluator: Evaluator, chosen: ChosenThreshold) -> Callable[[], Outlook | None]:
    """A function that gives the outlook, and reads no file. Only a search on these rows has one."""
    search = evaluator.policy.search
    if search is not None and chosen.near_band is not None:
        from evalpolicy.analysis.outlook.band import band_sample_of

        band = _read_in_time(evaluator, partial(band_sample_of, evaluator, chosen.near_band))
        return cache(partial(_of_a_band, evaluator, search, band))
    if search is not None and chosen.group_thresholds is not None:
        from evalpolicy.analysis.outlook.by_group import of_several_thresholds

        seen = chosen.at_decision.tables[chosen.group_thresholds.search.layout.slice]
        return of_several_thresholds(
            chosen.group_thresholds,
            seen.table.at(THE_DECISION),
            lambda expected: _metrics(evaluator, search, expected.of_all_groups()),
        )
    if search is None or chosen.choice is None:
        return lambda: None
    sample = _read_in_time(evaluator, partial(_sample, evaluator, chosen, search))
    return cache(partial(_outlook, evaluator, chosen, search, sample))
