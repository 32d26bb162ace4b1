"""The confusion matrix of every group at every cut, as a frame that the metrics' expressions read."""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
import polars as pl

from evalpolicy.compare import TOLERANCE, Floats, Ints
from evalpolicy.data import Rows
from evalpolicy.data.runner import in_order
from evalpolicy.engine.tally import Pile, Scores, add_piles, count_up_to, distinct, spread_out, tally
from evalpolicy.policy import Costs, Slice

CLASSES = {"pos": ("tp", "fn"), "neg": ("fp", "tn")}
"""Each class's cell when flagged, and when not."""
_RIGHT_ANSWERS = ("tp", "tn")
"""The outcomes whose cost, read from a column, may be a gain on some rows and a loss on others."""
_STREAMED_ROWS = 50_000


def collect(query: pl.LazyFrame, rows: int) -> pl.DataFrame:
    """Streaming keeps long columns in the cache, but takes longer to start than a short one takes in all."""
    return query.collect(engine="streaming" if rows > _STREAMED_ROWS else "in-memory")


@dataclass(frozen=True)
class Grid:
    """Rows sorted by group and step. Each group starts at step 0, and a row holds until the group's next one."""

    group: Ints
    step: Ints
    groups: int
    steps: int

    @staticmethod
    def flat(groups: int) -> "Grid":
        return Grid(np.arange(groups), np.zeros(groups, np.int64), groups, 1)

    @cached_property
    def keys(self) -> Ints:
        return self.group.astype(np.int64) * self.steps + self.step

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(self.step == 0)

    def rows_at(self, group: Ints, step: Ints | int) -> Ints:
        keys = group.astype(np.int64) * self.steps + step
        return keys if len(self.step) == self.groups * self.steps else count_up_to(self.keys, keys) - 1

    def running(self, mass: Floats, *, whole_numbers: bool = False) -> tuple[Floats, Floats]:
        """Each group's sums up to each row, and after it."""
        if whole_numbers:
            upto = np.cumsum(mass)
            if self.groups == 1:
                return upto, upto[-1] - upto
            lengths, before = np.diff(self.starts, append=len(mass)), upto[self.starts] - mass[self.starts]
            return upto - np.repeat(before, lengths), np.repeat(np.append(before[1:], upto[-1]), lengths) - upto
        # Each from its own end: a total minus a running sum leaves 1e-10 where 0 is meant.
        upto, after = np.empty(len(mass)), np.zeros(len(mass))
        for start, end in zip(self.starts.tolist(), [*self.starts[1:].tolist(), len(mass)], strict=True):
            mass[start:end].cumsum(out=upto[start:end])
            mass[start + 1 : end][::-1].cumsum(out=after[start : end - 1][::-1])
        return upto, after


@dataclass(frozen=True)
class Table:
    """Step 0 flags nothing, step i flags from the i-th highest cut up, and the last step flags everything."""

    grid: Grid
    sums: pl.DataFrame
    derived: list[list[pl.Expr]]
    cuts: Scores
    pinned: int | None = None
    """The one step that the table was narrowed to."""

    @cached_property
    def query(self) -> pl.LazyFrame:
        return reduce(pl.LazyFrame.with_columns, self.derived, self.sums.lazy())

    def select(self, **exprs: pl.Expr) -> pl.DataFrame:
        return collect(self.query.select(**exprs), self.sums.height)

    def values(self, expr: pl.Expr) -> Floats:
        return self.select(value=expr.cast(pl.Float64)).to_series().to_numpy()

    def only(self, cut: Scores) -> "Table":
        """The table that one of the cuts would give alone."""
        groups, step = self.grid.groups, len(self.cuts) - int(np.searchsorted(self.cuts, cut)[0])
        group, steps = np.repeat(np.arange(groups), 3), np.tile([0, step, self.grid.steps - 1], groups)
        grid = Grid(group, np.tile([0, 1, 2], groups), groups, 3)
        return replace(self, grid=grid, sums=self.sums[self.grid.rows_at(group, steps)], cuts=cut)

    def at(self, step: int) -> "Table":
        step %= self.grid.steps
        rows = self.grid.rows_at(np.arange(self.grid.groups), step)
        sums = self.sums.slice(int(rows[0]), 1) if len(rows) == 1 else self.sums[rows]
        return replace(self, grid=Grid.flat(self.grid.groups), sums=sums, pinned=step)


@dataclass(frozen=True)
class Recipe:
    """What to sum beside the counts."""

    column: str = "score"
    negatives: bool = True
    """False skips the negatives, for metrics that never read them."""
    squares: bool = False
    """`square_tp` and so on: the sums of squared weights."""
    baseline_cut: float | None = None
    """`both_tp` and so on: the rows that the baseline flags, too."""


def money(costs: Costs, sums: dict[str, pl.Expr] | None = None) -> list[pl.Expr]:
    """The total cost at a cut, of flagging all and of flagging none. Gains and losses that cancel leave exactly 0.

    `sums` holds, for each cost that varies by row, its sum over each cell, and for a right answer that of its size.
    """
    by_cell = costs.by_cell
    has_gains = any(cost.plus < 0 for cost in by_cell.values()) or any(by_cell[c].column for c in _RIGHT_ANSWERS)

    def total(*outcomes: tuple[str, str]) -> pl.Expr:
        terms = []
        sizes = []
        for outcome, cell in outcomes:
            cost = by_cell[outcome]
            sizes.append(pl.col(cell) * abs(cost.plus))
            if cost.column and sums:
                terms.append(sums[f"cost_{outcome}_{cell}"])
                sizes.append(sums[f"size_{outcome}_{cell}"] if outcome in _RIGHT_ANSWERS else terms[-1])
            elif cost.plus:
                terms.append(pl.col(cell) * cost.plus)
        net = reduce(add, terms) if terms else pl.col("tp") * 0
        if not has_gains:
            return net
        return pl.when(net.abs() <= TOLERANCE * reduce(add, sizes)).then(0.0).otherwise(net)

    return [
        total(("tp", "tp"), ("fp", "fp"), ("fn", "fn"), ("tn", "tn")).alias("cost"),
        total(("tp", "tp"), ("tp", "fn"), ("fp", "fp"), ("fp", "tn")).alias("cost_all"),
        total(("fn", "tp"), ("fn", "fn"), ("tn", "fp"), ("tn", "tn")).alias("cost_none"),
    ]


def class_factors(rows: Rows) -> dict[str, float]:
    """What `prevalence` multiplies each class's weights by."""
    share, survey = rows.plan.policy.prevalence, rows.survey
    if share is None:
        return {"pos": 1.0, "neg": 1.0}
    total = survey.positive_weight + survey.negative_weight
    return {"pos": share * total / survey.positive_weight, "neg": (1 - share) * total / survey.negative_weight}


def row_mass(frame: pl.DataFrame) -> pl.Expr:
    sizes = [pl.col(name) for name in ("count", "weight") if name in frame.columns]
    return sizes[0] * sizes[1] if len(sizes) > 1 else sizes[0] if sizes else pl.lit(1.0)


def _masses(frame: pl.DataFrame, side: str, recipe: Recipe) -> dict[str, pl.Expr]:
    mass, masses = row_mass(frame), {}
    if "count" in frame.columns:
        masses["n"] = pl.col("count")
    if "weight" in frame.columns:
        masses["w"] = mass
        if recipe.squares:
            masses["square"] = mass * pl.col("weight")
    if recipe.baseline_cut is not None:
        masses["both"] = mass * (pl.col("baseline") >= pl.lit(recipe.baseline_cut, frame.schema["baseline"]))
    for cell in CLASSES[side]:
        if f"cost_{cell}" in frame.columns:
            masses[f"cost_{cell}"] = mass * pl.col(f"cost_{cell}")
            if cell in _RIGHT_ANSWERS:
                masses[f"size_{cell}"] = mass * pl.col(f"cost_{cell}").abs()
    return masses


def _cost_sums(costs: Costs | None, side: str) -> list[str]:
    """The names of the sums that a class's costs need, where they vary by row."""
    varying = [cell for cell in CLASSES[side] if costs and costs.by_cell[cell].column]
    return [f"cost_{cell}" for cell in varying] + [f"size_{cell}" for cell in varying if cell in _RIGHT_ANSWERS]


def _tally_classes(cuts: Scores, codes: str | None, groups: int, recipe: Recipe, frame: pl.DataFrame) -> list[Pile]:
    piles: list[Pile] = [(), ()]
    for index, side in enumerate(CLASSES if recipe.negatives else ["pos"]):
        keep = frame["positive"] if side == "pos" else ~frame["positive"]
        if codes and frame[codes].min() == -1:
            keep &= frame[codes] >= 0
        masses = _masses(frame, side, recipe)
        sums = {name: mass.filter(keep).to_numpy() for name, mass in frame.select(**masses).to_dict().items()}
        group = frame[codes].filter(keep).to_numpy() if codes and groups > 1 else None
        piles[index] = tally(cuts, frame[recipe.column].filter(keep).to_numpy(), group, groups, sums)
    return piles


def _add_classes(a: list[Pile], b: list[Pile]) -> list[Pile]:
    return [add_piles(ours, theirs) for ours, theirs in zip(a, b, strict=True)]


def _lay_out(piles: list[Pile], groups: int, steps: int) -> tuple[Grid, list[list[Ints]]]:
    """The rows that the table needs, and where each piece's sums go: two places a row, the second for ties."""
    entries = sum(len(piece.keys) for pile in piles for piece in pile)
    if groups == 1 or groups * steps <= 2 * entries:
        step = np.arange(steps, dtype=np.int32)
        group = np.repeat(np.arange(groups, dtype=np.int32), steps) if groups > 1 else np.zeros(steps, np.int8)
        grid = Grid(group, np.tile(step, groups) if groups > 1 else step, groups, steps)
        return grid, [[piece.keys for piece in pile] for pile in piles]
    kind = np.int32 if 2 * groups * steps < 2**31 else np.int64
    halves = [[(piece.keys >> 1).astype(kind, copy=False) for piece in pile] for pile in piles]
    keys = distinct([np.arange(groups, dtype=kind) * steps, *(half for pile in halves for half in pile)])
    positions = [
        [(count_up_to(keys, half) - 1) * 2 + (piece.keys & 1) for half, piece in zip(some, pile, strict=True)]
        for some, pile in zip(halves, piles, strict=True)
    ]
    group = keys // steps
    return Grid(group, keys - group * steps, groups, steps), positions


def _accumulate(grid: Grid, side: str, names: list[str], pile: Pile, positions: list[Ints]) -> dict[str, Floats]:
    totals, columns = spread_out(pile, positions, 2 * len(grid.step)), dict[str, Floats]()
    for name in names:
        total = totals.pop(name) if pile else np.zeros(2 * len(grid.step))
        running = grid.running(total[::2] + total[1::2], whole_numbers=name in ("n", "both"))
        columns |= {f"{name}_{cell}": sums for cell, sums in zip(CLASSES[side], running, strict=True)}
        if name == ("w" if "w" in names else "n"):
            columns[f"tied_{side}"] = total[1::2].copy()
    return columns


def make_table(rows: Rows, where: Slice, cuts: Scores, recipe: Recipe) -> Table:
    policy, groups = rows.plan.policy, max(len(rows.groups[where].keys), 1)
    piles = rows.fold(partial(_tally_classes, cuts, rows.slice_column(where), groups, recipe), _add_classes)
    grid, positions = _lay_out(piles, groups, len(cuts) + 2)
    weighted = policy.columns.weight is not None
    shared = ["n", *["w"] * weighted, *["square"] * (weighted and recipe.squares)]
    shared += ["both"] * (recipe.baseline_cut is not None)
    costs = {side: _cost_sums(policy.costs, side) for side in CLASSES}
    jobs = [
        partial(_accumulate, grid, side, shared + costs[side], pile, at)
        for side, pile, at in zip(CLASSES, piles, positions, strict=True)
    ]
    positive, negative = in_order(jobs) if len(grid.step) > _STREAMED_ROWS else (job() for job in jobs)
    cells, sums = [], dict[str, pl.Expr]()
    for side, factor in class_factors(rows).items():

        def scaled(name: str, factor: float = factor) -> pl.Expr:
            return pl.col(name) if factor == 1 else pl.col(name) * factor

        cells += [scaled(f"{'w' if weighted else 'n'}_{cell}").alias(cell) for cell in CLASSES[side]]
        cells.append(scaled(f"tied_{side}").alias(f"at_{side}"))
        sums |= {f"{cost}_{cell}": scaled(f"{cost}_{cell}") for cost in costs[side] for cell in CLASSES[side]}
    derived = [cells, money(policy.costs, sums)] if policy.costs else [cells]
    return Table(grid, pl.DataFrame(positive | negative), derived, cuts)
