"""The search for the best value of a metric, such as the lowest cost."""

import math
from collections.abc import Sequence

from evalpolicy.arrays import Floats, Ints
from evalpolicy.compare import Unit
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.counting.curve import Curve, ThresholdChunk
from evalpolicy.engine.counting.ranges import ALL_SCORES, ScoreRange
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.rules.status import PASS, UNMET, WAIVED
from evalpolicy.engine.search.choices import (
    Choice,
    best_of,
    best_where_rules_hold,
    shortlist,
    ties_with,
)
from evalpolicy.engine.search.curves import curve_to_search
from evalpolicy.engine.search.scan import RuleScanner, ScanResult
from evalpolicy.engine.search.stated import stated_thresholds
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Search
from evalpolicy.policy.steering import can_steer

MOST_SPREAD_GROUPS = 1000


@frozen
class SearchResult:
    """The threshold that a search picks, and what it learnt about the rules on the way."""

    choice: Choice
    """Under `among: passing` it is `scan.passing` if there is one.

    Otherwise the rules only break ties.
    """
    scan: ScanResult

    @property
    def next_lower_score(self) -> float | None:
        """The next score below the choice, if the search came across it."""
        if not self.scan.curve.every_score:
            return None
        return self.choice.neighbourhood.next_lower


def losses_of(table: ConfusionTable, search: Search) -> Floats:
    """What a search minimises, at each entry of a table."""
    values = table.values([search.objective])[search.objective]
    if search.maximize:
        return -values
    return values


def check_has_both_classes(dataset: Dataset) -> None:
    """Refuse to search rows that are all of one class."""
    if dataset.is_labelled and not dataset.has_both_classes:
        message = f"{dataset.name}: a threshold cannot be searched on rows of one class"
        raise DataError(Problem(message, "Add rows of the other class, or fix the threshold."))


def check_searchable(evaluator: Evaluator) -> None:
    """Refuse rows, or rules, on which a threshold cannot be searched."""
    dataset = evaluator.dataset
    check_has_both_classes(dataset)
    for rule in evaluator.plan.rules:
        compares_groups = rule.gates and rule.measure.spread and can_steer(evaluator.policy, rule)
        if compares_groups and dataset.groups[rule.slice].count > MOST_SPREAD_GROUPS:
            message = (
                f"{dataset.name}: "
                f"{rule.name} compares more than {MOST_SPREAD_GROUPS:,} groups in a search"
            )
            raise DataError(Problem(message, "Group by a coarser column, or fix the threshold."))


def optimum(evaluator: Evaluator, search: Search) -> Choice:
    """The best threshold with no regard to the rules.

    Where they pass there, nothing else need be tried.
    """
    choices = []
    for chunk in curve_to_search(evaluator, search).chunks():
        choices += shortlist(
            chunk, losses_of(chunk.table, search)[CHOOSABLE], search.objective.unit
        )
    return best_of(choices, search.objective.unit)


def check_objective_defined(evaluator: Evaluator, search: Search, best: Choice) -> None:
    """Refuse a search whose objective is undefined even at its `optimum`."""
    if best.loss == math.inf:
        message = f"{evaluator.dataset.name}: {search.objective} is undefined at every threshold"
        raise DataError(Problem(message, "Search on another metric."))


def _shortlist_of_each_status(
    chunk: ThresholdChunk, losses: Floats, statuses: Ints, unit: Unit
) -> list[Choice]:
    choices = []
    for status in (PASS, WAIVED, UNMET):
        among = (statuses == status).nonzero()[0]
        choices += shortlist(chunk, losses, unit, among=among, status=status)
    return choices


def _lose_to_a_passing_choice(losses: Floats, choices: Sequence[Choice], unit: Unit) -> bool:
    """Whether some thresholds all cannot win, however the rules stand there."""
    least = min((choice.loss for choice in choices if choice.status == PASS), default=math.inf)
    return math.isfinite(least) and not ties_with(losses, least, unit).any()


def _search_curve(
    curve: Curve, search: Search, scanner: RuleScanner, may_hold: ScoreRange
) -> SearchResult:
    """Unless `may_hold` has all scores, the result is of use only if some threshold passes."""
    unit = search.objective.unit
    ranges = curve.ranges()
    if search.among_passing:
        ranges = [within for within in ranges if within.overlaps(may_hold)]
    choices: list[Choice] = []
    holds = []
    for chunk in curve.chunks(ranges):
        losses = losses_of(chunk.table, search)[CHOOSABLE]
        if _lose_to_a_passing_choice(losses, choices, unit):
            continue
        scanned = scanner.scan_within(chunk, may_hold)
        holds.append(scanned.holds)
        choices += _shortlist_of_each_status(chunk, losses, scanned.status, unit)
    scan = ScanResult(best_where_rules_hold(choices, unit), curve, scanner.rules, holds)
    if search.among_passing and scan.passing is not None:
        return SearchResult(scan.passing, scan)
    return SearchResult(best_of(choices, unit), scan)


def search_under_rules(
    evaluator: Evaluator, search: Search, *, tuning: bool = False
) -> SearchResult:
    """Search with the rules evaluated at every threshold that could win.

    The scan also tells the advice where they hold.
    """
    scanner = RuleScanner(evaluator, tuning=tuning)
    curve = curve_to_search(evaluator, search, scanner.rules)
    may_hold = scanner.where_rules_may_hold(curve)
    result = _search_curve(curve, search, scanner, may_hold)
    if result.scan.passing is None and may_hold != ALL_SCORES:
        # Then the other thresholds matter too: for the choice, and to say which rules conflict.
        return _search_curve(curve, search, scanner, ALL_SCORES)
    return result


def search_in_full(
    searched: Evaluator, search: Search, *, judged: Dataset | None
) -> tuple[Choice, float | None]:
    """The choice of a search, and its number. `judged` has the judged rows, if those are others."""
    check_searchable(searched)
    check_objective_defined(searched, search, optimum(searched, search))
    choice = search_under_rules(searched, search, tuning=True).choice
    (value,) = stated_thresholds(searched.dataset, [choice.threshold], judged=judged)
    return choice, value
