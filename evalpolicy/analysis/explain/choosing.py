"""Which columns are searched, and as what."""

import re
from collections import Counter

import numpy as np
import polars as pl

from evalpolicy.analysis.explain.contents import Contents, Form
from evalpolicy.analysis.explain.features import (
    FEWEST_ROWS,
    CategoryFeature,
    DateFeature,
    Feature,
    NumberFeature,
)
from evalpolicy.analysis.explain.giveaways import GiveawayTest
from evalpolicy.analysis.explain.survey import Survey
from evalpolicy.data.dataset import Dataset
from evalpolicy.io.dates.moments import read_dates
from evalpolicy.io.dates.style import DateStyle, UnclearOrder
from evalpolicy.io.missing import is_missing
from evalpolicy.io.whole_rows import as_text, is_renamed
from evalpolicy.words import quote

_FEW_VALUES = 30
_MOST_INTEGER_CODES = 200
"""Whole numbers with up to so many values may be codes, such as those of stores."""
_LONGEST_CATEGORY = 60
_NEARLY_ALL = 0.9
_LARGEST_EXACT = 2**53
_CODE_NAME = re.compile(r"(^|[\W_])(id|code|zip|key|no|number)$|[a-z]I[dD]$")
_ID_NAME = re.compile(r"(^|[\W_])(id|idx|index|key|row|no|number|uuid)$|[a-z]I[dD]$|^unnamed")
_GIVES_AWAY = "gives away the answer"


class PassedOver(Exception):
    """A column that is not searched. Its text says why."""


def _name_matches(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(name) or pattern.search(name.lower()))


def _has_few_values(column: Contents) -> bool:
    return column.values is not None and len(column.values) <= _FEW_VALUES


class Chooser:
    """Makes the features of each column from a survey.

    With `trusts_columns` the user chose them, so none is taken for an id or a giveaway.
    """

    def __init__(self, found: Survey, dataset: Dataset, *, trusts_columns: bool) -> None:
        self._survey = found
        self._dataset = dataset
        self._trusts_columns = trusts_columns
        self.sample = found.sample()
        self._giveaways = GiveawayTest(self.sample, dataset.policy)

    def _categories(self, name: str, counts: Counter[str]) -> CategoryFeature:
        # With a count column, one stored row can be a segment.
        fewest_rows = 1 if self._dataset.policy.columns.count else FEWEST_ROWS
        return CategoryFeature.of(name, counts, fewest_rows)

    def _is_numbering(self, name: str, numbers: pl.Series) -> bool:
        """Whether whole numbers only tell the rows apart."""
        if numbers.n_unique() < len(numbers) or len(numbers) < 2 * FEWEST_ROWS:
            return False
        span = np.ptp(numbers.to_numpy())
        profile = self._dataset.profile
        return _name_matches(_ID_NAME, name) or bool(span <= 2 * (profile.rows + profile.left_out))

    def _of_numbers(self, name: str, column: Contents) -> list[Feature]:
        sampled = self.sample.cells[name].cast(pl.Float64)
        numbers = sampled.drop_nulls()
        if numbers.is_empty():
            raise PassedOver("nearly empty")
        are_whole = (numbers == numbers.floor()).all()
        are_exact = (numbers.abs() < _LARGEST_EXACT).all()
        if are_whole and not self._trusts_columns and self._is_numbering(name, numbers):
            raise PassedOver("an id")
        missing = column.missing
        if sampled.has_nulls() and not missing:
            # A batch of JSON records may lack the column altogether.
            missing = frozenset([""])
        if are_whole and are_exact and not _name_matches(_CODE_NAME, name):
            style = DateStyle(self._dataset.policy.date_format)
            moments = read_dates(numbers.cast(pl.Int64), style)
            if not moments.has_nulls():
                return [DateFeature.of_moments(name, moments, style, missing)]

        ranges = NumberFeature.of(name, numbers.to_numpy(), missing)
        bins = ranges.bins_of(sampled)
        if not self._trusts_columns and self._giveaways.number_gives_away(name, bins, sampled):
            raise PassedOver(_GIVES_AWAY)
        if column.values is None:
            return [ranges]
        if len(column.values) <= 2 or not are_exact:
            return [self._categories(name, column.values)]
        may_be_codes = len(column.values) <= _MOST_INTEGER_CODES or _name_matches(_CODE_NAME, name)
        if _has_few_values(column) or (are_whole and may_be_codes):
            return [self._categories(name, column.values), ranges]
        return [ranges]

    def _date_style(self, column: Contents) -> DateStyle:
        if date_format := self._dataset.policy.date_format:
            return DateStyle(date_format)
        return DateStyle(orders={key: shown.order() for key, shown in column.date_orders.items()})

    def _as_dates(self, name: str, column: Contents, filled: pl.Series) -> DateFeature | None:
        """None for a column of other text, or one that has few enough values to be categories."""
        try:
            style = self._date_style(column)
        except UnclearOrder:
            if _has_few_values(column):
                return None
            raise PassedOver("dates in no clear order: give a date_format") from None
        moments = read_dates(filled, style)
        if moments.null_count() >= (1 - _NEARLY_ALL) * len(filled):
            return None
        if moments.has_nulls():
            stray = filled.filter(moments.is_null()).item(0)
            raise PassedOver(f"dates, but for cells such as {quote(stray)}")
        return DateFeature.of_moments(name, moments, style, column.missing)

    def _of_text(self, name: str, column: Contents) -> list[Feature]:
        sampled = as_text(self.sample.cells[name])
        filled = sampled.filter(~is_missing(sampled))
        if dates := self._as_dates(name, column, filled):
            return [dates]
        numbers = filled.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        are_nearly_numbers = numbers.count() > _NEARLY_ALL * len(filled)
        if column.no_number and are_nearly_numbers and not _has_few_values(column):
            raise PassedOver(f"numbers, but for cells such as {quote(column.no_number)}")

        is_prose = filled.str.count_matches(" ").sum() >= 2 * max(len(filled), 1)
        too_many = "free text" if is_prose else "an id, or too many values"
        if column.values is None:
            raise PassedOver(too_many)
        feature = self._categories(name, column.values)
        if self._trusts_columns:
            return [feature]
        named = [value for value in feature.values if value]
        is_mostly_distinct = len(column.values) > column.values.total() / 2
        if is_mostly_distinct and not named:
            raise PassedOver(too_many)
        if named and min(map(len, named)) > _LONGEST_CATEGORY:
            raise PassedOver("free text")
        if self._giveaways.category_gives_away(name, feature.bins_of(sampled), named):
            raise PassedOver(_GIVES_AWAY)
        return [feature]

    def features_of(self, name: str) -> list[Feature]:
        """One or two. Raises PassedOver for a column that gives none."""
        column = self._survey.columns[name]
        if Form.OTHER in column.forms:
            raise PassedOver("nested or binary")
        if is_renamed(name):
            raise PassedOver("no name of its own")
        if not self._survey.is_in_every_file(name):
            raise PassedOver("not in every file")
        if column.values is not None and len(column.values) < 2:
            raise PassedOver("one value")
        if column.missing and not self._trusts_columns:
            is_blank = is_missing(self.sample.cells[name]).to_numpy()
            if self._giveaways.is_settled_by_outcome(is_blank):
                raise PassedOver(_GIVES_AWAY)
        if column.forms == {Form.NUMBERS}:
            features = self._of_numbers(name, column)
        else:
            features = self._of_text(name, column)
        features = [feature for feature in features if feature.conditions]
        if not features:
            raise PassedOver("no common value")
        return features
