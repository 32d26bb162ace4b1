"""The HTML report's section on groups: for each rule that has some, a table and perhaps a chart."""

from evalpolicy.frozen import frozen
from evalpolicy.policy import Rule
from evalpolicy.report.charts.groups import forest_plot
from evalpolicy.report.charts.labels import distinct_labels
from evalpolicy.report.charts.periods import TimeChart, time_chart
from evalpolicy.report.view.group_listing import Break, GroupListing
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.report.view.rules import GroupView, RuleView
from evalpolicy.result import STATUSES_WORST_FIRST, Group, Status

# These keep the file small, and quick to draw, however many groups and rules there are.
_MOST_GROUPS_IN_ALL = 3000
_MOST_GROUPS_IN_A_TABLE = 1000
_USUAL_GROUPS_IN_A_TABLE = 200
"""A table is longer only to list groups that miss the limit."""
_FEWEST_GROUPS_IN_A_TABLE = 2
_MOST_GROUPS_IN_A_CHART = 25
_MOST_CHARTS = 6
_LONGEST_NAME = 200


@frozen
class GroupTable:
    """What the template needs for the groups of one rule."""

    number: int
    """The rule's position in the report, from 1. The table of rules links here by it."""
    rule: RuleView
    listing: GroupListing
    rows: list[GroupView | Break]
    names: dict[str, str]
    """What the table calls each of its groups."""
    left_out: list[Group]
    chart: str | None
    """An SVG image with a row for each group, unless there is a `time_chart`."""
    time_chart: TimeChart | None
    drawn: list[Group]
    """The groups of `chart`."""
    common_limit: float | None
    """Where the chart draws a limit that the groups share."""

    @property
    def groups(self) -> list[GroupView]:
        """The groups that the table lists."""
        return [row for row in self.rows if isinstance(row, GroupView)]

    @property
    def drawn_statuses(self) -> list[Status]:
        """Those of the markers in `chart`."""
        statuses = {group.status for group in self.drawn if group.value is not None}
        return [status for status in STATUSES_WORST_FIRST if status in statuses]


def group_tables(view: OutcomeView) -> list[GroupTable]:
    """A table for each rule that has groups, in the order of the policy.

    The worst rules get a chart too.
    """
    grouped_rules = [rule for rule in view.rules_worst_first if rule.group_count]
    if not grouped_rules:
        return []
    charted_rules = grouped_rules[:_MOST_CHARTS]
    equal_share = _MOST_GROUPS_IN_ALL // len(grouped_rules)
    most_groups = max(_FEWEST_GROUPS_IN_A_TABLE, min(equal_share, _MOST_GROUPS_IN_A_TABLE))
    return [
        _group_table(rule, number=number, most_groups=most_groups, with_chart=rule in charted_rules)
        for number, rule in enumerate(view.rules, 1)
        if rule.group_count
    ]


def _group_table(rule: RuleView, *, number: int, most_groups: int, with_chart: bool) -> GroupTable:
    assert rule.stated, "only a rule of the policy has groups"
    listing = GroupListing(rule)
    # Twice the groups that miss the limit leaves room for skipped ones, and for some that meet it.
    most_groups = min(most_groups, max(_USUAL_GROUPS_IN_A_TABLE, 2 * listing.missing_limit))
    most_drawn = min(most_groups, _MOST_GROUPS_IN_A_CHART)
    names = [group.name for group in listing.chosen(most_groups)]
    drawn = listing.chosen(most_drawn)
    common_limit = _common_limit(rule, rule.stated, listing)
    over_time = None
    if with_chart:
        over_time = time_chart(listing.groups, rule.stated, common_limit)
    chart = None
    if with_chart and over_time is None and any(group.value is not None for group in drawn):
        chart = forest_plot(listing.rows(most_drawn), rule.stated, common_limit, other_names=names)
    return GroupTable(
        number=number,
        rule=rule,
        listing=listing,
        rows=[_table_row(row, rule) for row in listing.rows(most_groups)],
        names=distinct_labels(names, _LONGEST_NAME),
        left_out=listing.left_out(most_groups),
        chart=chart,
        time_chart=over_time,
        drawn=drawn,
        common_limit=common_limit,
    )


def _table_row(row: Group | Break, rule: RuleView) -> GroupView | Break:
    if isinstance(row, Break):
        return row
    return GroupView(row, rule.result)


def _common_limit(rule: RuleView, stated: Rule, listing: GroupListing) -> float | None:
    """The limit that all of a rule's groups share, if there is one, on the axis of its chart."""
    if listing.comparison:
        return listing.comparison.limit_on_chart()
    if stated.has_relative_limit or all(group.limit is None for group in listing.groups):
        return None
    return rule.result.limit
