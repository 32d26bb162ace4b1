"""Rows that are to be decided and not judged: they have no labels, and none is left out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalpolicy.data.dataset import Dataset
from evalpolicy.data.inputs import Inputs
from evalpolicy.data.loading import read_datasets
from evalpolicy.data.problems import problems_of
from evalpolicy.data.schema import Schema
from evalpolicy.data.vocabulary import Vocabulary
from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import Executor
from evalpolicy.io.joining.row_order import PairedInput
from evalpolicy.io.sources.source import Source
from evalpolicy.limits import Limits
from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.keys.columns import OUTPUT_ROLES


class _DecidingPolicy(Policy):
    """The part of a policy that turns a model's outputs into answers."""

    @property
    def roles(self) -> dict[str, str]:
        """Scores beside a prediction matter only if they can leave a row undecided."""
        roles = self.columns.by_role
        if "prediction" in roles and not self.has_undecided:
            return {"prediction": roles["prediction"]}
        return {role: name for role, name in roles.items() if role in OUTPUT_ROLES}


def _deciding_policy(policy: Policy, vocabulary: Vocabulary) -> Policy:
    # These rules are never evaluated, but make the reader refuse scores that are no probabilities.
    on_probabilities = [
        Rule.model_construct(show=measure)
        for measure in policy.measures
        if measure.metric.kind == "probability"
    ]
    settings: dict[str, Any] = dict(policy) | {
        "rules": tuple(on_probabilities),
        "waivers": (),
        "where": (),
        "dataset": None,
        "prevalence": None,
        "baseline_threshold": None,
        "undecided": vocabulary.no_answers,
    }
    if policy.decision != "cheapest":
        settings["costs"] = None
    if not policy.has_classes:
        # A few rows cannot show which word is the negative class, so a new word is an error.
        settings["negative_class"] = vocabulary.negative_labels
        settings["other_labels"] = "error"
    return _DecidingPolicy.model_construct(**settings)


def _schema(policy: Policy, vocabulary: Vocabulary) -> Schema:
    schema = Schema(_deciding_policy(policy, vocabulary))
    columns = {
        key: replace(spec, letters_are_booleans=key in vocabulary.with_letters_for_booleans)
        for key, spec in schema.columns.items()
    }
    return replace(schema, settled_columns=columns)


def _blank_rows(dataset: Dataset, source: Source) -> Iterator[Problem]:
    for file in source.files:
        if place := PairedInput([file], dataset.schema.columns).row_after_a_blank():
            message = (
                f"{dataset.name}: {dataset.place_in_words(place)} follows a blank row, "
                "which would put the answers out of line with the rows"
            )
            yield Problem(message, "Fill it in, remove it, or add a column such as an id.")


def load_new_rows(
    policy: Policy, vocabulary: Vocabulary, source: Source, limits: Limits
) -> Dataset | None:
    """The columns that a policy's decision reads, validated. None if there are no rows."""
    (dataset,) = read_datasets([_schema(policy, vocabulary)], [Inputs(source)], Executor(), limits)
    if not dataset.stored_rows and not dataset.profile.log.faults:
        return None
    if problems := [*problems_of(dataset), *_blank_rows(dataset, source)]:
        raise DataError(*problems)
    return dataset
