"""What a rule demands, in one form for all its spellings."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Self

from evalpolicy.compare import is_floor, slack
from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.metrics import BY_NAME, Counting
from evalpolicy.policy import Limit, Measure, Policy, Requirement, Rule, Skip, Waiver
from evalpolicy.policy.bounded import why_no_bound
from evalpolicy.policy.keys.grouping import is_class, meaning_of
from evalpolicy.policy.undecided import (
    MOST_UNDECIDED,
    is_a_cap,
    is_guarded_within_a_class,
    needs_a_cap,
)


def _decimal(number: float) -> Fraction:
    """The number as it was written, so that 1 - 0.01 is 0.99."""
    return Fraction(repr(number))


@frozen
class Bar:
    """A floor or a ceiling on a measure, at slope × baseline + offset."""

    measure: Measure
    floor: bool
    strict: bool
    offset: Fraction
    slope: Fraction = Fraction(0)
    scaled: bool = False
    """Whether a negative baseline leaves it undecided."""
    standard: str | None = None
    """What stands for the baseline here: that model, or the reference."""

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(requirement: Requirement) -> "Bar":
        """A requirement's bar.

        Of two complements it names the one where higher is better, as recall for fnr.
        """
        measure = replace(requirement.measure, alias=None)
        limit = requirement.limit
        floor = is_floor(requirement.operator)
        slope = Fraction(0)
        offset = _decimal(limit.number)
        if limit.is_factor:
            slope = _decimal(limit.number)
            offset = Fraction(0)
        elif limit.standard:
            slope = Fraction(1)
        complement = measure.metric.complement
        # Complements have the same gap, but not the same ratio.
        if complement and measure.metric.better == "lower" and measure.spread != "ratio":
            measure = replace(measure, metric=BY_NAME[complement])
            if not measure.spread:
                floor = not floor
                offset = 1 - slope - offset
        strict = not requirement.operator.endswith("=")
        scaled = limit.is_factor and measure.range[0] < 0
        return Bar(
            measure,
            floor=floor,
            strict=strict,
            offset=offset,
            slope=slope,
            scaled=scaled,
            standard=limit.standard,
        )

    @property
    def opposite(self) -> Self:
        """The bar that exactly the other values clear."""
        return replace(self, floor=not self.floor, strict=not self.strict)

    def implies(self, other: "Bar") -> bool:
        """Whether every value that clears this bar clears the other, whatever the baseline."""
        if (self.measure, self.floor, self.standard) != (
            other.measure,
            other.floor,
            other.standard,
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
        """The size that its limit can reach, at the baseline that is furthest from 0."""
        size = float(abs(self.offset))
        if self.slope:
            size += float(self.slope) * max(map(abs, self.measure.range))
        return size


@frozen
class Claim:
    """A rule of severity error, with its waivers."""

    rule: Rule
    requirement: Requirement
    bar: Bar
    waivers: tuple[Waiver, ...]
    is_exempt: bool
    """Whether `confidence: none` keeps from it a level that a policy or a child could give it."""
    listed: frozenset[str] | None
    """The keys of the classes that it is limited to. None where it leaves out no class."""
    class_names: Mapping[str, str] = field(compare=False, repr=False)
    """The name of every class, by its key."""
    wrong_is_worst: bool
    """Whether no way of counting undecided rows gives its measure a lower value than `wrong`."""
    is_guarded: bool
    """Whether it is inconclusive where over half its rows are undecided."""
    needs_half_decided: bool
    """Whether the policy is sure not to pass there, by that guard or by a cap."""

    @property
    def counting(self) -> Counting | None:
        """How undecided rows count. None for a rule on scores that needs one in every row."""
        if not self.rule.measure.metric.at_a_point:
            return self.rule.undecided
        return self.rule.measure.counting

    @property
    def is_guarded_within_a_class(self) -> bool:
        """Whether it is inconclusive where over half of a class is undecided. A cap lifts that."""
        return self.is_guarded and is_guarded_within_a_class(self.rule.measure)

    @cached_property
    def rows(self) -> tuple[frozenset[Any], frozenset[Any]]:
        """The filter, and the columns and cuts that make the groups."""
        conditions = frozenset(condition.meaning for condition in self.rule.where)
        return conditions, meaning_of(self.rule.slice.per)

    @cached_property
    def binds_each_class(self) -> bool:
        """Whether each of its classes must clear the bar alone, unlike in an average or a gap."""
        return self.rule.by_class and not self.bar.measure.spread

    @cached_property
    def quantity(self) -> tuple[Any, ...]:
        """What is measured: the measure, and any classes that go into one value."""
        if self.binds_each_class:
            return self.bar.measure, "each class"
        return self.bar.measure, self.rule.by_class, self.listed

    @cached_property
    def subject(self) -> tuple[Any, ...]:
        """The quantity, direction and rows.

        Claims can be weighed against each other only where these are equal.
        """
        return self.quantity, self.bar.floor, self.rows

    def covers(self, other: "Claim") -> bool:
        """Whether it judges every class that another does."""
        if self.listed is None:
            return True
        return other.listed is not None and other.listed <= self.listed

    @property
    def skips(self) -> dict[str, float]:
        """For each way in which a group or a class can be skipped, how far it reaches."""
        skips = {f"value {spelling_key(value)}": 1.0 for value in self.rule.skip_groups}
        if self.rule.skip_missing:
            skips["missing"] = 1.0
        if self.rule.skip_classes_under:
            skips["classes"] = self.rule.skip_classes_under
        skip = self.rule.skip_groups_under
        # Every group has a row, so "under 1 row" skips nothing. A class may have none.
        is_idle = skip == Skip("rows", 1) and not self.rule.has_class_groups
        if skip and skip.size > 0 and not is_idle:
            skips[skip.unit] = skip.size
        return skips

    def skips_among_the_same_groups(self, other: "Claim") -> bool:
        """Whether both size their groups alike, and take `skip_at_most` of the same whole."""
        return (
            self.listed == other.listed
            and self.rule.has_class_groups == other.rule.has_class_groups
        )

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

    def class_of(self, waiver: Waiver) -> str | None:
        """The key of the class that a waiver is for, if it names one."""
        for column, name in waiver.group.items():
            if self.rule.by_class and is_class(column):
                return label_key(name or "")
        return None


def _claim(
    policy: Policy, rule: Rule, waivers: tuple[Waiver, ...], class_names: Mapping[str, str]
) -> Claim:
    requirement = _requirement_of(rule)
    is_guarded = needs_a_cap(policy, rule)
    return Claim(
        rule,
        requirement=requirement,
        bar=Bar.of(requirement),
        waivers=waivers,
        is_exempt=rule.leaves_policy_confidence and not why_no_bound(policy, rule),
        listed=_listed(rule, class_names),
        class_names=class_names,
        wrong_is_worst=_wrong_is_worst(policy, rule),
        is_guarded=is_guarded,
        needs_half_decided=is_guarded,
    )


def claims(policy: Policy, *, beside: Policy | None = None) -> list[Claim]:
    """The claims of a policy's error rules.

    `beside` is the policy that it is compared with. To list every class is to list those of both.
    """
    names = list(policy.classes)
    if beside is not None:
        names += beside.classes
    class_names = {label_key(name): name for name in names}
    waivers = defaultdict(list)
    for waiver in policy.waivers:
        waivers[waiver.rule].append(waiver)
    found = [
        _claim(policy, rule, tuple(waivers[rule.id or ""]), class_names)
        for rule in policy.rules
        if rule.gates
    ]
    capped_rows = {claim.rows for claim in found if _caps_at_half(policy, claim)}
    for position, claim in enumerate(found):
        if claim.rows in capped_rows and not (claim.rule.by_class or claim.bar.measure.average):
            found[position] = replace(claim, needs_half_decided=True)
    return found


def _requirement_of(rule: Rule) -> Requirement:
    """A rule's requirement, whose measure says which group the others are compared with."""
    assert rule.require is not None
    if not rule.against:
        return rule.require
    measure = replace(rule.require.measure, against=rule.measure.against)
    return replace(rule.require, measure=measure)


def _wrong_is_worst(policy: Policy, rule: Rule) -> bool:
    """With `classes`, a wrong undecided row is no class's false alarm, which lifts specificity."""
    measure = rule.measure
    name = measure.metric.name
    if measure.spread or measure.average:
        return False
    if name in ("recall", "fnr", "precision", "fdr"):
        return True
    if policy.positive_class:
        return name in ("accuracy", "specificity", "fpr", "npv")
    return name == "accuracy" and policy.has_classes and not rule.by_class


def _caps_at_half(policy: Policy, claim: Claim) -> bool:
    """Whether a claim fails wherever the guard would stop a rule on the same rows."""
    rule = claim.rule
    bar = claim.bar
    if not is_a_cap(rule) or bar.measure != Measure(BY_NAME["coverage"]) or rule.by_class:
        return False
    has_a_way_out = bool(claim.waivers or claim.skips or rule.waivable or rule.has_relative_limit)
    # The guard also counts rows without their weights.
    is_of_rows = not policy.weights_bear_on(bar.measure)
    return bar.offset >= 1 - MOST_UNDECIDED and is_of_rows and not has_a_way_out


def _listed(rule: Rule, class_names: Mapping[str, str]) -> frozenset[str] | None:
    listed = frozenset(rule.slice.classes)
    if not listed or listed == class_names.keys():
        return None
    return listed
