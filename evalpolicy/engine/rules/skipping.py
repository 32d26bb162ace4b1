"""The groups that a rule skips, and whether they hold too much for the rest to decide it."""

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.compare import meets
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.policy import Rule
from evalpolicy.policy.task import Class
from evalpolicy.words import figure, figure_beside, percentage


def _sizes(by_class: Floats, which_rows: str) -> Floats:
    """Each group's positives, its negatives, or else all its rows."""
    if which_rows == "positives":
        return np.asarray(by_class[Class.POSITIVE])
    if which_rows == "negatives":
        return np.asarray(by_class[Class.NEGATIVE])
    return np.asarray(by_class.sum(axis=0))


def skipped_groups(rule: Rule, groups: Groups) -> Bools:
    """Whether the rule skips each of its groups."""
    skipped = np.zeros(groups.count, bool)
    if not groups.keys:
        return skipped
    if rule.skip_missing:
        skipped |= np.array(["" in values for values in groups.keys])
    if skip := rule.skip_groups_under:
        sizes = _sizes(groups.rows, skip.unit)
        if skip.unit == "share":
            skipped |= meets(sizes / sizes.sum(), "<", skip.size)
        else:
            skipped |= sizes < skip.size
    return skipped


def _is_too_much(rule: Rule, sizes: Floats, skipped: Bools) -> bool:
    return bool(sizes.any() and meets(sizes[skipped].sum() / sizes.sum(), ">", rule.most_skipped))


def skipped_too_much(rule: Rule, dataset: Dataset, skipped: Bools) -> str | None:
    """The reason, if the skipped groups hold more of what the rule measures than `skip_at_most`
    allows.
    """
    if rule.require is None or not skipped.any():
        return None
    groups = dataset.groups[rule.slice]
    which_rows = rule.measure.rows_read
    counts = _sizes(groups.rows, which_rows)
    held = (
        f"the skipped groups hold {figure(counts[skipped].sum())} "
        f"of {figure(counts.sum())} {which_rows}"
    )
    allowed = f"more than the {percentage(rule.most_skipped)} that skip_at_most allows"
    if _is_too_much(rule, counts, skipped):
        return f"{held}, {allowed}"
    if not dataset.policy.weights_bear_on(rule.measure):
        return None
    # A few heavy rows can be most of what a weighted metric measures.
    class_weights = np.array([[dataset.class_weights.get(truth, 1.0)] for truth in Class])
    weights = _sizes(groups.weight * class_weights, which_rows)
    if _is_too_much(rule, weights, skipped):
        percent = figure_beside(
            100 * weights[skipped].sum() / weights.sum(), 100 * rule.most_skipped
        )
        return f"{held} but {percent}% of their weight, {allowed}"
    return None
