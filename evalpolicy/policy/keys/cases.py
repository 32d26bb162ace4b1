"""The cases with which a policy tests itself."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from evalpolicy.policy.values import SCALAR, Count, Invalid, Model, ParsedBy, Text, parse_texts


class Given(Model):
    """A confusion matrix."""

    tp: Count = Field(description="Positives flagged.")
    fp: Count = Field(description="Negatives flagged.")
    fn: Count = Field(description="Positives not flagged.")
    tn: Count = Field(description="Negatives not flagged.")
    undecided_positives: Count = Field(0, description="Positives with no decision, not in fn.")
    undecided_negatives: Count = Field(0, description="Negatives with no decision, not in tn.")

    @property
    def undecided(self) -> int:
        """The rows with no decision."""
        return self.undecided_positives + self.undecided_negatives

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        if not any(count for _, count in self):
            raise Invalid("all four counts are 0", "Give the case at least one row.")
        return self


def _parse_classes(value: Any) -> tuple[str, ...]:
    if value == []:
        return ()
    return parse_texts(value)


_Classes = Annotated[
    tuple[str, ...],
    ParsedBy(_parse_classes, {"anyOf": [SCALAR, {"type": "array", "items": SCALAR}]}),
]


class GivenCell(Model):
    """Some rows of a policy with `classes`. Under `multi_label`, `is` and `said` are lists."""

    truth: _Classes = Field(alias="is", description="Their true class.")
    said: _Classes | None = Field(description="The answer that they got, or null if undecided.")
    rows: Count = Field(description="How many they are.")


def _kind_of_given(value: Any) -> str:
    return "<cells>" if isinstance(value, list | tuple) else "<counts>"


_AnyGiven = Annotated[
    Annotated[Given, Tag("<counts>")] | Annotated[tuple[GivenCell, ...], Tag("<cells>")],
    Discriminator(_kind_of_given),
]


class PolicyTest(Model):
    """A case for the policy itself, run by `evalpolicy test`."""

    name: Text = Field(description="What the case shows.")
    given: _AnyGiven | None = Field(
        None, description="Four counts to judge, or with classes a list of {is, said, rows}."
    )
    data: Text | None = Field(None, description="A file to judge, relative to the policy.")
    labels: Text | None = Field(None, description="A file with the true labels of `data`.")
    reference: Text | None = Field(None, description="The reference that `data` is compared with.")
    expect: Literal["pass", "fail", "inconclusive"] = Field(
        description="The verdict that the case must get."
    )

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if (self.given is None) == (self.data is None):
            raise Invalid(
                "a test has either 'given' or 'data'", "Write given: {tp: 0, fp: 0, fn: 42, tn: 72}"
            )
        for key in ("labels", "reference"):
            if getattr(self, key) and not self.data:
                raise Invalid(f"{key} goes with 'data'", "Remove it.", at=key)
        return self
