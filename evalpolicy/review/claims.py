"""What a rule demands, in one form for all its spellings."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from evalpolicy.compare import is_floor, slack
from evalpolicy.labels import label_key
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import Limit, Measure, Policy, Requirement, Rule, Waiver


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
        measure, limit, floor = requirement.measure, requirement.limit, is_floor(requirement.operator)
        slope, offset = Fraction(limit.baseline is not None), _decimal(limit.number)
        if limit.baseline == "*":
            slope, offset = offset, Fraction(0)
        complement = measure.metric.complement
        # Complements have the same gap, but not the same ratio.
        if complement and measure.metric.better == "lower" and measure.spread != "ratio":
            measure = replace(measure, metric=BY_NAME[complement])
            if not measure.spread:
                floor, offset = not floor, 1 - slope - offset
        scaled = limit.baseline == "*" and measure.range[0] < 0
        return cls(measure, floor, not requirement.operator.endswith("="), offset, slope, scaled)

    @property
    def opposite(self) -> Self:
        """The bar that exactly the other values clear."""
        return replace(self, floor=not self.floor, strict=not self.strict)

    def implies(self, other: "Bar") -> bool:
        """Whether every value that clears this bar clears the other, whatever the baseline."""
        if (self.measure, self.floor, bool(self.slope)) != (other.measure, other.floor, bool(other.slope)):
            return False
        if other.scaled and not self.scaled:
            return False
        sign = 1 if self.floor else -1
        slope, lead = sign * (self.slope - other.slope), sign * (self.offset - other.offset)
        low, high = self.measure.range
        if slope:
            worst_baseline = high if slope < 0 else 0 if self.scaled else low
            if math.isinf(worst_baseline):
                return False
            lead += slope * _decimal(worst_baseline)
        if self.strict or not other.strict:
            return lead >= 0
        # A value within the tolerance of a limit equals it, so >= must lead > by more than both tolerances.
        size = max(float(abs(bar.offset)) + (float(bar.slope) * high if bar.slope else 0) for bar in (self, other))
        return lead > 2 * float(slack(size, self.measure.unit))


@dataclass(frozen=True)
class Claim:
    """A rule of severity error, with its waivers."""

    rule: Rule
    requirement: Requirement
    bar: Bar
    waivers: tuple[Waiver, ...]

    @cached_property
    def rows(self) -> tuple[frozenset[Any], frozenset[str]]:
        """The filter and the grouping."""
        return frozenset(c.meaning for c in self.rule.where), frozenset(map(label_key, self.rule.per))

    @property
    def subject(self) -> tuple[Any, ...]:
        """Claims can be weighed against each other only where this is equal."""
        return self.bar.measure, self.bar.floor, self.rows

    @property
    def skips(self) -> dict[str, float]:
        """For each way in which a group can be skipped, how far it reaches."""
        skip, skips = self.rule.skip_groups_under, {"missing": 1.0} if self.rule.skip_missing else {}
        # Every group has a row, so "under 1 row" skips nothing.
        return skips | {skip.unit: skip.size} if skip and skip.size > (skip.unit == "rows") else skips

    @property
    def alpha(self) -> float:
        return self.rule.confidence.alpha if self.rule.confidence else 1

    def bar_of(self, waiver: Waiver) -> Bar | None:
        return None if waiver.limit is None else Bar.of(replace(self.requirement, limit=Limit(waiver.limit)))


def claims(policy: Policy) -> list[Claim]:
    return [
        Claim(rule, rule.require, Bar.of(rule.require), tuple(policy.waivers_of(rule)))
        for rule in policy.rules
        if rule.require and rule.gates
    ]
