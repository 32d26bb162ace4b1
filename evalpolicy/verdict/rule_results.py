"""A rule's evaluation at the judged decision, as its result."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import compress

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.compare import slack
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.skipping import group_sizes, skipped_rows
from evalpolicy.engine.rules.status import INCONCLUSIVE, STATUS_NAMES
from evalpolicy.errors import Place
from evalpolicy.group_order import worst_first
from evalpolicy.policy import Rule
from evalpolicy.result import Group, RuleResult, Status
from evalpolicy.stats.proportions import sample_needed
from evalpolicy.verdict.figures import number, numbers
from evalpolicy.verdict.many_objects import collector_paused
from evalpolicy.verdict.reasons import Reason


class _Figures:
    """An evaluation's arrays as lists: an item for each group, or the one of a gap or a ratio."""

    def __init__(self, evaluation: RuleEvaluation) -> None:
        rule = evaluation.rule
        measurement = evaluation.measurement
        size = len(evaluation.value)
        absent: list[float | None] = [None] * size
        self.values = numbers(evaluation.value)
        if isinstance(evaluation.limit, np.ndarray):
            self.limits = numbers(evaluation.limit)
        else:
            self.limits = [number(evaluation.limit)] * size
        if 0 in self.limits:
            # A value that equals a limit of 0 is reported as 0, not as the rounding error that is
            # left of it.
            is_zero = (evaluation.limit == 0) & (
                np.abs(evaluation.value) <= slack(0, rule.measure.unit)
            )
            self.values = numbers(np.where(is_zero, 0.0, evaluation.value))
        self.bounds = absent
        if evaluation.bound is not None:
            self.bounds = numbers(_within_range(evaluation.bound, rule))
        self.intervals: list[tuple[float, float] | None] = [None] * size
        if measurement.lower_bound is not None and measurement.upper_bound is not None:
            self.intervals = _intervals(
                _within_range(measurement.lower_bound, rule),
                _within_range(measurement.upper_bound, rule),
            )
        self.statuses: list[Status] = ["shown"] * size
        if rule.require is not None:
            self.statuses = [STATUS_NAMES[status] for status in evaluation.status_by_entry.tolist()]
        if evaluation.scope.named is not None:
            self.statuses[evaluation.scope.named] = "shown"
            self.limits[evaluation.scope.named] = None


def _within_range(ends: Floats, rule: Rule) -> Floats:
    """The ends as they are reported. The status is that of the ends as they were.

    The baseline plus a bound on the difference from it can lie beyond the metric's range.
    """
    if rule.measure.spread:
        return ends
    return np.clip(ends, *rule.measure.metric.range)


def _intervals(lower: Floats, upper: Floats) -> list[tuple[float, float] | None]:
    ends = zip(numbers(lower), numbers(upper), strict=True)
    return [None if low is None or high is None else (low, high) for low, high in ends]


def _samples_needed(evaluation: RuleEvaluation) -> dict[int, int | None]:
    """For each group whose bound falls short, the size at which it would pass with no further
    error.
    """
    rule = evaluation.rule
    trials = evaluation.measurement.trials
    alpha = evaluation.measurement.alpha
    if rule.require is None or alpha is None or trials is None:
        return {}
    if not rule.bounds_a_proportion or evaluation.scope.obstacle:
        return {}
    trials = trials.behind_bound(alpha, lower=rule.wants_high)
    needed = cache(
        partial(
            sample_needed,
            alpha=alpha,
            operator=rule.require.operator,
            limit=rule.require.limit.number,
        )
    )
    unsettled = (
        (evaluation.status_by_entry == INCONCLUSIVE)
        & ~evaluation.scope.skipped
        & ~np.isnan(evaluation.value)
    )
    samples = {}
    for group in unsettled.nonzero()[0].tolist():
        size = needed(trials.successes.item(group), trials.trials.item(group))
        if size is not None:
            size = int(max(size, evaluation.measurement.fewest_trials))
        # A test of precision may pass at a threshold that no certified sequence gets to.
        if size is None or size > trials.trials.item(group):
            samples[group] = size
    return samples


def _counts(evaluation: RuleEvaluation) -> list[tuple[int | None, int | None]]:
    """The numerator and denominator of a proportion in each group, in rows."""
    proportion = evaluation.rule.measure.metric.proportion
    measured = evaluation.measurement.measured
    if proportion is None or measured is None:
        return [(None, None)] * len(evaluation.index)
    numerators = measured.table.total(proportion.numerator).tolist()
    denominators = measured.table.total(proportion.denominator).tolist()
    return [(int(part), int(whole)) for part, whole in zip(numerators, denominators, strict=True)]


def _effective_sizes(evaluation: RuleEvaluation) -> list[float | None]:
    """The independent rows behind each group's bound, where they differ from its rows."""
    trials = evaluation.measurement.trials
    alpha = evaluation.measurement.alpha
    if trials is None or trials.units is None or alpha is None:
        return [None] * len(evaluation.index)
    # A gap or a ratio reads both ends of each group.
    if not evaluation.rule.measure.spread:
        trials = trials.behind_bound(alpha, lower=evaluation.rule.wants_high)
    rows = np.array([denominator for _, denominator in _counts(evaluation)])
    differs = (trials.trials > 0) & ~np.isclose(trials.trials, rows, rtol=1e-6)
    return numbers(np.where(differs, trials.trials, math.nan))


def _method(evaluation: RuleEvaluation, groups: list[Group]) -> str | None:
    """The name of the method, if it tested the rule or gave any of some groups a bound."""
    was_tested = evaluation.measurement.certified is not None
    if was_tested or any(group.bound is not None for group in groups):
        return evaluation.measurement.method
    return None


def _ratios(evaluation: RuleEvaluation) -> list[float | None]:
    """Under `ratio`, each group's value over the highest."""
    values = evaluation.measurement.values
    highest = np.fmax.reduce(values[~evaluation.scope.skipped], initial=0)
    if evaluation.rule.measure.spread != "ratio" or highest <= 0:
        return [None] * len(values)
    return numbers(values / highest)


def _metric_values(evaluation: RuleEvaluation) -> list[float | None]:
    """Under `against`, each group's own metric."""
    if not evaluation.rule.measure.against:
        return [None] * len(evaluation.index)
    return numbers(evaluation.measurement.values)


def _skipped_rows(evaluation: RuleEvaluation, dataset: Dataset) -> int:
    """Those of the skipped groups, and in the others those of the classes that an average skips."""
    skipped = evaluation.scope.skipped
    rows = skipped_rows(evaluation.rule, dataset, skipped)
    classes = evaluation.measurement.averaged
    if classes is not None:
        rows += int(classes.rows[classes.skipped & ~skipped].sum())
    return rows


def _named_groups(rule: Rule, dataset: Dataset) -> Iterator[tuple[dict[str, str | None], int]]:
    """Each of a rule's groups, with its rows."""
    keys = rule.group_keys
    sizes = group_sizes(rule, dataset).astype(np.int64).tolist()
    for names, rows in zip(dataset.groups[rule.slice].names, sizes, strict=False):
        # The groups of a rule for one class go without its name.
        yield dict(zip(keys, names[len(names) - len(keys) :], strict=True)), rows


def _compared_groups(evaluation: RuleEvaluation, dataset: Dataset) -> list[Group]:
    """The groups behind a gap or a ratio, which have no limit of their own."""
    values = numbers(evaluation.measurement.values)
    skipped = evaluation.scope.skipped.tolist()
    counts = _counts(evaluation)
    ratios = _ratios(evaluation)
    effective_sizes = _effective_sizes(evaluation)
    groups = []
    for index, (names, rows) in enumerate(_named_groups(evaluation.rule, dataset)):
        status: Status = "inconclusive" if values[index] is None else "shown"
        numerator, denominator = counts[index]
        group = Group(
            group=names,
            rows=rows,
            value=values[index],
            bound=None,
            status="skipped" if skipped[index] else status,
            numerator=numerator,
            denominator=denominator,
            ratio=ratios[index],
            effective_size=effective_sizes[index],
        )
        groups.append(group)
    return groups


def _judged_groups(evaluation: RuleEvaluation, dataset: Dataset) -> list[Group]:
    """The groups that each meet the limit or not. A rule without `per` has one."""
    figures = _Figures(evaluation)
    skipped = evaluation.scope.skipped.tolist()
    counts = _counts(evaluation)
    needed = _samples_needed(evaluation)
    effective_sizes = _effective_sizes(evaluation)
    metric_values = _metric_values(evaluation)
    groups = []
    for index, (names, rows) in enumerate(_named_groups(evaluation.rule, dataset)):
        numerator, denominator = counts[index]
        group = Group(
            group=names,
            rows=rows,
            value=figures.values[index],
            bound=figures.bounds[index],
            status="skipped" if skipped[index] else figures.statuses[index],
            limit=figures.limits[index],
            interval=figures.intervals[index],
            numerator=numerator,
            denominator=denominator,
            sample_needed=needed.get(index),
            metric_value=metric_values[index],
            effective_size=effective_sizes[index],
        )
        groups.append(group)
    return groups


def _headline(evaluation: RuleEvaluation, groups: list[Group], status: Status) -> tuple[Group, int]:
    """The figures that stand for the rule, and their index in the evaluation's arrays."""
    rule = evaluation.rule
    if rule.measure.overall_spread:
        figures = _Figures(evaluation)
        spread = Group(
            group={},
            rows=0,
            value=figures.values[0],
            bound=figures.bounds[0],
            status=status,
            limit=figures.limits[0],
            interval=figures.intervals[0],
        )
        return spread, 0
    judged = compress(groups, evaluation.scope.judged.tolist())
    worst = next(iter(worst_first(judged, rule.measure, rule.operator, 1)), None)
    if worst is not None:
        return worst, next(index for index, group in enumerate(groups) if group is worst)
    no_group = Group(
        group={}, rows=0, value=None, bound=None, status=status, limit=rule.stated_limit
    )
    return no_group, 0


@collector_paused()
def rule_result(evaluation: RuleEvaluation, dataset: Dataset, place: Place | None) -> RuleResult:
    """The result of one of the policy's rules.

    Under `per`, its figures are those of the worst group.
    """
    rule = evaluation.rule
    status: Status = "shown"
    if rule.require is not None:
        status = STATUS_NAMES[evaluation.status_by_candidate.item(0)]
    if rule.measure.overall_spread:
        groups = _compared_groups(evaluation, dataset)
    else:
        groups = _judged_groups(evaluation, dataset)
    headline, index = _headline(evaluation, groups, status)
    return RuleResult(
        id=rule.name,
        status=status,
        severity=rule.severity,
        value=headline.value,
        limit=headline.limit,
        bound=headline.bound,
        sample_needed=headline.sample_needed,
        reason=Reason(evaluation, dataset, groups=groups, headline=headline, index=index).text(),
        groups=tuple(groups) if rule.group_keys else (),
        text=rule.text,
        measure=str(rule.measure),
        operator=rule.operator,
        interval=headline.interval,
        rationale=rule.rationale,
        method=_method(evaluation, [headline, *groups]),
        effective_size=headline.effective_size,
        skipped_rows=_skipped_rows(evaluation, dataset),
        place=place,
    )
