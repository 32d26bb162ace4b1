"""The classes and their confusion matrix, in the words and the order that every format shares."""

import heapq
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from evalpolicy.frozen import frozen
from evalpolicy.metrics import BY_NAME, CELLS
from evalpolicy.metrics.metric import MARGINS
from evalpolicy.policy import Measure
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.report.view.tables import Table, abridge
from evalpolicy.result import ConfusionCell, Outcome
from evalpolicy.words import counted, figure

FEW_CLASSES = 12
"""Up to so many, every class is shown, in the order of the policy."""
UNDECIDED = "undecided"
"""The name of the answer of rows that got none."""
_RATES = ("recall", "precision", "f1")


@frozen
class MatrixRow:
    """The answers that the rows of one true class got."""

    name: str
    counts: list[int]
    """One for each class that is shown."""
    undecided: int
    total: int
    """All its rows, whatever their answer."""


class ClassesView:
    """An outcome with `classes` and labels, as reports show it."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._cells = outcome.confusion or ()
        self.names = [of_class.name for of_class in outcome.classes]
        self.are_few = len(self.names) <= FEW_CLASSES
        self.has_matrix = outcome.confusion is not None
        self.has_undecided = "undecided" in outcome.metrics
        """Whether the matrix has a column for undecided rows, even if there are none."""

    @cached_property
    def _figures(self) -> pl.DataFrame:
        """A row for each class, with its counts and the rates that follow from them."""
        counts = [of_class.counts for of_class in self._outcome.classes]
        cells = {cell: [float(getattr(each, cell)) for each in counts] for cell in CELLS}
        margins = {name: pl.sum_horizontal(parts) for name, parts in MARGINS.items()}
        rates = {name: Measure(BY_NAME[name]).expr.fill_nan(None) for name in _RATES}
        frame = pl.DataFrame({"class": self.names, **cells})
        return frame.with_columns(**margins).with_columns(**rates)

    def shows(self, measure: str) -> bool:
        """Whether even a short report shows this for every class, or the two counts behind it."""
        if not self.are_few or self._outcome.policy.columns.weight:
            return False
        if self.has_matrix:
            return measure == "recall"
        return measure in _RATES

    def class_table(self, most: int) -> Table:
        """Each class against the rest: all of a few, or the `most` with the lowest F1.

        Under weights it has no rates, since those of the counts would not be the ones judged.
        """
        figures = self._figures
        if not self.are_few:
            errors = pl.col("fp") + pl.col("fn")
            figures = figures.sort("f1", -errors, nulls_last=True, maintain_order=True).head(most)
        columns = {"caught": "tp", "missed": "fn", "false alarms": "fp"}
        if not self._outcome.policy.columns.weight:
            columns |= {name: name for name in _RATES}
        rows = [
            [name, *map(figure, values)]
            for name, *values in figures.select("class", *columns.values()).rows()
        ]
        header = ["class", *map(Spelling(self._outcome.policy.rules).of, columns)]
        return Table(header, rows, hidden=len(self.names) - len(rows))

    def class_caption(self, table: Table) -> str:
        """What a `class_table` lists."""
        if self.are_few:
            return "Each class against the rest"
        if not table.hidden:
            return "Each class against the rest, from the lowest F1"
        return f"The {len(table.rows)} of {len(self.names):,} classes with the lowest F1"

    @cached_property
    def _errors(self) -> list[ConfusionCell]:
        return [cell for cell in self._cells if cell.truth != cell.said]

    @cached_property
    def _rows_by_class(self) -> dict[str, int]:
        return {each.name: each.counts.tp + each.counts.fn for each in self._outcome.classes}

    def _most_confused(self, most: int) -> list[ConfusionCell]:
        return heapq.nlargest(most, self._errors, key=lambda cell: cell.rows)

    def pair_table(self, most: int) -> Table:
        """The `most` commonest wrong answers, each beside all the rows of its true class."""
        rows = [
            [
                cell.truth,
                cell.said or UNDECIDED,
                figure(cell.rows),
                figure(self._rows_by_class[cell.truth]),
            ]
            for cell in self._most_confused(most)
        ]
        header = ["is", "said", "rows", "of"]
        return Table(header, rows, name_columns=2, hidden=len(self._errors) - len(rows))

    def pair_caption(self, table: Table) -> str:
        """What a `pair_table` lists."""
        if not table.rows:
            return "No row got a wrong answer"
        if not table.hidden:
            return "Every confused pair"
        return f"The {len(table.rows)} most confused of {len(self._errors):,} pairs"

    def confusions(self, most: int) -> str:
        """The `most` commonest wrong answers in one line, or nothing if there are none."""
        pairs = [
            f"is {abridge(cell.truth)}, said {abridge(cell.said or UNDECIDED)}: {counted(cell.rows, 'row')}"
            for cell in self._most_confused(most)
        ]
        if not pairs:
            return ""
        return f"Most confused: {'; '.join(pairs)}"

    def most_confused_classes(self) -> list[str]:
        """The classes of as many of the most confused pairs as make a few, each pair together."""
        names: dict[str, None] = {}
        for cell in self._most_confused(FEW_CLASSES * FEW_CLASSES):
            with_pair = names | dict.fromkeys([cell.truth, cell.said or cell.truth])
            if len(with_pair) > FEW_CLASSES:
                break
            names = with_pair
        return list(names)

    def matrix(self, names: Sequence[str]) -> list[MatrixRow]:
        """The part of the confusion matrix that lies between some classes."""
        shown = set(names)
        rows = {(cell.truth, cell.said): cell.rows for cell in self._cells if cell.truth in shown}
        return [
            MatrixRow(
                name=truth,
                counts=[rows.get((truth, said), 0) for said in names],
                undecided=rows.get((truth, None), 0),
                total=self._rows_by_class[truth],
            )
            for truth in names
        ]

    def matrix_table(self) -> Table:
        """The whole confusion matrix, with a row for each true class."""
        header = ["is \\ said", *self.names]
        if self.has_undecided:
            header.append(UNDECIDED)
        rows = []
        for row in self.matrix(self.names):
            counts = [*row.counts, row.undecided] if self.has_undecided else row.counts
            rows.append([row.name, *map(figure, counts)])
        return Table(header, rows)
