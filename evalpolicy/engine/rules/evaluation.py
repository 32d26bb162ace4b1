"""A rule's status at each candidate.

It is arithmetic on arrays, so `lint` can use it on made-up counts too.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.compare import meets, without_rounding_error
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.rules.against import dense_parts, named_entries, values_against
from evalpolicy.engine.rules.spread import spread_of, z_of_pairs
from evalpolicy.engine.rules.status import FAIL, INCONCLUSIVE, PASS, WAIVED
from evalpolicy.engine.rules.waiving import GroupWaivers
from evalpolicy.frozen import frozen
from evalpolicy.policy import Requirement, Rule, Waiver
from evalpolicy.policy.undecided import MOST_UNDECIDED
from evalpolicy.stats.proportions import EffectiveTrials

if TYPE_CHECKING:
    from evalpolicy.engine.counting.table import ConfusionTable
    from evalpolicy.engine.expected import Expectation
    from evalpolicy.engine.measured import MeasuredTable
    from evalpolicy.engine.reference.stability import ScoreShift


@frozen
class Scope:
    """What holds for a rule at every threshold."""

    skipped: Bools
    """For each group."""
    obstacle: str | None = None
    """Why the rule cannot be decided at all."""
    waivers: GroupWaivers | None = None
    """Those in force, if any are."""
    named: int | None = None
    """The group that `against` names, if the rows have it and it is not skipped."""

    @cached_property
    def judged(self) -> Bools:
        """Whether each group is neither skipped nor the one that the others are compared with."""
        judged = ~self.skipped
        if self.named is not None:
            judged[self.named] = False
        return judged

    @staticmethod
    def of_all(group_count: int, waivers: Sequence[Waiver] = ()) -> "Scope":
        """A scope in which every group is judged, and named by every waiver."""
        skipped = np.zeros(group_count, bool)
        if not waivers:
            return Scope(skipped)
        return Scope(skipped, waivers=GroupWaivers([waivers] * group_count))


@frozen
class ClassValues:
    """A metric of each class against the rest. Each array is by class and group."""

    names: Sequence[str]
    values: Floats
    rows: Floats
    """Those that have the class."""
    weight: Floats
    """What the value counts for in the average. It is 0 for a class that is left out."""
    skipped: Bools
    table: "ConfusionTable | None"
    """An entry for each class and group, if the values need a threshold."""


@frozen
class Measurement:
    """The figures that a rule is evaluated on. NaN stands for undefined.

    `values` has one for each entry of `index`. So have the others, except under an
    `overall_spread`, where the standard and the bounds have one for each candidate.
    """

    index: TableIndex
    values: Floats
    standard: Floats | None = None
    """The values that a relative limit starts from: the baseline's, or the reference's."""
    measured: "MeasuredTable | None" = None
    """The table that the values were read from, if they need a threshold or are a proportion."""
    lower_bound: Floats | None = None
    upper_bound: Floats | None = None
    trials: EffectiveTrials | None = None
    """What the bounds of a proportion rest on."""
    certified: Bools | None = None
    """In a certified search it takes the place of the bounds: whether the limit is shown."""
    fewest_trials: float = 0
    """The denominator under which nothing is certified, whatever its test shows."""
    alpha: float | None = None
    """The error rate of each bound, or of the test."""
    method: str | None = None
    """The name of what gave them."""
    averaged: "ClassValues | None" = None
    """Under a macro or a weighted average, what it is taken of."""
    expectation: "Expectation | None" = None
    """For a metric of totals, each group's positives and those that its scores expect."""
    right_rows: Floats | None = None
    """For a metric of the whole matrix of classes, the rows on its diagonal."""
    undecided_share: Floats | None = None
    """That of each entry's rows, where abstaining could pass the rule."""
    undecided_rows: Floats | None = None
    """How many each group has, for a metric of several classes together."""
    sizes: Floats | None = None
    """Under z, the denominator of each value."""
    shift: "ScoreShift | None" = None
    """The bins behind a metric of stability."""
    lacks_reference: Bools | None = None
    """Whether the reference lacks each group, for a rule that reads it."""
    weak_reference: Bools | None = None
    """Whether each group of the reference is no standard to meet, for a rule with that limit."""


class RuleEvaluation:
    """A rule's value, limit and status: for each entry of its table, or under an
    `overall_spread` for each candidate.
    """

    def __init__(self, rule: Rule, scope: Scope, measurement: Measurement) -> None:
        self.rule = rule
        self.scope = scope
        self.measurement = measurement
        self.index = measurement.index
        self.value = self._value()
        self.limit = self._limit()
        """It is one number for all, unless it comes from the baseline or the reference."""
        self.bound = measurement.lower_bound if rule.wants_high else measurement.upper_bound
        """The end that must meet the limit."""
        self.status_by_entry: Ints = np.full(len(self.value), PASS, np.int8)
        """Like `value`, `limit` and `bound`, it is by candidate under an `overall_spread`."""
        if rule.require is not None:
            self._judge(rule.require)

    @property
    def holds(self) -> Bools:
        """Whether it passes or is waived, at each candidate."""
        return self.status_by_candidate <= WAIVED

    def _value(self) -> Floats:
        measure = self.rule.measure
        values = self.measurement.values
        sizes = self.measurement.sizes
        if measure.against:
            return values_against(measure, self.index, self.scope.named, values, sizes=sizes)
        if measure.spread:
            return spread_of(measure, self.index, self.scope.skipped, values, sizes=sizes)
        return values

    def _limit(self) -> Floats | float:
        if self.rule.require is None:
            return math.nan
        stated = self.rule.require.limit
        standard = self.measurement.standard
        if stated.standard is None:
            return stated.number
        if standard is None:
            # The reference is measured only once the threshold is chosen.
            return math.nan
        limit = stated.given(standard)
        if stated.is_factor:
            # Scaling a negative number down would make it harder to beat.
            limit = np.where(standard < 0, math.nan, limit)
        if self.rule.measure.unit == "money":
            limit = without_rounding_error(limit, np.abs(standard))
        return limit

    def _judge(self, requirement: Requirement) -> None:
        if self.scope.obstacle:
            self.status_by_entry[:] = INCONCLUSIVE
            return
        unit = self.rule.measure.unit
        is_met = meets(self.value, requirement.operator, self.limit, unit)
        is_undefined = np.isnan(self.value) | np.isnan(self.limit)
        self.status_by_entry = np.where(is_met, np.int8(PASS), np.int8(FAIL))
        self.status_by_entry[is_undefined] = INCONCLUSIVE
        is_shown = self.measurement.certified
        if self._has_ceiling_on_z:
            is_shown = meets(self._value_at_worst, requirement.operator, self.limit, unit)
        if self.bound is not None:
            is_shown = meets(self.bound, requirement.operator, self.limit, unit)
        if is_shown is not None:
            self.status_by_entry[is_met & ~is_shown] = INCONCLUSIVE
        if self.scope.waivers:
            is_unmet = (self.status_by_entry != PASS) & ~is_undefined & ~self.is_mostly_undecided
            self.status_by_entry[is_unmet & self._is_covered(self.scope.waivers)] = WAIVED
        if self.measurement.undecided_share is not None:
            self.status_by_entry[self.is_mostly_undecided] = INCONCLUSIVE

    @property
    def _has_ceiling_on_z(self) -> bool:
        """Whether it limits the z of the extreme groups, which if tiny can hide a greater one."""
        is_a_ceiling = self.rule.require is not None and not self.rule.wants_high
        return is_a_ceiling and self.rule.measure.overall_spread == "z"

    @cached_property
    def _value_at_worst(self) -> Floats:
        """The value, or under a ceiling on z the greatest of any pair of large groups."""
        if not self._has_ceiling_on_z:
            return self.value
        sizes = self.measurement.sizes
        assert sizes is not None
        pairs = z_of_pairs(self.index, self.scope.skipped, self.measurement.values, sizes)
        return reduce(np.maximum, (z for _, _, z in pairs), self.value)

    @cached_property
    def is_mostly_undecided(self) -> Bools:
        """Where abstaining may be all that meets the limit. It is laid out as `value` is."""
        share = self.measurement.undecided_share
        if share is None:
            return np.zeros(len(self.value), bool)
        is_mostly = meets(share, ">", MOST_UNDECIDED)
        if self.rule.measure.overall_spread:
            return self.index.any_group(is_mostly & ~self.scope.skipped[self.index.group])
        if self.scope.named is not None:
            return is_mostly | is_mostly[named_entries(self.index, self.scope.named)]
        return is_mostly

    @cached_property
    def _group_of_entry(self) -> Ints:
        """Whose waivers count at each value. Under an `overall_spread`, all groups have the same."""
        if self.rule.measure.overall_spread:
            return np.zeros(len(self.value), np.int8)
        return self.index.group

    def _meets_waiver_limit(self, values: Floats, limit: Floats | float) -> Bools:
        assert self.rule.require is not None
        return meets(values, self.rule.require.operator, limit, self.rule.measure.unit)

    def _is_covered(self, waivers: GroupWaivers) -> Bools:
        """Where a waiver holds, whether or not it is needed."""
        groups = self._group_of_entry
        is_covered = waivers.is_unlimited[groups]
        limits = waivers.loosest_limits(wants_high=self.rule.wants_high)
        if not np.isnan(limits).all():
            is_covered |= self._meets_waiver_limit(self._value_at_worst, limits[groups])
        if not self.rule.measure.overall_spread:
            is_covered &= self.scope.judged[groups]
        return is_covered

    def waivers_at(self, entry: int) -> Iterator[Waiver]:
        """The waivers that hold at an entry whose status is waived."""
        assert self.scope.waivers is not None
        value = self._value_at_worst[entry]
        for waiver in self.scope.waivers.by_group[self._group_of_entry[entry]]:
            if waiver.limit is None or self._meets_waiver_limit(value, waiver.limit):
                yield waiver

    def used_waivers(self) -> Iterator[Waiver]:
        """Each waiver, once for every entry at which it is needed and holds."""
        for entry in np.flatnonzero(self.status_by_entry == WAIVED).tolist():
            yield from self.waivers_at(entry)

    @property
    def _lacks_entries(self) -> bool:
        """Whether a group's value can change between its own entries, as the named group's does."""
        return self.scope.named is not None and not self.index.is_dense

    def parts(self) -> Iterator["RuleEvaluation"]:
        """Evaluations whose entries give each judged group's figures at every candidate.

        The judged groups of one after another are this one's, in order.
        """
        if not self._lacks_entries:
            yield self
            return
        for scope, measurement in dense_parts(self.rule.measure, self.scope, self.measurement):
            yield RuleEvaluation(self.rule, scope, measurement)

    @cached_property
    def status_by_candidate(self) -> Ints:
        """That of the worst group."""
        if self.scope.obstacle:
            return np.full(self.index.candidate_count, INCONCLUSIVE, np.int8)
        if self.rule.measure.overall_spread:
            return self.status_by_entry
        if self._lacks_entries:
            return reduce(np.maximum, (part.status_by_candidate for part in self.parts()))
        if self.index.group_count == 1:
            return self.index.by_candidate(self.status_by_entry)
        statuses = self.status_by_entry
        if not self.scope.judged.all():
            statuses = np.where(self.scope.judged[self.index.group], statuses, np.int8(PASS))
        worst = np.full(self.index.candidate_count, PASS, np.int8)
        for status in (WAIVED, INCONCLUSIVE, FAIL):
            has_it = statuses == status
            if has_it.any():
                worst[self.index.any_group(has_it)] = status
        return worst

    def worst_value(self) -> Floats:
        """At each candidate, the value of the group that comes least near the limit.

        It is undefined if any is.
        """
        if self.rule.measure.overall_spread:
            return self.value
        if self._lacks_entries and self.scope.judged.any():
            worse = np.minimum if self.rule.wants_high else np.maximum
            return reduce(worse, (part.worst_value() for part in self.parts()))
        if self.index.group_count == 1:
            return self.index.by_candidate(self.value)
        is_judged = self.scope.judged[self.index.group]
        values = np.where(is_judged, self.value, math.nan)
        worst = (
            self.index.least_of_groups(values)
            if self.rule.wants_high
            else self.index.greatest_of_groups(values)
        )
        return np.where(self.index.any_group(is_judged & np.isnan(self.value)), math.nan, worst)
