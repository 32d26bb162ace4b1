"""The fingerprint of the judged rows. Users store it, so docs/pinning.md fixes its format."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing
from dataclasses import replace
from functools import partial

import polars as pl

from evalpolicy.data.cells import Cells
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.schema import Schema
from evalpolicy.data.sorted_lines import sorted_by_line
from evalpolicy.data.validation.validate import Validated, identity_text
from evalpolicy.errors import DataError, Problem
from evalpolicy.io.categories import categories_of
from evalpolicy.io.columns import Tags
from evalpolicy.io.dates.standard_text import standard_text
from evalpolicy.io.numbers import widen
from evalpolicy.labels import WORD_OF_LETTER, label_key
from evalpolicy.policy.keys.identity import DatasetPin
from evalpolicy.words import listing, quote

_FRACTION = re.compile(r"[+-]?[0-9]+\.[0-9]+")
_Spelling = Callable[[Cells, Schema, str], pl.Series]
"""Gives a batch's cells of one column, by its key, as the text that is hashed."""


def _bits(numbers: pl.Series) -> pl.Series:
    """A float's bits, since how a library prints it may change. Adding 0 makes -0 and 0 one."""
    return pl.Series((widen(numbers).to_numpy() + 0.0).view("int64")).cast(pl.String)


def _marked_if_fraction(value: str) -> str:
    """The mark keeps format 1, which takes 4.10 for 4.1, from ever matching a newer pin of such
    values.
    """
    if _FRACTION.fullmatch(value):
        return f"={value}"
    return value


def _spell_tags(numbers: pl.Series, tags: Tags) -> pl.Series:
    """Each class's key after its length, in the order of the keys rather than of the policy."""
    keys = pl.Series([label_key(name) for name in tags.classes])
    spellings = keys.str.len_bytes().cast(pl.String) + ":" + keys
    spelt = pl.element().replace_strict(pl.int_range(len(keys), eager=True), spellings)
    return numbers.list.eval(spelt).list.sort().list.join("")


def _spell(cells: Cells, schema: Schema, key: str) -> pl.Series:
    column = cells.column(key)
    if key in schema.amount_keys:
        return _bits(column.numbers)
    if isinstance(column.spec.holds, Tags):
        return _spell_tags(column.numbers, column.spec.holds)
    for role in schema.identifying_roles:
        if key == schema.role_keys[role]:
            return identity_text(cells, schema, role)
    if column.spec.as_dates and not column.spec.grouping:
        return standard_text(column.moments()).fill_null("")
    if column.spec.as_numbers and not column.spec.grouping:
        categories = categories_of(column.numbers)
    else:
        categories = column.categories
    if key == schema.role_keys.get("label"):
        texts = ["" if label in schema.missing_labels else label for label in categories.labels]
    elif column.spec.grouping:
        texts = [_marked_if_fraction(value) for value in column.value_keys]
    else:
        texts = [column.spec.key_of(text) for text in categories.texts]
    return pl.Series(texts, dtype=pl.String).gather(categories.codes)


def _spell_dates_as_text(cells: Cells, schema: Schema, key: str) -> pl.Series:
    """As under a policy that reads no dates, such as the parent that made the pin."""
    column = cells.column(key)
    is_identity = key in (schema.role_keys[role] for role in schema.identifying_roles)
    if column.spec.grouping or is_identity or not column.spec.as_dates:
        return _spell(cells, schema, key)
    return pl.Series(column.value_keys, dtype=pl.String).gather(column.categories.codes)


def _spell_letters_as_written(keys: Set[str], cells: Cells, schema: Schema, key: str) -> pl.Series:
    """As under a policy that does not take t for true in some columns."""
    texts = _spell(cells, schema, key)
    if key not in keys:
        return texts
    as_written = categories_of(cells.column(key).raw.cells)
    labels = pl.Series(as_written.labels, dtype=pl.String).gather(as_written.codes)
    return labels.zip_with(labels.is_in(list(WORD_OF_LETTER)), texts)


def _spell_in_format_1(cells: Cells, schema: Schema, key: str) -> pl.Series:
    """Format 1 spelt times and floats as each file did, took 4.10 for 4.1, and None for a class."""
    if key in schema.amount_keys:
        return _bits(cells.column(key).numbers)
    stored = cells.column(key).raw.cells
    if stored.dtype == pl.Float16:
        stored = stored.cast(pl.Float64)
    if stored.dtype.is_float():
        text = stored.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    else:
        text = stored.cast(pl.String).str.strip_chars()
    if key == schema.role_keys.get("id"):
        return text
    if key == schema.role_keys.get("cluster"):
        return text.str.to_lowercase()
    text = text.fill_null("")
    keys = {value: label_key(value) for value in text.unique()}
    if key == schema.role_keys.get("label"):
        missing = schema.missing_labels - {"none"}
        keys |= {value: "" for value, label in keys.items() if label in missing}
    return text.replace(keys)


def _count_lines(
    schema: Schema, columns: Sequence[str], spell: _Spelling, validated: Validated
) -> pl.DataFrame:
    """Each `line` of a batch, with the number of `rows` that it stands for."""
    texts = {
        str(number): spell(validated.cells, schema, label_key(name))
        for number, name in enumerate(columns)
    }
    line = pl.concat_str(pl.format("{}:{}", pl.col(name).str.len_bytes(), name) for name in texts)
    lines = pl.DataFrame(texts).select(line=line)
    if schema.role_keys.get("id") in set(map(label_key, columns)):
        # Lines with an id differ, so counting them would not make them fewer.
        return lines.with_columns(rows=pl.lit(1, pl.Int64))
    return lines.group_by("line").agg(rows=pl.len().cast(pl.Int64))


def _hashed_text(lines: pl.DataFrame) -> bytes:
    """Each distinct one of some sorted lines, with how often it occurs."""
    if (lines["line"] == lines["line"].shift()).any():
        lines = lines.group_by("line", maintain_order=True).sum()
    text: str = lines.select(pl.format("{} {}\n", "line", "rows").str.join("")).item()
    return text.encode()


def _digest(dataset: Dataset, schema: Schema, columns: Sequence[str], spell: _Spelling) -> str:
    counts = dataset.map_cells(partial(_count_lines, schema, columns, spell), schema=schema)
    digest = hashlib.sha256()
    with closing(sorted_by_line(counts, dataset.limits)) as ranges:
        for lines in ranges:
            digest.update(_hashed_text(lines))
    return digest.hexdigest()


def fingerprint(dataset: Dataset, columns: Sequence[str]) -> str:
    """The SHA-256 of some columns of the judged rows, whatever their order and format."""
    return _digest(dataset, dataset.schema, columns, _spell)


def _fingerprint_in_format_1(dataset: Dataset, columns: Sequence[str]) -> str:
    specs = {
        key: replace(spec, told_apart=frozenset()) for key, spec in dataset.schema.columns.items()
    }
    return _digest(
        dataset, replace(dataset.schema, settled_columns=specs), columns, _spell_in_format_1
    )


def _other_spellings(schema: Schema, columns: Sequence[str]) -> Iterator[_Spelling]:
    """Those of a policy that says less about some columns, as the one that made the pin may have."""
    specs = {key: schema.columns[key] for key in map(label_key, columns)}
    if any(spec.as_dates for spec in specs.values()):
        yield _spell_dates_as_text
    with_letters = frozenset(key for key, spec in specs.items() if spec.letters_are_booleans)
    for keys in {with_letters, with_letters.difference(schema.label_keys)}:
        if keys:
            yield partial(_spell_letters_as_written, keys)


def check_fingerprint(dataset: Dataset, pin: DatasetPin) -> None:
    """Refuse rows other than those that the policy pins."""
    found = fingerprint(dataset, pin.columns)
    if pin.sha256 == found:
        return
    for spell in _other_spellings(dataset.schema, pin.columns):
        if pin.sha256 == _digest(dataset, dataset.schema, pin.columns, spell):
            return
    could_be_in_format_1 = not dataset.policy.has_classes
    if could_be_in_format_1 and pin.sha256 == _fingerprint_in_format_1(dataset, pin.columns):
        return
    message = (
        f"{dataset.name} is not the dataset that the policy pins: "
        f"its {int(dataset.profile.rows):,} rows of "
        f"{listing(map(quote, pin.columns))} have the fingerprint {found[:12]}, "
        f"not {pin.sha256[:12]}"
    )
    remedy = (
        "Judge the pinned rows. If the change is meant, "
        "paste the output of `evalpolicy fingerprint`."
    )
    raise DataError(Problem(message, remedy))
