"""Predictions joined to a file of labels, or of a baseline's outputs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from itertools import islice
from typing import Literal, Self

import numpy as np
import polars as pl

from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import in_order
from evalpolicy.frozen import frozen
from evalpolicy.io.absent import MOST_COLUMNS_REPORTED, WHICH_IS_WHICH
from evalpolicy.io.columns import ColumnSpecs, NamesOfScores, ScoresOfClasses
from evalpolicy.io.faults import FaultKind, Faults
from evalpolicy.io.identifiers import id_text, missing_id, repeated_id
from evalpolicy.io.joining.disagreement import cells_to_quote, differs
from evalpolicy.io.joining.matching import IdIndex
from evalpolicy.io.joining.renaming import by_keys_of_names, read_by_own_keys
from evalpolicy.io.joining.row_order import PairedInput
from evalpolicy.io.joining.stacking import stack
from evalpolicy.io.raw import Part, RawBatch, ReadBatch, ReadLog
from evalpolicy.labels import label_key
from evalpolicy.limits import Limits
from evalpolicy.words import quote


@frozen
class _Table:
    """Rows of one input, with what they are joined on: their ids as text, or else their positions."""

    rows: RawBatch
    ids: pl.Series

    def filter(self, keep: pl.Series) -> "_Table":
        return _Table(self.rows.filter(keep), self.ids.filter(keep))

    def faults(self, kind: FaultKind, is_bad: pl.Series, quoted: pl.Series) -> Faults:
        return Faults.at(kind, self.rows.places.filter(is_bad), quoted.filter(is_bad))


def _requiring(specs: ColumnSpecs, *keys: str | None) -> ColumnSpecs:
    """The same columns, of which only some are required, with the names of their scores."""
    required = set(keys)
    for key, spec in specs.items():
        if key in required and isinstance(spec.holds, ScoresOfClasses):
            required.add(spec.holds.names_key)
    return {key: replace(spec, optional=key not in required) for key, spec in specs.items()}


@frozen
class Join:
    """One share of the ids, with its rows from every file.

    It is a `Part`, so a worker can read it alone.
    """

    _: KW_ONLY
    name: str
    """That of the predictions, for messages."""
    data: Sequence[Part]
    labels: Sequence[Part]
    baseline: Sequence[Part]
    other_data: Sequence[Part]
    """Predictions that the same labels also serve."""
    id_key: str | None
    """None joins by position."""
    label_keys: Sequence[str]
    output_keys: Sequence[str]
    """Those of all that the model wrote."""
    baseline_keys: Sequence[str]
    """Those of them that the baseline's file must have."""
    never_unlabelled: Collection[str]
    """The keys of the labels that contradict a row's having none in the labels file."""
    limits: Limits
    share: int = 0
    share_count: int = 1

    def _read_share(self, read: ReadBatch, specs: ColumnSpecs) -> _Table:
        """A batch's rows whose ids fall in this share.

        Without ids it is all of them, numbered from 0.
        """
        rows = read_by_own_keys(read, specs)
        if self.id_key is None:
            return _Table(rows, pl.int_range(len(rows), eager=True))
        table = _Table(rows, id_text(rows.columns[self.id_key].cells))
        if self.share_count == 1:
            return table
        return table.filter(table.ids.hash() % self.share_count == self.share)

    def _refuse_unlike_files(self, batches: Sequence[RawBatch], specs: ColumnSpecs) -> None:
        """Stacked, a file that lacks a column would have blanks in it, and a filter would leave its
        rows out.
        """
        keys_by_file = defaultdict[int, set[str]](set)
        for batch in batches:
            for file in +batch.log.rows_read:
                keys_by_file[file].update(batch.columns)
        for key, spec in specs.items():
            if len({key in keys for keys in keys_by_file.values()}) > 1:
                message = (
                    f"{self.name}: only some of the files joined have a column {quote(spec.name)}"
                )
                raise DataError(Problem(message, "Give it to all of them, or to none."))

    def _read(self, parts: Sequence[Part], specs: ColumnSpecs) -> _Table:
        """This share of one input."""
        tables = []
        rows_before = 0
        reads = (read for part in parts for read in part.batches(by_keys_of_names(specs)))
        for table in in_order(partial(self._read_share, read, specs) for read in reads):
            if self.id_key is None:
                positions = table.ids + rows_before
                rows_before += len(positions)
                table = _Table(table.rows, positions).filter(
                    positions % self.share_count == self.share
                )
            tables.append(table)
        batches = [table.rows for table in tables]
        self._refuse_unlike_files(batches, specs)
        rows = stack(batches)
        if self.share > 0:
            # Every share reads every file, and only the first reports on the reading.
            rows = replace(rows, log=ReadLog(units=rows.log.units, evidence=rows.log.evidence))
        return _Table(rows, pl.concat([table.ids for table in tables], rechunk=False))

    def _with_unique_ids(self, table: _Table, specs: ColumnSpecs) -> _Table:
        """The first row of each id, with the others logged as faults."""
        assert self.id_key is not None
        ids = table.ids
        name = specs[self.id_key].name
        cells = table.rows.columns[self.id_key].cells
        faults = table.faults(missing_id(name), ids.is_null(), cells)
        faults += table.faults(repeated_id(name), ids.is_duplicated() & ids.is_not_null(), cells)
        return _Table(table.rows.with_faults(faults), ids).filter(
            ids.is_first_distinct() & ids.is_not_null()
        )

    def _without_prediction(self, unmatched: _Table, specs: ColumnSpecs) -> Faults:
        remedy = f"Score every row in {self.name}: the ones left out may be the hard ones."
        if self.id_key is None:
            return Faults.at(FaultKind("no prediction", remedy), unmatched.rows.places)
        if len(unmatched.ids) and self.other_data:
            predicted = self._read(self.other_data, {self.id_key: specs[self.id_key]})
            unmatched = unmatched.filter(~unmatched.ids.is_in(predicted.ids.implode()))
        kind = FaultKind("no prediction", remedy, specs[self.id_key].name)
        return Faults.at(kind, unmatched.rows.places, unmatched.ids)

    def _aligned(self, parts: Sequence[Part], specs: ColumnSpecs, ids: pl.Series) -> RawBatch:
        """Another input's rows in the order of the predictions' ids, with nulls where it has none."""
        table = self._read(parts, specs)
        if self.id_key is None and table.ids.equals(ids):
            return table.rows
        index = IdIndex(table.ids)
        if not index.is_unique:
            table = self._with_unique_ids(table, specs)
            index = IdIndex(table.ids)
        columns = {key: column for key, column in table.rows.columns.items() if key != self.id_key}
        rows = replace(table.rows, columns=columns)
        if table.ids.equals(ids):
            return rows
        positions = index.positions_of(ids)
        # The index is as large as the ids, and the reordered rows need the room.
        del index
        is_unmatched = np.ones(len(rows), bool)
        is_unmatched[positions.drop_nulls().to_numpy()] = False
        faults = self._without_prediction(table.filter(pl.Series(is_unmatched)), specs)
        return rows.with_faults(faults).choose(lambda series: series.rechunk().gather(positions))

    def _disagreements(
        self, ours: RawBatch, theirs: RawBatch, specs: ColumnSpecs
    ) -> Iterator[Faults]:
        """The faults of each column that both have, and that differs."""
        in_both = (ours.columns.keys() & theirs.columns.keys()).difference(self.output_keys)
        is_joined = theirs.places.is_not_null()
        for key, spec in specs.items():
            if key not in in_both:
                continue
            differ = differs(ours.columns[key], theirs.columns[key], spec) & is_joined
            if differ.any():
                what = f"another {spec.role} than in {self.name}"
                kind = FaultKind(what, "Both files must describe the same rows.", spec.name)
                quoted = cells_to_quote(theirs.columns[key], spec)
                yield Faults.at(kind, theirs.places.filter(differ), quoted.filter(differ))

    def _with_log_of(self, ours: RawBatch, theirs: RawBatch, specs: ColumnSpecs) -> RawBatch:
        """Our rows with both logs, and the faults of the first few columns that differ."""
        disagreements = islice(self._disagreements(ours, theirs, specs), MOST_COLUMNS_REPORTED)
        return replace(ours, log=ours.log + theirs.log).with_faults(sum(disagreements, Faults()))

    def _specs_of_labels(self, specs: ColumnSpecs) -> ColumnSpecs:
        """What is read of the labels file: nothing that a model wrote."""
        output_keys = set(self.output_keys)
        wanted = {key: spec for key, spec in specs.items() if key not in output_keys}
        return _requiring(wanted, self.id_key, *self.label_keys)

    def _specs_of_model(self, specs: ColumnSpecs, required: Sequence[str]) -> ColumnSpecs:
        """What is read of a model's file. A column with an output's name is no label there."""
        taken = {label_key(specs[key].name) for key in self.output_keys}
        taken.difference_update(self.output_keys)
        wanted = {key: spec for key, spec in specs.items() if key not in taken}
        return _requiring(wanted, self.id_key, *required)

    def _lost_labels(self, ours: RawBatch, theirs: RawBatch, specs: ColumnSpecs) -> Faults:
        """The positives of the predictions' own label column that would count as negative."""
        if not self.never_unlabelled:
            return Faults()
        (key,) = self.label_keys
        if key not in ours.columns or key not in theirs.columns:
            return Faults()
        spec = specs[key]
        cells = ours.columns[key].cells
        is_positive = spec.categories_of(cells).has_label_among(self.never_unlabelled)
        is_unlabelled = spec.categories_of(theirs.columns[key].cells).has_label_among({""})
        is_lost = pl.Series(is_positive & is_unlabelled)
        remedy = (
            "Under unlabelled: negative they would count as negative. "
            "Add them to the file of --labels, or drop this column."
        )
        kind = FaultKind("a positive label that --labels lacks", remedy, spec.name)
        return Faults.at(kind, ours.places.filter(is_lost), cells.filter(is_lost))

    def _with_labels(self, rows: RawBatch, ids: pl.Series, specs: ColumnSpecs) -> RawBatch:
        """The labels file gives the label, and any column but the model's output that the
        predictions lack.
        """
        theirs = self._aligned(self.labels, self._specs_of_labels(specs), ids)
        columns = dict(rows.columns)
        label_keys = set(self.label_keys)
        for key, column in theirs.columns.items():
            if key in label_keys or key not in columns:
                columns[key] = replace(column, joined_places=theirs.places)
        problems = []
        for key, spec in specs.items():
            is_kept = not isinstance(spec.holds, NamesOfScores)
            if is_kept and not spec.optional and key not in columns:
                message = (
                    f"no column {quote(spec.name)} (the {spec.role}) "
                    f"in {self.name} or in the labels"
                )
                problems.append(Problem(message, WHICH_IS_WHICH))
        if problems:
            raise DataError(*problems[:MOST_COLUMNS_REPORTED])
        joined = replace(self._with_log_of(rows, theirs, specs), columns=columns)
        joined = joined.with_faults(self._lost_labels(rows, theirs, specs))
        if rows.whole_rows is None or theirs.whole_rows is None:
            return joined
        return replace(joined, whole_rows=rows.whole_rows.beside(theirs.whole_rows))

    def _with_baseline(self, rows: RawBatch, ids: pl.Series, specs: ColumnSpecs) -> RawBatch:
        theirs = self._aligned(self.baseline, self._specs_of_model(specs, self.baseline_keys), ids)
        baseline = {
            key: replace(theirs.columns[key], joined_places=theirs.places)
            for key in self.baseline_keys
        }
        return replace(self._with_log_of(rows, theirs, specs), baseline=baseline)

    def _slice(self, rows: RawBatch, start: int) -> RawBatch:
        """One batch of the joined rows. The first has their whole log."""
        batch = rows.choose(lambda series: series.slice(start, self.limits.batch_rows))
        if start == 0:
            return batch
        return replace(batch, log=ReadLog())

    def paired_inputs(
        self, specs: ColumnSpecs
    ) -> dict[Literal["data", "labels", "baseline"], PairedInput]:
        """Each input, with the columns that are read of it."""
        return {
            "data": PairedInput(self.data, self._specs_of_model(specs, self.output_keys)),
            "labels": PairedInput(self.labels, self._specs_of_labels(specs)),
            "baseline": PairedInput(self.baseline, self._specs_of_model(specs, self.baseline_keys)),
        }

    def with_whole_rows(self) -> Self:
        """The same, with every column of the predictions and the labels in its batches."""
        return replace(
            self,
            data=[part.with_whole_rows() for part in self.data],
            labels=[part.with_whole_rows() for part in self.labels],
        )

    def batches(self, specs: ColumnSpecs) -> Iterator[ReadBatch]:
        """The joined rows, in the order of the predictions."""
        own_specs = specs
        if self.labels:
            own_specs = self._specs_of_model(specs, self.output_keys)
        predictions = self._read(self.data, own_specs)
        rows = predictions.rows
        if self.labels:
            rows = self._with_labels(rows, predictions.ids, specs)
        if self.baseline:
            rows = self._with_baseline(rows, predictions.ids, specs)
        del predictions
        for start in range(0, max(len(rows), 1), self.limits.batch_rows):
            yield partial(self._slice, rows, start)
