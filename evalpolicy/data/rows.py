"""Checked rows, which the engine sees only through a replayable fold."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.blocks import Block, Part, Want
from evalpolicy.data.classes import class_names
from evalpolicy.data.files import Source
from evalpolicy.data.numbers import widen
from evalpolicy.data.plan import Plan
from evalpolicy.data.runner import Runner
from evalpolicy.data.store import Kept, Store
from evalpolicy.data.survey import Survey, Texts, spellings
from evalpolicy.labels import label_key, plain_spelling
from evalpolicy.policy import WHOLE, Filter, Slice
from evalpolicy.policy.rules import describe
from evalpolicy.result import Role

T = TypeVar("T")


def _sort_key(keys: Texts) -> list[tuple[int, float, str]]:
    """Numbers in their own order, then text, then the missing value."""

    def one(key: str) -> tuple[int, float, str]:
        try:
            return (0, float(key), key) if math.isfinite(float(key)) else (1, 0, key)
        except ValueError:
            return (1 if key else 2), 0, key

    return [one(key) for key in keys]


@dataclass(frozen=True)
class Groups:
    """A slice's groups, sorted by their values."""

    keys: list[Texts]
    names: list[tuple[str | None, ...]]
    sizes: list[int]
    index: dict[Texts, int]
    """By any spelling that the data has."""

    @staticmethod
    def of(found: Counter[Texts], columns: Sequence[Want]) -> "Groups":
        if not columns:
            return Groups([()], [()], [found[()]], {(): 0})
        counts = [Counter[str]() for _ in columns]
        keyed = {texts: tuple(map(Want.key_of, columns, texts)) for texts in found}
        sizes = Counter[Texts]()
        for texts, size in found.items():
            sizes[keyed[texts]] += size
            for column, text in zip(counts, texts, strict=True):
                column[plain_spelling(text)] += size
        spelled = [spellings(column, want.key_of) for column, want in zip(counts, columns, strict=True)]
        keys = sorted(sizes, key=_sort_key)
        names = [tuple(s[key] if key else None for s, key in zip(spelled, group, strict=True)) for group in keys]
        position = {group: index for index, group in enumerate(keys)}
        return Groups(keys, names, [sizes[k] for k in keys], {texts: position[k] for texts, k in keyed.items()})


def _finish(
    indexes: list[dict[Texts, int]], wide: set[str], frame: pl.DataFrame, local: list[list[Texts]]
) -> pl.DataFrame:
    """Give a batch the group numbers and the score type of the whole data."""
    columns = [widen(frame[name]) for name in wide if frame[name].dtype == pl.Float32]
    for number, groups in enumerate(local):
        lookup = np.array([*(indexes[number].get(texts, -1) for texts in groups), -1], np.int32)
        columns.append(pl.Series(f"slice{number}", lookup[frame[f"slice{number}"].to_numpy()]))
    return frame.with_columns(columns) if columns else frame


def _tally_batch(plan: Plan, tally: Callable[[Batch], T], block: Block) -> list[T]:
    batch = Batch(plan, block)
    return [tally(batch)] if batch.frame.height else []


def _merge_some(merge: Callable[[T, T], T], a: list[T], b: list[T]) -> list[T]:
    return [merge(a[0], b[0])] if a and b else a or b


@dataclass
class Rows:
    plan: Plan
    parts: Sequence[Part]
    sources: dict[Role, Source]
    runner: Runner
    survey: Survey
    store: Store | None
    kept: list[Kept] | None

    def __post_init__(self) -> None:
        found = {WHOLE: Counter[Texts]({(): int(self.survey.rows)})} | self.survey.groups
        self.groups = {
            where: Groups.of(groups, [self.plan.wants[label_key(name)] for name in where.per])
            for where, groups in found.items()
        }
        self._finish = partial(_finish, [self.groups[where].index for where in self.plan.slices], self.survey.wide)

    def fold(self, tally: Callable[[pl.DataFrame], T], merge: Callable[[T, T], T]) -> T:
        """Tally each batch and add the tallies. `Batch` lists the columns, and no batch is empty."""
        finish, kept = self._finish, self.kept
        if kept is None:
            return self.fold_batches(lambda batch: tally(finish(batch.frame, batch.groups)), merge)

        def job(number: int) -> tuple[int, T]:
            frame, groups = kept[number]
            if isinstance(frame, str):
                frame = finish(pl.read_ipc(frame), groups)
            elif groups or any(frame[name].dtype == pl.Float32 for name in self.survey.wide):
                kept[number] = (frame := finish(frame, groups)), []
            return frame.height, tally(frame)

        return self.runner.add_up((partial(job, number) for number in range(len(kept))), merge, self.survey.judged)

    def fold_batches(self, tally: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        """The same from the files themselves, for what needs the text of cells."""
        total = sum(self.survey.rows_read[part.number] for part in self.sources["data"].parts)
        each, both = partial(_tally_batch, self.plan, tally), partial(_merge_some, merge)
        found: list[T] = self.runner.fold(self.parts, self.plan.wants, each, both, total)
        return found[0]

    def release(self) -> None:
        """Free the kept batches if all came from files. A later fold then reads those again, on this machine."""
        self.runner = Runner()
        if all(source.files for source in self.sources.values()):
            self.kept, self.store = None, None

    def check_unchanged(self) -> None:
        for file in (file for source in self.sources.values() for file in source.files):
            file.check_unchanged()

    @property
    def name(self) -> str:
        source = self.sources["data"]
        return ", ".join(source.paths[:3]) + (", ..." if len(source.paths) > 3 else "") or source.parts[0].name

    @property
    def file_names(self) -> dict[int, str]:
        return {part.number: part.name for source in self.sources.values() for part in source.parts}

    @property
    def labelled(self) -> bool:
        return True in self.survey.labelled

    @property
    def both_classes(self) -> bool:
        return self.survey.positive_weight > 0 and self.survey.negative_weight > 0

    @cached_property
    def class_names(self) -> tuple[str, str]:
        return class_names(self.plan.policy, self.survey)

    def slice_column(self, where: Slice) -> str | None:
        return None if where == WHOLE else f"slice{self.plan.slices.index(where)}"

    def is_narrow(self, column: str) -> bool:
        return column not in self.survey.wide

    def unmatched(self, where: Filter) -> list[str]:
        """The values that a filter lists and none of its rows has. Those that no row at all has come alone."""
        absent, not_together = [], []
        for condition in where:
            for value in condition.values:
                cell = label_key(condition.column), self.plan.value_key(condition.column, value)
                narrowed = replace(condition, values=(value,))
                if cell not in self.survey.occurring:
                    absent.append(str(narrowed))
                elif (where, *cell) not in self.survey.matched:
                    others = [other for other in (*where, *self.plan.policy.where) if other != condition]
                    not_together.append(describe((narrowed, *dict.fromkeys(others))))
        return absent or not_together[:1]

    def narrow_types(self) -> list[type[np.floating[Any]]]:
        """The 16- and 32-bit types in which some of the scores are stored."""
        bits = {bits for key, bits in self.survey.evidence.narrow_floats if key == self.plan.keys.get("score")}
        return [kind for kind in (np.float16, np.float32) if np.finfo(kind).bits in bits]
