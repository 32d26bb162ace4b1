"""All that keeps a dataset from being judged, gathered once its first pass has ended."""

from collections.abc import Iterator

import numpy as np

from evalpolicy.data.classes import ClassCheck
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.exports import pooled_exports
from evalpolicy.data.filters import unmatched_values
from evalpolicy.data.pairing import pairing_problems
from evalpolicy.errors import Problem
from evalpolicy.io.conventions import rival_readings
from evalpolicy.io.faults import Faults
from evalpolicy.io.numbers import Mark
from evalpolicy.labels import label_key
from evalpolicy.policy import Condition
from evalpolicy.policy.task import Model
from evalpolicy.words import listing, quote

_MOST_ROWS = 2**53


def _bad_rows(dataset: Dataset) -> Faults:
    profile = dataset.profile
    faults = profile.log.faults
    if profile.whole_counts:
        faults += profile.counts_like_thousands
    if profile.stored_rows and "id" in dataset.schema.role_keys:
        from evalpolicy.data.identity import repeated_ids

        faults += repeated_ids(dataset)
    return faults


def _values_in(dataset: Dataset, key: str) -> set[str]:
    """A column's fractions, the values that filters list for it, and those that name groups."""
    values = dataset.profile.log.evidence.fractions_in(key) | dataset.schema.listed_by_column.get(
        key, set()
    )
    for row_slice, groups in dataset.groups.items():
        for position, grouping in enumerate(row_slice.per):
            if grouping.key == key and grouping.cut is None:
                values |= {keys[position] for keys in groups.keys}
    return values


def _ambiguous_values(dataset: Dataset) -> Iterator[Problem]:
    """Taken for two, one group could be skipped as small, or slip out of a filter."""
    columns = dataset.schema.columns
    evidence = dataset.profile.log.evidence
    marks = evidence.marks | {
        found.mark for spec in columns.values() for found in spec.formats.values()
    }
    for key in sorted({key for key, _ in evidence.fractions}):
        for value, rival in rival_readings(
            _values_in(dataset, key), decimal_commas=Mark.COMMA in marks
        ):
            message = (
                f"column {quote(columns[key].name)}: "
                f"{quote(value)} may or may not be the number {rival}"
            )
            remedy = (
                "Write its values with a decimal point and no thousands separator in every file."
            )
            yield Problem(f"{dataset.name}: {message}", remedy)


def _missing_rows(dataset: Dataset, faults: Faults) -> Iterator[Problem]:
    profile = dataset.profile

    def is_judged(condition: Condition, value: str) -> bool:
        return (label_key(condition.column), value) in profile.listed_values_judged

    if unmatched := unmatched_values(
        dataset.policy.where, dataset.schema, profile.listed_values_read, is_judged
    ):
        message = f"{dataset.name}: no rows match the filter {listing(unmatched)}"
        yield Problem(message, "Check the spelling under where.")
    elif not profile.stored_rows and not faults:
        message = f"{dataset.name}: there are no rows"
        if profile.left_out:
            message += " that match the filter"
        yield Problem(message, "Check the step that wrote the data.")


def models_with_no_score(dataset: Dataset) -> Iterator[Problem]:
    """A problem for each model that has no score in any row.

    It is not among `problems_of`, since such rows can still be decided or pinned.
    """
    for model, unscored in dataset.profile.unscored.items():
        if unscored == dataset.stored_rows:
            whose = "the model" if model is Model.JUDGED else "the baseline"
            yield Problem(f"{dataset.name}: {whose} has no score in any row", "Check the export.")


def problems_of(dataset: Dataset) -> Iterator[Problem]:
    """Every one, so that a user can mend them all before the next run."""
    profile = dataset.profile
    faults = _bad_rows(dataset)
    yield from pairing_problems(dataset)
    yield from faults.problems(dataset.file_names, profile.log.units)
    yield from _ambiguous_values(dataset)
    yield from _missing_rows(dataset, faults)
    if not profile.stored_rows:
        return
    if len(profile.has_label_column) > 1:
        yield Problem(
            f"{dataset.name}: only some files have a label column",
            "Give it to all of them, or to none.",
        )
    if profile.rows >= _MOST_ROWS:
        yield Problem(
            f"{dataset.name}: the counts add up to more than {_MOST_ROWS:,}",
            "Use weight for such numbers.",
        )
    if not dataset.policy.has_classes and (profile.labels or profile.predictions or not faults):
        yield from ClassCheck(dataset.policy, profile, dataset.place_in_words).problems(
            dataset.name
        )
    has_no_class = dataset.policy.multi_label and not np.any(profile.rows_of_classes)
    if has_no_class and dataset.is_labelled and not faults:
        message = (
            f"{dataset.name}: no row has any class as its {quote(dataset.policy.columns.label)}"
        )
        yield Problem(message, "Check the step that wrote the labels.")
    yield from pooled_exports(dataset)
