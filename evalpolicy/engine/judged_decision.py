"""The decision that a result's threshold makes on any rows, be they the judged ones or others."""

from collections import defaultdict
from collections.abc import Sequence

from evalpolicy.arrays import Ints, distinct
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import Thresholds
from evalpolicy.engine.decisions import ClassDecision, Decision
from evalpolicy.engine.fixed_decisions import (
    class_decision_at,
    decision_at,
    decision_by_group,
)
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.policy import Slice
from evalpolicy.policy.keys.grouping import CLASS, CLASSES, columns_of
from evalpolicy.policy.keys.thresholds import Band, FixedThreshold, GroupThresholds
from evalpolicy.policy.task import Model
from evalpolicy.result import GroupThreshold, Threshold, group_name
from evalpolicy.words import listing, quote


def _slice_of_groups(dataset: Dataset) -> Slice:
    """The judged model's come before the baseline's."""
    return dataset.policy.threshold_slices[0]


def _names_in(row_slice: Slice, listed: GroupThreshold) -> list[str]:
    """A group's value in each of a slice's columns, which it may list in another order."""
    by_column = {label_key(column): name for column, name in listed.group.items()}
    return [by_column[grouping.key] or "" for grouping in row_slice.per]


def own_thresholds(dataset: Dataset, threshold: Threshold) -> list[GroupThreshold | None]:
    """What is listed for each of the data's groups, or None where nothing is."""
    row_slice = _slice_of_groups(dataset)
    by_keys = defaultdict[tuple[str, ...], list[GroupThreshold]](list)
    for listed in threshold.values:
        keys = tuple(map(dataset.schema.group_key, row_slice.per, _names_in(row_slice, listed)))
        by_keys[keys].append(listed)

    groups = dataset.groups[row_slice]
    found = []
    for keys, names in zip(groups.keys, groups.names, strict=True):
        matches = by_keys[keys]
        if len(matches) > 1:
            # The earlier rows told 4.1 from 4.10, and these have only one of the two.
            spellings = [spelling_key(name or "") for name in names]
            matches = [
                listed
                for listed in matches
                if list(map(spelling_key, _names_in(row_slice, listed))) == spellings
            ]
        found.append(next(iter(matches), None))
    return found


def groups_without_their_own(dataset: Dataset, threshold: Threshold) -> list[str]:
    """The names of the data's groups that are not listed."""
    names = dataset.groups[_slice_of_groups(dataset)].names
    own = own_thresholds(dataset, threshold)
    return [group_name(each) for each, listed in zip(names, own, strict=True) if listed is None]


def _by_group(dataset: Dataset, threshold: Threshold) -> Decision:
    row_slice = _slice_of_groups(dataset)
    if not threshold.has_default and (lacking := groups_without_their_own(dataset, threshold)):
        message = (
            f"{dataset.name}: there is no threshold for {listing(columns_of(row_slice.per))} "
            f"{listing(map(quote, lacking), most=10)}"
        )
        remedy = "Add it to the values that the policy fixes, or give a default, and check again."
        raise DataError(Problem(message, remedy))
    stated = [(listed or threshold).value for listed in own_thresholds(dataset, threshold)]
    return decision_by_group(dataset, Model.JUDGED, row_slice, stated)


def decision_of(dataset: Dataset, threshold: Threshold) -> Decision:
    """Of two classes. Raises DataError if a group has no threshold."""
    if threshold.values:
        return _by_group(dataset, threshold)
    if threshold.band is not None:
        return decision_at(dataset, Model.JUDGED, Band(*threshold.band))
    return decision_at(dataset, Model.JUDGED, threshold.value)


def stated_for_classes(threshold: Threshold) -> FixedThreshold | None:
    """With `classes`, a threshold as a policy would fix it. A class that has none flags nothing."""
    if not threshold.values:
        return threshold.value
    values = [
        ((listed.group[CLASS] or "",), listed.value)
        for listed in threshold.values
        if listed.value is not None
    ]
    return GroupThresholds((CLASSES,), tuple(values))


def class_decision_of(dataset: Dataset, threshold: Threshold) -> ClassDecision:
    """With `classes`."""
    return class_decision_at(dataset, Model.JUDGED, stated_for_classes(threshold))


def candidates_for(dataset: Dataset, stated: Sequence[float | None]) -> tuple[Thresholds, Ints]:
    """What to count at, for some thresholds as a user would state them, and the candidate of each."""
    scale = dataset.scales[Model.JUDGED]
    asked = scale.array([scale.threshold_for(value) for value in stated])
    thresholds = Thresholds(Model.JUDGED, distinct([asked]))
    return thresholds, thresholds.candidates_of(asked)
