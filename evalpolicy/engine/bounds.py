"""Which bound a rule gets, for every row of a table."""

import math
from dataclasses import dataclass
from functools import cache, partial
from operator import add

import numpy as np
import polars as pl

from evalpolicy.compare import Bools, Floats, Ints
from evalpolicy.engine import intervals
from evalpolicy.engine.bench import AUC, Bench
from evalpolicy.engine.clusters import cluster_sums
from evalpolicy.engine.table import Grid, Table, money
from evalpolicy.engine.tally import Scores, slots
from evalpolicy.metrics import CELLS, Share, sum_of
from evalpolicy.policy import Rule, Slice

_BLOCKS = 200
_SKEW_ALLOWANCE = 0.25
_FEWEST_CLUSTERS = 5
tp, fp, fn, tn = map(pl.col, CELLS)
at_pos, at_neg = pl.col("at_pos"), pl.col("at_neg")
_POSITIVES, _NEGATIVES = sum_of(("tp", "fn"), "n_"), sum_of(("fp", "tn"), "n_")


@dataclass(frozen=True)
class Sample:
    """A proportion as so many independent trials."""

    part: Floats
    whole: Floats
    units: Floats | None = None
    """With weights or clusters: what an all-or-nothing sample would count as."""

    def counted_as(self, alpha: float, lower: bool) -> "Sample":
        """The independent trials that the bound rests on: the units themselves, where they are what holds it back."""
        if self.units is None:
            return self
        held_back = self.bound(alpha, lower) != intervals.exact_bound(self.part, self.whole, alpha, lower)
        whole = np.where(held_back, np.minimum(self.units, self.whole), self.whole)
        return Sample(self.part * whole / np.maximum(self.whole, 1e-300), whole)

    def bound(self, alpha: float, lower: bool, needed: Bools | slice = slice(None)) -> Floats:
        found, part, whole = np.full(len(self.part), math.nan), self.part[needed], self.whole[needed]
        bound = intervals.exact_bound(part, whole, alpha, lower)
        if self.units is not None:
            # The variance cannot show whole clusters, or heavy rows, that are all wrong and were not drawn.
            share, hidden = part / np.where(whole > 0, whole, math.nan), intervals.unseen(self.units[needed], alpha)
            bound = (
                np.minimum(bound, share * (1 - hidden)) if lower else np.maximum(bound, share + (1 - share) * hidden)
            )
        found[needed] = bound
        return found


def sample_of(bench: Bench, where: Slice, table: Table, share: Share, alpha: float) -> Sample:
    columns = bench.policy.columns
    part, rows = (table.values(sum_of(cells, "n_")) for cells in (share.part, share.whole))
    if not (columns.weight or columns.cluster):
        return Sample(part, rows)
    k, n, kk, nn = (
        table.values(sum_of(cells, prefix if columns.weight else "n_"))
        for prefix in ("w_", "square_")
        for cells in (share.part, share.whole)
    )
    with np.errstate(all="ignore"):
        p, most, kn, units = k / n, n * n / nn, kk, rows
        if columns.cluster:
            kk, kn, nn, units = cluster_sums(bench.rows, where, table, share).values()
        variance, kish = (kk - 2 * p * kn + p * p * nn) / (n * n), np.minimum(n * n / nn, units)
        # Unequal weights skew the estimate as well as spreading it, which Korn and Graubard's size does not allow for.
        mixed = intervals.effective_size(p, variance, rows, units, most, alpha) * (most / rows) ** _SKEW_ALLOWANCE
    size = np.where((p > 0) & (p < 1), mixed, kish)
    if columns.cluster and share.whole in (("tp", "fp"), ("fn", "tn")):
        # One unseen cluster can outweigh the flagged rows of so few, so they bound nothing.
        size = np.where(units < _FEWEST_CLUSTERS, 0, size)
    return Sample(np.nan_to_num(p * size), np.nan_to_num(size), np.nan_to_num(kish))


def _cells(bench: Bench, rule: Rule, table: Table, alpha: float, lower: bool) -> Floats:
    measure, costs = rule.measure, bench.policy.costs

    def metric(draws: list[Floats]) -> Floats:
        frame = pl.DataFrame(dict(zip(CELLS, draws, strict=True)))
        if costs and measure.metric.kind == "money":
            frame = frame.with_columns(money(costs))
        return frame.select(measure.expr).to_series().to_numpy()

    adverse = lower == (measure.better == "higher")
    bound = cache(partial(intervals.cells_bound, metric=metric, alpha=alpha, lower=lower, adverse=adverse))
    return np.array([bound(cells) for cells in table.select(**{c: pl.col(f"n_{c}") for c in CELLS}).iter_rows()])


def _paired_share(share: Share, table: Table, alpha: float, lower: bool) -> Floats:
    """Exact bounds on the rows gained and on the rows lost, at half the error rate each."""
    gained, lost = [], []
    for cell in share.part:
        flagged, unflagged = ("tp", "fn") if cell in ("tp", "fn") else ("fp", "tn")
        only_new, only_old = pl.col(f"n_{flagged}") - pl.col(f"both_{flagged}"), pl.col(f"both_{unflagged}")
        gained.append(only_new if cell == flagged else only_old)
        lost.append(only_old if cell == flagged else only_new)
    whole = table.values(sum_of(share.whole, "n_"))
    gains, losses = (table.values(pl.sum_horizontal(cells)) for cells in (gained, lost))
    half = alpha / 2
    return intervals.exact_bound(gains, whole, half, lower) - intervals.exact_bound(losses, whole, half, not lower)


def _class_sizes(bench: Bench, where: Slice) -> tuple[Floats, Floats]:
    totals = bench.totals(where)
    return totals.values(_POSITIVES), totals.values(_NEGATIVES)


def _variance(squares: list[Floats], mean: Floats, sizes: tuple[Floats, Floats]) -> Floats:
    """Of an AUC, from each class's mean squared placement. A class of one row has the largest variance there is."""
    with np.errstate(all="ignore"):
        parts = [
            np.where(n > 1, np.maximum(s - mean**2, 0) / (n - 1), 0.25) for s, n in zip(squares, sizes, strict=True)
        ]
    return np.asarray(parts[0] + parts[1])


def delong_variance(bench: Bench, where: Slice) -> Floats:
    positives, negatives, above = tp + fn, fp + tn, tp - at_pos
    of_positives = at_pos / positives * ((tn + at_neg / 2) / negatives) ** 2
    # Each cut adds to the squared placement of the negatives at and below it.
    of_negatives = (
        (at_neg * ((above + at_pos / 2) ** 2 - above**2) + tn * (tp**2 - above**2)) / negatives / positives**2
    )
    squares = bench.over_curve(where, "score", {"pos": (of_positives, False), "neg": (of_negatives, False)})
    return _variance(list(squares.values()), bench.fixed_values(AUC, where), _class_sizes(bench, where))


_Placements = tuple[str, Scores, Grid, Floats, Floats, Floats]


def _squared_differences(models: list[_Placements], codes: str | None, groups: int, frame: pl.DataFrame) -> Floats:
    frame = frame.filter(pl.col(codes) >= 0) if codes else frame
    group: Ints = frame[codes].to_numpy() if codes else np.zeros(frame.height, np.int64)
    positive, placements = frame["positive"].to_numpy(), []
    for column, cuts, grid, of_positive, of_negative, of_tied in models:
        slot = slots(cuts, frame[column].to_numpy())
        row = slot >> 1 if groups == 1 else grid.rows_at(group, slot >> 1)
        placements.append(np.where(positive, of_positive[row], np.where(slot & 1, of_tied[row], of_negative[row])))
    squares = (placements[0] - placements[1]) ** 2 * (frame["count"].to_numpy() if "count" in frame else 1)
    return np.bincount(2 * group + ~positive, squares, 2 * groups).astype(float)


def paired_delong_variance(bench: Bench, where: Slice) -> Floats:
    models: list[_Placements] = []
    for column in ("score", "baseline"):
        table = bench.table(bench.all_cuts(column), where)
        shares = (tn + at_neg / 2) / (fp + tn), (tp - at_pos) / (tp + fn), (tp - at_pos / 2) / (tp + fn)
        of_positive, of_negative, of_tied = map(table.values, shares)
        models.append((column, table.cuts, table.grid, of_positive, of_negative, of_tied))
    tally = partial(_squared_differences, models, bench.rows.slice_column(where), bench.group_count(where))
    sums, sizes = bench.rows.fold(tally, add), _class_sizes(bench, where)
    difference = bench.fixed_values(AUC, where) - bench.fixed_values(AUC, where, "baseline")
    return _variance([sums[side::2] / np.maximum(sizes[side], 1) for side in (0, 1)], difference, sizes)


def _average_precision(bench: Bench, where: Slice, value: Floats, alpha: float, lower: bool) -> Floats:
    # Blocks grow with the square root of recall, so that the top of the ranking, where one row counts most, stays fine.
    block = ((pl.col("n_tp") / _POSITIVES).sqrt() * _BLOCKS).ceil()
    ends = []
    for page in bench.pages():
        table = bench.table(page, where)
        cuts = table.query.with_columns(group=pl.Series(table.grid.group)).filter(at_pos > 0)
        ends.append(cuts.group_by("group", block=block).agg(pl.col("n_tp", "n_fp").max()).collect())
    blocks = pl.concat(ends).group_by("group", "block").max().sort("group", "block")
    negatives, bounds = _class_sizes(bench, where)[1], np.full(len(value), math.nan)
    for (group,), rows in blocks.partition_by("group", as_dict=True).items():
        counts = (
            np.diff(rows["n_tp"], prepend=0, append=rows["n_tp"][-1]),
            np.diff(rows["n_fp"], prepend=0, append=negatives[group]),
        )
        bounds[group] = intervals.average_precision_bound(value[group], *counts, alpha, lower)
    return bounds


def bound_of(bench: Bench, rule: Rule, table: Table | None, value: Floats, alpha: float, lower: bool) -> Floats:
    """A paired bound is given on the value's own scale: the baseline plus the bound on the difference."""
    metric, where = rule.measure.metric, rule.slice
    if metric.bound == "average_precision":
        bound = _average_precision(bench, where, value, alpha, lower)
    elif table is None and rule.uses_baseline:
        baseline = bench.fixed_values(AUC, where, "baseline")
        variance, smaller = paired_delong_variance(bench, where), np.minimum(*_class_sizes(bench, where))
        margin = intervals.paired_auc_margin(variance, baseline if lower else value, smaller, alpha)
        bound = value - margin if lower else value + margin
    elif table is None:
        bound = intervals.auc_bound(value, delong_variance(bench, where), *_class_sizes(bench, where), alpha, lower)
    elif metric.share is None:
        bound = _cells(bench, rule, table, alpha, lower)
    elif rule.uses_baseline:
        baseline = bench.baseline_values(rule.measure, where)[table.grid.group]
        bound = baseline + _paired_share(metric.share, table, alpha, lower)
    else:
        bound = sample_of(bench, where, table, metric.share, alpha).bound(alpha, lower)
    return np.asarray(np.minimum(bound, value) if lower else np.maximum(bound, value))
