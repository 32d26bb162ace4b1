"""What a rule demands, in one form for all its spellings."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from evalpolicy.compare import is_floor, slack
from evalpolicy.labels import label_key
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import Limit, Measure, Policy, Requirement, Rule, Skip, Waiver
from evalpolicy.policy.bounded import why_no_bound


def _decimal(number: float) -> Fraction:
    """The number as it was written, so that 1 - 0.01 is 0.99."""
    return Fraction(repr(number))


@dataclass(frozen=True)
class Bar:
    """A floor or a ceiling on a measure, at slope × baseline + offset."""

    measure: Measure
    floor: bool
    strict: bool
    offset: Fraction
    slope: Fraction = Fraction(0)
    scaled: bool = False
    """Whether a negative baseline leaves it undecided."""

    @classmethod
    def of(cls, requirement: Requirement) -> Self:
        """A requirement's bar.

        Of two complements it names the one where higher is better, as recall for fnr.
        """
        measure = requirement.measure
        limit = requirement.limit
        floor = is_floor(requirement.operator)
        slope = Fraction(0)
        offset = _decimal(limit.number)
        if limit.baseline == "+":
            slope = Fraction(1)
        elif limit.baseline == "*":
            slope = _decimal(limit.number)
            offset = Fraction(0)
        complement = measure.metric.complement
        # Complements have the same gap, but not the same ratio.
        if complement and measure.metric.better == "lower" and measure.spread != "ratio":
            measure = replace(measure, metric=BY_NAME[complement])
            if not measure.spread:
                floor = not floor
                offset = 1 - slope - offset
        strict = not requirement.operator.endswith("=")
        scaled = limit.baseline == "*" and measure.range[0] < 0
        return cls(measure, floor=floor, strict=strict, offset=offset, slope=slope, scaled=scaled)

    @property
    def opposite(self) -> Self:
        """The bar that exactly the other values clear."""
        return replace(self, floor=not self.floor, strict=not self.strict)

    def implies(self, other: "Bar") -> bool:
        """Whether every value that clears this bar clears the other, whatever the baseline."""
        if (self.measure, self.floor, bool(self.slope)) != (
            other.measure,
            other.floor,
            bool(other.slope),
        ):
            return False
        if other.scaled and not self.scaled:
            return False
        sign = 1 if self.floor else -1
        # This bar is the harder one by lead + slope × baseline.
        lead = sign * (self.offset - other.offset)
        slope = sign * (self.slope - other.slope)
        if slope:
            lowest, highest = self._baseline_range
            worst_baseline = highest if slope < 0 else lowest
            if math.isinf(worst_baseline):
                return False
            lead += slope * _decimal(worst_baseline)
        if self.strict or not other.strict:
            return lead >= 0
        # A value within the tolerance of a limit equals it, so >= must lead > by more than both
        # tolerances.
        size = max(self._largest_limit, other._largest_limit)
        return lead > 2 * float(slack(size, self.measure.unit))

    @property
    def _baseline_range(self) -> tuple[float, float]:
        """The lowest and highest baseline at which a value can clear this bar."""
        low, high = self.measure.range
        if self.scaled:
            return 0, high
        return low, high

    @property
    def _largest_limit(self) -> float:
        """The size that its limit can reach, at the highest baseline."""
        size = float(abs(self.offset))
        if self.slope:
            _, high = self.measure.range
            size += float(self.slope) * high
        return size


@dataclass(frozen=True)
class Claim:
    """A rule of severity error, with its waivers."""

    rule: Rule
    requirement: Requirement
    bar: Bar
    waivers: tuple[Waiver, ...]
    is_exempt: bool
    """Whether `confidence: none` keeps from it a level that a policy or a child could give it."""

    @cached_property
    def rows(self) -> tuple[frozenset[Any], frozenset[str]]:
        """The filter and the grouping."""
        conditions = frozenset(condition.meaning for condition in self.rule.where)
        return conditions, frozenset(map(label_key, self.rule.per))

    @property
    def subject(self) -> tuple[Any, ...]:
        """The measure, direction and rows.

        Claims can be weighed against each other only where these are equal.
        """
        return self.bar.measure, self.bar.floor, self.rows

    @property
    def skips(self) -> dict[str, float]:
        """For each way in which a group can be skipped, how far it reaches."""
        skips = {}
        if self.rule.skip_missing:
            skips["missing"] = 1.0
        skip = self.rule.skip_groups_under
        # Every group has a row, so "under 1 row" skips nothing.
        if skip and skip.size > 0 and skip != Skip("rows", 1):
            skips[skip.unit] = skip.size
        return skips

    @property
    def alpha(self) -> float:
        """How often its confidence bound may be wrong: 1 where it has none."""
        if self.rule.confidence is None:
            return 1
        return self.rule.confidence.alpha

    def bar_of(self, waiver: Waiver) -> Bar | None:
        """The bar that a value must still clear under a waiver, if the waiver has a limit."""
        if waiver.limit is None:
            return None
        return Bar.of(replace(self.requirement, limit=Limit(waiver.limit)))


def claims(policy: Policy) -> list[Claim]:
    """The claims of a policy's error rules."""
    return [
        Claim(
            rule,
            requirement=rule.require,
            bar=Bar.of(rule.require),
            waivers=tuple(policy.waivers_of(rule)),
            is_exempt=rule.leaves_policy_confidence and not why_no_bound(policy, rule),
        )
        for rule in policy.rules
        if rule.require and rule.gates
    ]
