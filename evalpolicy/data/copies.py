"""A reference that is the judged data itself, against which every rule would hold."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import Groups
from evalpolicy.data.validation.validate import Validated
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Slice
from evalpolicy.policy.task import Model

_DECIMALS = 6
"""A copy's scores may have been rounded to so many."""
_ROUNDING = 10.0**-_DECIMALS
_IN_32_BITS = pl.col("output").cast(pl.Float32)
_ROUNDED = pl.col("output").cast(pl.Float64).round(_DECIMALS)


@frozen
class _Content:
    """What is compared of each row. It is no more than is read of the reference."""

    has_scores: bool
    has_labels: bool
    precisions: tuple[pl.Expr, ...]

    def _outputs(self, batch: Batch) -> pl.Series:
        """Each row's score, or its highest, or else its answer."""
        if batch.classes is None:
            outputs = batch.scores if self.has_scores else batch.predictions
            return outputs[Model.JUDGED]
        if self.has_scores:
            return pl.Series(batch.classes.scores[Model.JUDGED].max(axis=0))
        return pl.Series(batch.classes.answers[Model.JUDGED].codes())

    def of_batch(self, groups: Mapping[str, tuple[Groups, Ints]], batch: Batch) -> Ints:
        """At each precision, a sum that neither the rows' order nor a count column changes.

        `groups` has some slices' groups, each with the hashes of their values.
        """
        columns = {"output": self._outputs(batch)}
        if self.has_labels:
            columns["label"] = pl.Series(batch.label_codes())
        for name, (of_slice, hashes) in groups.items():
            columns[name] = pl.Series(hashes[of_slice.of_rows(batch)])
        rows = pl.DataFrame(columns)
        counts = batch.counts().to_numpy().astype(np.uint64)
        sums = [
            (rows.with_columns(precision).hash_rows().to_numpy() * counts).sum()
            for precision in self.precisions
        ]
        return np.array(sums, np.uint64)

    def of_cells(self, validated: Validated) -> Ints:
        """The same of rows that were read again."""
        assert validated.rows is not None
        return self.of_batch({}, validated.rows.batch)


def _content_of(reference: Dataset) -> _Content:
    scale = reference.scales.get(Model.JUDGED)
    precisions = [pl.col("output")]
    if scale is not None:
        precisions = [_IN_32_BITS]
        # Scores that are all tiny would all be rounded to the same.
        if scale.highest - scale.lowest > 1000 * _ROUNDING:
            precisions.append(_ROUNDED)
    return _Content(scale is not None, reference.is_labelled, tuple(precisions))


def _hashed_groups(dataset: Dataset, slices: list[Slice]) -> dict[str, tuple[Groups, Ints]]:
    hashed = {}
    for number, row_slice in enumerate(slices):
        groups = dataset.groups[row_slice]
        # The last is for the rows outside the slice.
        values = [*map(repr, groups.keys), ""]
        hashed[f"slice {number}"] = groups, pl.Series(values).hash().to_numpy()
    return hashed


def _ends_differ(judged: Dataset, reference: Dataset) -> bool:
    """Whether the lowest or the highest scores show, with no pass, that the rows differ."""
    if Model.JUDGED not in reference.scales:
        return False
    ours, theirs = (dataset.scales[Model.JUDGED] for dataset in (judged, reference))
    return not np.allclose(
        [ours.lowest, ours.highest], [theirs.lowest, theirs.highest], _ROUNDING, _ROUNDING
    )


def _holds_the_judged_rows(judged: Dataset, reference: Dataset) -> bool:
    if judged.profile.rows != reference.profile.rows or _ends_differ(judged, reference):
        return False
    content = _content_of(reference)
    slices = [row_slice for row_slice in reference.schema.slices if row_slice in judged.groups]
    ours, theirs = (
        dataset.map_reduce(partial(content.of_batch, _hashed_groups(dataset, slices)), add)
        for dataset in (judged, reference)
    )
    return bool((ours == theirs).any())


def _holds_them_unfiltered(judged: Dataset, reference: Dataset) -> bool:
    """Whether it is the judged rows together with those that the policy's filter left out."""
    profile = judged.profile
    if not profile.left_out or profile.rows + profile.left_out != reference.profile.rows:
        return False
    content = _content_of(reference)
    unfiltered = replace(
        judged.schema,
        policy=judged.policy.model_copy(update={"where": ()}),
        settled_columns=judged.schema.columns,
    )
    ours = judged.map_reduce_cells(content.of_cells, add, schema=unfiltered)
    return bool((ours == reference.map_reduce(partial(content.of_batch, {}), add)).any())


def check_not_a_copy(judged: Dataset, reference: Dataset) -> None:
    """Refuse a reference with the judged data's content, in whatever order or format."""
    if _holds_the_judged_rows(judged, reference) or _holds_them_unfiltered(judged, reference):
        message = (
            f"the reference, {reference.name}, holds the same rows as {judged.name}, "
            "so the data would be compared with itself"
        )
        raise DataError(Problem(message, "Pass other rows, such as the development sample."))
