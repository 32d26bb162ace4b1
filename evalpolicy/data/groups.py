"""The strata of the whole data, and each slice's groups as unions of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from functools import cache, cached_property
from operator import call

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Floats, Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.filters import unmatched_values
from evalpolicy.data.profile import DataProfile, commonest_spellings
from evalpolicy.data.schema import Schema
from evalpolicy.data.strata import ListedValues, StratumSizes
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key, plain_spelling, spelling_key
from evalpolicy.policy import Condition, Grouping, Slice
from evalpolicy.policy.keys.grouping import in_words, sorted_groups
from evalpolicy.policy.task import Class

MOST_GROUPS = 100_000
_NO_STRATA = StratumSizes([], np.zeros((len(Class), 0)), np.zeros((len(Class), 0)))
Values = tuple[str, ...]
"""One for each `per` column."""


@frozen
class Groups:
    """The groups of one slice, in the order of their values. A slice without `per` has one."""

    _: KW_ONLY
    keys: list[Values]
    """Each group's values, as they are compared."""
    names: list[tuple[str | None, ...]]
    """The same as they are shown. None is the missing value."""
    rows: Floats
    """By class and group.

    With no group at all, it has one column of zeros, and so has every table.
    """
    weight: Floats
    unmatched: Sequence[str] = ()
    """The values that the slice's filter lists in vain, in words."""

    stratification: int | None = None
    """The number of the one that serves the slice. All the rows together need none."""
    stratum_count: int = 1
    strata: Ints
    """Those of its strata that the slice takes in."""
    group_of_stratum: Ints
    """The group of each of those."""

    @property
    def count(self) -> int:
        """The number of groups, or 1 if there is none."""
        return int(self.rows.shape[1])

    @property
    def is_empty(self) -> bool:
        """Whether the slice has no rows."""
        return not self.rows.any()

    @property
    def has_both_classes(self) -> Bools:
        """Whether each group has positives and negatives."""
        return np.asarray((self.rows > 0).all(axis=0))

    @cached_property
    def are_the_strata(self) -> bool:
        """Whether each stratum is the group of the same number."""
        return len(self.strata) == self.stratum_count and bool(
            (self.strata == self.group_of_stratum).all()
        )

    def of_strata(self, strata: Ints) -> Ints:
        """The group of each of some strata, or -1 outside the slice."""
        # The last place is for the stratum -1.
        by_stratum = np.full(self.stratum_count + 1, -1)
        by_stratum[self.strata] = self.group_of_stratum
        return by_stratum[strata]

    def sum_strata(self, by_stratum: Floats) -> Floats:
        """Some sums by group, from the same by stratum. Strata and groups are the last axis."""
        if self.are_the_strata:
            return by_stratum
        sums = np.zeros((self.count, len(by_stratum)))
        np.add.at(sums, self.group_of_stratum, by_stratum.T[self.strata])
        return sums.T

    def of_rows(self, batch: Batch) -> Ints:
        """Each row's group, or -1 outside the slice."""
        return self.of_strata(batch.stratum_column(self.stratification).to_numpy())

    def select(self, by_stratum: pl.DataFrame) -> pl.DataFrame:
        """The slice's part of a frame, with `group` in place of its column `stratum`."""
        groups = pl.Series(self.of_strata(by_stratum["stratum"].to_numpy()))
        return by_stratum.drop("stratum").with_columns(group=groups).filter(groups >= 0)


def all_rows_as_one_group(profile: DataProfile) -> Groups:
    """The groups of the slice that has no filter and no `per`."""
    only = np.zeros(1, np.int64)
    return Groups(
        keys=[()],
        names=[()],
        rows=np.array([[profile.class_rows[truth]] for truth in Class], np.float64),
        weight=np.array([[profile.class_weight[truth]] for truth in Class], np.float64),
        strata=only,
        group_of_stratum=only,
    )


def _key_function(grouping: Grouping, schema: Schema) -> Callable[[str], str]:
    """What gives the key of a stratum's text, which is a cell or the name of a cut's group."""
    if grouping.cut is None:
        return schema.columns[grouping.key].key_of
    return spelling_key


def _filter_codes(strata: Sequence[tuple[tuple[int, ...], object]], width: int) -> list[Ints]:
    """The codes of some strata in each filter column."""
    codes = np.array([filter_codes for filter_codes, _ in strata], np.int64)
    return list(codes.reshape(len(strata), width).T)


def _sum_by_class(sizes: Floats, into: Ints, count: int) -> Floats:
    """Sizes by class and stratum, summed by class and by the number that `into` gives each."""
    return np.array([np.bincount(into, of_class, count) for of_class in sizes], np.float64)


def check_group_counts(profile: DataProfile, schema: Schema) -> None:
    """Refuse a slice with too many groups, as soon as the rows so far show it."""
    for number, sizes in profile.strata.items():
        strata = sizes.strata
        if len(strata) <= MOST_GROUPS:
            continue
        stratification = schema.stratifications[number]
        codes = _filter_codes(strata, len(stratification.filter_columns))
        for row_slice in stratification.slices:
            inside = stratification.takes_in(row_slice, codes, len(strata)).nonzero()[0]
            if len(inside) <= MOST_GROUPS:
                continue
            if (
                len({tuple(map(label_key, strata[index].texts)) for index in inside.tolist()})
                > MOST_GROUPS
            ):
                message = f"per: {in_words(row_slice.per)} makes more than {MOST_GROUPS:,} groups"
                raise DataError(Problem(message, "Group by a coarser column."))


class NumberedStrata:
    """The strata that one stratification found in all the data.

    Spellings of one value share a number.
    """

    def __init__(self, number: int, schema: Schema, profile: DataProfile) -> None:
        self._number = number
        self._schema = schema
        self._profile = profile
        self._stratification = schema.stratifications[number]
        per = self._stratification.per
        # A text is looked up for its stratum, and again for its name.
        self._key_functions = [cache(_key_function(grouping, schema)) for grouping in per]

        self._spelt = profile.strata.get(number, _NO_STRATA)
        """The strata as the data spells them."""
        keyed = [(codes, self._keys_of(texts)) for codes, texts in self._spelt.strata]
        self._all_keys = sorted_groups(per, {keys for _, keys in keyed})
        rank = {keys: position for position, keys in enumerate(self._all_keys)}
        strata = sorted({(codes, rank[keys]) for codes, keys in keyed})
        position_of = {stratum: position for position, stratum in enumerate(strata)}
        numbers = [position_of[codes, rank[keys]] for codes, keys in keyed]

        self.count = len(strata)
        self.number_of = dict(zip(self._spelt.strata, numbers, strict=True))
        """By any spelling that the data has."""
        self._number_of_spelt = np.array(numbers, np.int64)
        self._filter_codes = _filter_codes(strata, len(self._stratification.filter_columns))
        self._rank_of_keys = np.array([rank_of_keys for _, rank_of_keys in strata], np.int64)
        self._rows = _sum_by_class(self._spelt.rows, self._number_of_spelt, self.count)
        self._weight = _sum_by_class(self._spelt.weight, self._number_of_spelt, self.count)

    def _keys_of(self, texts: Values) -> Values:
        return tuple(map(call, self._key_functions, texts))

    def _names(self, is_inside: Bools, keys: list[Values]) -> list[tuple[str | None, ...]]:
        """Each group's values in the spellings that are commonest in some strata."""
        if not self._key_functions:
            return [()]
        spelt = np.flatnonzero(is_inside[self._number_of_spelt])
        rows = self._spelt.rows[:, spelt].sum(axis=0).tolist()
        names_by_column = []
        for position, key_of in enumerate(self._key_functions):
            counts = Counter[str]()
            for index, count in zip(spelt.tolist(), rows, strict=True):
                counts[plain_spelling(self._spelt.strata[index].texts[position])] += count
            spellings: dict[str, str | None] = {**commonest_spellings(counts, key_of), "": None}
            names_by_column.append([spellings[group[position]] for group in keys])
        return list(zip(*names_by_column, strict=True))

    def _unmatched(self, row_slice: Slice, strata: Ints) -> list[str]:
        columns = list(self._stratification.filter_columns.values())
        codes_found = [set(codes[strata].tolist()) for codes in self._filter_codes]

        def is_matched(condition: Condition, value: str) -> bool:
            position = self._stratification.position_of(condition)
            column = columns[position]
            assert isinstance(column, ListedValues)
            return column.code_of[value] in codes_found[position]

        return unmatched_values(
            row_slice.where, self._schema, self._profile.listed_values_read, is_matched
        )

    def groups_of(self, row_slice: Slice) -> Groups:
        """The groups of one of the stratification's slices."""
        is_inside = self._stratification.takes_in(row_slice, self._filter_codes, self.count)
        strata = np.flatnonzero(is_inside)
        ranks, group_of_stratum = np.unique(self._rank_of_keys[strata], return_inverse=True)
        keys = [self._all_keys[rank] for rank in ranks.tolist()]
        if not row_slice.per:
            keys = [()]

        group_count = max(len(keys), 1)
        return Groups(
            keys=keys,
            names=self._names(is_inside, keys),
            rows=_sum_by_class(self._rows[:, strata], group_of_stratum, group_count),
            weight=_sum_by_class(self._weight[:, strata], group_of_stratum, group_count),
            unmatched=self._unmatched(row_slice, strata),
            stratification=self._number,
            stratum_count=max(self.count, 1),
            strata=strata,
            group_of_stratum=group_of_stratum,
        )
