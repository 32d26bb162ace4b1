"""The best threshold, exactly: every cut that could matter is tried, with tied scores moving together."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import polars as pl

from evalpolicy.compare import Floats, Ints, Unit, is_floor, meets, slack
from evalpolicy.engine.bench import Bench, Page
from evalpolicy.engine.cuts import cuts_in, thresholds_for
from evalpolicy.engine.standing import INCONCLUSIVE, PASS, WAIVED, Standing
from evalpolicy.errors import DataError, Problem
from evalpolicy.policy import WHOLE, Measure, Rule, Search

MOST_SPREAD_GROUPS = 1000
Loss: TypeAlias = Callable[[Page], Floats]
"""What to minimise at each step of a page."""


@dataclass(frozen=True)
class Candidate:
    cut: float
    loss: float
    level: int
    """PASS, WAIVED, or INCONCLUSIVE where the rules do not hold."""
    below: float
    """The next cut down that was tried."""


@dataclass
class Scan:
    rules: list[Rule]
    """The error rules that depend on the threshold."""
    unit: Unit
    """That of the candidates' loss, which decides when two of them tie."""
    candidates: list[Candidate] = field(default_factory=list)
    patterns: list[pl.DataFrame] = field(default_factory=list)
    """Where no threshold passes: each combination of rules that hold, with every rule's best figure under it."""

    def best(self, among_passing: bool) -> Candidate:
        pool = self.candidates
        if among_passing and (level := min(candidate.level for candidate in pool)) <= WAIVED:
            pool = [candidate for candidate in pool if candidate.level == level]
        least = min(candidate.loss for candidate in pool)
        ties = [c for c in pool if c.loss == least or c.loss - least <= slack(least, self.unit)]
        return min(ties, key=lambda candidate: (candidate.level, -candidate.cut))


def _false_alarms_help(bench: Bench, measure: Measure, higher: bool) -> bool:
    moves = measure.metric.false_alarm
    if moves is None or (measure.metric.kind == "money" and bench.false_alarms_can_pay):
        return True
    return moves != 0 and (measure.spread is not None or (moves > 0) == higher)


def _needs_every_score(bench: Bench, rule: Rule) -> bool:
    assert rule.require
    metric, operator, columns = rule.measure.metric, rule.require.operator, bench.policy.columns
    if _false_alarms_help(bench, rule.measure, is_floor(operator)):
        return True
    if rule.confidence and metric.false_alarm and (columns.weight or columns.cluster):
        return True
    # A group with nothing caught can have a false alarm to thank for a value that is defined at all.
    if metric.without_catch is None or rule.slice == WHOLE:
        return False
    lenient = meets(metric.without_catch, operator, rule.require.limit.number)
    return bool(lenient or rule.uses_baseline or bench.policy.waivers_of(rule))


def _pages(bench: Bench, search: Search | None, rules: list[Rule]) -> Iterable[Page]:
    """Where a false alarm never helps, the positives' scores are the only cuts that can win."""
    every = not bench.rows.both_classes or any(_needs_every_score(bench, rule) for rule in rules)
    every = every or (search is not None and _false_alarms_help(bench, search.objective, search.maximize))
    return bench.pages(positives_only=not every)


def _cut_at(page: Page, step: int) -> float:
    return math.inf if step == 0 else float(page.cuts[-step]) if step <= len(page.cuts) else -math.inf


def _shortlist(page: Page, loss: Floats, levels: Ints | None, unit: Unit) -> list[Candidate]:
    """At each level, the steps that tie for the least loss, without those that only flag more for the same."""
    found = []
    for level in (PASS,) if levels is None else (PASS, WAIVED, INCONCLUSIVE):
        steps = None if levels is None else np.flatnonzero(levels == level)
        losses = loss if steps is None else loss[steps]
        if len(losses):
            least = np.fmin.reduce(losses)
            tied = np.flatnonzero(losses <= least + slack(least, unit)) if math.isfinite(least) else np.zeros(1, int)
            for index in tied[np.unique(losses[tied], return_index=True)[1]].tolist():
                step, value = index if steps is None else int(steps[index]), float(losses[index])
                found.append(
                    Candidate(
                        _cut_at(page, step), math.inf if math.isnan(value) else value, level, _cut_at(page, step + 1)
                    )
                )
    return found


def _loss_of(bench: Bench, search: Search) -> Loss:
    return lambda page: bench.table(page).values(-search.objective.expr if search.maximize else search.objective.expr)


def gating_rules(bench: Bench, *, at_threshold: bool) -> list[Rule]:
    """Tuning rows may come without the baseline, where no search needs it."""
    rules = [rule for rule in bench.policy.rules if rule.gates and rule.needs_threshold == at_threshold]
    return [rule for rule in rules if bench.has_baseline or not rule.uses_baseline]


def _fixed_level(bench: Bench, tuning: bool) -> int:
    rules = gating_rules(bench, at_threshold=False)
    return max((int(Standing(bench, rule, None, tuning=tuning).status[0]) for rule in rules), default=PASS)


def _scan(
    bench: Bench, pages: Iterable[Page], losses: list[Loss], *, unit: Unit = "rate", tuning: bool = False
) -> list[Scan]:
    rules, fixed = gating_rules(bench, at_threshold=True), _fixed_level(bench, tuning)
    scans = [Scan(rules, unit) for _ in losses]
    for page in pages:
        # The last step flags everything, which is a candidate only where a cut does the same.
        standings = [Standing(bench, rule, page, tuning=tuning) for rule in rules]
        sensible = bench.beats_chance(bench.table(page))[:-1] | (not bench.chance_applies)
        levels = np.where(sensible, np.int8(fixed), np.int8(INCONCLUSIVE))
        for standing in standings:
            np.maximum(levels, standing.status[:-1], out=levels)
        np.minimum(levels, INCONCLUSIVE, out=levels)
        for scan, loss in zip(scans, losses, strict=True):
            scan.candidates += _shortlist(page, loss(page)[:-1], levels, unit)
        if standings and not tuning and levels.min() > WAIVED:
            holds = {f"holds{i}": s.status[:-1] <= WAIVED for i, s in enumerate(standings)}
            figures = {f"best{i}": (s.worst if s.floor else -s.worst)[:-1] for i, s in enumerate(standings)}
            frame = pl.DataFrame(holds | figures, nan_to_null=True).filter(sensible)
            scans[0].patterns.append(frame.group_by(list(holds)).max())
    return scans


def check_searchable(bench: Bench) -> None:
    rows = bench.rows
    if rows.labelled and not rows.both_classes:
        message = f"{rows.name}: a threshold cannot be searched on rows of one class"
        raise DataError(Problem(message, "Add rows of the other class, or fix the threshold."))
    for rule in gating_rules(bench, at_threshold=True):
        if rule.measure.spread and bench.group_count(rule.slice) > MOST_SPREAD_GROUPS:
            message = f"{rows.name}: {rule.name} compares more than {MOST_SPREAD_GROUPS:,} groups in a search"
            raise DataError(Problem(message, "Group by a coarser column, or fix the threshold."))


def optimum(bench: Bench, search: Search) -> float:
    """The best cut with no regard to the rules. Where they hold there, nothing else need be tried."""
    scan = Scan([], search.objective.unit)
    loss = _loss_of(bench, search)
    for page in _pages(bench, search, []):
        scan.candidates += _shortlist(page, loss(page)[:-1], None, scan.unit)
    best = scan.best(among_passing=False)
    if best.loss == math.inf:
        message = f"{bench.rows.name}: {search.objective} is undefined at every threshold"
        raise DataError(Problem(message, "Search on another metric."))
    return best.cut


def scan_rules(bench: Bench, search: Search, *, tuning: bool = False) -> Scan:
    pages = _pages(bench, search, gating_rules(bench, at_threshold=True))
    return _scan(bench, pages, [_loss_of(bench, search)], unit=search.objective.unit, tuning=tuning)[0]


def scan_nearest(bench: Bench, cut: float, threshold: float) -> Scan:
    """The passing thresholds on either side of the judged one, with their distance from it as the loss."""

    def distance(side: int) -> Loss:
        def loss(page: Page) -> Floats:
            # Ranks, since scores can lie closer together than the tolerance for ties.
            cuts = np.r_[math.inf, page.cuts[::-1], -math.inf]
            return np.where(side * (cuts - cut) >= 0, -side * np.arange(len(cuts), dtype=float), math.nan)

        return loss

    def nearest(scan: Scan, side: int) -> list[Candidate]:
        passing = [c for c in scan.candidates if c.level <= WAIVED and c.loss < math.inf]
        return [min(passing, key=lambda c: (c.level, side * c.cut))] if passing else []

    pages = _pages(bench, None, gating_rules(bench, at_threshold=True))
    above, below = _scan(bench, pages, [distance(1), distance(-1)])
    found = nearest(above, 1)
    if found and bench.rows.both_classes:
        # Negatives' scores between that cut and the next one down may pass too, and lie nearer.
        between = Page(cuts_in(bench.rows, "score", False, max(found[0].below, cut), found[0].cut))
        finer = nearest(_scan(bench, [between], [distance(1)])[0], 1)
        found = [min(found + finer, key=lambda c: (c.level, c.cut))]
    found += nearest(below, -1)
    values = thresholds_for(bench.rows, [candidate.cut for candidate in found])
    gaps = [math.inf if value is None else abs(value - threshold) for value in values]
    candidates = [Candidate(c.cut, gap, c.level, c.below) for c, gap in zip(found, gaps, strict=True)]
    return Scan(above.rules, above.unit, candidates or [Candidate(cut, 0, INCONCLUSIVE, cut)], above.patterns)


def conflict(scan: Scan) -> tuple[list[Rule], float | None] | None:
    """A smallest set of rules that never hold together, and the best figure of its last while the others hold."""
    patterns = pl.concat(scan.patterns) if scan.patterns else pl.DataFrame()
    if patterns.is_empty():
        return None

    def holding(indices: list[int]) -> pl.DataFrame:
        return patterns.filter(*(pl.col(f"holds{i}") for i in indices)) if indices else patterns

    culprits = list(range(len(scan.rules)))
    for index in culprits[::-1]:
        if holding(rest := [i for i in culprits if i != index]).is_empty():
            culprits = rest
    last = scan.rules[culprits[-1]]
    best = holding(culprits[:-1]).select(pl.col(f"best{culprits[-1]}").max()).item()
    sign = 1 if last.require and is_floor(last.require.operator) else -1
    return [scan.rules[i] for i in culprits], None if best is None else sign * best
