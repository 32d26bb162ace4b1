"""A rule's standing at the judged threshold, as its result."""

import math
from dataclasses import replace

import numpy as np

from evalpolicy.compare import Floats, slack
from evalpolicy.engine import reasons
from evalpolicy.engine.intervals import sample_needed
from evalpolicy.engine.standing import INCONCLUSIVE, STATUSES, Standing
from evalpolicy.metrics import sum_of
from evalpolicy.result import Group, RuleResult, Status


def number(value: float) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def _numbers(values: Floats | None, size: int) -> list[float | None]:
    return [None] * size if values is None else [number(value) for value in np.broadcast_to(values, size).tolist()]


def _figures(standing: Standing) -> list[Group]:
    """What was judged: each group, or the one value of a whole-data, gap or ratio rule."""
    rule, figures = standing.rule, standing.figures
    size = len(figures.value)
    statuses: list[Status] = (
        [STATUSES[code] for code in standing.judged[0].tolist()] if rule.require else ["shown"] * size
    )
    # A value that equals a limit of 0 is reported as 0, not as the rounding error that is left of it.
    is_zero = (figures.limit == 0) & (np.abs(figures.value) <= slack(0, rule.measure.unit))
    columns = (np.where(is_zero, 0.0, figures.value), standing.bound, figures.limit, figures.low, figures.high)
    return [
        Group({}, 0, value, bound, status, limit, None if low is None or high is None else (low, high))
        for status, value, bound, limit, low, high in zip(statuses, *(_numbers(c, size) for c in columns), strict=True)
    ]


def _unjudged(standing: Standing) -> list[Group]:
    """The groups behind a gap or ratio."""
    values, size = standing.values, len(standing.values)
    counted = values[standing.counted & ~np.isnan(values)]
    highest = counted.max(initial=0) if standing.measure.spread == "ratio" else 0
    ratios = _numbers(values / highest if highest > 0 else None, size)
    return [
        Group({}, 0, value, None, "inconclusive" if value is None else "shown", ratio=ratio)
        for value, ratio in zip(_numbers(values, size), ratios, strict=True)
    ]


def _sample_sizes(standing: Standing) -> dict[int, int | None]:
    require, confidence = standing.rule.require, standing.confidence
    if not (require and confidence and standing.is_plain_share) or standing.blocker:
        return {}
    unsettled = np.flatnonzero((standing.judged[0] == INCONCLUSIVE) & standing.counted & ~np.isnan(standing.values))
    known: dict[tuple[float, float], int | None] = {}
    samples = {int(i): (float(standing.trials.part[i]), float(standing.trials.whole[i])) for i in unsettled}
    for sample in set(samples.values()):
        known[sample] = sample_needed(*sample, confidence.alpha, require.operator, require.limit.number)
    return {index: known[sample] for index, sample in samples.items()}


def _groups(standing: Standing) -> list[Group]:
    rule, share, table = standing.rule, standing.measure.metric.share, standing.table
    known, needed = standing.bench.rows.groups[rule.slice], _sample_sizes(standing)
    found = _unjudged(standing) if rule.measure.spread else _figures(standing)
    counts: list[list[int | None]] = [[None] * len(found)] * 2
    if share and table:
        counts = [table.values(sum_of(cells, "n_")).astype(int).tolist() for cells in (share.part, share.whole)]
    return [
        Group(
            dict(zip(rule.per, names, strict=True)), rows, g.value, g.bound, "skipped" if skipped else g.status,
            g.limit, g.interval, part, whole, g.ratio, needed.get(index),
        )
        for index, (g, names, rows, skipped, part, whole) in enumerate(
            zip(found, known.names, known.sizes, standing.skipped.tolist(), *counts, strict=False)
        )
    ]  # fmt: skip


def _worst(standing: Standing, groups: list[Group]) -> int | None:
    def badness(index: int) -> tuple[int, bool, float, float]:
        group, sign = groups[index], -1 if standing.floor else 1
        rank = STATUSES.index(group.status) if group.status in STATUSES else 0
        missed = sign * ((group.value or 0) - (group.limit or 0))
        return rank, (group.value is None) == bool(standing.rule.require), missed, sign * (group.bound or 0)

    return max((index for index, group in enumerate(groups) if group.status != "skipped"), key=badness, default=None)


def rule_result(standing: Standing, index: int) -> RuleResult:
    rule, groups = standing.rule, _groups(standing)
    status: Status = STATUSES[standing.status[0]] if rule.require else "shown"
    worst = None if rule.measure.spread else _worst(standing, groups)
    if worst is not None:
        judged = groups[worst]
    elif rule.measure.spread:
        judged = _figures(standing)[0]
    else:
        stated = rule.require.limit.number if rule.require and not rule.uses_baseline else None
        judged = Group({}, 0, None, None, status, stated)
    return RuleResult(
        id=rule.name,
        status=status,
        severity=rule.severity,
        value=judged.value,
        limit=judged.limit,
        bound=judged.bound,
        sample_needed=judged.sample_needed,
        reason=reasons.reason(standing, replace(judged, status=status), groups, worst or 0),
        groups=tuple(groups) if rule.per else (),
        text=rule.text,
        measure=str(rule.measure),
        operator=rule.require.operator if rule.require else None,
        interval=judged.interval,
        rationale=rule.rationale,
        place=standing.bench.policy.origin.place(("rules", index)),
    )
