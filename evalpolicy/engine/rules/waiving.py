"""A rule's waivers, laid out by group, so that the work does not grow as waivers times groups."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.frozen import frozen
from evalpolicy.policy import Waiver


@frozen
class GroupWaivers:
    """The waivers in force for each of a rule's groups, in the policy's order."""

    by_group: Sequence[Sequence[Waiver]]

    def of_groups(self, groups: Ints) -> "GroupWaivers":
        """Those of some of the groups."""
        return GroupWaivers([self.by_group[group] for group in groups])

    @cached_property
    def is_named(self) -> Bools:
        """Whether each group has a waiver."""
        return np.array([bool(waivers) for waivers in self.by_group])

    @cached_property
    def is_unlimited(self) -> Bools:
        """Whether each group has a waiver with no limit."""
        return np.array([any(each.limit is None for each in waivers) for waivers in self.by_group])

    @cached_property
    def _limits(self) -> list[list[float]]:
        return [
            [waiver.limit for waiver in waivers if waiver.limit is not None]
            for waivers in self.by_group
        ]

    @cached_property
    def _lowest_limits(self) -> Floats:
        return np.array([min(limits, default=math.nan) for limits in self._limits])

    @cached_property
    def _highest_limits(self) -> Floats:
        return np.array([max(limits, default=math.nan) for limits in self._limits])

    def loosest_limits(self, *, wants_high: bool) -> Floats:
        """Of each group's waivers, the limit that is easiest to meet. It is NaN if none has one."""
        if wants_high:
            return self._lowest_limits
        return self._highest_limits
