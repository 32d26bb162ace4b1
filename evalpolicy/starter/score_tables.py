"""The places that hold a score for each class: patterns of columns, lists, and mappings."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.columns import CLASS_PLACEHOLDER
from evalpolicy.starter import names
from evalpolicy.starter.agreement import is_one_to_one
from evalpolicy.starter.columns import SampledColumn, are_probabilities

_SUM_TOLERANCE = 0.02
_SAME_MODEL = 0.99
"""The share of the rows in which a model's logits and its rounded probabilities pick one class."""
_MOST_LENGTH_A_CLASS = 2
"""A list with more items than this for each class of the labels is an embedding."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreTable:
    """A score for each class and sampled row."""

    name: str
    """The pattern or the column, as `scores` and `--scores` take it."""
    scores: Floats
    """By row and class."""
    classes: list[str] | None
    """None for lists that do not name their classes."""
    paths: list[str] | None = None
    """How `score` would name that of each class, if it can."""
    names_column: str | None = None

    @cached_property
    def keys(self) -> list[str]:
        """Those of its classes."""
        return list(map(label_key, self.classes or ()))

    @cached_property
    def sums_to_one(self) -> bool:
        """Whether each row holds probabilities of classes that exclude each other."""
        is_off = np.abs(self.scores.sum(axis=1) - 1) > _SUM_TOLERANCE
        return are_probabilities(self.scores) and not is_off.any()

    @property
    def is_an_output(self) -> bool:
        """Whether its name or its sums show that a model wrote it."""
        fixed_part = names.fixed_part(self.name)
        return (
            names.marks_an_output(fixed_part)
            or self.sums_to_one
            or (names.is_a_probability(fixed_part) and are_probabilities(self.scores))
            or names.is_a_logit(fixed_part)
        )

    @property
    def as_written(self) -> Any:
        """The value of `scores`."""
        if self.names_column is None:
            return self.name
        return {"names": self.names_column, "values": self.name}

    @cached_property
    def highest(self) -> list[str]:
        """The key of each row's class with the highest score."""
        return [self.keys[position] for position in self.scores.argmax(axis=1)]

    def gives(self, keys: Sequence[str]) -> bool:
        """Whether the highest score tells some column's value in each row, but for ties from rounding."""
        is_highest = self.scores == self.scores.max(axis=1, keepdims=True)
        untied = np.flatnonzero(is_highest.sum(axis=1) == 1)
        if len(untied) < len(keys) / 2:
            return False
        positions = self.scores.argmax(axis=1)[untied].tolist()
        return is_one_to_one([keys[row] for row in untied.tolist()], positions)

    def in_order_of(self, classes: Sequence[str]) -> "ScoreTable":
        """Lists, with the class that each position is taken for."""
        return replace(self, classes=list(classes))


def _table_of_columns(pattern: str, by_class: dict[str, SampledColumn]) -> ScoreTable:
    """That of some columns of numbers."""
    return ScoreTable(
        name=pattern,
        scores=np.column_stack([column.scores for column in by_class.values()]),
        classes=list(by_class),
        paths=[column.name for column in by_class.values()],
    )


def _matching(pattern: str, columns: Sequence[SampledColumn]) -> dict[str, SampledColumn]:
    """The columns that a pattern fits, by the text that stands for the class."""
    before, _, after = map(re.escape, pattern.partition(CLASS_PLACEHOLDER))
    fits = re.compile(f"{before}(.+){after}", re.IGNORECASE | re.DOTALL).fullmatch
    return {match[1]: column for column in columns if (match := fits(column.name))}


def _patterns_with(spellings: Collection[str], columns: Sequence[SampledColumn]) -> dict[str, None]:
    """Each name that has one class in it, with the placeholder in the class's place."""
    either = "|".join(map(re.escape, sorted(filter(None, spellings), key=len, reverse=True)))
    starts = re.compile(f"(?=({either}))", re.IGNORECASE).finditer
    return {
        column.name[: match.start(1)] + CLASS_PLACEHOLDER + column.name[match.end(1) :]: None
        for column in columns
        for match in starts(column.name)
    }


def _spellings_in_names(key: str, spelling: str) -> list[str]:
    synonyms = {"1": ["true"], "0": ["false"]}
    return [spelling, key, *synonyms.get(key, [])]


def _tables_of_patterns(
    classes: dict[str, str], columns: Sequence[SampledColumn]
) -> Iterator[ScoreTable]:
    numeric = [column for column in columns if column.has_fractions]
    by_name = {column.name.lower(): column for column in columns if column.numbers is not None}
    position_of = {column: position for position, column in enumerate(columns)}
    spellings = [_spellings_in_names(*each) for each in sorted(classes.items())]
    for pattern in _patterns_with(spellings[0], numeric):
        by_class = {}
        for of_class in spellings:
            named = {each: pattern.replace(CLASS_PLACEHOLDER, each).lower() for each in of_class}
            spelling = next((each for each, name in named.items() if name in by_name), None)
            if spelling is None:
                break
            by_class[spelling] = by_name[named[spelling]]
        else:
            by_class = dict(sorted(by_class.items(), key=lambda each: position_of[each[1]]))
            table = _table_of_columns(pattern, by_class)
            if not table.sums_to_one and names.marks_an_output(names.fixed_part(pattern)):
                # The model may score classes that no row has.
                wider = _table_of_columns(pattern, _matching(pattern, numeric) | by_class)
                table = wider if wider.sums_to_one else table
            yield table


def matrix_of(rows: Sequence[Any]) -> Floats | None:
    """Lists of one length as an array. None unless they hold nothing but numbers."""
    matrix = np.array(rows, object)
    if matrix.ndim != 2 or not all(isinstance(each, int | float) for each in matrix[0]):
        return None
    try:
        return matrix.astype(np.float64)
    except (ValueError, TypeError):
        return None


def _as_mapping(cell: Any) -> dict[str, Any]:
    """A dict, or a list of labels and scores, by class. Anything else has none."""
    if isinstance(cell, dict):
        return cell
    if isinstance(cell, list) and all(isinstance(item, dict) and "label" in item for item in cell):
        return {str(item["label"]): item.get("score") for item in cell}
    return {}


def _table_of_mappings(name: str, mappings: list[dict[str, Any]]) -> ScoreTable | None:
    classes = sorted(mappings[0])
    scores = matrix_of([[mapping.get(each) for each in classes] for mapping in mappings])
    if scores is None or len(classes) < 2:
        return None
    return ScoreTable(name=name, scores=scores, classes=classes)


def _names_beside(
    column: SampledColumn, lists_of_text: Sequence[SampledColumn]
) -> SampledColumn | None:
    """The list that names the class of each score, as Vertex and zero-shot pipelines write one."""
    for other in lists_of_text:
        pairs = zip(other.cells, column.cells, strict=True)
        if all(isinstance(named, list) and len(named) == len(scores) for named, scores in pairs):
            return other
    return None


def _table_in(column: SampledColumn, lists_of_text: Sequence[SampledColumn]) -> ScoreTable | None:
    if _as_mapping(column.cells[0]):
        table = _table_of_mappings(column.name, list(map(_as_mapping, column.cells)))
        if table and isinstance(column.first, dict) and not column.was_text:
            return replace(table, paths=[f"{column.name}.{each}" for each in table.classes or ()])
        return table
    scores = matrix_of(column.cells)
    if scores is None or scores.shape[1] < 2 or not (scores % 1 > 0).any():
        return None
    if named := _names_beside(column, lists_of_text):
        mappings = [
            dict(zip(*pair, strict=True)) for pair in zip(named.cells, column.cells, strict=True)
        ]
        table = _table_of_mappings(column.name, mappings)
        return table and replace(table, names_column=named.name)
    paths = [f"{column.name}[{position}]" for position in range(scores.shape[1])]
    return ScoreTable(name=column.name, scores=scores, classes=None, paths=paths)


def _nested_tables(
    classes: Collection[str], columns: Sequence[SampledColumn]
) -> Iterator[ScoreTable]:
    """Those that are one column each, and could score the classes that have these keys."""
    lists_of_text = [
        column
        for column in columns
        if isinstance(column.first, list)
        and all(isinstance(item, str) for item in column.first)
        and set(map(label_key, column.first)) >= set(classes)
    ]
    for column in columns:
        table = _table_in(column, lists_of_text) if column.is_nested else None
        if table is None:
            continue
        if table.classes is None:
            length = table.scores.shape[1]
            could_fit = table.sums_to_one or length <= _MOST_LENGTH_A_CLASS * len(classes)
            if length >= len(classes) and could_fit:
                yield table
        elif set(table.keys) >= set(classes):
            yield table


def score_tables(classes: dict[str, str], columns: Sequence[SampledColumn]) -> list[ScoreTable]:
    """All that could score some classes, whose spellings are given by their keys."""
    nested = list(_nested_tables(classes, columns))
    # The members of a mapping are columns too, and would make the same table again.
    members = {path for table in nested for path in table.paths or ()}
    others = [column for column in columns if column.name not in members]
    return [*_tables_of_patterns(classes, others), *nested]


def likeliest(tables: Sequence[ScoreTable]) -> list[ScoreTable]:
    """Those that are a model's output, without logits beside probabilities, or an earlier model's."""
    outputs = [table for table in tables if table.is_an_output]
    outputs = [each for each in outputs if not names.is_of_an_earlier_model(each.name)] or outputs
    of_probabilities = [table for table in outputs if table.sums_to_one]
    if len(of_probabilities) != 1:
        return outputs
    (table,) = of_probabilities
    answers = table.scores.argmax(axis=1)
    rivals = [
        each for each in outputs if np.mean(each.scores.argmax(axis=1) == answers) < _SAME_MODEL
    ]
    return [table, *rivals]
