"""Validated rows, which the engine sees only through a map-reduce that it can run any number of
times.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from evalpolicy.data.batch import Batch
from evalpolicy.data.classes import class_names, class_nouns, has_two_values
from evalpolicy.data.encoding import Encoding
from evalpolicy.data.groups import NumberedStrata, all_rows_as_one_group
from evalpolicy.data.profile import DataProfile, ScoreProfile
from evalpolicy.data.scale import ScoreScale, sign_of
from evalpolicy.data.schema import Schema
from evalpolicy.data.store import KeptBatch
from evalpolicy.data.validation.validate import LocalBatch, Validated, validate
from evalpolicy.execution.executor import Executor, Job, add_up
from evalpolicy.execution.spill import SpillSpace
from evalpolicy.io.faults import LINE_BITS
from evalpolicy.io.raw import RawBatch, RawRows
from evalpolicy.io.sources.source import Source
from evalpolicy.limits import Limits
from evalpolicy.policy import WHOLE, Slice
from evalpolicy.policy.task import Class, Model
from evalpolicy.result import Role

T = TypeVar("T")
_PATHS_NAMED = 3
_BYTES_A_SCORE = 8


def _map_if_any_rows(schema: Schema, map_batch: Callable[[Validated], T], raw: RawBatch) -> list[T]:
    validated = validate(raw, schema)
    if validated.rows is None:
        return []
    return [map_batch(validated)]


def _add_if_both(add: Callable[[T, T], T], first: list[T], second: list[T]) -> list[T]:
    if first and second:
        return [add(first[0], second[0])]
    return first or second


def _map_encoded(encoding: Encoding, map_batch: Callable[[Batch], T], validated: Validated) -> T:
    assert validated.rows is not None
    return map_batch(encoding.apply(validated.rows))


class Dataset:
    """The judged rows of some inputs, or the tuning rows, with what the first pass learnt of them."""

    def __init__(
        self,
        schema: Schema,
        profile: DataProfile,
        *,
        sources: Mapping[Role, Source],
        raw: RawRows,
        kept: Sequence[KeptBatch] | None,
        limits: Limits,
    ) -> None:
        self.schema = schema
        self.policy = schema.policy
        self.profile = profile
        self.sources = sources
        self.raw = raw
        self.limits = limits
        self._kept = kept

        self.scales = {model: self._scale(model, each) for model, each in profile.scores.items()}
        """For each model that wrote scores."""
        self.top_scales = {
            model: self._scale(model, each) for model, each in profile.top_scores.items()
        }
        """Those of the top scores, which a fallback threshold reads."""
        self.groups = {WHOLE: all_rows_as_one_group(profile)}
        """For each slice."""
        stratum_numbers = []
        for number, stratification in enumerate(schema.stratifications):
            strata = NumberedStrata(number, schema, profile)
            stratum_numbers.append(strata.number_of)
            self.groups |= {
                row_slice: strata.groups_of(row_slice) for row_slice in stratification.slices
            }
        self.groups |= {rule.slice: self.groups[rule.slice.of_rows] for rule in self.policy.rules}
        all_scores = profile.scores | profile.top_scores
        in_64_bits = [model for model, scores in all_scores.items() if scores.needs_64_bits]
        self._encoding = Encoding(stratum_numbers, in_64_bits)

    def _scale(self, model: Model, scores: ScoreProfile) -> ScoreScale:
        outputs = [each for each in self.schema.outputs if each.model is model and each.is_score]
        stored_as = self.profile.log.evidence.narrow_floats
        return ScoreScale(
            sign=sign_of(self.policy),
            dtype=np.float64 if scores.needs_64_bits else np.float32,
            least_stated=scores.least,
            greatest_stated=scores.greatest,
            narrow_types=[
                dtype
                for dtype, bits in ((np.float16, 16), (np.float32, 32))
                if any((key, bits) in stored_as for key in outputs[0].keys)
            ],
        )

    def map_reduce(self, map_batch: Callable[[Batch], T], add: Callable[[T, T], T]) -> T:
        """One pass: map each batch, and add the results in the rows' order. No batch is empty.

        Dask pickles both functions, so they should hold no more than they need.
        """
        if self._kept is None:
            return self.map_reduce_cells(partial(_map_encoded, self._encoding, map_batch), add)
        return add_up(self.map(map_batch), add)

    def map(self, map_batch: Callable[[Batch], T]) -> Iterator[T]:
        """Each batch's result in turn, from a pass on this machine."""
        if self._kept is None:
            map_validated = partial(_map_encoded, self._encoding, map_batch)
            return self.map_cells(map_validated, schema=self.schema)

        def job(kept: KeptBatch) -> tuple[int, T]:
            batch = kept.read(self._encoding)
            return len(batch), map_batch(batch)

        def jobs_of(kept: KeptBatch) -> list[Job[T]]:
            return [partial(job, kept)]

        return self.raw.executor.map(self._kept, jobs_of, total_rows=self.profile.stored_rows)

    @property
    def can_be_partitioned(self) -> bool:
        """Whether its batches are of two classes and are read on this machine: see `partitioned.py`."""
        return not self.policy.has_classes and not self.raw.executor.is_remote

    def spill_space(self) -> SpillSpace:
        """A new budget for something made of its rows. Data that came in memory stays there.

        Where not even the scores would fit, keeping a part in memory would save next to nothing.
        """
        if not self.is_all_from_files:
            return SpillSpace(math.inf)
        if self.stored_rows * _BYTES_A_SCORE > self.limits.kept_bytes:
            return SpillSpace(0)
        return SpillSpace(self.limits.kept_bytes)

    @property
    def _rows_read(self) -> int:
        return sum(self.profile.log.rows_read[part.number] for part in self.sources["data"].parts)

    def map_reduce_cells(
        self,
        map_batch: Callable[[Validated], T],
        add: Callable[[T, T], T],
        *,
        schema: Schema | None = None,
    ) -> T:
        """The same from the files themselves, for what needs the text of cells.

        `schema` stands in for its own.
        """
        map_raw = partial(_map_if_any_rows, schema or self.schema, map_batch)
        results: list[T] = self.raw.map_reduce(
            map_raw, partial(_add_if_both, add), total_rows=self._rows_read
        )
        return results[0]

    def map_cells(self, map_batch: Callable[[Validated], T], *, schema: Schema) -> Iterator[T]:
        """Each batch's result in turn, where their sum would be too large to hold.

        The files are read on this machine, and `schema` stands in for its own.
        """
        map_raw = partial(_map_if_any_rows, schema, map_batch)
        for results in self.raw.map(map_raw, total_rows=self._rows_read):
            yield from results

    def encoded(self, rows: LocalBatch) -> Batch:
        """Some of its rows that were validated again, as `map_reduce` would give them."""
        return self._encoding.apply(rows)

    def place_in_words(self, place: int) -> str:
        """Where a row is, such as "line 7", with its file if there are several."""
        names = self.file_names
        file, line = divmod(place, 2**LINE_BITS)
        words = f"{self.profile.log.units.get(file, 'line')} {line}"
        if len(names) > 1:
            words += f" of {names[file]}"
        return words

    @property
    def file_names(self) -> dict[int, str]:
        """Those of all its inputs, by number."""
        return {part.number: part.name for source in self.sources.values() for part in source.parts}

    def release(self) -> None:
        """Free the kept batches if all came from files.

        A later pass then reads those again, on this machine.
        """
        self.raw = replace(self.raw, executor=Executor())
        if self.is_all_from_files:
            self._kept = None

    def check_unchanged(self) -> None:
        """Refuse files that changed while they were read."""
        for source in self.sources.values():
            for file in source.files:
                file.check_unchanged()

    @property
    def name(self) -> str:
        """What messages call it."""
        source = self.sources["data"]
        names = list(source.paths[:_PATHS_NAMED]) or [source.parts[0].name]
        if len(source.paths) > _PATHS_NAMED:
            names.append("...")
        return ", ".join(names)

    @property
    def stored_rows(self) -> int:
        """How many rows its batches hold together."""
        return self.profile.stored_rows

    @property
    def is_all_from_files(self) -> bool:
        """Whether none of its inputs is a table in memory."""
        return all(source.files for source in self.sources.values())

    def design_effect(self, truth: Class) -> float:
        """How many of a class's rows count as one, since their weights differ. It is Kish's."""
        weight = self.profile.class_weight[truth]
        if not weight:
            return 1.0
        squares = self.profile.class_squared_weight[truth]
        return max(squares / weight * self.profile.class_rows[truth] / weight, 1.0)

    @property
    def is_labelled(self) -> bool:
        """Whether it has true labels."""
        return True in self.profile.has_label_column

    @cached_property
    def has_scores(self) -> bool:
        """Whether the judged model has scores that metrics can read.

        Among more than two classes, one minus a `prediction_score` is no class's probability.
        """
        if self.policy.columns.prediction_score:
            return has_two_values(self.policy, self.profile)
        return self.policy.columns.has_scores

    @cached_property
    def has_both_classes(self) -> bool:
        """Whether it has positives and negatives: with `classes`, of some class against the rest."""
        if self.policy.has_classes:
            rows = np.asarray(self.profile.rows_of_classes)
            return bool(((rows > 0) & (rows < self.profile.rows)).any())
        return all(self.profile.class_weight[truth] > 0 for truth in Class)

    @cached_property
    def class_weights(self) -> dict[Class, float]:
        """What `prevalence` multiplies each class's weights by. It is empty without one."""
        prevalence = self.policy.prevalence
        if prevalence is None:
            return {}
        weight = self.profile.class_weight
        shares = {Class.POSITIVE: prevalence, Class.NEGATIVE: 1 - prevalence}
        return {truth: share * weight.total() / weight[truth] for truth, share in shares.items()}

    @cached_property
    def class_names(self) -> dict[Class, str]:
        """Each class's label."""
        return class_names(self.policy, self.profile)

    def class_nouns(self, row_slice: Slice = WHOLE, group: int = 0) -> dict[Class, str]:
        """What to call each class's rows after a count, in one group of a slice."""
        if self.policy.has_classes:
            # Only a micro average counts these, and it takes each row once for each class.
            return {Class.POSITIVE: "positives", Class.NEGATIVE: "negatives"}
        return class_nouns(self.class_names)
