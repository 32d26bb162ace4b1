"""Whether a model that gives every row the same score can pass, tried on made-up test sets."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import product

import numpy as np
import polars as pl

from evalpolicy.compare import Bools, Floats, meets, without_rounding_error
from evalpolicy.metrics import CELLS
from evalpolicy.policy import Measure, Policy, Requirement, Waiver

# Positives are taken to be the minority. Otherwise flagging all would meet most floors on precision.
_SHARES = (0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001, 0.0001)
_SIZES = (100, 10_000, 1_000_000)


@dataclass(frozen=True)
class _Trial:
    shares: tuple[float, ...]
    costs: tuple[float, ...] | None


@lru_cache(maxsize=256)
def _cases(trial: _Trial) -> pl.DataFrame:
    """One row a made-up test set, with the columns that a metric reads."""
    flags, share, rows = np.array(list(product((1.0, 0.0), trial.shares, _SIZES))).T
    positives, negatives = rows * share, rows * (1 - share)

    def cells(flagged: Floats | float) -> Floats:
        return np.array(
            [positives * flagged, negatives * flagged, positives * (1 - flagged), negatives * (1 - flagged)]
        )

    columns = {"flags": flags, "share": share, "at_pos": positives, "at_neg": negatives}
    columns |= {prefix + cell: n for cell, n in zip(CELLS, cells(flags), strict=True) for prefix in ("", "n_")}
    costs = np.array(trial.costs or [np.nan] * len(CELLS))
    for name, counts in {"cost": cells(flags), "cost_all": cells(1), "cost_none": cells(0)}.items():
        columns[name] = without_rounding_error(costs @ counts, np.abs(costs) @ counts)
    return pl.DataFrame(columns)


@lru_cache(maxsize=4096)
def _values(measure: Measure, trial: _Trial) -> Floats:
    """The measure in each case, with NaN for undefined. Every group is taken to be like the whole."""
    cases = _cases(trial)
    if measure.spread:
        value = _values(measure.plain, trial)
        return value * 0 if measure.spread == "gap" else np.where(value > 0, 1.0, np.nan)
    if measure.metric.kind == "probability":
        share = cases["share"].to_numpy()
        hit, miss = (pl.DataFrame({"p": share, "y": y}).select(measure.expr).to_numpy()[:, 0] for y in (1.0, 0.0))
        return np.asarray(np.abs(share * hit + (1 - share) * miss))
    if not measure.metric.at_a_point:
        # The curve of a constant score has one point, where all is flagged: the first half of the cases.
        cases = pl.concat([cases.head(cases.height // 2)] * 2)
    return cases.select(measure.expr.cast(pl.Float64)).to_series().to_numpy()


def _holds(requirement: Requirement, trial: _Trial) -> Bools:
    value, limit = _values(requirement.measure, trial), requirement.limit
    # Against a baseline, only a value that no baseline can beat is sure to pass.
    limits = limit.given(np.array(requirement.measure.range, dtype=float)) if limit.baseline else [limit.number]
    met = [np.isfinite(x) & meets(value, requirement.operator, x, requirement.measure.unit) for x in limits]
    return np.asarray(np.all(met, axis=0))


def _excused(requirement: Requirement, waiver: Waiver, trial: _Trial) -> Bools:
    value = _values(requirement.measure, trial)
    if waiver.limit is None:
        return ~np.isnan(value)
    return meets(value, requirement.operator, waiver.limit, requirement.measure.unit)


@np.errstate(all="ignore")
def constant_model_that_passes(policy: Policy, today: date) -> str | None:
    """Such a model in words, with the data that it passes on."""
    gates = [rule.require for rule in policy.rules if rule.require and rule.gates]
    thresholded = any(rule.needs_threshold for rule in policy.rules)
    fixed = policy.fixed_threshold
    if not gates or ((thresholded or policy.search) and fixed is None and not policy.columns.prediction):
        return None  # beats-chance stops it
    costs = policy.costs if any(gate.measure.metric.kind == "money" for gate in gates) else None
    trial = _Trial(
        (policy.prevalence,) if policy.prevalence else _SHARES,
        tuple(costs.by_cell[cell].plus for cell in CELLS) if costs and not costs.vary else None,
    )
    flags, share = (_cases(trial)[name].to_numpy() for name in ("flags", "share"))
    passes = np.ones(len(flags), bool)
    for gate, rule in zip(gates, (rule for rule in policy.rules if rule.gates), strict=True):
        waivers = [waiver for waiver in policy.waivers_of(rule) if waiver.until >= today and not waiver.group]
        passes &= np.any([_holds(gate, trial), *(_excused(gate, waiver, trial) for waiver in waivers)], axis=0)
    if fixed is not None and any(gate.measure.metric.kind == "probability" for gate in gates):
        # The score was taken to be the share of positives, and that decides what is flagged.
        passes &= flags == (share >= fixed if policy.higher_score_means == "positive" else 1 - share <= fixed)
    found = {flagged: sorted(set(share[passes & (flags == flagged)])) for flagged in (0, 1)}
    flagged = max(found, key=lambda side: len(found[side]))
    if not found[flagged]:
        return None
    model = ("flags nothing", "flags every row")[flagged] if thresholded else "gives every row the same score"
    where = (
        "" if len(found[flagged]) == len(trial.shares) else f" when {found[flagged][-1] * 100:g}% of rows are positive"
    )
    if not policy.gates_on_decisions:
        return f"a model that {model} passes{where}"
    if policy.needs_labels:
        return f"a model that {model} meets the stated rules{where}, and only beats-chance stops it"
    return f"a model that {model} passes on data without labels"
