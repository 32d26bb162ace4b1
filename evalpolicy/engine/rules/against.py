"""Each group's gap, ratio or z against the group that a rule names."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evalpolicy.arrays import Floats, Ints
from evalpolicy.compare import without_rounding_error
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.policy import Measure
from evalpolicy.stats.two_sample import pooled_z

if TYPE_CHECKING:
    from evalpolicy.engine.rules.evaluation import Measurement, Scope

_ENTRIES_AT_A_TIME = 2**20


def named_entries(index: TableIndex, named: int) -> Ints:
    """For each entry, that of the named group at the same candidate."""
    return index.entries(np.full(len(index), named), index.candidate)


def values_against(
    measure: Measure,
    index: TableIndex,
    named: int | None,
    values: Floats,
    *,
    sizes: Floats | None = None,
) -> Floats:
    """Each entry's value, compared with the named group's. `sizes` has the denominators, for z."""
    if named is None:
        return np.full(len(values), math.nan)
    theirs = named_entries(index, named)
    of_named = values[theirs]
    if measure.spread == "z":
        assert sizes is not None
        return pooled_z(values, of_named, first_size=sizes, second_size=sizes[theirs])
    if measure.spread == "ratio":
        return values / np.where((of_named > 0) & (values >= 0), of_named, math.nan)
    gap = np.abs(values - of_named)
    if measure.unit == "money":
        return without_rounding_error(gap, np.abs(of_named))
    return gap


def bounds_against(
    measure: Measure, named: int | None, measurement: "Measurement", *, lower: bool
) -> Floats:
    """One end for each entry. The named group has none, and nor has a group with no trials.

    A rule passes only if every group does, so the ends need no allowance for the number of groups.
    """
    from evalpolicy.stats.between_groups import pair_gap_bounds, pair_ratio_bounds
    from evalpolicy.stats.methods import Method

    trials = measurement.trials
    index = measurement.index
    assert trials is not None and measurement.alpha is not None
    bounds = np.full(len(index), math.nan)
    if named is None:
        return bounds
    theirs = named_entries(index, named)
    has_trials = trials.trials > 0
    is_bounded = has_trials & has_trials[theirs] & (index.group != named)
    of_pairs = {"gap": pair_gap_bounds, "ratio": pair_ratio_bounds}[str(measure.spread)]
    bounds[is_bounded] = of_pairs(
        trials.take(is_bounded),
        trials.take(theirs[is_bounded]),
        measurement.alpha,
        lower=lower,
        independent=measurement.method == Method.MOVER.value,
    )
    return bounds


def _of_groups(measurement: "Measurement", groups: Ints) -> "Measurement":
    """The figures of some groups at every candidate, with no bounds."""
    index = TableIndex.dense(len(groups), measurement.index.candidate_count)
    entries = measurement.index.entries(groups[index.group], index.candidate)

    def taken(figures: Floats | None) -> Floats | None:
        if figures is None:
            return None
        return figures[entries]

    trials = measurement.trials
    if trials is not None:
        trials = trials.take(entries)
    return replace(
        measurement,
        index=index,
        values=measurement.values[entries],
        standard=taken(measurement.standard),
        sizes=taken(measurement.sizes),
        undecided_share=taken(measurement.undecided_share),
        trials=trials,
        measured=None,
        lower_bound=None,
        upper_bound=None,
    )


def dense_parts(
    measure: Measure, scope: "Scope", measurement: "Measurement"
) -> Iterator[tuple["Scope", "Measurement"]]:
    """The judged groups at every candidate, a few at a time, each part led by the named group.

    A group's comparison also changes wherever the named group's counts do, and there a sparse table
    has no entry for it.
    """
    assert scope.named is not None
    judged = np.flatnonzero(scope.judged)
    step = max(_ENTRIES_AT_A_TIME // measurement.index.candidate_count, 1)
    for start in range(0, len(judged), step):
        groups = np.append(scope.named, judged[start : start + step])
        waivers = scope.waivers and scope.waivers.of_groups(groups)
        part = _of_groups(measurement, groups)
        if measurement.lower_bound is not None:
            part = replace(part, lower_bound=bounds_against(measure, 0, part, lower=True))
        if measurement.upper_bound is not None:
            part = replace(part, upper_bound=bounds_against(measure, 0, part, lower=False))
        yield replace(scope, skipped=scope.skipped[groups], waivers=waivers, named=0), part
