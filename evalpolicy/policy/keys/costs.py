"""What each outcome costs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from evalpolicy.labels import label_key
from evalpolicy.policy.values import (
    NUMERIC,
    Invalid,
    Model,
    Number,
    ParsedBy,
    Text,
    parse_number,
    refuse_repeats,
)
from evalpolicy.words import exact

COST_KEYS = {
    "tp": "true_positive",
    "fp": "false_positive",
    "fn": "false_negative",
    "tn": "true_negative",
}


LOSSES_ARE_POSITIVE = "Write losses as positive numbers and gains as negative."


class Cost(Model):
    """column × times + plus, or under `multi_label` a number for each class."""

    column: Text | None = Field(None, description="The column that the cost varies with.")
    times: Number = Field(1, description="What the column is multiplied by.")
    plus: Number = Field(0, description="What is added for every row.")
    per: Literal["class"] | None = Field(None, description="class: each has its own cost.")
    values: dict[Text, Number] = Field({}, description="The cost of some classes.")
    default: Number | None = Field(None, description="The cost of the other classes.")

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            parse_number(value)
            return {"plus": value}
        if value.keys() & {"per", "values", "default"}:
            if not {"per", "values"} <= value.keys() or value.keys() & {"column", "times", "plus"}:
                raise Invalid(
                    "a cost for each class has per, values and perhaps default",
                    "Write {per: class, values: {threat: 20}, default: 1}.",
                )
            refuse_repeats(value["values"])
        elif not value.get("column"):
            raise Invalid(
                "a cost that varies by row names its column", "Write a number, or {column: amount}."
            )
        return value

    def __hash__(self) -> int:
        return hash((self.column, self.times, self.plus, self.per, self.default))

    @property
    def varies(self) -> bool:
        """Whether it depends on a column or on the class."""
        return bool(self.column or self.per)

    @property
    def constants(self) -> list[float]:
        """Each number that it adds to a row of some class."""
        if self.per is None:
            return [self.plus]
        return [cost for cost in (*self.values.values(), self.default) if cost is not None]

    @cached_property
    def values_by_key(self) -> dict[str, float]:
        """`values`, by the key of each class."""
        return {label_key(name): cost for name, cost in self.values.items()}

    def of_class(self, name: str) -> float | None:
        """A class's cost under `per`. None if it has no value and there is no default."""
        return self.values_by_key.get(label_key(name), self.default)

    def __str__(self) -> str:
        if self.per:
            parts = [f"{exact(cost)} for {name}" for name, cost in self.values.items()]
            if self.default is not None:
                parts.append(f"{exact(self.default)} for any other class")
            return ", ".join(parts)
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

    undecided: Cost | None = Field(
        None, description="What an undecided row costs, on top of the right answer's cost."
    )

    @property
    def all(self) -> list[Cost]:
        """Those of the four cells, and that of an undecided row if it has one."""
        return [cost for cost in (*self.by_cell.values(), self.undecided) if cost is not None]

    @property
    def by_cell(self) -> dict[str, Cost]:
        """The cost of each cell of the confusion matrix: tp, fp, fn and tn."""
        return {cell: getattr(self, key) for cell, key in COST_KEYS.items()}

    @property
    def vary(self) -> bool:
        """Whether any cost depends on a column or on the class."""
        return any(cost.varies for cost in self.all)

    @model_validator(mode="after")
    def _errors_cost_more(self) -> Self:
        if self.undecided is not None and not self.undecided.varies and self.undecided.plus < 0:
            raise Invalid(
                "an undecided row costs less than zero", LOSSES_ARE_POSITIVE, at="undecided"
            )
        check_errors_cost_more(
            {cell: cost.plus for cell, cost in self.by_cell.items() if not cost.varies}
        )
        return self


def check_errors_cost_more(constants: Mapping[str, float]) -> None:
    """Refuse costs under which being right gains nothing. Those that vary by row are left out,
    since they can only be compared on the data.
    """
    an_error_costs_more = len(constants) < len(COST_KEYS)
    for wrong, right in (("fn", "tp"), ("fp", "tn")):
        if wrong not in constants or right not in constants:
            continue
        if constants[wrong] < constants[right]:
            message = f"a {COST_KEYS[wrong]} is cheaper than a {COST_KEYS[right]}, the right answer"
            raise Invalid(message, LOSSES_ARE_POSITIVE, at=COST_KEYS[wrong])
        if constants[wrong] > constants[right]:
            an_error_costs_more = True
    if not an_error_costs_more:
        raise Invalid("no error costs anything", "Make false_negative or false_positive cost more.")


def _parse_constant_cost(value: Any) -> float:
    if isinstance(value, dict) and "column" in value:
        raise Invalid(
            "with one class a row, a cost cannot come from a column",
            "Write a number. To price the errors on one class by row, make it the positive_class.",
        )
    return parse_number(value)


_ConstantCost = Annotated[float, ParsedBy(_parse_constant_cost, NUMERIC)]


class CostException(Model):
    """The cost of one answer on one class. With only `is` or `said`, it is that of wrong answers."""

    truth: Text | None = Field(None, alias="is", description="The true class.")
    said: Text | None = Field(None, description="The answer.")
    cost: _ConstantCost = Field(description="What such a row costs.")

    @model_validator(mode="after")
    def _names_a_class(self) -> Self:
        if self.truth is None and self.said is None:
            raise Invalid(
                "an exception has 'is', 'said' or both", "Write {is: fraud, said: other, cost: 50}."
            )
        return self

    def __str__(self) -> str:
        if self.said is None:
            return f"{exact(self.cost)} for any wrong answer on {self.truth}"
        if self.truth is None:
            return f"{exact(self.cost)} for wrongly saying {self.said}"
        return f"{exact(self.cost)} for saying {self.said} on {self.truth}"


class MatrixCosts(Model):
    """What each answer costs on each class. A right one costs 0 unless an exception names it."""

    error: _ConstantCost = Field(description="The cost of any wrong answer.")
    exceptions: tuple[CostException, ...] = Field(
        (), alias="except", description="Other costs. The first that matches a row counts."
    )

    undecided: _ConstantCost | None = Field(
        None, description="What an undecided row costs, on top of the right answer's cost."
    )

    @model_validator(mode="after")
    def _errors_cost_something(self) -> Self:
        if self.undecided is not None and self.undecided < 0:
            raise Invalid(
                "an undecided row costs less than zero", LOSSES_ARE_POSITIVE, at="undecided"
            )
        of_errors = [self.error]
        of_right_answers = [0.0]
        for exception in self.exceptions:
            if label_key(exception.truth or "") == label_key(exception.said or ""):
                of_right_answers.append(exception.cost)
            else:
                of_errors.append(exception.cost)
        if min(of_errors) < 0:
            raise Invalid("a wrong answer costs less than zero", LOSSES_ARE_POSITIVE)
        if max(of_errors) <= min(of_right_answers):
            raise Invalid("no error costs anything", "Write error: 1")
        return self


def _kind_of_costs(value: Any) -> str:
    if isinstance(value, dict):
        is_matrix = bool(value.keys() & {"error", "except"})
    else:
        is_matrix = isinstance(value, MatrixCosts)
    return "<matrix>" if is_matrix else "<cells>"


AnyCosts = Annotated[
    Annotated[Costs, Tag("<cells>")] | Annotated[MatrixCosts, Tag("<matrix>")],
    Discriminator(_kind_of_costs),
]
