"""Every shape of scores as one: a list for each row, whose items may have names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import Categories
from evalpolicy.io.class_cells.flaws import EMPTY, Flaws, WrongKind
from evalpolicy.io.class_cells.lists import (
    NameLists,
    flattened,
    holds_lists,
    is_none_or_nan,
    lengths_of,
    names_of_column,
    names_of_values,
)
from evalpolicy.io.class_cells.name_text import list_in_text, list_in_value
from evalpolicy.io.class_cells.score_values import (
    ScoreValues,
    end_to_end,
    values_of_column,
    values_of_objects,
)
from evalpolicy.io.nested import decode_json, members_by_key, members_of
from evalpolicy.io.numbers import looks_numeric
from evalpolicy.io.vectors import split_vectors, vector_in
from evalpolicy.labels import label_key
from evalpolicy.words import counted, listing, quote

_ONE_VALUE = "one value, not a score for each class"
_ENTRY_KEYS = (("label", "score"), ("key", "value"))
"""What an item calls its name and its score: in Hugging Face's output, and in an Arrow map."""


@frozen
class ScoreLists:
    """The scores of some rows."""

    lengths: Ints
    values: ScoreValues
    is_named: Bools
    """Whether each row names its scores. The others have them in the order of the classes."""
    names: Categories | None = None
    """That of each value, if any row has names."""


def _from_struct(cells: pl.Series) -> ScoreLists:
    fields = cells.struct.unnest().get_columns()
    by_field = end_to_end([values_of_column(field.alias("")) for field in fields])
    shape = (len(fields), len(cells))
    values = ScoreValues(
        by_field.floats.reshape(shape).T.ravel(),
        by_field.is_no_number.reshape(shape).T.ravel(),
        by_field.narrow_bits,
    )
    codes = np.tile(np.arange(len(fields), dtype=np.int32), len(cells))
    names = Categories([field.name.strip() for field in fields], codes)
    return ScoreLists(np.full(len(cells), len(fields)), values, np.ones(len(cells), bool), names)


def _from_entries(lengths: Ints, entries: pl.Series) -> ScoreLists:
    fields = entries.struct.unnest().get_columns()
    keys = [label_key(field.name) for field in fields]
    for name_key, score_key in _ENTRY_KEYS:
        if keys.count(name_key) == 1 and keys.count(score_key) == 1:
            names = names_of_column(fields[keys.index(name_key)].alias(""))
            values = values_of_column(fields[keys.index(score_key)].alias(""))
            return ScoreLists(lengths, values, np.ones(len(lengths), bool), names)
    raise WrongKind(
        f"lists items with the fields {listing(quote(field.name) for field in fields)}",
        "Give each item one label and one score.",
    )


def _from_lists(cells: pl.Series) -> ScoreLists:
    lengths, items = flattened(cells)
    if items.dtype == pl.Struct:
        return _from_entries(lengths, items)
    return ScoreLists(lengths, values_of_column(items), np.zeros(len(cells), bool))


class _Cell(NamedTuple):
    """The scores of one Python value."""

    values: Sequence[Any] = ()
    names: Sequence[Any] | None = None
    flaw: str = ""


def _pair_of(entry: Any) -> tuple[Any, Any] | None:
    """An item's name and score. pandas gives the items of a map as tuples."""
    if isinstance(entry, tuple) and len(entry) == 2:
        return entry
    members = members_by_key(entry)
    for name_key, score_key in _ENTRY_KEYS:
        names = members.get(name_key, ())
        scores = members.get(score_key, ())
        if len(names) == 1 and len(scores) == 1:
            return names[0][1], scores[0][1]
    return None


def _named(pairs: Iterable[tuple[Any, Any]]) -> _Cell:
    pairs = list(pairs)
    return _Cell([value for _, value in pairs], [name for name, _ in pairs])


def _split_list(items: list[Any]) -> _Cell:
    if not items:
        return _Cell(names=[])
    if not isinstance(items[0], tuple) and members_of(items[0]) is None:
        return _Cell(items)
    pairs = list(map(_pair_of, items))
    if None in pairs:
        return _Cell(flaw="an item without one label and one score")
    return _named(filter(None, pairs))


def _split_text(text: str) -> _Cell:
    text = text.strip()
    if not text:
        return _Cell(flaw=EMPTY)
    if looks_numeric(text):
        return _Cell(flaw=_ONE_VALUE)
    try:
        value = decode_json(text)
    except (ValueError, RecursionError):
        value = vector_in(text)
        if value is None:
            return _Cell(flaw="text that is no JSON list or mapping, nor a whole vector")
    return _split(value)


def _split(value: Any) -> _Cell:
    if isinstance(value, str):
        return _split_text(value)
    if type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind == "f":
        return _Cell(value)  # type: ignore[arg-type]
    members = members_of(value)
    if members is not None:
        return _named(members)
    items = list_in_value(value)
    if items is not None:
        return _split_list(items)
    if is_none_or_nan(value):
        return _Cell(flaw=EMPTY)
    return _Cell(flaw=_ONE_VALUE)


def _values_of(lists: list[Any]) -> ScoreValues:
    filled = [each for each in lists if len(each)]
    if set(map(type, filled)) == {np.ndarray} and len({each.dtype for each in filled}) == 1:
        return values_of_column(pl.Series(np.concatenate(filled)))
    return values_of_objects(list(chain.from_iterable(filled)))


def _from_values(values: list[Any], flaws: Flaws) -> ScoreLists:
    cells = list(map(_split, values))
    for flaw in {cell.flaw for cell in cells} - {""}:
        flaws.note(np.array([cell.flaw == flaw for cell in cells]), flaw)
    lists = [cell.values for cell in cells]
    is_named = np.array([cell.names is not None for cell in cells], bool)
    names = None
    if is_named.any():
        names = names_of_values(
            chain.from_iterable(cell.names or [""] * len(cell.values) for cell in cells)
        )
    return ScoreLists(lengths_of(lists), _values_of(lists), is_named, names)


def score_lists(cells: pl.Series, flaws: Flaws) -> ScoreLists:
    """Cells of any shape, with a flaw for each that holds no list or mapping."""
    if cells.dtype == pl.String and not (vectors := split_vectors(cells)).has_nulls():
        return _from_lists(vectors.cast(pl.List(pl.Float64), strict=False))
    if cells.dtype in (pl.Object, pl.String, pl.Categorical, pl.Enum, pl.Null):
        return _from_values(cells.to_list(), flaws)
    if cells.has_nulls():
        flaws.note(cells.is_null().to_numpy(), EMPTY)
    if cells.dtype == pl.Map:
        return _from_lists(cells.map.entries())
    if cells.dtype == pl.Struct:
        return _from_struct(cells)
    if holds_lists(cells):
        return _from_lists(cells)
    raise WrongKind(
        f"holds {_ONE_VALUE}: its type is {cells.dtype.base_type()}",
        "Give it a list or a mapping a row, or name a pattern of columns such as 'p_{class}'. "
        "The one score of a positive class goes under score.",
    )


def _names_in(value: Any) -> list[Any]:
    if isinstance(value, str):
        return list_in_text(value.strip()) or []
    return list_in_value(value) or []


def with_names(lists: ScoreLists, cells: pl.Series, flaws: Flaws) -> ScoreLists:
    """Lists of scores, named by the parallel lists in some other cells."""
    if holds_lists(cells):
        given = NameLists.of_column(cells)
    else:
        given = NameLists.of_values(list(map(_names_in, cells.to_list())))
    flaws.note(lists.is_named & (lists.lengths > 0), "scores with names, beside a list of names")
    is_paired = lists.lengths == given.lengths
    unpaired = np.flatnonzero(~is_paired)
    base = int(given.lengths.max(initial=0)) + 1

    def word(both_lengths: int) -> str:
        scores, names = divmod(both_lengths, base)
        return f"{counted(scores, 'score')} for {counted(names, 'name')}"

    flaws.note_each(unpaired, (lists.lengths * base + given.lengths)[unpaired], word)
    codes = np.zeros(len(lists.values.floats), np.int32)
    codes[is_paired.repeat(lists.lengths)] = given.names.codes[is_paired.repeat(given.lengths)]
    names = Categories(given.names.texts or [""], codes)
    return replace(lists, is_named=np.ones(len(cells), bool), names=names)
