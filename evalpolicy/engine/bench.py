"""One set of rows under one policy: the tables and values that rules are judged on, each made once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from operator import add, or_
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.compare import TOLERANCE, Bools, Floats, meets
from evalpolicy.data import Rows, widen
from evalpolicy.engine.cuts import as_cuts, cut_for, cuts_in, direction, score_ranges
from evalpolicy.engine.table import Recipe, Table, class_factors, collect, make_table, row_mass
from evalpolicy.engine.tally import Scores
from evalpolicy.errors import DataError, Problem
from evalpolicy.metrics import BY_NAME, sum_of
from evalpolicy.policy import WHOLE, Measure, Rule, Slice
from evalpolicy.words import exact, listing

AUC = Measure(BY_NAME["roc_auc"])
RECALL, FPR = (Measure(BY_NAME[name]).expr for name in ("recall", "fpr"))
GIVES_BOTH_ANSWERS = (sum_of(("tp", "fp"), "n_") > 0) & (sum_of(("fn", "tn"), "n_") > 0)


@dataclass
class Page:
    """Some cuts of one score column, with the tables made for them."""

    cuts: Scores
    column: str = "score"
    tables: dict[tuple[Slice, bool], Table] = field(default_factory=dict)


def reads_negatives(measure: Measure) -> bool:
    return not set(measure.expr.meta.root_names()) <= {"tp", "fn", "n_tp", "n_fn"}


def _row_sums(
    column: str, codes: str | None, flipped: bool, factors: dict[str, float], bins: pl.Expr | None,
    terms: dict[str, pl.Expr], frame: pl.DataFrame,
) -> list[pl.DataFrame]:  # fmt: skip
    scores = widen(frame[column])
    mass = row_mass(frame) * pl.when("positive").then(factors["pos"]).otherwise(factors["neg"])
    rows = frame.with_columns(p=1 + scores if flipped else scores, y=pl.col("positive").cast(pl.Float64)).lazy()
    sums = {name: (term * mass).sum() for name, term in terms.items()}
    sums |= {"mass": mass.sum(), "rows": (pl.col("count").sum() if "count" in frame else pl.len()).cast(pl.Float64)}
    keys: dict[str, Any] = {"group": pl.col(codes)} if codes else {}
    keys |= {} if bins is None else {"bin": bins}
    # The in-memory engine adds each group's rows in their order, whatever the number of threads.
    found = (rows.group_by(**keys).agg(**sums) if keys else rows.select(**sums)).collect(engine="in-memory")
    return [found.with_columns(**{key: pl.lit(0, pl.Int32) for key in ("group", "bin") if key not in keys})]


class Bench:
    def __init__(self, rows: Rows, as_of: date, baseline_threshold: float | None = None) -> None:
        self.rows, self.policy, self.as_of = rows, rows.plan.policy, as_of
        self.has_baseline = "baseline" in rows.survey.spans
        self.baseline_threshold = baseline_threshold
        self._pages: dict[tuple[str, bool], Page] = {}
        self._points: dict[tuple[str, float], Page] = {}
        self._values: dict[tuple[Measure, Slice, str], Floats] = {}
        self._check_rows()

    def _check_rows(self) -> None:
        rows, problems = self.rows, []
        if self.policy.prevalence and not rows.both_classes:
            problems.append(Problem(f"{rows.name}: prevalence needs rows of both classes", "Add the missing class."))
        for column, span in rows.survey.spans.items():
            rules = [rule for rule in self.policy.rules if column == "score" or rule.uses_baseline]
            names = sorted({str(rule.measure.plain) for rule in rules if rule.measure.metric.kind == "probability"})
            if names and (span.low < 0 or span.high > 1):
                scores = f"the {'baseline scores' if column == 'baseline' else 'scores'}"
                ends = f"from {exact(span.low)} to {exact(span.high)}"
                message = f"{listing(names)} needs probabilities, but {scores} run {ends}"
                problems.append(
                    Problem(f"{rows.name}: {message}", "Export probabilities from 0 to 1, or drop the rule.")
                )
        if problems:
            raise DataError(*problems)

    def release(self) -> None:
        """Free what grows with the data. It is made again if it is needed."""
        self.rows.release()
        self._pages.clear()

    def defines(self, measure: Measure) -> bool:
        """Whether the rows have the classes that a measure needs. Rows without labels are not of one class."""
        return self.rows.both_classes or not self.rows.labelled or not measure.metric.needs_both_classes

    def expr(self, measure: Measure) -> pl.Expr:
        """A measure's formula for a table of these rows."""
        return measure.expr if self.defines(measure) else pl.repeat(None, pl.len(), dtype=pl.Float64)

    def is_weighted(self, measure: Measure) -> bool:
        """Whether weights or `prevalence` bear on a measure."""
        by_column = self.policy.columns.weight and measure.metric.kind != "count"
        return bool(by_column or (self.policy.prevalence and measure.metric.moves_with_prevalence))

    def group_count(self, where: Slice) -> int:
        return max(len(self.rows.groups[where].keys), 1)

    def pages(self, column: str = "score", *, positives_only: bool = True) -> Iterator[Page]:
        """Every cut, from the top, a range at a time. A page that holds them all is kept."""
        ranges = score_ranges(self.rows, column, positives_only)
        if len(ranges) == 1:
            yield self.all_cuts(column, positives_only=positives_only)
        else:
            yield from (Page(cuts_in(self.rows, column, positives_only, *ends), column) for ends in ranges)

    def all_cuts(self, column: str, *, positives_only: bool = True) -> Page:
        if (column, positives_only) not in self._pages:
            cuts = cuts_in(self.rows, column, positives_only, -math.inf, math.inf)
            self._pages[column, positives_only] = Page(cuts, column)
        return self._pages[column, positives_only]

    def point(self, cut: float, column: str = "score") -> Page:
        """A page whose step 1 is the cut."""
        return self._points.setdefault((column, cut), Page(as_cuts(self.rows, column, [cut]), column))

    @cached_property
    def baseline_cut(self) -> float:
        return cut_for(self.rows, "baseline", self.baseline_threshold)

    def table(self, page: Page, where: Slice = WHOLE, *, negatives: bool = True) -> Table:
        if (where, True) in page.tables:
            return page.tables[where, True]
        if len(page.cuts) == 1 and (curve := self._pages.get((page.column, True))) and (where, True) in curve.tables:
            index = min(int(np.searchsorted(curve.cuts, page.cuts)[0]), len(curve.cuts) - 1)
            if curve.cuts[index] == page.cuts[0]:
                return page.tables.setdefault((where, True), curve.tables[where, True].only(page.cuts))
        if (where, negatives) not in page.tables:
            bounded = [r for r in self.policy.rules if r.confidence and r.needs_threshold and page.column == "score"]
            paired = self.has_baseline and any(rule.uses_baseline for rule in bounded)
            recipe = Recipe(page.column, negatives, bool(bounded), self.baseline_cut if paired else None)
            page.tables[where, negatives] = make_table(self.rows, where, page.cuts, recipe)
        return page.tables[where, negatives]

    def totals(self, where: Slice, step: int = 0) -> Table:
        """Each group's row when nothing is flagged, or with step -1 everything, from any table at hand."""
        known = [page for page in (*self._points.values(), *self._pages.values()) if (where, True) in page.tables]
        return self.table(known[0] if known else self.point(math.inf), where).at(step)

    def over_curve(self, where: Slice, column: str, terms: dict[str, tuple[pl.Expr, bool]]) -> dict[str, Floats]:
        """Each group's sum of some terms over the curve, or their largest where the flag says so."""
        groups = self.group_count(where)
        found = {name: np.full(groups, math.nan) for name in terms}
        aggregates = {name: term.max() if largest else term.sum() for name, (term, largest) in terms.items()}
        for page in self.pages(column):
            table = self.table(page, where)
            if groups == 1:
                part, index = table.select(**aggregates), np.zeros(1, int)
            else:
                query = table.query.with_columns(group=pl.Series(table.grid.group)).group_by("group").agg(**aggregates)
                part = collect(query, 0)
                index = part["group"].to_numpy()
            for name, (_, largest) in terms.items():
                before, new = found[name][index], part[name].cast(pl.Float64).to_numpy()
                found[name][index] = np.fmax(before, new) if largest else np.nan_to_num(before) + new
        return found

    def row_sums(self, where: Slice, column: str, bins: pl.Expr | None, **terms: pl.Expr) -> pl.DataFrame:
        """Weighted sums of terms in `p` and `y`, with `mass` and `rows`, by `group` and `bin`."""
        rows = self.rows
        tally = partial(
            _row_sums, column, rows.slice_column(where), direction(rows) < 0, class_factors(rows), bins, terms
        )
        sums = pl.concat(rows.fold(tally, add)).filter(pl.col("group") >= 0)
        return collect(sums.lazy().group_by("group", "bin").sum().sort("group", "bin"), 0)

    def prepare(self, measures: list[Measure], where: Slice = WHOLE, column: str = "score") -> None:
        """Work out the curve's metrics together, in one walk along it."""
        todo = {m for m in measures if m.metric.kind in ("ranking", "best") and (m, where, column) not in self._values}
        if todo:
            terms = {str(m): (m.expr, m.metric.kind == "best") for m in todo}
            found = self.over_curve(where, column, terms)
            # A metric is undefined where its term is at flagging everything: a class that it divides by is empty.
            last = self.totals(where, step=-1)
            for measure in todo:
                low, high = measure.range
                values = np.where(np.isnan(last.values(self.expr(measure))), math.nan, found[str(measure)])
                self._values[measure, where, column] = np.clip(values, low, high)

    def fixed_values(self, measure: Measure, where: Slice = WHOLE, column: str = "score") -> Floats:
        """Each group's value of a metric that needs no threshold."""
        if measure.metric.at_a_point:
            return self.totals(where).values(measure.expr)
        if measure.metric.kind == "probability" and (measure, where, column) not in self._values:
            bins = measure.metric.bins(measure.argument) if measure.metric.bins else None
            sums, groups = self.row_sums(where, column, bins, term=measure.expr), self.group_count(where)
            term, mass = (np.bincount(sums["group"], sums[name].abs(), groups) for name in ("term", "mass"))
            self._values[measure, where, column] = term / np.where(mass > 0, mass, math.nan)
        self.prepare([measure], where, column)
        return self._values[measure, where, column]

    def baseline_values(self, measure: Measure, where: Slice) -> Floats:
        if not measure.metric.needs_threshold:
            return self.fixed_values(measure, where, "baseline")
        return self.table(self.point(self.baseline_cut, "baseline"), where).at(1).values(self.expr(measure))

    def beats_chance(self, table: Table) -> Bools:
        """With one class there is nothing to compare, and only catching none, or flagging every negative, fails."""
        if not self.rows.labelled:
            return table.values(GIVES_BOTH_ANSWERS) > 0
        return table.values(RECALL.fill_null(1) - FPR.fill_null(0) > TOLERANCE) > 0

    @property
    def chance_applies(self) -> bool:
        return self.rows.both_classes or not self.rows.labelled

    def baseline_is_weak(self, rule: Rule) -> bool:
        if rule.needs_threshold:
            return not self.beats_chance(self.table(self.point(self.baseline_cut, "baseline")).at(1))[0]
        return not meets(self.fixed_values(AUC, WHOLE, "baseline"), ">", 0.5)[0]

    @cached_property
    def false_alarms_can_pay(self) -> bool:
        """Whether some negative costs less when flagged."""
        costs = self.policy.costs.by_cell if self.policy.costs else {}
        if not any(costs[cell].column for cell in ("fp", "tn") if costs):
            return False
        fp, tn = (pl.col(f"cost_{c}") if costs[c].column else pl.lit(costs[c].plus) for c in ("fp", "tn"))
        pays = ((fp < tn) & ~pl.col("positive")).any()
        return bool(self.rows.fold(lambda frame: frame.select(pays).item(), or_))
