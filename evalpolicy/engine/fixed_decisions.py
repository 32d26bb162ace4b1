"""The decision that a stated threshold makes on one dataset."""

from collections.abc import Sequence

import numpy as np

from evalpolicy.arrays import Scores
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.decisions import (
    AsPredicted,
    ByBand,
    ByClassThreshold,
    ByGroupThreshold,
    ByThreshold,
    ClassDecision,
    Decision,
    WithFallback,
)
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy, Slice
from evalpolicy.policy.keys.grouping import columns_of
from evalpolicy.policy.keys.thresholds import AboveMedian, Band, FixedThreshold, GroupThresholds
from evalpolicy.policy.task import Model
from evalpolicy.result import group_name
from evalpolicy.words import listing, quote


def thresholds_of_groups(dataset: Dataset, thresholds: GroupThresholds) -> list[float | None]:
    """The stated number of each of the data's groups. Raises DataError if one has none."""
    groups = dataset.groups[thresholds.slice]
    by_keys = {
        tuple(map(dataset.schema.group_key, thresholds.per, group)): value
        for group, value in thresholds.values
    }
    if len(by_keys) < len(thresholds.values):
        message = f"{dataset.name}: two of the values under threshold name one group"
        raise DataError(Problem(message, "Keep one."))
    lacking = [
        quote(group_name(names))
        for keys, names in zip(groups.keys, groups.names, strict=True)
        if keys not in by_keys
    ]
    if lacking and thresholds.default is None:
        message = f"{dataset.name}: there is no threshold for {listing(columns_of(thresholds.per))} {listing(lacking)}"
        raise DataError(Problem(message, "Add it to values, or give the others a default."))
    return [by_keys.get(keys, thresholds.default) for keys in groups.keys]


def thresholds_of_classes(policy: Policy, threshold: FixedThreshold | None) -> list[float | None]:
    """The stated number of each class. One number serves them all, and None flags nothing."""
    assert not isinstance(threshold, Band | AboveMedian)
    if not isinstance(threshold, GroupThresholds):
        return [threshold] * len(policy.classes)
    by_key = {label_key(name): value for (name,), value in threshold.values}
    return [by_key.get(key, threshold.default) for key in policy.class_numbers]


def _held(dataset: Dataset, model: Model, stated: Sequence[float | None]) -> Scores:
    scale = dataset.scales[model]
    held = {value: scale.threshold_for(value) for value in set(stated)}
    return scale.array([held[value] for value in stated])


def decision_by_group(
    dataset: Dataset, model: Model, row_slice: Slice, stated: Sequence[float | None]
) -> ByGroupThreshold:
    """From the stated number of each group of a slice that has no filter."""
    groups = dataset.groups[row_slice]
    assert groups.stratification is not None
    group_of_stratum = groups.of_strata(np.arange(groups.stratum_count))
    held = _held(dataset, model, stated)
    return ByGroupThreshold(model, row_slice, groups.stratification, held[group_of_stratum])


def decision_by_class(
    dataset: Dataset, model: Model, stated: Sequence[float | None]
) -> ByClassThreshold:
    """From the stated number of each class."""
    return ByClassThreshold(model, _held(dataset, model, stated))


def class_decision_at(
    dataset: Dataset, model: Model, stated: FixedThreshold | None
) -> ClassDecision:
    """With `classes`: a model's own answers if they take no threshold, or else those at one.

    With one class a row, a threshold takes the answer from the rows whose top score is under it.
    """
    if stated is not None and model in dataset.top_scales:
        assert not isinstance(stated, Band | GroupThresholds | AboveMedian)
        return WithFallback(model, dataset.top_scales[model].threshold_for(stated))
    if dataset.schema.has_answers(model):
        assert stated is None or model is Model.BASELINE, "a stated threshold must not be dropped"
        return AsPredicted(model)
    return decision_by_class(dataset, model, thresholds_of_classes(dataset.policy, stated))


def decision_at(dataset: Dataset, model: Model, stated: FixedThreshold | None) -> Decision:
    """Of two classes: a model's own predictions if it wrote those, or else a stated threshold."""
    if dataset.schema.has_answers(model):
        return AsPredicted(model)
    if isinstance(stated, AboveMedian):
        from evalpolicy.engine.median import median_split

        return ByThreshold(model, median_split(dataset, model).threshold)
    if isinstance(stated, Band):
        flagging, clearing = map(
            dataset.scales[model].threshold_for, stated.ends(dataset.policy.operator)
        )
        return ByBand(model, flagging, clearing)
    if isinstance(stated, GroupThresholds):
        return decision_by_group(
            dataset, model, stated.slice, thresholds_of_groups(dataset, stated)
        )
    return ByThreshold(model, dataset.scales[model].threshold_for(stated))
