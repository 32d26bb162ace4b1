"""What each model wrote for each row."""

import numpy as np
import polars as pl

from evalpolicy.data.cells import Cells
from evalpolicy.data.profile import ScoreProfile
from evalpolicy.data.scale import sign_of
from evalpolicy.data.schema import Schema
from evalpolicy.data.validation.labels import LabelReader
from evalpolicy.io.numbers import widen
from evalpolicy.policy.task import Model

_WHOSE = {Model.JUDGED: "", Model.BASELINE: "baseline "}


def read_outputs(cells: Cells, schema: Schema, labels: LabelReader) -> dict[Model, pl.Series]:
    """Scores in 32 or 64 bits, negated if a low one means positive, or else whether the model
    predicted positive.
    """
    outputs = {}
    for model, output in schema.outputs.items():
        column = cells.column(output.key)
        if not output.is_score:
            outputs[model] = labels.predictions(column, f"{_WHOSE[model]}prediction")
            continue
        scores = column.finite_numbers(f"{_WHOSE[model]}score")
        if scores.dtype == pl.Float16:
            scores = widen(scores)
        if sign_of(schema.policy) < 0:
            scores = -scores
        outputs[model] = scores
    return outputs


def profile_scores(
    scores: pl.Series, is_positive: pl.Series, *, sign: int, sample_stride: int
) -> ScoreProfile:
    """The profile of scores that were multiplied by `sign`."""
    values = scores.to_numpy()
    # Through text, a 32-bit score is the decimal that it stands for.
    least, greatest = sorted(sign * float(str(end)) for end in (values.min(), values.max()))
    sampled_rows = np.arange(0, len(values), sample_stride, dtype=np.uint32)
    sample = values[sampled_rows]
    return ScoreProfile(
        least=least,
        greatest=greatest,
        needs_64_bits=values.itemsize == 8,
        samples=(sample,),
        positive_samples=(sample[is_positive[sampled_rows].to_numpy()],),
    )


def count_unlike(ours: pl.Series, theirs: pl.Series) -> int:
    """On how many rows two models' outputs differ, at the precision of the coarser."""
    if ours.dtype != theirs.dtype:
        return int((ours.cast(pl.Float32) != theirs.cast(pl.Float32)).sum())
    return int((ours != theirs).sum())
