"""What each model wrote for each row."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpolicy.arrays import Bools, Scores
from evalpolicy.data.batch import NO_SCORE, Batch, ClassColumns
from evalpolicy.data.cells import Cells
from evalpolicy.data.outputs import Output
from evalpolicy.data.profile import ScoreProfile
from evalpolicy.data.scale import sign_of
from evalpolicy.data.schema import Schema
from evalpolicy.data.validation.labels import LabelReader, ids_to_quote
from evalpolicy.data.validation.no_answers import IF_NO_ANSWER, listed_predictions, unscored_rows
from evalpolicy.data.validation.prediction_scores import (
    probability_of_class,
    read_prediction_scores,
    rows_without_confidence,
)
from evalpolicy.io.numbers import widen
from evalpolicy.policy.task import Model


def refuse_rows_that_the_baseline_lacks(cells: Cells, schema: Schema) -> None:
    """Where an empty cell is no answer, such rows would pass for ones that it left undecided.

    Otherwise they are refused as any empty cell is.
    """
    if "" not in schema.no_answers or not schema.has_baseline_file:
        return
    output = next(each for each in schema.outputs if each.in_baseline_file)
    column = cells.columns_of(output)[0]
    assert column.raw.joined_places is not None
    column.refuse(
        column.raw.joined_places.is_null(),
        "no match in --baseline",
        "List every row in that file, with an empty cell where the baseline gave no answer.",
        quoted=ids_to_quote(column, cells, schema),
    )


def _read_score(
    cells: Cells,
    schema: Schema,
    output: Output,
    said: pl.Series | None,
    *,
    unanswered: pl.Series | None,
) -> tuple[pl.Series, pl.Series | None]:
    """One model's scores, and under `undecided` whether each row lacks one.

    `said` is its predictions, and `unanswered` whether each of those is listed.
    """
    policy = schema.policy
    if output.scores_each_class:
        from evalpolicy.data.validation.class_scores import read_class_scores, score_of_positives

        scores = read_class_scores(cells, output, policy, unanswered=unanswered)
        is_unscored = None if scores.is_unscored is None else pl.Series(scores.is_unscored)
        return score_of_positives(scores.judged, policy), is_unscored
    if output.is_prediction_score:
        assert said is not None
        is_unscored = rows_without_confidence(cells, schema, output, unanswered)
        confidence = read_prediction_scores(cells, output, excused=is_unscored)
        return probability_of_class(confidence, is_the_answer=said.to_numpy()), is_unscored
    (column,) = cells.columns_of(output)
    is_unscored = unscored_rows([column], schema.no_answers, unanswered)
    return column.finite_numbers(
        output.noun, excused=is_unscored, or_else=IF_NO_ANSWER
    ), is_unscored


def read_outputs(
    cells: Cells, schema: Schema, labels: LabelReader, is_positive: pl.Series
) -> Batch:
    """Of two classes: each model's predictions, and its scores in 32 or 64 bits.

    The scores are negated if a low one means positive.
    """
    predictions = {}
    unanswered = {}
    for output in schema.outputs:
        if not output.is_score:
            (column,) = cells.columns_of(output)
            predictions[output.model] = labels.predictions(column, output.noun)
            if schema.policy.undecided:
                unanswered[output.model] = listed_predictions(column, schema)

    by_model = {}
    for output in schema.outputs:
        if not output.is_score:
            continue
        model = output.model
        scores, is_unscored = _read_score(
            cells, schema, output, predictions.get(model), unanswered=unanswered.get(model)
        )
        if scores.dtype == pl.Float16:
            scores = widen(scores)
        if sign_of(schema.policy) < 0:
            scores = -scores
        if is_unscored is not None:
            scores = scores.set(is_unscored, NO_SCORE)
            unanswered[model] = is_unscored | unanswered.get(model, False)
        by_model[model] = scores
    return Batch(is_positive, scores=by_model, predictions=predictions, unanswered=unanswered)


def _profile(values: Scores, *, sample: Scores, positive_sample: Scores, sign: int) -> ScoreProfile:
    """`values` need hold only the least score and the greatest."""
    # Through text, a 32-bit score is the decimal that it stands for.
    least, greatest = sorted(sign * float(str(end)) for end in (values.min(), values.max()))
    return ScoreProfile(
        least=least,
        greatest=greatest,
        needs_64_bits=values.itemsize == 8,
        samples=(sample,),
        positive_samples=(positive_sample,),
    )


def _one_in(stride: int, column: pl.Series) -> NDArray[Any]:
    """A sample of a column. NumPy is quicker, unless it would have to copy pieces together."""
    if column.n_chunks() > 1:
        return column.gather_every(stride).to_numpy()
    return column.to_numpy()[::stride].copy()


def profile_scores(batch: Batch, *, sign: int, sample_stride: int) -> dict[Model, ScoreProfile]:
    """The profile of each model's scores, which were multiplied by `sign`."""
    profiles = {}
    for model in batch.scores:
        scored = batch.with_scores(model)
        if not len(scored):
            continue
        column = scored.scores[model]
        sample = _one_in(sample_stride, column)
        is_positive = _one_in(sample_stride, scored.is_positive)
        ends = np.array([column.min(), column.max()], sample.dtype)
        profiles[model] = _profile(
            ends, sample=sample, positive_sample=sample[is_positive], sign=sign
        )
    for model in batch.classes.scores if batch.classes else ():
        scored = batch.with_scores(model)
        if not len(scored):
            continue
        assert scored.classes is not None
        scores = scored.classes.scores[model]
        pairs = scored.classes.truth.pairs
        positive_rows = np.arange(len(scored))[pairs.rows][::sample_stride]
        profiles[model] = _profile(
            scores,
            sample=scores.ravel()[::sample_stride].copy(),
            positive_sample=scores[pairs.classes[::sample_stride], positive_rows],
            sign=sign,
        )
    return profiles


def profile_top_scores(columns: ClassColumns, *, sample_stride: int) -> dict[Model, ScoreProfile]:
    """The profile of each model's top scores."""
    profiles = {}
    for model, top_scores in columns.top_scores.items():
        values = top_scores[top_scores > NO_SCORE]
        if len(values):
            sample = values[::sample_stride].copy()
            profiles[model] = _profile(values, sample=sample, positive_sample=sample, sign=1)
    return profiles


def count_unscored(batch: Batch) -> Counter[Model]:
    """In how many rows each model has no scores."""
    models = batch.classes.unscored if batch.classes else batch.scores
    masks = {model: batch.is_unscored(model) for model in models}
    return Counter({model: int(mask.sum()) for model, mask in masks.items() if mask is not None})


def _differ(ours: NDArray[Any], theirs: NDArray[Any]) -> Bools:
    """Two models' scores are compared at the precision of the coarser."""
    if ours.dtype != theirs.dtype:
        with np.errstate(over="ignore"):
            return np.asarray(ours.astype(np.float32) != theirs.astype(np.float32))
    return np.asarray(ours != theirs)


def count_unlike(batch: Batch) -> int:
    """On how many rows the baseline's outputs differ from the model's."""
    for outputs in (batch.scores, batch.predictions):
        if len(outputs) == len(Model):
            return int(_differ(*(series.to_numpy() for series in outputs.values())).sum())
    if batch.classes is not None:
        if len(batch.classes.scores) == len(Model):
            return int(_differ(*batch.classes.scores.values()).any(axis=0).sum())
        answers = batch.classes.answers
        if len(answers) == len(Model):
            return int(answers[Model.JUDGED].differs_from(answers[Model.BASELINE]).sum())
    # One model wrote scores and the other predictions.
    return len(batch)
