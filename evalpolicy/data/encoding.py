"""What all the batches of a dataset must share, and which is known only once the first pass ends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalpolicy.arrays import Scores, smallest_int_type
from evalpolicy.data.batch import Batch
from evalpolicy.data.strata import Stratum
from evalpolicy.data.validation.validate import LocalBatch
from evalpolicy.frozen import frozen
from evalpolicy.io.numbers import widen, widen_array
from evalpolicy.policy.task import Model


def _widened(batch: Batch, model: Model) -> Batch:
    if batch.classes is None:
        return replace(batch, scores=batch.scores | {model: widen(batch.scores[model])})

    def widened(by_model: dict[Model, Scores]) -> dict[Model, Scores]:
        if model not in by_model:
            return by_model
        return by_model | {model: widen_array(by_model[model])}

    columns = batch.classes
    columns = replace(
        columns, scores=widened(columns.scores), top_scores=widened(columns.top_scores)
    )
    return replace(batch, classes=columns)


@frozen
class Encoding:
    """The numbers of the strata, and the precision of the scores."""

    stratum_numbers: Sequence[Mapping[Stratum, int]]
    """For each stratification."""
    in_64_bits: Sequence[Model]

    def apply(self, local: LocalBatch) -> Batch:
        """A batch in this encoding."""
        batch = local.batch
        for model in self.in_64_bits:
            batch = _widened(batch, model)
        strata = {}
        for stratification, own in local.strata.items():
            numbers = self.stratum_numbers[stratification]
            by_code = np.full(own.code_count, -1, smallest_int_type(len(numbers)))
            by_code[own.codes] = [numbers.get(stratum, -1) for stratum in own.strata]
            strata[stratification] = pl.Series(by_code).gather(batch.strata[stratification])
        return replace(batch, strata=strata)
