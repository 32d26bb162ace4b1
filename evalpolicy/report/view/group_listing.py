"""Which of a rule's groups a table or a chart has room for, and what it says of the others."""

from collections import Counter
from itertools import chain, groupby, zip_longest

from evalpolicy.frozen import frozen
from evalpolicy.group_order import worst_first
from evalpolicy.policy.keys.grouping import has_cut
from evalpolicy.report.view.breaches import Comparison
from evalpolicy.report.view.rules import MISSED_LIMIT, RuleView
from evalpolicy.result import STATUSES_WORST_FIRST, Group, Status
from evalpolicy.words import figure

_ROWS_FOR_A_SKIPPED_GROUP = 5
"""Where not all groups fit, skipped ones get up to one row in so many."""


@frozen
class Break:
    """A place in a listing where groups are left out."""

    words: str


class GroupListing:
    """A rule's groups, with those that breach a gap or a ratio marked as failing."""

    def __init__(self, rule: RuleView) -> None:
        assert rule.stated, "only a rule of the policy has groups"
        self._rule = rule.stated
        self.comparison = Comparison.of(rule.result, rule.stated.measure)
        self.groups = list(rule.result.groups)
        if self.comparison:
            self.groups = self.comparison.marked_groups()
        self._worst_first = worst_first(
            self.groups, self._rule.measure, self._rule.operator, most=len(self.groups)
        )

    @property
    def missing_limit(self) -> int:
        """How many groups are unmet or waived, or breach the limit."""
        return sum(group.status in MISSED_LIMIT for group in self.groups)

    def status_word(self, status: Status) -> str:
        """What the report calls a group that has this status."""
        if self.comparison and status == "fail":
            return "breach"
        return status

    def _is_named(self, group: Group) -> bool:
        """Whether it is the one that `against` names, and so the only one without a limit."""
        is_against_one = bool(self._rule.measure.against and self._rule.require)
        return is_against_one and group.status == "shown"

    def role(self, group: Group) -> str:
        """The part that a group plays in a comparison, if any."""
        if self.comparison:
            return self.comparison.extreme(group)
        return "named" if self._is_named(group) else ""

    def tally(self, groups: list[Group]) -> str:
        """How many of some groups have each status: '2 fail, 30 pass'."""
        counts = Counter(group.status for group in groups)
        return ", ".join(
            f"{figure(counts[status])} {self.status_word(status)}"
            for status in STATUSES_WORST_FIRST
            if counts[status]
        )

    def _in_order(self) -> list[Group]:
        """Periods and ranges keep their order, and compared groups run from the lowest up."""
        if has_cut(self._rule.per):
            return self.groups
        if self.comparison:
            return sorted(self.groups, key=_place_in_a_comparison)
        return self._worst_first

    def _most_telling_first(self) -> list[Group]:
        """The groups that are not skipped."""
        groups = [group for group in self._worst_first if group.status != "skipped"]
        if self.comparison is None:
            return sorted(groups, key=lambda group: not self._is_named(group))
        compared = [group for group in groups if group.value is not None]
        compared.sort(key=_place_in_a_comparison)
        lowest, *between, highest = compared
        breaching = [group for group in between if group.status == "fail"]
        if self.comparison.is_from_lowest:
            breaching.reverse()
        undefined = [group for group in groups if group.value is None]
        # Either kind keeps the rule from passing, so neither may crowd out the other.
        in_turn = filter(None, chain.from_iterable(zip_longest(breaching, undefined)))
        others = [
            group
            for group in groups
            if group.status == "shown" and group is not lowest and group is not highest
        ]
        return [lowest, highest, *in_turn, *others]

    def chosen(self, most: int) -> list[Group]:
        """The `most` groups that tell the most. Room is kept for some skipped ones."""
        skipped = [group for group in self._worst_first if group.status == "skipped"]
        kept_rows = min(len(skipped), most // _ROWS_FOR_A_SKIPPED_GROUP)
        chosen = self._most_telling_first()[: most - kept_rows]
        return chosen + skipped[: most - len(chosen)]

    def rows(self, most: int) -> list[Group | Break]:
        """The `chosen` groups in their order, with a break wherever others are left out."""
        chosen = set(map(id, self.chosen(most)))
        rows: list[Group | Break] = []
        for is_chosen, run in groupby(self._in_order(), lambda group: id(group) in chosen):
            groups = list(run)
            if is_chosen:
                rows += groups
            else:
                rows.append(Break(f"{figure(len(groups))} left out: {self.tally(groups)}"))
        return rows

    def left_out(self, most: int) -> list[Group]:
        """The groups that are not `chosen`."""
        chosen = set(map(id, self.chosen(most)))
        return [group for group in self.groups if id(group) not in chosen]


def _place_in_a_comparison(group: Group) -> tuple[bool, bool, float]:
    """Undefined groups come first, and skipped ones last."""
    return group.status == "skipped", group.value is not None, group.value or 0
