"""The lists of labels that have rules of their own: `classes` and `undecided`."""

from typing import Annotated, Any

from evalpolicy.labels import label_key
from evalpolicy.policy.values import (
    SCALAR,
    Invalid,
    ParsedBy,
    as_list,
    one_or_many,
    parse_texts,
    refuse_repeats,
)

MOST_CLASSES = 30_000


def _parse_classes(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise Invalid("classes is a list", "Write, for example: classes: [billing, bug, other]")
    if len(value) > MOST_CLASSES:
        raise Invalid(f"a policy has at most {MOST_CLASSES:,} classes", "Judge coarser classes.")
    classes = parse_texts(value)
    refuse_repeats(value)
    return classes


Classes = Annotated[
    tuple[str, ...], ParsedBy(_parse_classes, {"type": "array", "items": SCALAR, "minItems": 1})
]


def _parse_no_answers(value: Any) -> tuple[str, ...]:
    values = as_list(value)
    if not values or not all(each is None or isinstance(each, str) for each in values):
        raise Invalid("expected the values that mean no answer", 'Write undecided: [unsure, ""]')
    texts = [(each or "").strip() for each in values]
    return tuple({label_key(text): text for text in texts}.values())


NoAnswers = Annotated[
    tuple[str, ...], ParsedBy(_parse_no_answers, one_or_many({"anyOf": [SCALAR, {"type": "null"}]}))
]
