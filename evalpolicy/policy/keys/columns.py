"""Where each role is in the data."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from evalpolicy.frozen import frozen
from evalpolicy.policy.values import (
    SCALAR,
    Invalid,
    Model,
    ParsedBy,
    Text,
    object_of,
    parse_text,
)

CLASS_PLACEHOLDER = "{class}"
QUOTE_THE_PATTERN = 'Put a name with {class} in quotes, as in: scores: "p_{class}"'
SCORE_ROLES = ("score", "scores", "prediction_score")
"""The forms of the judged model's scores. A policy names one at most."""
OUTPUT_ROLES = (*SCORE_ROLES, "prediction")
"""What the judged model wrote. A baseline's own file has the same columns."""
SUBMITTED_ROLES = ("score", "scores", "prediction")
"""Those that may have the label's name, as in a submission whose solution is another file."""
BASELINE_ROLES = ("baseline_score", "baseline_scores")


@frozen
class ClassScores:
    """Where the score of every class is."""

    values: str
    """A pattern with `CLASS_PLACEHOLDER`, or one column that holds them all."""
    names: str | None = None
    """A column of lists that names the class of each value."""

    def as_written(self) -> Any:
        """The form that a policy states it in."""
        if self.names is None:
            return self.values
        return {"names": self.names, "values": self.values}


def is_pattern(name: str) -> bool:
    """Whether a name stands for a column of each class."""
    return CLASS_PLACEHOLDER in name


def column_of_each(pattern: str, classes: Sequence[str]) -> list[str]:
    """The columns that a pattern stands for."""
    return [pattern.replace(CLASS_PLACEHOLDER, name) for name in classes]


def _parse_name(value: Any) -> str:
    if isinstance(value, dict) and list(value) == ["class"]:
        raise Invalid("YAML reads {class} without quotes as a mapping", QUOTE_THE_PATTERN)
    return parse_text(value)


def _parse_class_scores(value: Any) -> ClassScores:
    if isinstance(value, dict) and value.keys() == {"names", "values"}:
        scores = ClassScores(parse_text(value["values"]), names=parse_text(value["names"]))
        if is_pattern(scores.values) or is_pattern(str(scores.names)):
            raise Invalid("names and values are each one column of lists", "Remove {class}.")
        return scores
    if isinstance(value, list) or (isinstance(value, dict) and list(value) != ["class"]):
        raise Invalid(
            "expected a pattern, one column, or two parallel lists",
            'Write "p_{class}", a column\'s name, or {names: labels, values: scores}.',
        )
    return ClassScores(_parse_name(value))


_Name = Annotated[str, ParsedBy(_parse_name, SCALAR)]
_ClassScores = Annotated[
    ClassScores,
    ParsedBy(
        _parse_class_scores,
        {"anyOf": [SCALAR, object_of(["names", "values"], SCALAR)]},
        write=ClassScores.as_written,
    ),
]


class Columns(Model):
    """Where each role is in the data."""

    label: _Name = Field("label", description="The true class.")
    score: Text = Field(
        "score", description="Any finite number. output.fraud and probs[1] reach into nested data."
    )
    scores: _ClassScores | None = Field(
        None, description='A score for each class: "p_{class}", one column, or {names, values}.'
    )
    prediction: _Name | None = Field(
        None, description="The model's own answer. Scores beside it serve ranking metrics."
    )
    prediction_score: Text | None = Field(
        None, description="The model's confidence in its prediction, from 0 to 1."
    )
    count: Text | None = Field(None, description="How many identical rows this row stands for.")
    weight: Text | None = Field(
        None, description="A sampling weight. Rates and costs use it; counts do not."
    )
    id: Text | None = Field(None, description="A unique id, on which files are joined.")
    cluster: Text | None = Field(
        None, description="Shared by rows that are not independent. Only bounds use it."
    )
    baseline_score: Text | None = Field(
        None, description="The production model's score for the same row."
    )
    baseline_scores: _ClassScores | None = Field(
        None, description="The production model's score for each class."
    )

    @model_validator(mode="after")
    def _one_kind_of_score(self) -> Self:
        for rivals in (SCORE_ROLES, BASELINE_ROLES):
            named = [
                role for role in rivals if role in self.model_fields_set and getattr(self, role)
            ]
            if len(named) > 1:
                message = f"{named[0]} and {named[1]} are both named"
                raise Invalid(message, "Remove one.", at=named[1])
        return self

    @property
    def by_role(self) -> dict[str, str]:
        """The column, or the pattern of columns, of each role that is in use."""
        roles = {}
        for role, place in vars(self).items():
            if isinstance(place, ClassScores):
                roles[role] = place.values
            elif place is not None:
                roles[role] = place
        has_other_scores = self.scores or self.prediction_score
        if has_other_scores or (self.prediction and "score" not in self.model_fields_set):
            del roles["score"]
        return roles

    @property
    def has_scores(self) -> bool:
        """Whether a score of the judged model is read."""
        return not self.by_role.keys().isdisjoint(SCORE_ROLES)

    @property
    def has_baseline(self) -> bool:
        """Whether the baseline's scores are in the data itself."""
        return bool(self.baseline_score or self.baseline_scores)
