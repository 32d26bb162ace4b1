"""True and predicted labels, as whether each row is of the positive class."""

from collections import Counter

import numpy as np
import polars as pl

from evalpolicy.arrays import Bools, run_starts
from evalpolicy.data.cells import Cells, Column
from evalpolicy.data.profile import DataProfile, LabelOutline
from evalpolicy.data.schema import Schema
from evalpolicy.io.faults import LINE_BITS

_FEW_LABELS = 20
_MISSING_REMEDY = (
    "Fill them in, or leave them out with where. If a word such as NA is a class, "
    "name it in the policy."
)


class LabelReader:
    """Reads one batch's columns of labels, and notes in its profile which labels they hold."""

    def __init__(
        self, cells: Cells, schema: Schema, profile: DataProfile, row_counts: pl.Series | None
    ) -> None:
        self._cells = cells
        self._schema = schema
        self._profile = profile
        self._row_counts = None if row_counts is None else row_counts.to_numpy()

    def _note_first_row(self, column: Column, code: int) -> None:
        label = column.categories.labels[code]
        place = column.places.item(int((column.categories.codes == code).argmax()))
        self._profile.first_seen[label] = min(place, self._profile.first_seen.get(label, place))

    def _count(self, column: Column, found: Counter[str]) -> float:
        """Add each spelling's rows to `found`. Returns how many rows have no label."""
        categories = column.categories
        missing = 0.0
        for code, count in enumerate(categories.counts(self._row_counts)):
            if categories.labels[code] in self._schema.missing_labels:
                missing += count
            elif count:
                found[categories.texts[code]] += int(count)
                if len(categories.texts) <= _FEW_LABELS:
                    self._note_first_row(column, code)
        return missing

    def _refuse_missing(self, column: Column, noun: str, remedy: str) -> None:
        quoted = None
        if column.raw.joined_places is not None and "id" in self._schema.role_keys:
            quoted = self._cells.column(self._schema.role_keys["id"]).raw.cells
        is_missing = pl.Series(column.categories.has_label_among(self._schema.missing_labels))
        column.refuse(is_missing, f"a missing {noun}", remedy, quoted=quoted)

    def _outline(self, is_positive: Bools) -> None:
        """Note each file's `LabelOutline`."""
        places = self._cells.places
        if not self._schema.has_baseline_file:
            rows = np.flatnonzero(is_positive)
            outline = LabelOutline(len(is_positive), len(rows), int(rows.sum()))
            self._profile.label_outlines[places.item(0) >> LINE_BITS] = outline
            return
        # A join's batch holds several files, and may hold only a share of each, so the order of
        # rows is unknown.
        files = places.to_numpy() >> LINE_BITS
        starts = run_starts(files)
        for file, labels in zip(
            files[starts].tolist(), np.split(is_positive, starts[1:]), strict=True
        ):
            self._profile.label_outlines[file] = LabelOutline(len(labels), int(labels.sum()), None)

    def true_labels(self) -> pl.Series:
        """The label column. Without one, no row is positive."""
        key = self._schema.role_keys.get("label")
        if key is None or not self._cells.has(key):
            self._profile.has_label_column.add(False)
            return pl.Series(np.zeros(len(self._cells), bool))
        self._profile.has_label_column.add(True)
        column = self._cells.column(key)
        missing = self._count(column, self._profile.labels)
        if self._schema.policy.unlabelled == "negative":
            self._profile.unlabelled = missing
        elif missing:
            remedy = f"{_MISSING_REMEDY} If no label means negative, write unlabelled: negative."
            self._refuse_missing(column, "label", remedy)
        is_positive = column.categories.has_label_among(self._schema.positive_labels)
        if self._schema.may_pool_exports:
            self._outline(is_positive)
        return pl.Series(is_positive)

    def predictions(self, column: Column, noun: str) -> pl.Series:
        """A column of predicted labels."""
        if self._count(column, self._profile.predictions):
            self._refuse_missing(column, noun, _MISSING_REMEDY)
        return pl.Series(column.categories.has_label_among(self._schema.positive_labels))
