"""How one rule stands at every step of a page. The search, the sweep and the verdict all judge through here."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalpolicy.compare import Bools, Floats, Ints, is_floor, meets, without_rounding_error
from evalpolicy.engine.across import count_across, least_across, most_across
from evalpolicy.engine.bench import Bench, Page, reads_negatives
from evalpolicy.engine.bounds import Sample, bound_of, sample_of
from evalpolicy.engine.skipping import skipped_groups, skipped_too_much
from evalpolicy.engine.table import Grid, Table
from evalpolicy.labels import label_key
from evalpolicy.policy import Rule, Waiver
from evalpolicy.result import Status

PASS, WAIVED, INCONCLUSIVE, FAIL = range(4)
STATUSES: tuple[Status, ...] = ("pass", "waived", "inconclusive", "fail")


@dataclass(frozen=True)
class Figures:
    """NaN is undefined, or not asked for."""

    value: Floats
    limit: Floats
    low: Floats | None = None
    high: Floats | None = None


class Standing:
    """`step` narrows the page to one threshold. On `tuning` rows only a plain proportion counts by its bound."""

    def __init__(
        self, bench: Bench, rule: Rule, page: Page | None, step: int | None = None, tuning: bool = False
    ) -> None:
        self.bench, self.rule, self.measure, self.tuning = bench, rule, rule.measure, tuning
        self.table: Table | None = None
        self.grid = Grid.flat(bench.group_count(rule.slice))
        if page and rule.needs_threshold:
            table = bench.table(page, rule.slice, negatives=reads_negatives(self.measure))
            self.table = table if step is None else table.at(step)
            self.grid = self.table.grid
        plain_share = self.measure.metric.share and not self.measure.spread and not rule.uses_baseline
        self.confidence = rule.confidence if plain_share or not tuning else None
        if not bench.defines(self.measure):
            self.confidence = None
        self.is_plain_share = bool(plain_share)
        self.skipped = skipped_groups(bench, rule)
        self.counted: Bools = (
            ~self.skipped[self.grid.group] if self.skipped.any() else np.ones(len(self.grid.step), bool)
        )
        self.floor = is_floor(rule.require.operator) if rule.require else self.measure.better != "lower"

    @cached_property
    def blocker(self) -> str | None:
        """Why the rule cannot be decided at any threshold."""
        rows, rule = self.bench.rows, self.rule
        if unmatched := rows.unmatched(rule.where):
            return f"no row matches {unmatched[0]}"
        if not sum(rows.groups[rule.slice].sizes):
            return "no row matches the filter"
        if not self.bench.defines(self.measure):
            return self._one_class()
        if self.skipped.all():
            return "every group is skipped"
        if self.measure.spread and np.count_nonzero(~self.skipped) < 2:
            return "there are fewer than two groups to compare"
        if excess := skipped_too_much(self.bench, rule, self.skipped):
            return excess
        if rule.uses_baseline and self.bench.baseline_is_weak(rule):
            where = "at its threshold" if rule.needs_threshold else "by an AUC above 0.5"
            return f"the baseline does not beat chance {where}, so it is no standard to meet"
        return None

    def _one_class(self) -> str:
        undefined = f"so {self.measure.plain} is undefined"
        if self.bench.rows.survey.positive_weight > 0:
            return f"every row is a positive, {undefined}; add negatives, or judge recall"
        return f"every row is a negative, {undefined}; add positives, or judge fpr"

    @cached_property
    def values(self) -> Floats:
        """The metric itself, for each row of the grid."""
        if self.table is None:
            return self.bench.fixed_values(self.measure.plain, self.rule.slice)
        return self.table.values(self.bench.expr(self.measure))

    @cached_property
    def sample(self) -> Sample:
        assert self.table and self.measure.metric.share and self.confidence
        return sample_of(self.bench, self.rule.slice, self.table, self.measure.metric.share, self.confidence.alpha)

    @cached_property
    def trials(self) -> Sample:
        assert self.confidence
        return self.sample.counted_as(self.confidence.alpha, self.floor)

    def _wanted(self, lower: bool) -> bool:
        return bool(self.confidence and (lower == self.floor or (self.confidence.two_sided and not self.tuning)))

    def _spread(self, grid: Grid, least: Floats, most: Floats) -> Floats:
        """From each row's candidates for the least and the most. Undefined where any counted group is."""
        counted = ~self.skipped[grid.group]
        low, high = (
            least_across(grid, np.where(counted, least, math.nan)),
            most_across(grid, np.where(counted, most, math.nan)),
        )
        undefined = (count_across(grid, counted & np.isnan(least)) > 0) | (np.count_nonzero(~self.skipped) < 2)
        if self.measure.spread == "gap":
            gap = np.maximum(high - low, 0)
            if self.measure.unit == "money":
                gap = without_rounding_error(gap, np.abs(high))
            return np.where(undefined, math.nan, gap)
        return np.minimum(low / np.where(undefined | (low < 0) | ~(high > 0), math.nan, high), 1)

    def _spread_bound(self, lower: bool, value: Floats) -> Floats:
        assert self.confidence
        # Only the truly highest and lowest groups can make the spread wider than this; any group can make it narrower.
        wide = lower == (self.measure.spread == "ratio")
        alpha = self.confidence.alpha / (2 if wide else 2 * max(int((~self.skipped).sum()), 1))
        low, high = self.sample.bound(alpha, True), self.sample.bound(alpha, False)
        if wide:
            return self._spread(self.grid, low, high)
        narrow = self._spread(self.grid, high, low)
        return np.where(np.isnan(narrow) & ~np.isnan(value), 1.0, narrow)

    @cached_property
    def baseline(self) -> Floats:
        values = self.bench.baseline_values(self.measure.plain, self.rule.slice)
        return (
            self._spread(Grid.flat(self.grid.groups), values, values)
            if self.measure.spread
            else values[self.grid.group]
        )

    @cached_property
    def figures(self) -> Figures:
        """For each row of the grid, or under gap and ratio for each step."""
        value = self._spread(self.grid, self.values, self.values) if self.measure.spread else self.values
        stated = self.rule.require.limit if self.rule.require else None
        limit = np.array([math.nan if stated is None else stated.number])
        if stated and stated.baseline:
            limit = np.where((self.baseline < 0) & (stated.baseline == "*"), math.nan, stated.given(self.baseline))
            if self.measure.unit == "money":
                limit = without_rounding_error(limit, np.abs(self.baseline))
        low, high = (self._bound(lower, value, limit) if self._wanted(lower) else None for lower in (True, False))
        return Figures(value, limit, low, high)

    def _bound(self, lower: bool, value: Floats, limit: Floats) -> Floats:
        assert self.confidence
        if self.measure.spread:
            return self._spread_bound(lower, value)
        if self.tuning and self.rule.require:
            return self.sample.bound(self.confidence.alpha, lower, meets(value, self.rule.require.operator, limit))
        return bound_of(self.bench, self.rule, self.table, value, self.confidence.alpha, lower)

    @property
    def bound(self) -> Floats | None:
        return self.figures.low if self.floor else self.figures.high

    def _covers(self, waiver: Waiver) -> Bools:
        assert self.rule.require
        value = self.figures.value
        covered = ~np.isnan(value - self.figures.limit)
        if waiver.limit is not None:
            covered &= meets(value, self.rule.require.operator, waiver.limit, self.measure.unit)
        if waiver.group:
            columns = [label_key(name) for name in self.rule.per]
            plan = self.bench.rows.plan
            wanted = [(label_key(name), plan.value_key(name, value or "")) for name, value in waiver.group.items()]
            groups = self.bench.rows.groups[self.rule.slice].keys
            chosen = [all(keys[columns.index(column)] == key for column, key in wanted) for keys in groups]
            covered &= np.array(chosen or [False])[self.grid.group]
        return covered

    @cached_property
    def judged(self) -> tuple[Ints, list[tuple[Waiver, Bools]]]:
        """The status of each of `figures`, and where each waiver is needed."""
        assert self.rule.require
        figures, operator = self.figures, self.rule.require.operator
        met = meets(figures.value, operator, figures.limit, self.measure.unit)
        status = (~met).view(np.int8) * np.int8(FAIL)
        status[np.isnan(figures.value) | np.isnan(figures.limit)] = INCONCLUSIVE
        if self.bound is not None:
            status[met & ~meets(self.bound, operator, figures.limit, self.measure.unit)] = INCONCLUSIVE
        if self.blocker:
            return np.full(len(status), INCONCLUSIVE, np.int8), []
        waivers = [waiver for waiver in self.bench.policy.waivers_of(self.rule) if waiver.until >= self.bench.as_of]
        missed = (status != PASS) & (self.measure.spread is not None or self.counted) if waivers else met
        uses = [(waiver, missed & self._covers(waiver)) for waiver in waivers]
        for _, covered in uses:
            status[covered] = WAIVED
        return status, uses

    @cached_property
    def status(self) -> Ints:
        """The rule's status at each step: its worst group's."""
        if self.blocker:
            return np.full(self.grid.steps, INCONCLUSIVE, np.int8)
        status = self.judged[0]
        if self.measure.spread or self.grid.groups == 1:
            return status
        overall = np.zeros(self.grid.steps, np.int8)
        for level in (WAIVED, INCONCLUSIVE, FAIL):
            if (flags := (status == level) & self.counted).any():
                overall[count_across(self.grid, flags) > 0] = level
        return overall

    @property
    def worst(self) -> Floats:
        """At each step, the figure that comes least near the limit. Undefined where any counted group is."""
        figure = self.figures.value
        if self.measure.spread or self.grid.groups == 1:
            return figure
        worst = (least_across if self.floor else most_across)(self.grid, np.where(self.counted, figure, math.nan))
        return np.where(count_across(self.grid, self.counted & np.isnan(figure)) > 0, math.nan, worst)
