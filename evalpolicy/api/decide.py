"""The decision that a check judged, applied to new rows."""

from collections.abc import Sequence
from functools import partial
from operator import add
from typing import Any

import numpy as np
import polars as pl

from evalpolicy.api.inputs import limits_for
from evalpolicy.api.options import Header, column_names, text_encoding
from evalpolicy.arrays import Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.membership import ClassSets
from evalpolicy.data.new_rows import load_new_rows
from evalpolicy.data.vocabulary import Vocabulary
from evalpolicy.engine.decisions import ClassDecision, Decision
from evalpolicy.engine.judged_decision import class_decision_of, decision_of
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.io.sources.source import Source
from evalpolicy.limits import Limits
from evalpolicy.policy.task import Action, Model
from evalpolicy.result import Outcome

_SERIES_NAME = "decision"


def _named(numbers: Ints, names: Sequence[str | None]) -> pl.Series:
    """The name at each position. A number that is none of those is an undecided row's."""
    is_decided = (numbers >= 0) & (numbers < len(names))
    positions = np.where(is_decided, numbers, np.int32(len(names)))
    return pl.Series([*names, None], dtype=pl.String).gather(positions)


def _lists_of_names(sets: ClassSets, names: Sequence[str]) -> pl.Series:
    """Each row's classes, in the policy's order."""
    pairs = sets.pairs
    rows = np.asarray(pairs.rows)
    by_row = _named(pairs.classes[rows.argsort(kind="stable")], names)
    lengths = np.bincount(rows, minlength=sets.row_count)
    spans = pl.DataFrame({"start": lengths.cumsum() - lengths, "length": lengths})
    return spans.select(pl.lit(by_row).implode().list.slice("start", "length")).to_series()


def _of_two_classes(
    decision: Decision, names: Sequence[str | None], batch: Batch
) -> list[pl.Series]:
    return [_named(decision.actions(batch), names)]


def _of_classes(decision: ClassDecision, names: Sequence[str], batch: Batch) -> list[pl.Series]:
    assert batch.classes is not None
    answers = decision.answers(batch.classes)
    if isinstance(answers, ClassSets):
        return [_lists_of_names(answers, names)]
    return [_named(answers.classes, names)]


def _answers(outcome: Outcome, dataset: Dataset) -> pl.Series:
    threshold = outcome.threshold_as_chosen
    has_no_score = dataset.profile.unscored[Model.JUDGED] == dataset.stored_rows
    if has_no_score and threshold.operator is not None:
        # Scores that are all listed under `undecided` have no scale to put a threshold on.
        return pl.repeat(None, dataset.stored_rows, dtype=pl.String, eager=True)
    if outcome.policy.has_classes:
        answer = partial(_of_classes, class_decision_of(dataset, threshold), outcome.policy.classes)
    else:
        by_action = {Action.FLAG: outcome.data.positive, Action.CLEAR: outcome.data.negative}
        names = [by_action.get(action) for action in Action]
        answer = partial(_of_two_classes, decision_of(dataset, threshold), names)
    of_batches: list[pl.Series] = dataset.map_reduce(answer, add)
    return pl.concat(of_batches)


def decide(
    outcome: Outcome,
    vocabulary: Vocabulary | None,
    data: Any,
    *,
    encoding: str,
    header: Header,
    limits: Limits,
) -> pl.Series:
    """Each row's answer under an outcome's decision. `vocabulary` is None if it made none."""
    policy = outcome.policy
    if vocabulary is None:
        remedy = "Write a threshold in the policy, or pass threshold= to check."
        raise PolicyError(
            Problem("the check judged no decision: no rule needs a threshold", remedy)
        )
    limits = limits_for(policy, limits)
    source = Source(
        data, "data", encoding=text_encoding(encoding), header=column_names(header), limits=limits
    )
    dataset = load_new_rows(policy, vocabulary, source, limits)
    if dataset is None:
        return pl.Series(
            _SERIES_NAME, dtype=pl.List(pl.String) if policy.multi_label else pl.String
        )
    answers = _answers(outcome, dataset)
    dataset.check_unchanged()
    return answers.alias(_SERIES_NAME)
