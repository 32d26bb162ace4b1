"""The confusion matrix of two classes, with the undecided rows apart from the errors."""

from dataclasses import asdict

from evalpolicy.result import Counts, Outcome, UndecidedCounts


def matrix_cells(counts: Counts, undecided: UndecidedCounts | None) -> dict[str, int]:
    """The decided rows as `tp fp fn tn`, and where there can be any, the undecided positives and
    negatives as `up` and `un`.
    """
    if undecided is None:
        return asdict(counts)
    return {
        "tp": counts.tp,
        "fp": counts.fp - undecided.negatives,
        "fn": counts.fn - undecided.positives,
        "tn": counts.tn,
        "up": undecided.positives,
        "un": undecided.negatives,
    }


class MatrixView:
    """A confusion matrix, as reports show it.

    The row of each class has its flagged rows, its cleared rows, and then any undecided ones.
    """

    def __init__(self, counts: Counts, undecided: UndecidedCounts | None) -> None:
        self.cells = matrix_cells(counts, undecided)
        self.has_undecided = undecided is not None
        self.positives = [self.cells[cell] for cell in ("tp", "fn", "up") if cell in self.cells]
        self.negatives = [self.cells[cell] for cell in ("fp", "tn", "un") if cell in self.cells]


def matrix_of(outcome: Outcome) -> MatrixView | None:
    """That of an outcome. It has none with `classes`, without labels, or without a decision."""
    if outcome.counts is None:
        return None
    if not outcome.policy.has_undecided:
        return MatrixView(outcome.counts, None)
    undecided = [cell for cell in outcome.confusion or () if cell.said is None]
    positives = sum(cell.rows for cell in undecided if cell.truth == outcome.data.positive)
    negatives = sum(cell.rows for cell in undecided) - positives
    return MatrixView(outcome.counts, UndecidedCounts(positives, negatives))
