"""An outcome in the words and the order that every report format shares."""

import re
import shlex
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from evalpolicy.policy.inheritance.departures import departures
from evalpolicy.policy.loading import IN_MEMORY
from evalpolicy.report.syntax.direction import RightToLeftNames
from evalpolicy.report.view.matrix import matrix_of
from evalpolicy.report.view.outlook import OutlookView
from evalpolicy.report.view.rules import RuleView, figure_beside_all, plural
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.report.view.tables import abridge
from evalpolicy.report.view.threshold import ThresholdView
from evalpolicy.report.view.user_texts import user_texts
from evalpolicy.result import STATUSES_WORST_FIRST, Outcome, WaiverUse
from evalpolicy.words import counted, exact, figure, listing, printable

if TYPE_CHECKING:
    from evalpolicy.report.view.classes import ClassesView

_SUMMARY_HEADINGS = {"fail": "failed", "inconclusive": "inconclusive", "waived": "waived"}


def and_more(count: int, noun: str) -> str:
    """The line that ends a list which was cut short, such as '... and 3 more groups'."""
    return f"... and {counted(count, f'more {noun}', f'more {plural(noun)}')}"


class WaiverView:
    """One waiver, as reports show it."""

    def __init__(self, waiver: WaiverUse) -> None:
        self._waiver = waiver
        self.rule = waiver.rule
        self.state = waiver.state
        self.until = waiver.until
        self.owner = waiver.owner
        self.reason = waiver.reason

    @property
    def scope(self) -> str:
        """What narrows the waiver, such as 'for site = Lyon with limit 0.9', or nothing if it
        covers the whole rule.
        """
        waiver = self._waiver
        parts = []
        if waiver.group:
            conditions = [
                f"{column} = {value or '(missing)'}" for column, value in waiver.group.items()
            ]
            parts.append(f"for {', '.join(conditions)}")
        if waiver.limit is not None:
            parts.append(f"with limit {exact(waiver.limit)}")
        return " ".join(parts)

    def sentence(self, escape: Callable[[str], str] = str) -> str:
        """The whole waiver in one line. `escape` is applied to each part that a user wrote."""
        subject = f"{self.rule} {self.scope}".rstrip()
        justification = f"{escape(self.owner)}: {escape(self.reason)}"
        return f"{escape(subject)}, until {self.until}, is {self.state} ({justification})"


class OutcomeView:
    """An outcome, as reports show it. `rules` are in the order of the policy."""

    def __init__(self, outcome: Outcome) -> None:
        stated = {rule.name: rule for rule in outcome.policy.rules}
        self.outcome = outcome
        self.verdict = outcome.verdict.upper()
        self.spelling = Spelling(outcome.policy.rules)
        self._quoted = user_texts(outcome)
        self.right_to_left = RightToLeftNames(self._quoted)
        self.rules = [
            RuleView(result, stated.get(result.id), spelling=self.spelling, quoted=self._quoted)
            for result in outcome.rules
        ]
        self.waivers = [WaiverView(waiver) for waiver in outcome.waivers]
        self.threshold = ThresholdView(outcome)
        self.matrix = matrix_of(outcome)

    @cached_property
    def classes(self) -> "ClassesView | None":
        """The classes and their matrix, under a policy with `classes` and on labelled rows."""
        if not self.outcome.classes:
            return None
        from evalpolicy.report.view.classes import ClassesView

        return ClassesView(self.outcome)

    def _respelled(self, sentence: str) -> str:
        """A sentence about the whole policy, with its metrics as the policy spells them."""
        rules = [rule.text for rule in self.outcome.rules]
        return self.spelling.in_sentence(sentence, quoted=[*self._quoted, *rules])

    @property
    def advice(self) -> str:
        """What to change, or which rules conflict, or nothing."""
        return self._respelled(self.outcome.advice or "")

    @property
    def rules_worst_first(self) -> list[RuleView]:
        """The rules that block the release, then the others, each by status.

        A format that may run out of room takes this order, so that a cut never hides a failure
        behind passes.
        """
        return sorted(self.rules, key=_urgency)

    @property
    def tally(self) -> dict[str, int]:
        """How many rules have each label, from the worst on."""
        return Counter(rule.label for rule in self.rules_worst_first)

    @property
    def warnings(self) -> str:
        """The count for the verdict's line, such as '2 warnings', or nothing if none is unmet."""
        if not self.outcome.unmet_warnings:
            return ""
        return counted(self.outcome.unmet_warnings, "warning")

    def with_warnings(self, headline: str) -> str:
        """The verdict's line, with that count at its end."""
        if not self.warnings:
            return headline
        return f"{headline}, with {self.warnings}"

    @property
    def departures(self) -> list[str]:
        """How a child policy changed what its inherited rules judge. The notes start with these."""
        return list(departures(self.outcome.policy))

    @property
    def conclusion(self) -> str:
        """The verdict as a sentence."""
        if self.outcome.verdict == "fail":
            return "The model does not meet this policy."
        if self.outcome.verdict == "inconclusive":
            return "The data does not show that the model meets this policy. This is not a pass."
        if "waived" in self.tally:
            return "The model meets this policy on this data, with waivers."
        return "The model meets this policy on this data."

    @property
    def summary(self) -> str:
        """The rules that bear on the verdict, in one line: how many are met, and which are not."""
        gates = [rule for rule in self.rules if rule.severity == "error" and rule.status != "shown"]
        met = sum(rule.status == "pass" for rule in gates)
        parts = [self.with_warnings(f"{met} of {counted(len(gates), 'rule')} met")]
        for status, heading in _SUMMARY_HEADINGS.items():
            ids = [rule.id for rule in gates if rule.status == status]
            if ids:
                parts.append(f"{heading}: {listing(ids, most=3)}")
        return "; ".join(parts)

    @property
    def threshold_options(self) -> list[str]:
        """The options that set a threshold, as they are typed."""
        options = self.outcome.options
        values = {
            "--threshold": options.threshold,
            "--baseline-threshold": options.baseline_threshold,
        }
        typed = [f"{name} {exact(value)}" for name, value in values.items() if value is not None]
        if options.threshold_record and options.threshold_record.path:
            typed.insert(0, f"--threshold {_argument(options.threshold_record.path)}")
        return typed

    @property
    def options(self) -> str:
        """All the options that bear on the verdict, as they are typed."""
        given = self.threshold_options
        if self.outcome.options.as_of_given:
            given.append(f"--as-of {self.outcome.options.as_of}")
        return " ".join(given)

    @property
    def explain_command(self) -> str:
        """The command that says where the errors are, after a check of files that did not pass."""
        outcome = self.outcome
        options = outcome.options
        policy = outcome.policy.origin.files[0].path
        files = {
            "--labels": options.labels,
            "--baseline": options.baseline,
            "--tune-on": options.tune_on,
            "--reference": options.reference,
        }
        paths = [policy, *options.data, *chain.from_iterable(files.values())]
        if options.threshold_record:
            paths.append(options.threshold_record.path or IN_MEMORY)
        can_be_read_again = bool(options.data) and all(map(_is_an_ordinary_path, paths))
        if outcome.passed or not outcome.judges_rows or not can_be_read_again:
            return ""
        words = ["evalpolicy explain", *map(_argument, [policy, *options.data])]
        words += [
            f"{option} {_argument(path)}" for option, given in files.items() for path in given
        ]
        if options.encoding != "utf-8":
            words.append(f"--encoding {_argument(options.encoding)}")
        if options.header:
            words.append(f"--header {_argument(','.join(options.header))}")
        return " ".join(filter(None, [*words, self.options]))

    @property
    def constant_costs(self) -> str:
        """What deciding without the model would cost, or nothing if the policy has no costs."""
        if answer := self.outcome.constant_answer:
            return f"always answering {abridge(answer.said)} costs {figure(answer.cost)}"
        costs = self.outcome.constant_costs
        if costs is None:
            return ""
        return (
            f"flagging all costs {figure(costs.flag_all)}, flagging none {figure(costs.flag_none)}"
        )

    @property
    def cost(self) -> str:
        """The total cost beside the constant costs, or nothing if there is none."""
        cost = self.outcome.metrics.get("cost")
        if cost is None or not self.constant_costs:
            return ""
        return f"{self.metric_text('cost', cost)}; {self.constant_costs}"

    @property
    def undecided_shares(self) -> str:
        """The undecided and the decided share, under the names that rules give them."""
        metrics = self.outcome.metrics
        names = [name for name in ("undecided_rate", "coverage") if name in metrics]
        shares = [f"{name} {self.metric_text(name, metrics[name])}" for name in names]
        return self.spelling.of(", ".join(shares))

    @property
    def undecided(self) -> str:
        """How many rows are undecided, or nothing if none can be."""
        rows = self.outcome.metrics.get("undecided")
        if rows is None or not self.outcome.policy.has_undecided:
            return ""
        return (
            f"{figure(rows)} of {counted(self.outcome.data.rows, 'row')}; {self.undecided_shares}"
        )

    @property
    def outlook(self) -> list[str]:
        """What to expect on new rows, in sentences. Only a search on the judged rows has any."""
        outlook = self.outcome.outlook
        if outlook is None:
            return []
        return list(map(self._respelled, OutlookView(outlook, self.outcome).sentences))

    def metric_text(self, name: str, value: float | None) -> str:
        """A metric's value, with enough digits to be told from every limit that a rule puts on that
        metric.
        """
        limits = [rule.limit for rule in self.outcome.rules if rule.measure == name]
        return figure_beside_all(value, limits)


def _is_an_ordinary_path(path: str) -> bool:
    """Whether it is no pipe, no policy in memory, and can be printed as it is."""
    is_a_pipe = path == "-" or re.search(r"(^|/)(dev/(stdin|fd/\d+)|proc/\w+/fd/\d+)$", path)
    return not is_a_pipe and path != IN_MEMORY and printable(path) == path


def _argument(path: str) -> str:
    """A path as a shell reads it back, and no program takes for an option."""
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def _urgency(rule: RuleView) -> tuple[bool, int]:
    return not rule.blocks_release, STATUSES_WORST_FIRST.index(rule.status)
