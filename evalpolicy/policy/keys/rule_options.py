"""The options of a rule that have a syntax of their own: which groups to skip, and the confidence."""

from typing import Annotated, Any, Literal

from evalpolicy.frozen import frozen
from evalpolicy.policy.values import (
    NUMERIC,
    Invalid,
    ParsedBy,
    object_of,
    parse_count,
    parse_fraction,
    parse_number,
    parse_text,
)
from evalpolicy.words import exact, percentage, quote

_MOST_CONFIDENCE = 0.9999


@frozen
class Skip:
    """The size under which a group is skipped."""

    unit: Literal["rows", "share", "positives", "negatives"]
    size: float

    def __str__(self) -> str:
        if self.unit == "share":
            return f"{percentage(self.size)} of rows"
        return f"{exact(self.size)} {self.unit}"


def _parse_skip(value: Any) -> Skip:
    if isinstance(value, str):
        if "%" in value:
            return Skip("share", parse_fraction(value))
        return Skip("rows", parse_count(value))
    for unit in ("positives", "negatives"):
        if isinstance(value, dict) and list(value) == [unit]:
            return Skip(unit, parse_count(value[unit]))
    raise Invalid("expected a group size", "Write 30, 2%, {positives: 10} or {negatives: 10}.")


def _parse_share_of_rows(value: Any) -> float:
    share = parse_number(value)
    if not 0 <= share <= 1:
        raise Invalid(f"{quote(value)} is not a share", "Write one from 0% to 100%, such as 80%.")
    return share


@frozen
class Confidence:
    """The confidence level of a rule's bounds."""

    level: float
    two_sided: bool = False

    @property
    def alpha(self) -> float:
        """How often each end may be wrong."""
        error_rate = 1 - self.level
        if self.two_sided:
            error_rate /= 2
        return round(error_rate, 15)

    def __str__(self) -> str:
        if self.two_sided:
            return f"{percentage(self.level)} two-sided"
        return percentage(self.level)


def is_higher(level: Confidence | None, other: Confidence | None) -> bool:
    """Whether one end may be wrong less often at a level than at another. None is the lowest."""
    if level is None:
        return False
    return other is None or level.alpha < other.alpha


def says_none(value: Any) -> bool:
    """Whether a value is the word `none`. An empty value and a null are not."""
    return isinstance(value, str) and value.strip().lower() == "none"


def _parse_confidence(value: Any) -> Confidence:
    if not isinstance(value, str) or not value.strip():
        raise Invalid("expected a confidence level", "Write 95%, or 95% two-sided.")
    if says_none(value):
        raise Invalid(
            "only a rule can say confidence: none",
            "Remove it here. A level that a parent sets still binds.",
        )
    text = parse_text(value).lower()
    level = parse_number(text.removesuffix("two-sided").removesuffix("one-sided"))
    if not 0.5 < level <= _MOST_CONFIDENCE:
        raise Invalid(
            "confidence lies above 50% and at most at 99.99%", "Write 95%, or 95% two-sided."
        )
    return Confidence(level, two_sided=text.endswith("two-sided"))


def _parse_rule_confidence(value: Any) -> Confidence | None:
    if says_none(value):
        return None
    return _parse_confidence(value)


_CONFIDENCE_SCHEMA = {"type": ["string", "number"], "examples": ["95%"]}
_RULE_CONFIDENCE_SCHEMA = _CONFIDENCE_SCHEMA | {"examples": ["95%", "none"]}
_SKIP_SCHEMA = {"anyOf": [NUMERIC, object_of(["positives", "negatives"], {"type": "integer"})]}

SkipText = Annotated[Skip, ParsedBy(_parse_skip, _SKIP_SCHEMA, write=str)]
ShareOfRows = Annotated[float, ParsedBy(_parse_share_of_rows, NUMERIC)]
ConfidenceText = Annotated[Confidence, ParsedBy(_parse_confidence, _CONFIDENCE_SCHEMA, write=str)]
ConfidenceTextOrNone = Annotated[
    Confidence, ParsedBy(_parse_rule_confidence, _RULE_CONFIDENCE_SCHEMA, write=str)
]
