"""Which groups make a rule miss its limit, where it compares them with each other.

Such groups have no limit of their own, so their status does not say.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.compare import gap_between, is_floor, meets
from evalpolicy.frozen import frozen
from evalpolicy.group_order import compared_values
from evalpolicy.policy import Measure
from evalpolicy.result import Group, RuleResult


@frozen
class Comparison:
    """The range of the values that a gap, a ratio or a z compares."""

    result: RuleResult
    measure: Measure
    lowest: float
    highest: float

    @staticmethod
    def of(result: RuleResult, measure: Measure) -> "Comparison | None":
        """None if the groups are judged one by one, or fewer than two have a value."""
        values = compared_values(result.groups)
        if not measure.overall_spread or len(values) < 2:
            return None
        return Comparison(result, measure, min(values), max(values))

    @property
    def is_from_lowest(self) -> bool:
        """Whether groups are held against the lowest, which is the best under a gap in errors."""
        return self.measure.spread == "gap" and self.measure.metric.better == "lower"

    @property
    def limits_each_group(self) -> bool:
        """Whether the rule says how far any group may be from the best one."""
        operator = self.result.operator
        if operator is None or self.result.limit is None:
            return False
        if is_floor(operator):
            return self.measure.spread == "ratio"
        return self.measure.spread == "gap"

    def limit_on_chart(self) -> float | None:
        """Where the limit lies among the groups' values, or under a ratio among their ratios."""
        limit = self.result.limit
        if limit is None or self.measure.spread not in ("gap", "ratio"):
            return None
        if self.measure.spread == "ratio":
            return limit
        if self.is_from_lowest:
            return self.lowest + limit
        return self.highest - limit

    def _spread_from_best(self, groups: list[Group]) -> Floats:
        if self.measure.spread == "ratio":
            return np.array([group.ratio for group in groups])
        values = np.array([group.value for group in groups])
        if self.is_from_lowest:
            return gap_between(self.lowest, values, self.measure.unit)
        return gap_between(values, self.highest, self.measure.unit)

    def _breaching(self) -> list[Group]:
        operator = self.result.operator
        limit = self.result.limit
        unit = self.measure.unit
        if operator is None or limit is None or self.result.status == "pass":
            return []
        if self.measure.spread == "ratio" and (self.lowest < 0 or self.highest <= 0):
            return []
        compared = [group for group in self.result.groups if group.status == "shown"]
        if self.limits_each_group:
            is_met = meets(self._spread_from_best(compared), operator, limit, unit)
            return list(compress(compared, ~is_met))
        # A rule that asks for groups to differ is missed by all of them together.
        asks_for_a_difference = is_floor(operator) or self.measure.spread == "ratio"
        value = self.result.value
        if asks_for_a_difference or value is None or meets(value, operator, limit, unit):
            return []
        # Of several groups at one end, a z is that of the largest.
        compared.sort(key=lambda group: group.denominator or 0, reverse=True)
        return [
            next(group for group in compared if group.value == end)
            for end in (self.lowest, self.highest)
        ]

    def marked_groups(self) -> list[Group]:
        """The rule's groups, with the status 'fail' on those that breach its limit."""
        breaching = set(map(id, self._breaching()))
        return [
            replace(group, status="fail") if id(group) in breaching else group
            for group in self.result.groups
        ]

    def extreme(self, group: Group) -> str:
        """'lowest' or 'highest' for a group at an end of the range, and otherwise nothing."""
        if group.status == "skipped" or self.lowest == self.highest:
            return ""
        names: dict[float | None, str] = {self.lowest: "lowest", self.highest: "highest"}
        return names.get(group.value, "")
