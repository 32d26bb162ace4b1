"""Why a rule has its status, in plain words and with the counts."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY

from evalpolicy.compare import meets
from evalpolicy.data.classes import label_noun
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.expected import Expectation
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.skipping import skipped_rows
from evalpolicy.frozen import frozen
from evalpolicy.metrics import Proportion
from evalpolicy.policy.task import Class
from evalpolicy.result import Group, Status
from evalpolicy.stats.proportions import sample_needed_at_rate
from evalpolicy.verdict.reasons.calibration import observed_and_expected, why_no_slope
from evalpolicy.verdict.reasons.classes import over_classes, skipped_classes
from evalpolicy.verdict.reasons.comparisons import against_named, between_extremes
from evalpolicy.verdict.reasons.reference import on_the_reference
from evalpolicy.verdict.reasons.undecided import undecided_rows
from evalpolicy.words import counted, figure, figure_beside, shorten

_UNMET_WORDS: dict[Status, str] = {
    "fail": "failing",
    "inconclusive": "inconclusive",
    "waived": "waived",
}


_APPROXIMATE = ("auc", "average_precision", "observed_to_expected", "matrix")


def counted_in(proportion: Proportion, class_nouns: Mapping[Class, str]) -> str:
    """What to call the rows in a proportion's denominator, after a count."""
    nouns = {
        "positives": class_nouns[Class.POSITIVE],
        "negatives": class_nouns[Class.NEGATIVE],
        "flagged": "flagged rows",
        "unflagged": "unflagged rows",
        "total": "rows",
    }
    return nouns[proportion.margin]


def _size(effective_size: float) -> str:
    if effective_size >= 100:
        return f"{effective_size:,.0f}"
    return figure(effective_size, 3)


@frozen
class Reason:
    """The clauses of one rule's reason."""

    evaluation: RuleEvaluation
    dataset: Dataset
    _: KW_ONLY
    groups: list[Group]
    headline: Group
    """The figures that stand for the rule: its worst group's, or those of its gap or ratio."""
    index: int
    """Their place in the evaluation's arrays."""

    def text(self) -> str:
        """The whole reason."""
        rule = self.evaluation.rule
        if self.evaluation.scope.obstacle:
            return self._with_skipped_rows(self.evaluation.scope.obstacle)
        if rule.measure.against:
            clauses = [
                self._groups_by_status(),
                against_named(self.evaluation, self.groups, self.headline, self._superlative()),
            ]
        elif rule.measure.spread:
            clauses = [
                self._groups_by_status(),
                *between_extremes(self.evaluation, self.groups, self.headline),
            ]
        elif rule.group_keys:
            clauses = [
                self._groups_by_status(),
                f"{self._superlative()} is {shorten(self.headline.name)}: {self._counts()}",
            ]
        else:
            clauses = [self._counts()]
        clauses += skipped_classes(self.evaluation)
        clauses += undecided_rows(self.evaluation, self.index)
        if rule.has_relative_limit:
            clauses.append(self._baseline())
        clauses += on_the_reference(self.evaluation, self.groups, self.index)
        if self.evaluation.bound is not None and self.headline.value is not None:
            clauses.append(self._confidence())
        if self.evaluation.measurement.certified is not None:
            clauses += self._certification()
        if self.headline.status == "waived":
            waiver = next(self.evaluation.waivers_at(self.index))
            clauses.append(f"waived until {waiver.until} by {waiver.owner}")
        return "; ".join(clauses)

    @property
    def _nouns(self) -> dict[Class, str]:
        return self.dataset.class_nouns(self.evaluation.rule.slice, self.index)

    def _superlative(self) -> str:
        if self.evaluation.rule.require:
            return "worst"
        return "lowest" if self.evaluation.rule.wants_high else "highest"

    def _skipped_rows(self) -> str:
        rule = self.evaluation.rule
        noun = "rows"
        if rule.has_class_groups and self.dataset.is_labelled:
            noun = label_noun(self.dataset.policy)
        rows = skipped_rows(rule, self.dataset, self.evaluation.scope.skipped)
        return counted(rows, noun.removesuffix("s"))

    def _with_skipped_rows(self, obstacle: str) -> str:
        if not self.evaluation.scope.skipped.any():
            return obstacle
        return f"{obstacle} ({self._skipped_rows()} skipped)"

    def _groups_by_status(self) -> str:
        rule = self.evaluation.rule
        statuses = Counter(group.status for group in self.groups)
        judged = int(self.evaluation.scope.judged.sum())
        words = counted(judged, "group")
        if rule.has_class_groups and not rule.slice.per:
            words = counted(judged, "class", "classes")
        if rule.require and not rule.measure.overall_spread:
            unmet = [
                f"{statuses[status]:,} {verb}"
                for status, verb in _UNMET_WORDS.items()
                if statuses[status]
            ]
            words += f", {', '.join(unmet) or 'all passing'}"
        if statuses["skipped"]:
            words += f" ({statuses['skipped']:,} more skipped, with {self._skipped_rows()})"
        return words

    def _counts(self) -> str:
        measure = self.evaluation.rule.measure
        measurement = self.evaluation.measurement
        if measure.metric.proportion is not None and measurement.averaged is None:
            return self._proportion(measure.metric.proportion)
        words = f"{measure} is {figure_beside(self.headline.value, self.headline.limit)}"
        if measurement.expectation is not None:
            return words + self._expectation(measurement.expectation)
        if self.dataset.policy.has_classes and not self.evaluation.rule.by_class:
            return words + over_classes(self.evaluation, self.index, rows=self.headline.rows)
        if not self.dataset.is_labelled or measure.metric.kind == "stability":
            return words
        if measurement.measured is None:
            return f"{words}, on {self._scored_rows()}"
        if measure.metric.is_of_undecided_rows:
            return f"{words}, of {counted(self.headline.rows, 'row')}"
        return f"{words}: {self._catches(measurement.measured.table)}"

    def _rows_of(self, truth: Class) -> float:
        return float(self.dataset.groups[self.evaluation.rule.slice].rows.item(truth, self.index))

    def _scored_rows(self) -> str:
        """The rows behind a metric that needs no threshold."""
        if self.evaluation.rule.measure.undecided == "left_out":
            return "the rows that have a score"
        return " and ".join(
            f"{figure(self._rows_of(truth))} {self._nouns[truth]}"
            for truth in (Class.POSITIVE, Class.NEGATIVE)
        )

    def _catches(self, table: ConfusionTable) -> str:
        """The positives that were caught, and the false alarms if the metric reads those."""
        measure = self.evaluation.rule.measure
        positives = self._rows_of(Class.POSITIVE)
        if measure.counting == "left_out":
            positives = table.total(["tp", "fn"]).item(self.index)
        if measure.metric.kind == "money":
            table = table.counting("left_out")
        caught = table.total(["tp"]).item(self.index)
        words = f"caught {figure(caught)} of {figure(positives)} {self._nouns[Class.POSITIVE]}"
        if measure.rows_read == "positives":
            return words
        return f"{words}, with {counted(table.total(['fp']).item(self.index), 'false alarm')}"

    def _expectation(self, expectation: Expectation) -> str:
        measure = self.evaluation.rule.measure
        counts = observed_and_expected(
            measure,
            expectation,
            self.index,
            noun=self._nouns[Class.POSITIVE],
            is_weighted=self.dataset.policy.weights_bear_on(measure),
        )
        if measure.metric.is_fitted and self.headline.value is None:
            return "; ".join([counts, *why_no_slope(expectation, self.index)])
        return counts

    def _proportion(self, proportion: Proportion) -> str:
        measure = self.evaluation.rule.measure
        group = self.headline
        nouns = self._nouns
        words = proportion.says.format(
            part=f"{group.numerator:,}",
            whole=f"{group.denominator:,}",
            positive=nouns[Class.POSITIVE],
            negative=nouns[Class.NEGATIVE],
        )
        if group.value is None:
            return f"{words}, so {measure} is undefined"
        if self.dataset.policy.weights_bear_on(measure):
            return f"{words}; weighted, that is {figure_beside(group.value, group.limit)}"
        return words + self._count_needed()

    def _count_needed(self) -> str:
        """How many of the same denominator the limit takes."""
        rule = self.evaluation.rule
        whole = self.headline.denominator
        limit = self.headline.limit
        if rule.require is None or not whole or limit is None:
            return ""
        at_limit = math.floor(limit * whole)
        near = [min(max(count, 0), whole) for count in range(at_limit - 1, at_limit + 3)]
        enough = [count for count in near if meets(count / whole, rule.require.operator, limit)]
        if not enough:
            return f"; no count meets {figure(limit, 12)}"
        stated = (
            figure_beside(limit, self.headline.value)
            if rule.has_relative_limit
            else figure(limit, 12)
        )
        if rule.wants_high:
            return f"; {stated} needs {figure(enough[0])}"
        return f"; {stated} allows {figure(enough[-1])}"

    def _baseline(self) -> str:
        assert self.evaluation.measurement.standard is not None
        baseline = self.evaluation.measurement.standard.item(self.index)
        limit = self.headline.limit
        whose = "baseline" if self.evaluation.rule.uses_baseline else "reference"
        if math.isnan(baseline):
            return f"the {whose}'s value is undefined"
        if limit is None:
            return f"a negative {whose} cannot be scaled"
        words = f"the {whose} has {figure_beside(baseline, self.headline.value)}"
        if baseline == limit:
            return words
        return f"{words}, so the limit is {figure_beside(limit, self.headline.value)}"

    def _bound_in_words(self) -> str:
        limit = self.headline.limit
        if self.headline.interval:
            low, high = self.headline.interval
            return f"between {figure_beside(low, limit)} and {figure_beside(high, limit)}"
        if self.evaluation.rule.wants_high:
            return f"at least {figure_beside(self.headline.bound, limit)}"
        return f"at most {figure_beside(self.headline.bound, limit)}"

    def _method(self) -> str:
        """The bound's method, and what the rows count as where that differs from their number."""
        words = str(self.evaluation.measurement.method)
        compared = [group for group in self.groups if group.status != "skipped"]
        if self.evaluation.scope.named is not None:
            compared = [self.headline, self.groups[self.evaluation.scope.named]]
        elif self.headline.effective_size is not None:
            return f"{words}, effective size {_size(self.headline.effective_size)}"
        if self.evaluation.rule.measure.spread and any(group.effective_size for group in compared):
            least = min(group.effective_size or group.denominator or 0 for group in compared)
            return f"{words}, least effective size {_size(least)}"
        return words

    def _confidence(self) -> str:
        rule = self.evaluation.rule
        if self.headline.bound is None:
            return (
                f"there are too few independent rows for a bound with {rule.confidence} confidence"
            )
        words = (
            f"with {rule.confidence} confidence ({self._method()}) it is {self._bound_in_words()}"
        )
        if rule.measure.average or rule.measure.metric.bound in _APPROXIMATE:
            words = (
                f"with about {rule.confidence} confidence ({self._method()}, approximate) "
                f"it is {self._bound_in_words()}"
            )
        if self.headline.status != "inconclusive" or self.headline.limit is None:
            return words
        if rule.uses_baseline and self._reported_bound_meets_limit():
            return f"{words}, but these rows are too few to show its difference from the baseline"
        if not rule.bounds_a_proportion:
            return f"{words}, so these rows are too few to show the limit; more could settle it"
        if self.headline.sample_needed is None:
            return f"{words}, and no sample can show a limit of {figure(self.headline.limit)}"
        return f"{words}, too few to be sure; {self._sample_needed()}"

    def _reported_bound_meets_limit(self) -> bool:
        """It can though the rule does not pass, since it is cut off at the metric's range."""
        operator = self.evaluation.rule.operator
        bound = self.headline.bound
        limit = self.headline.limit
        if operator is None or bound is None or limit is None:
            return False
        return bool(meets(bound, operator, limit))

    def _certification(self) -> list[str]:
        sure = f"with {self.evaluation.rule.confidence} confidence, allowing for the search"
        if self.headline.status == "pass":
            return [f"certified {sure}"]
        if self.headline.status != "inconclusive" or self.headline.value is None:
            return []
        if self.headline.sample_needed is not None:
            why = self._sample_needed()
        elif self.evaluation.rule.demands_perfection:
            why = f"no sample can show a limit of {figure(self.headline.limit)}"
        else:
            why = "its test passes here, but not at every threshold on the way from fewer flags"
        return [f"not certified {sure}", why]

    def _sample_needed(self) -> str:
        trials = self.evaluation.measurement.trials
        proportion = self.evaluation.rule.measure.metric.proportion
        assert trials is not None and proportion is not None
        sample_needed = self.headline.sample_needed
        assert sample_needed is not None
        needed = f"{sample_needed:,} {counted_in(proportion, self._nouns)}"
        if self.evaluation.measurement.fewest_trials:
            # A sequence of tests may start later still.
            needed = f"at least {needed}"
        words = f"this needs {needed} with no further error"
        at_rate_seen = self._needed_at_rate_seen()
        if at_rate_seen is not None and at_rate_seen > sample_needed:
            words += f", or {at_rate_seen:,} at the rate seen so far"
        if trials.units is None:
            return words
        return f"{words}, if independent"

    def _needed_at_rate_seen(self) -> int | None:
        rule = self.evaluation.rule
        alpha = self.evaluation.measurement.alpha
        trials = self.headline.effective_size or self.headline.denominator
        assert rule.require is not None and self.headline.value is not None
        assert alpha is not None and trials is not None
        return sample_needed_at_rate(
            self.headline.value,
            trials,
            alpha=alpha,
            operator=rule.require.operator,
            limit=rule.require.limit.number,
        )
