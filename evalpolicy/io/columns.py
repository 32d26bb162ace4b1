"""The columns to read, and in what form."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from evalpolicy.arrays import Ints
from evalpolicy.frozen import frozen
from evalpolicy.io.categories import Categories, categories_of
from evalpolicy.io.dates.style import DateStyle
from evalpolicy.io.numbers import NumberFormat
from evalpolicy.labels import WORD_OF_LETTER, folded, label_key, spelling_key, value_key

CLASS_ROLES = ("label", "prediction")
"""Those of the columns that hold classes."""


@frozen
class _OfClasses:
    """What a column holds of the policy's classes."""

    classes: tuple[str, ...]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each class's position in `classes`, by its key."""
        return {label_key(name): number for number, name in enumerate(self.classes)}

    def numbers_of(self, names: Categories) -> Ints:
        """The position of each of some names, or -1 for one that is no class."""
        of_text = np.array([self.numbers.get(label, -1) for label in names.labels], np.int32)
        return np.asarray(of_text[names.codes])


@frozen
class ScoresOfClasses(_OfClasses):
    """A column whose every cell holds a score for each class.

    Its `RawColumn.numbers` is an Array of floats in the order of `classes`. A row that cannot be
    read has NaN there, and says why in `RawColumn.stored`, which is null for the others.
    """

    is_every_class: bool = True
    """Otherwise a cell may score other classes too, and a list that names none has no order."""
    names_key: str | None = None
    """That of a column of lists that names the class of each value. It has `NamesOfScores`."""
    no_answers: frozenset[str] = frozenset()
    """The keys of the words that a cell may hold in place of scores."""


@frozen
class NamesOfScores:
    """A column of lists that only serves to read a `ScoresOfClasses`. A batch does not keep it."""


@frozen
class Tags(_OfClasses):
    """A column whose every cell lists any number of classes.

    Its `RawColumn.numbers` is a List of Int32, with the position in `classes` of each, in order and
    without repeats. A row that cannot be read says why in `RawColumn.stored`, which is null for the
    others.
    """


@frozen
class ColumnSpec:
    """A column that the policy reads."""

    name: str
    """As the policy spells it."""
    role: str
    """What it is to the policy, such as "score", in the words of messages."""
    as_text: bool = False
    as_numbers: bool = False
    as_dates: bool = False
    holds: ScoresOfClasses | NamesOfScores | Tags | None = None
    """Set where a cell has several values. Such a column is read as nothing else."""
    optional: bool = False
    grouping: bool = False
    """Whether its values name groups, or are listed in a filter."""
    examine: bool = False
    """Whether this is the pass that looks closely at how it is written."""
    formats: Mapping[int, NumberFormat] = field(default_factory=dict)
    """By file, once settled. Until then numbers are taken to be written plainly."""
    date_style: DateStyle = field(default_factory=DateStyle)
    told_apart: frozenset[str] = frozenset()
    """The numbers that the column spells in several ways, as 4.1 and 4.10.

    Each spelling is a value of its own.
    """

    letters_are_booleans: bool = False
    """Whether t and f stand for true and false."""

    def categories_of(self, cells: pl.Series) -> Categories:
        """The distinct values of some of this column's cells."""
        categories = categories_of(cells)
        if not self.letters_are_booleans:
            return categories
        texts = [WORD_OF_LETTER.get(folded(text), text) for text in categories.texts]
        return Categories(texts, categories.codes)

    def key_of(self, text: str) -> str:
        """The form in which this column's group values are compared."""
        key = value_key(text)
        if key in self.told_apart:
            return spelling_key(text)
        return key


ColumnSpecs: TypeAlias = dict[str, ColumnSpec]
"""By the column's key, which is the `label_key` of its name."""
