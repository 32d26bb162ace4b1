"""Why a rule has its status, in plain words and with the counts."""

import numpy as np
import polars as pl

from evalpolicy.compare import meets
from evalpolicy.engine.standing import Standing
from evalpolicy.labels import label_key
from evalpolicy.metrics import CELLS, Share
from evalpolicy.result import Group
from evalpolicy.words import counted, figure, figure_beside, listing, shorten


def _name(group: Group) -> str:
    return shorten(group.name)


def _classes(standing: Standing) -> tuple[str, str]:
    """A label such as 1 or true makes no sense after a count: 'caught 2 of 3 1'."""
    positive, negative = map(shorten, standing.bench.rows.class_names)
    if label_key(positive) in ("yes", "no") or not any(map(str.isalpha, label_key(positive).replace(" or ", ""))):
        return "positives", "negatives"
    return positive, negative


def _share_words(standing: Standing, share: Share, group: Group) -> str:
    positive, negative = _classes(standing)
    part, whole = f"{group.numerator:,}", f"{group.denominator:,}"
    return share.says.format(part=part, whole=whole, positive=positive, negative=negative)


def _count_needed(standing: Standing, group: Group) -> str:
    """How many of the same denominator the limit takes."""
    require, whole = standing.rule.require, group.denominator
    if not require or not whole or group.limit is None or standing.bench.is_weighted(standing.measure):
        return ""
    near = np.clip(np.floor(group.limit * whole) + np.arange(-1, 3), 0, whole)
    enough = near[meets(near / whole, require.operator, group.limit)]
    if not len(enough):
        return f"; no count meets {figure(group.limit, 12)}"
    limit = figure_beside(group.limit, group.value) if require.limit.baseline else figure(group.limit, 12)
    return f"; {limit} needs {figure(enough[0])}" if standing.floor else f"; {limit} allows {figure(enough[-1])}"


def _counts(standing: Standing, group: Group, index: int) -> str:
    bench, metric = standing.bench, standing.measure.metric
    if metric.share:
        words = _share_words(standing, metric.share, group)
        if group.value is not None and bench.is_weighted(standing.measure):
            words += f"; weighted, that is {figure_beside(group.value, group.limit)}"
        return words + _count_needed(standing, group)
    words = f"{standing.measure} is {figure_beside(group.value, group.limit)}"
    if not bench.rows.labelled:
        return words
    table = standing.table or bench.totals(standing.rule.slice)
    tp, fp, fn, tn = table.sums.select(pl.col(f"n_{cell}") for cell in CELLS).row(index)
    positive, negative = _classes(standing)
    if standing.table is None:
        return f"{words}, on {figure(tp + fn)} {positive} and {figure(fp + tn)} {negative}"
    alarms = "" if metric.false_alarm == 0 else f", with {counted(fp, 'false alarm')}"
    return f"{words}: caught {figure(tp)} of {figure(tp + fn)} {positive}{alarms}"


def _spread(standing: Standing, judged: Group, groups: list[Group]) -> str:
    compared = [group for group in groups if group.status != "skipped"]
    if undefined := [group for group in compared if group.value is None]:
        return f"{standing.measure.plain} is undefined for {listing(map(_name, undefined), most=3)}"

    def one(group: Group) -> str:
        counts = "" if group.numerator is None else f" ({group.numerator:,} of {group.denominator:,})"
        return f"{figure(group.value)} for {_name(group)}{counts}"

    ordered = sorted(compared, key=lambda group: group.value or 0)
    undefined_ratio = ", which have no ratio" if judged.value is None else ""
    return f"{standing.measure.plain} runs from {one(ordered[0])} to {one(ordered[-1])}{undefined_ratio}"


def _baseline(standing: Standing, judged: Group, index: int) -> str:
    baseline = float(standing.baseline[index])
    if judged.limit is None:
        return "the baseline's value is undefined" if np.isnan(baseline) else "a negative baseline cannot be scaled"
    limit = "" if baseline == judged.limit else f", so the limit is {figure_beside(judged.limit, judged.value)}"
    return f"the baseline has {figure_beside(baseline, judged.value)}{limit}"


def _confidence(standing: Standing, judged: Group, index: int) -> str:
    confidence, metric = standing.confidence, standing.measure.metric
    assert confidence
    bound = figure_beside(judged.bound, judged.limit)
    shown = f"at least {bound}" if standing.floor else f"at most {bound}"
    if judged.interval:
        shown = f"between {' and '.join(figure_beside(end, judged.limit) for end in judged.interval)}"
    if judged.bound is None:
        return f"there are too few independent rows for a bound with {confidence} confidence"
    approximate = "about " if metric.bound in ("auc", "average_precision") else ""
    words = f"with {approximate}{confidence} confidence{' (approximate)' if approximate else ''} it is {shown}"
    if judged.status != "inconclusive" or judged.limit is None:
        return words
    if not standing.is_plain_share:
        return f"{words}, so these rows are too few to show the limit; more could settle it"
    if judged.sample_needed is None:
        return f"{words}, and no sample can show a limit of {figure(judged.limit)}"
    words += f", too few to be sure; this needs {judged.sample_needed:,} {_denominator(standing)} with no further error"
    if standing.sample.units is not None:
        words += f", if independent; these count as {figure(standing.trials.whole[index], 3)}"
    return words


def _denominator(standing: Standing) -> str:
    share, (positive, negative) = standing.measure.metric.share, _classes(standing)
    names = {
        ("tp", "fn"): positive,
        ("fp", "tn"): negative,
        ("tp", "fp"): "flagged rows",
        ("fn", "tn"): "unflagged rows",
    }
    return next((name for cells, name in names.items() if share and cells == share.whole), "rows")


def _tally_of_groups(standing: Standing, groups: list[Group]) -> str:
    statuses = [group.status for group in groups]
    judged = len(statuses) - statuses.count("skipped")
    verbs = {"fail": "failing", "inconclusive": "inconclusive", "waived": "waived"}
    found = [f"{statuses.count(status):,} {verb}" for status, verb in verbs.items() if status in statuses]
    words = counted(judged, "group")
    if standing.rule.require and not standing.measure.spread:
        words += f", {', '.join(found) or 'all passing'}"
    return words + (f" ({statuses.count('skipped'):,} more skipped)" if "skipped" in statuses else "")


def reason(standing: Standing, judged: Group, groups: list[Group], index: int) -> str:
    """`index` is the position of `judged` among the standing's figures."""
    rule = standing.rule
    if standing.blocker:
        return standing.blocker
    if rule.measure.spread:
        parts = [f"{_tally_of_groups(standing, groups)}; {_spread(standing, judged, groups)}"]
    else:
        counts = _counts(standing, judged, index)
        if judged.value is None and rule.measure.metric.share:
            counts += f", so {rule.measure} is undefined"
        which = "worst" if rule.require else "lowest" if standing.floor else "highest"
        parts = [f"{_tally_of_groups(standing, groups)}; {which} is {_name(judged)}: {counts}" if rule.per else counts]
    if rule.uses_baseline:
        parts.append(_baseline(standing, judged, index))
    if standing.confidence and judged.value is not None:
        parts.append(_confidence(standing, judged, index))
    if judged.status == "waived":
        waiver = next(waiver for waiver, covered in standing.judged[1] if covered[index])
        parts.append(f"waived until {waiver.until} by {waiver.owner}")
    return "; ".join(parts)
