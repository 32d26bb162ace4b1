"""The judged rows, read again with their other columns and with what each model got wrong."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import chain
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, Ints
from evalpolicy.data.batch import Batch
from evalpolicy.data.cells import Cells
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.schema import Schema
from evalpolicy.data.validation.validate import validate
from evalpolicy.engine.decisions import ClassDecision, Decision
from evalpolicy.explained import ErrorKind
from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpec, ColumnSpecs
from evalpolicy.io.evidence import Evidence
from evalpolicy.io.numbers import NumberFormat, parse_numbers, widen
from evalpolicy.io.raw import RawBatch
from evalpolicy.io.whole_rows import WholeRows, as_text
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.policy.task import Action

T = TypeVar("T")


class Answers(NamedTuple):
    """What one model said of each row."""

    said: Ints
    """A code for the answer. Undecided rows have one that no class has."""
    is_wrong: Bools
    """An undecided row is not."""
    is_undecided: Bools

    @property
    def is_right(self) -> Bools:
        """Whether each row is decided, and rightly."""
        return ~(self.is_wrong | self.is_undecided)


@frozen
class Rows:
    """One batch of judged rows. Each array and series has a value for each row."""

    columns: WholeRows
    """All that the data has, as it was read."""
    cells: Cells
    """The columns that are read by name, with each row's place in its file."""
    batch: Batch
    """The labels and outputs, as the engine has them."""
    truth: Ints
    """A code for the true label. Of two classes, it is 1 for a positive."""
    answers: Answers
    baseline: Answers | None

    def numbers(self, name: str) -> pl.Series | None:
        """A column as its spec has it read, if it has one for numbers."""
        key = label_key(name)
        if self.cells.has(key) and self.cells.column(key).spec.as_numbers:
            return self.cells.column(key).numbers
        return None

    def numbers_in(self, name: str, *, at: Ints | None = None) -> pl.Series:
        """Any column as 64-bit floats, with null where a cell is no finite number.

        `at` has the positions of the rows, if not all are wanted.
        """
        cells = self.numbers(name)
        if cells is None:
            cells = self.columns.columns[name]
        if at is not None:
            cells = cells.gather(at)
        if cells.dtype.is_numeric():
            numbers = widen(parse_numbers(cells, NumberFormat()))
        else:
            numbers = as_text(cells).str.strip_chars().cast(pl.Float64, strict=False)
        is_finite = numbers.is_finite()
        if is_finite.all():
            return numbers
        return numbers.set(~is_finite.fill_null(False), None)

    def count(self, chosen: Bools) -> int:
        """How many rows some stand for."""
        if self.batch.count is None:
            return int(np.count_nonzero(chosen))
        return int(self.batch.count.to_numpy()[chosen].sum())


def _answers(decision: Decision, batch: Batch, policy: Policy) -> Answers:
    if batch.classes is None:
        actions = decision.actions(batch)
        is_undecided = actions == Action.ABSTAIN.value
        said = (actions == Action.FLAG.value).view(np.int8)
        said[is_undecided] = -1
        return Answers(said, (said != batch.label_codes()) & ~is_undecided, is_undecided)
    assert isinstance(decision, ClassDecision)
    answers = decision.answers(batch.classes)
    codes = answers.codes()
    is_undecided = np.zeros(len(batch), bool)
    if policy.is_multi_class:
        is_undecided = (codes < 0) | (codes >= len(policy.classes))
    return Answers(codes, batch.classes.truth.differs_from(answers) & ~is_undecided, is_undecided)


@frozen
class JudgedRows:
    """A dataset under a decision, which can be read any number of times."""

    dataset: Dataset
    decision: Decision
    baseline: Decision | None
    specs: ColumnSpecs
    """The policy's columns, and any others that are read by name."""
    only: Sequence[str] | None = None
    """The columns to give, if not all."""

    def with_specs(self, added: Iterable[ColumnSpec]) -> "JudgedRows":
        """The same, reading some more columns by name."""
        return replace(self, specs=self.specs | {label_key(spec.name): spec for spec in added})

    def evidence(self) -> Evidence:
        """One pass that only notes how the columns that are read by name are written."""
        raw = replace(self.dataset.raw, specs=self.specs)
        return reduce(add, raw.map(lambda batch: batch.log.evidence))

    @cached_property
    def _schema(self) -> Schema:
        return replace(self.dataset.schema, settled_columns=self.specs)

    def _columns(self, raw: RawBatch, cells: Cells) -> WholeRows:
        if self.only is not None:
            return WholeRows({name: cells.column(label_key(name)).raw.cells for name in self.only})
        assert raw.whole_rows is not None
        if len(cells) == len(raw):
            return raw.whole_rows
        is_judged = raw.places.is_in(cells.places.implode())
        return raw.whole_rows.choose(lambda column: column.filter(is_judged))

    def _map_raw(self, map_rows: Callable[[Rows], T], raw: RawBatch) -> list[T]:
        validated = validate(raw, self._schema)
        if validated.rows is None:
            return []
        batch = self.dataset.encoded(validated.rows)
        baseline = None
        if self.baseline is not None:
            baseline = _answers(self.baseline, batch, self.dataset.policy)
        rows = Rows(
            columns=self._columns(raw, validated.cells),
            cells=validated.cells,
            batch=batch,
            truth=batch.label_codes(),
            answers=_answers(self.decision, batch, self.dataset.policy),
            baseline=baseline,
        )
        return [map_rows(rows)]

    def map(self, map_rows: Callable[[Rows], T]) -> Iterator[T]:
        """One pass, on this machine's threads. The results come in the order of the rows."""
        parts = self.dataset.raw.parts
        if self.only is None:
            parts = [part.with_whole_rows() for part in parts]
        raw = replace(self.dataset.raw, parts=parts, specs=self.specs)
        yield from chain.from_iterable(raw.map(partial(self._map_raw, map_rows)))
        self.dataset.check_unchanged()


def kinds_of_errors(rows: Rows, misjudged: Ints) -> pl.Series:
    """The kind of each of some rows that are wrong or undecided, given their positions."""
    kinds: list[ErrorKind] = ["false_alarm", "missed", "wrong", "undecided"]
    positions = rows.truth[misjudged]
    if rows.batch.classes is not None:
        positions = np.full(len(misjudged), kinds.index("wrong"))
    positions = np.where(rows.answers.is_undecided[misjudged], kinds.index("undecided"), positions)
    return pl.Series(kinds).gather(positions)
