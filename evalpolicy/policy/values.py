"""The scalar types of a policy. YAML gives text, and these say what the text means."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import CoreSchema, core_schema

from evalpolicy.labels import label_key
from evalpolicy.words import quote

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?(?: ?%)?"
STRING = {"type": "string"}
SCALAR = {"type": ["string", "number", "boolean"]}
SCALAR_OR_NULL = {"type": [*SCALAR["type"], "null"]}
NUMERIC = {"anyOf": [{"type": "number"}, {"type": "string", "pattern": f"^{NUMBER}$"}]}


class Invalid(ValueError):
    """A fault in one value. `at` leads from that value to the key that is to blame."""

    def __init__(self, message: str, remedy: str = "", at: str | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.at = at


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Make a fault that is raised in the block point at a key."""
    try:
        yield
    except Invalid as fault:
        fault.at = key
        raise


class Model(BaseModel):
    """The base of every part of a policy: frozen, and with no unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=False,
        defer_build=True,
        serialize_by_alias=True,
    )


def as_list(value: Any) -> list[Any]:
    """The items of a key that takes one value or a list of them."""
    if isinstance(value, list):
        return value
    return [value]


def at_least_one(value: Any) -> list[Any]:
    """The same, where an empty list is a fault."""
    if value == []:
        raise Invalid("the list is empty", "Name at least one value.")
    return as_list(value)


def parse_number(text: Any) -> float:
    """A finite number, written plainly or as a percentage."""
    if not isinstance(text, str):
        raise Invalid("expected a number", "Write a number such as 0.95 or 95%.")
    text = text.strip().replace("−", "-")
    if not re.fullmatch(NUMBER, text):
        remedy = "Write a number such as 0.95 or 95%."
        if re.fullmatch(r"[+-]?\d+,\d+ ?%?", text):
            remedy = "Use a decimal point and no thousands separator."
        raise Invalid(f"{quote(text)} is not a finite number", remedy)
    if text.endswith("%"):
        number = float(Decimal(text.rstrip(" %")).scaleb(-2))
    else:
        number = float(text)
    if not math.isfinite(number):
        raise Invalid(f"{quote(text)} is not a finite number", "Write a smaller one.")
    return number


def parse_fraction(text: Any) -> float:
    """A number above 0 and below 1."""
    number = parse_number(text)
    if not 0 < number < 1:
        raise Invalid(f"{quote(text)} is not between 0 and 1", "Write a share such as 0.01 or 1%.")
    return number


def parse_count(text: Any) -> int:
    """A whole number, 0 or more."""
    number = parse_number(text)
    if not 0 <= number < 2**53 or not number.is_integer() or "%" in text:
        raise Invalid(f"{quote(text)} is not a count", "Write a whole number, 0 or more.")
    return int(number)


def parse_date(text: Any) -> date:
    """A date in ISO 8601 form."""
    try:
        return date.fromisoformat(str(text).strip())
    except ValueError:
        raise Invalid(f"{quote(str(text))} is not a date", "Write it as YYYY-MM-DD.") from None


def parse_text(text: Any) -> str:
    """One value that is not blank, without the spaces around it."""
    if not isinstance(text, str) or not label_key(text):
        raise Invalid(
            "expected text",
            "Write one value, in quotes if it is 'null' or holds ': ', ',' or brackets.",
        )
    return text.strip()


def parse_text_or_missing(value: Any) -> str:
    """A value of a column. Empty text stands for a missing one."""
    if value in (None, ""):
        return ""
    return parse_text(value)


def parse_texts(value: Any) -> tuple[str, ...]:
    """One value or a list of them. Several spellings of one label count once."""
    texts = map(parse_text, at_least_one(value))
    return tuple({label_key(text): text for text in texts}.values())


def refuse_repeats(names: Any, key_of: Callable[[str], str] = label_key) -> None:
    """Refuse a list, or the keys of a mapping, that spells one name twice."""
    if not isinstance(names, list | dict):
        return
    seen: dict[str, str] = {}
    for name in names:
        if key_of(name) in seen:
            message = f"{quote(seen[key_of(name)])} and {quote(name)} are one name"
            raise Invalid(message, "Keep one. Case, and zeros after a decimal point, do not count.")
        seen[key_of(name)] = name


@dataclass(eq=False, repr=False)
class ParsedBy:
    """The annotation of a field that a function of ours reads.

    It does the work of pydantic's `PlainValidator`, `WithJsonSchema` and `PlainSerializer`. Those
    also build a schema of the field's type, which nothing uses and every run would wait for.
    """

    parse: Callable[[Any], Any]
    schema: dict[str, Any]
    """The JSON Schema that describes it to editors."""
    write: Callable[[Any], Any] | None = None
    """What turns it back into plain values, if it is not one."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        serialization = None
        if self.write is not None:
            serialization = core_schema.plain_serializer_function_ser_schema(self.write)
        return core_schema.no_info_plain_validator_function(self.parse, serialization=serialization)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return deepcopy(self.schema)


def one_or_many(schema: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of one value that fits `schema`, or a list of them."""
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def object_of(keys: Iterable[str], schema: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of a mapping that has only these keys, whose values all fit `schema`."""
    return {
        "type": "object",
        "properties": dict.fromkeys(keys, schema),
        "additionalProperties": False,
    }


Text = Annotated[str, ParsedBy(parse_text, SCALAR)]
Texts = Annotated[tuple[str, ...], ParsedBy(parse_texts, one_or_many(SCALAR))]
Number = Annotated[float, ParsedBy(parse_number, NUMERIC)]
Fraction = Annotated[float, ParsedBy(parse_fraction, NUMERIC)]
Count = Annotated[int, ParsedBy(parse_count, {"type": "integer"})]
Date = Annotated[date, ParsedBy(parse_date, {"format": "date", "type": "string"})]
