"""The parts of a policy other than its rules: columns, costs, the threshold, tests and the dataset."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from evalpolicy.metrics import BY_NAME, METRICS
from evalpolicy.policy.grammar import Measure, parse_measure
from evalpolicy.policy.values import (
    NUMERIC,
    SCALAR,
    Count,
    Invalid,
    Model,
    Number,
    Text,
    Texts,
    parse_number,
    parse_text,
    parsed_by,
)
from evalpolicy.words import exact, quote, suggestion

THRESHOLD_CHOICES = (
    "threshold: 0.5, threshold: cheapest, threshold: cheapest_passing or threshold: {maximize: f1}"
)
COST_KEYS = {
    "tp": "true_positive",
    "fp": "false_positive",
    "fn": "false_negative",
    "tn": "true_negative",
}


class Columns(Model):
    """Where each role is in the data."""

    label: Text = Field("label", description="The true class.")
    score: Text = Field(
        "score", description="Any finite number. output.fraud and probs[1] reach into nested data."
    )
    prediction: Text | None = Field(None, description="A predicted label, in place of a score.")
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

    @model_validator(mode="after")
    def _one_output(self) -> Self:
        if self.prediction and "score" in self.model_fields_set:
            raise Invalid(
                "a policy judges a score or a prediction, not both", "Remove one.", at="prediction"
            )
        return self

    @property
    def by_role(self) -> dict[str, str]:
        """The column of each role that is in use."""
        roles = {role: name for role, name in self if name is not None}
        if self.prediction:
            del roles["score"]
        return roles


class Cost(Model):
    """column × times + plus."""

    column: Text | None = Field(None, description="The column that the cost varies with.")
    times: Number = Field(1, description="What the column is multiplied by.")
    plus: Number = Field(0, description="What is added for every row.")

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            parse_number(value)
            return {"plus": value}
        if not value.get("column"):
            raise Invalid(
                "a cost that varies by row names its column", "Write a number, or {column: amount}."
            )
        return value

    def __str__(self) -> str:
        if self.column is None:
            return exact(self.plus)
        text = self.column
        if self.times != 1:
            text += f" x {exact(self.times)}"
        if self.plus:
            text += f" + {exact(self.plus)}"
        return text


class Costs(Model):
    """What each outcome costs. A negative cost is a gain."""

    false_negative: Cost = Field(description="The cost of a miss.")
    false_positive: Cost = Field(description="The cost of a false alarm.")
    true_positive: Cost = Field(
        default_factory=Cost.model_construct, description="The cost of a catch."
    )
    true_negative: Cost = Field(
        default_factory=Cost.model_construct, description="The cost of a right all-clear."
    )

    @property
    def by_cell(self) -> dict[str, Cost]:
        """The cost of each cell of the confusion matrix: tp, fp, fn and tn."""
        return {cell: getattr(self, key) for cell, key in COST_KEYS.items()}

    @property
    def vary(self) -> bool:
        """Whether any cost depends on a column."""
        return any(cost.column for cost in self.by_cell.values())

    @model_validator(mode="after")
    def _errors_cost_more(self) -> Self:
        costs = self.by_cell
        an_error_costs_more = self.vary
        for wrong, right in (("fn", "tp"), ("fp", "tn")):
            # Costs that vary by row can only be compared on the data.
            if costs[wrong].column or costs[right].column:
                continue
            if costs[wrong].plus < costs[right].plus:
                message = (
                    f"a {COST_KEYS[wrong]} is cheaper than a {COST_KEYS[right]}, the right answer"
                )
                raise Invalid(
                    message,
                    "Write losses as positive numbers and gains as negative.",
                    at=COST_KEYS[wrong],
                )
            if costs[wrong].plus > costs[right].plus:
                an_error_costs_more = True
        if not an_error_costs_more:
            raise Invalid(
                "no error costs anything", "Make false_negative or false_positive cost more."
            )
        return self


@dataclass(frozen=True)
class Search:
    """How to choose a threshold from the data."""

    objective: Measure
    maximize: bool = False
    among_passing: bool = False

    def __str__(self) -> str:
        if self.objective == CHEAPEST.objective:
            return "cheapest_passing" if self.among_passing else "cheapest"
        goal = "maximize" if self.maximize else "minimize"
        if self.among_passing:
            return f"{{{goal}: {self.objective}, among: passing}}"
        return f"{{{goal}: {self.objective}}}"


CHEAPEST = Search(Measure(BY_NAME["cost"]))
_NAMED = {"cheapest": CHEAPEST, "cheapest_passing": Search(CHEAPEST.objective, among_passing=True)}
_GOALS = {"higher": "maximize", "lower": "minimize"}
"""What a search must do with a metric, by which of its values are better."""


def _search(value: dict[str, Any]) -> Search:
    keys = ["maximize", "minimize", "among"]
    for key in value:
        if key not in keys:
            raise Invalid(
                f"unknown key {quote(key)}",
                f"{suggestion(key, keys)}Write {THRESHOLD_CHOICES}.",
                at=key,
            )
    if ("maximize" in value) == ("minimize" in value):
        raise Invalid("a search has either 'maximize' or 'minimize'", f"Write {THRESHOLD_CHOICES}.")
    if value.get("among", "passing") != "passing":
        raise Invalid(
            "'among' can only be 'passing'", "Write among: passing, or remove it.", at="among"
        )
    goal = "maximize" if "maximize" in value else "minimize"
    objective = parse_measure(value[goal])
    if objective.spread or not objective.metric.needs_threshold:
        raise Invalid(
            f"a threshold cannot be searched on {objective}",
            "Name a threshold metric, such as f1.",
            at=goal,
        )
    if objective.better is not None and goal != _GOALS[objective.better]:
        remedy = f"Write: {_GOALS[objective.better]}: {objective}"
        raise Invalid(f"{objective.better} {objective} is better", remedy, at=goal)
    return Search(objective, maximize=goal == "maximize", among_passing="among" in value)


def _threshold(value: Any) -> float | Search:
    if isinstance(value, dict):
        return _search(value)
    if isinstance(value, str) and value.strip()[:1].isalpha():
        if value.strip() not in _NAMED:
            remedy = f"{suggestion(value, list(_NAMED))}Write {THRESHOLD_CHOICES}."
            raise Invalid(f"{quote(value)} is not a finite number or a search", remedy)
        return _NAMED[value.strip()]
    return parse_number(value)


def _threshold_as_written(threshold: float | Search) -> Any:
    if isinstance(threshold, Search):
        return str(threshold)
    return threshold


def _version(value: Any) -> str:
    text = parse_text(value)
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){0,2}", text):
        raise Invalid(f"{quote(text)} is not a version", "Write MAJOR.MINOR.PATCH, such as 1.0.0.")
    numbers = [int(part) for part in text.split(".")]
    major, minor, patch = [*numbers, 0, 0][:3]
    return f"{major}.{minor}.{patch}"


def _sha256(value: Any) -> str:
    text = parse_text(value)
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise Invalid(
            "a SHA-256 has 64 hexadecimal digits",
            "Paste the block that `evalpolicy fingerprint` prints.",
        )
    return text.lower()


_OBJECTIVE = {
    "type": "string",
    "examples": [metric.name for metric in METRICS if metric.needs_threshold],
}
_SEARCH = {
    "type": "object",
    "properties": {"maximize": _OBJECTIVE, "minimize": _OBJECTIVE, "among": {"enum": ["passing"]}},
    "additionalProperties": False,
}
Threshold = Annotated[
    float | Search,
    *parsed_by(_threshold, {"anyOf": [NUMERIC, {"enum": list(_NAMED)}, _SEARCH]}),
    PlainSerializer(_threshold_as_written),
]
Version = Annotated[str, BeforeValidator(_version), WithJsonSchema({"type": ["string", "number"]})]


class Given(Model):
    """A confusion matrix."""

    tp: Count = Field(description="Positives flagged.")
    fp: Count = Field(description="Negatives flagged.")
    fn: Count = Field(description="Positives not flagged.")
    tn: Count = Field(description="Negatives not flagged.")

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        if not any(count for _, count in self):
            raise Invalid("all four counts are 0", "Give the case at least one row.")
        return self


class PolicyTest(Model):
    """A case for the policy itself, run by `evalpolicy test`."""

    name: Text = Field(description="What the case shows.")
    given: Given | None = Field(None, description="Four counts to judge.")
    data: Text | None = Field(None, description="A file to judge, relative to the policy.")
    expect: Literal["pass", "fail", "inconclusive"] = Field(
        description="The verdict that the case must get."
    )

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if (self.given is None) == (self.data is None):
            raise Invalid(
                "a test has either 'given' or 'data'", "Write given: {tp: 0, fp: 0, fn: 42, tn: 72}"
            )
        return self


class DatasetPin(Model):
    """The rows that the policy must be checked on, as `evalpolicy fingerprint` prints them."""

    columns: Texts = Field(description="The columns that the fingerprint covers.")
    sha256: Annotated[str, BeforeValidator(_sha256), WithJsonSchema(SCALAR)] = Field(
        description="The fingerprint."
    )
