"""A rule and its groups, in the words and the order that every report format shares."""

from collections import Counter
from collections.abc import Collection

from evalpolicy.group_order import worst_first
from evalpolicy.policy import WHOLE, Rule
from evalpolicy.policy.grammar import parse_measure
from evalpolicy.policy.keys.grouping import has_cut
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.result import (
    STATUSES_WORST_FIRST,
    UNMET,
    Group,
    RuleResult,
    Severity,
    Status,
    blocks_release,
)
from evalpolicy.words import figure, figure_beside, parse_figure

MISSED_LIMIT: tuple[Status, ...] = (*UNMET, "waived")
"""The statuses that a reader should hear of, even if the release goes ahead."""


def figure_beside_all(number: float | None, limits: list[float | None]) -> str:
    """A value with enough digits to be told from each of several limits."""
    texts = [figure_beside(number, limit) for limit in limits]
    return max(texts, key=len, default=figure(number))


def plural(noun: str) -> str:
    """The plural of one of the reports' own nouns."""
    if noun.endswith("s"):
        return f"{noun}es"
    return f"{noun}s"


class JudgedView:
    """What a rule and a group have in common: a value that was held against a limit, and the status
    that it got.
    """

    def __init__(self, judged: RuleResult | Group, severity: Severity) -> None:
        self._judged = judged
        self.status = judged.status
        self.severity = severity

    @property
    def blocks_release(self) -> bool:
        """Whether this keeps the verdict from being a pass."""
        return blocks_release(self.status, self.severity)

    @property
    def is_warning(self) -> bool:
        """Whether this is unmet, but under a rule that does not change the verdict."""
        return self.status in UNMET and not self.blocks_release

    @property
    def misses_limit(self) -> bool:
        """Whether this is unmet or waived."""
        return self.status in MISSED_LIMIT

    @property
    def label(self) -> str:
        """The status, marked if it is only a warning: 'pass', 'fail' or 'warning: fail'."""
        if self.is_warning:
            return f"warning: {self.status}"
        return self.status

    @property
    def short_label(self) -> str:
        """The label in one word: 'pass', 'fail' or 'warning'."""
        if self.is_warning:
            return "warning"
        return self.status

    @property
    def value(self) -> str:
        """The value, with enough digits to show which side of the limit it is on."""
        return figure_beside(self._judged.value, self._judged.limit)

    @property
    def bounds(self) -> list[str]:
        """Both ends of the confidence interval, or the one bound, or nothing."""
        judged = self._judged
        if judged.interval:
            return [figure_beside(end, judged.limit) for end in judged.interval]
        if judged.bound is None:
            return []
        return [figure_beside(judged.bound, judged.limit)]

    def _computed_limit(self) -> str:
        """A limit that comes from a baseline, rounded so that it stays apart from the printed value
        and bound.
        """
        limit = self._judged.limit
        values = (self._judged.value, self._judged.bound)
        printed = [figure_beside(value, limit) for value in values if value is not None]
        return figure_beside_all(limit, [parse_figure(text) for text in printed])


class GroupView(JudgedView):
    """One group of a rule, as reports show it."""

    def __init__(self, result: Group, rule: RuleResult) -> None:
        super().__init__(result, rule.severity)
        self.result = result
        self.name = result.name
        self.rows = figure(result.rows)
        self._rule = rule

    @property
    def fraction(self) -> list[str]:
        """The numerator and the denominator, or nothing if the metric is not a proportion."""
        if self.result.denominator is None:
            return []
        return [figure(self.result.numerator), figure(self.result.denominator)]

    @property
    def effective_size(self) -> str:
        """The independent rows behind the bound, or nothing where those are its denominator."""
        if self.result.effective_size is None:
            return ""
        return figure(self.result.effective_size, 3)

    @property
    def metric_value(self) -> str:
        """Under `against`, the group's own metric, or nothing if that is undefined."""
        if self.result.metric_value is None:
            return ""
        return figure(self.result.metric_value)

    @property
    def ratio(self) -> str:
        """The ratio to the highest group, or nothing if there is none."""
        if self.result.ratio is None:
            return ""
        return figure_beside(self.result.ratio, self._rule.limit)

    @property
    def limit(self) -> str:
        """The limit that the baseline sets for this group, or nothing if there is none."""
        if self.result.limit is None:
            return ""
        return self._computed_limit()


class RuleView(JudgedView):
    """One rule, as reports show it.

    `stated` is the rule in the policy, which the built-in rule lacks. That one takes the policy's
    `spelling`, and any other has its own. `quoted` are the users' texts that its reason may hold.
    """

    def __init__(
        self,
        result: RuleResult,
        stated: Rule | None,
        *,
        spelling: Spelling,
        quoted: Collection[str],
    ) -> None:
        super().__init__(result, result.severity)
        self.result = result
        self.stated = stated
        self.spelling = Spelling([stated]) if stated else spelling
        self.id = result.id
        if result.id == result.text:
            self.id = self._as_written(result.id)
        self.reason = self.spelling.in_sentence(result.reason, quoted=quoted)
        self.group_count = len(result.groups)

    def _as_written(self, text: str) -> str:
        """The rule's text in the policy's spelling, which that of a `show` rule has lost."""
        shown = f"show {self.result.measure}"
        if not text.startswith(shown):
            return text
        return self.spelling.of(shown) + text.removeprefix(shown)

    @property
    def text(self) -> str:
        """The rule as written, or nothing where its id is that text already."""
        if self.result.text == self.result.id:
            return ""
        return self._as_written(self.result.text)

    @property
    def short_text(self) -> str:
        """`text` without the options on skipping, whose effect the reason and the groups show."""
        if self.text and self.stated:
            return self._as_written(self.stated.text_without_skipping)
        return self.text

    @property
    def rationale(self) -> str:
        """The line that says why the rule exists, or nothing if the policy does not say."""
        if not self.result.rationale:
            return ""
        return f"Rationale: {self.result.rationale}"

    @property
    def limit(self) -> str:
        """The limit, or nothing if there is none."""
        if self.result.limit is None:
            return ""
        if self.stated and self.stated.has_relative_limit:
            return self._computed_limit()
        return figure(self.result.limit, 12)

    @property
    def spread_against(self) -> str:
        """Under `against`, what each group's value is: 'gap', 'ratio' or 'z'. Otherwise nothing."""
        if self.stated is None or not self.stated.measure.against:
            return ""
        return str(self.stated.measure.spread)

    @property
    def group_columns(self) -> str:
        """The names of the columns that make the groups."""
        return ", ".join(self.result.groups[0].group)

    @property
    def group_noun(self) -> str:
        """What each of its groups is: a 'class' or a 'group'."""
        if self.stated and self.stated.has_class_groups and not self.stated.slice.per:
            return "class"
        return "group"

    @property
    def ranks_all_classes(self) -> bool:
        """Whether its groups are all the classes, each by how well its answers went on all rows."""
        if self.stated is None or not self.stated.per_class or self.stated.slice != WHOLE:
            return False
        metric = self.stated.measure.metric
        return metric.kind == "threshold" and metric.needs_labels

    @property
    def group_tally(self) -> dict[Status, int]:
        """How many groups have each status, from the worst status on."""
        counts = Counter(group.status for group in self.result.groups)
        return {status: counts[status] for status in STATUSES_WORST_FIRST if counts[status]}

    @property
    def groups_missing_limit(self) -> int:
        """How many groups are unmet or waived. They come first in `worst_groups`."""
        return sum(group.status in MISSED_LIMIT for group in self.result.groups)

    def worst_groups(self, most: int) -> list[GroupView]:
        """The `most` worst groups, from the worst on.

        Those of a gap or a ratio are the most extreme, and within a status they run from the lowest
        to the highest.
        """
        result = self.result
        if not result.groups:
            return []
        measure = self.stated.measure if self.stated else parse_measure(result.measure)
        groups = worst_first(result.groups, measure, result.operator, most=most)
        if measure.overall_spread:
            groups.sort(key=_status_then_value)
        return [GroupView(group, result) for group in groups]

    def in_listing_order(self, groups: list[GroupView]) -> list[GroupView]:
        """Some of `worst_groups`, in their own order if they are periods, ranges or quantiles."""
        if self.stated is None or not has_cut(self.stated.per):
            return groups
        chosen = {tuple(group.result.group.values()): group for group in groups}
        in_order = (tuple(group.group.values()) for group in self.result.groups)
        return [chosen[values] for values in in_order if values in chosen]

    def listed_groups(self, most: int) -> list[GroupView]:
        """The `most` worst groups, in the order in which reports list them."""
        return self.in_listing_order(self.worst_groups(most))


def _status_then_value(group: Group) -> tuple[int, float]:
    return STATUSES_WORST_FIRST.index(group.status), group.value or 0
