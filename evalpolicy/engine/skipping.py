"""The groups that a rule skips, and whether they hold too much for the rest to decide it."""

import numpy as np

from evalpolicy.compare import Bools, Floats, meets
from evalpolicy.engine.bench import Bench
from evalpolicy.metrics import BY_NAME, CELLS, sum_of
from evalpolicy.policy import Measure, Rule
from evalpolicy.words import figure, figure_beside

_CELLS_OF = {"positives": ("tp", "fn"), "negatives": ("fp", "tn"), "rows": CELLS}


def _group_sizes(bench: Bench, rule: Rule, unit: str) -> Floats:
    """Each group's number of positives, of negatives, or else of rows."""
    if unit in ("positives", "negatives"):
        return bench.fixed_values(Measure(BY_NAME[unit]), rule.slice)
    return np.array(bench.rows.groups[rule.slice].sizes, float)


def skipped_groups(bench: Bench, rule: Rule) -> Bools:
    """Whether the rule skips each of its groups."""
    keys = bench.rows.groups[rule.slice].keys
    skipped = np.zeros(bench.group_count(rule.slice), bool)
    if not keys:
        return skipped
    if rule.skip_missing:
        skipped |= np.array(["" in values for values in keys])
    if skip := rule.skip_groups_under:
        sizes = _group_sizes(bench, rule, skip.unit)
        if skip.unit == "share":
            skipped |= meets(sizes / sizes.sum(), "<", skip.size)
        else:
            skipped |= sizes < skip.size
    return skipped


def _measured(measure: Measure) -> str:
    """The rows that a measure reads: "positives" for recall, "negatives" for fpr, and "rows" for most."""
    read = {name.removeprefix("n_") for name in measure.expr.meta.root_names()}
    return next((unit for unit, cells in _CELLS_OF.items() if read <= set(cells)), "rows")


def _is_too_much(rule: Rule, sizes: Floats, skipped: Bools) -> bool:
    return bool(sizes.any() and meets(sizes[skipped].sum() / sizes.sum(), ">", rule.most_skipped))


def skipped_too_much(bench: Bench, rule: Rule, skipped: Bools) -> str | None:
    """The reason, if the skipped groups hold more of what the rule measures than `skip_at_most` allows."""
    if rule.require is None or not skipped.any():
        return None
    unit = _measured(rule.measure)
    counts = _group_sizes(bench, rule, unit)
    held = f"the skipped groups hold {figure(counts[skipped].sum())} of {figure(counts.sum())} {unit}"
    allowed = f"more than the {rule.most_skipped * 100:.10g}% that skip_at_most allows"
    if _is_too_much(rule, counts, skipped):
        return f"{held}, {allowed}"
    if bench.is_weighted(rule.measure):
        # A few heavy rows can be most of what a weighted metric measures.
        weights = bench.totals(rule.slice).values(sum_of(_CELLS_OF[unit]))
        if _is_too_much(rule, weights, skipped):
            percent = figure_beside(100 * weights[skipped].sum() / weights.sum(), 100 * rule.most_skipped)
            return f"{held} but {percent}% of their weight, {allowed}"
    return None
