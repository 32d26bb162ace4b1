"""What the built-in rule `beats-chance` measures. No policy can name these."""

import polars as pl

from evalpolicy.metrics.columns import fpr, recall
from evalpolicy.metrics.metric import ANY_COUNT, Metric, sum_of


def _informedness(_: float) -> pl.Expr:
    """A class with no rows counts as all right, and one with only undecided rows as all wrong."""
    has_undecided_positives = pl.col("n_up") > 0
    has_undecided_negatives = pl.col("n_un") > 0
    return recall.fill_null(~has_undecided_positives) - fpr.fill_null(has_undecided_negatives)


INFORMEDNESS = Metric(
    "informedness",
    "threshold",
    _informedness,
    formula="recall - fpr",
    use="Above 0, the decisions tell something about the class.",
    range=(-1, 1),
    false_alarm=-1,
    # Counted as an answer, one such row would hide that all the real answers are the same.
    counts_undecided_as="left_out",
    needs_both_classes=False,
)

RARER_ANSWERS = Metric(
    "rarer_answers",
    "count",
    lambda _: pl.min_horizontal(sum_of(("tp", "fp"), "n_"), sum_of(("fn", "tn"), "n_")),
    formula="the lesser of the rows flagged and the rows not flagged",
    use="Above 0, the model does not give every row one answer.",
    range=ANY_COUNT,
    unit="count",
    needs_labels=False,
    counts_undecided_as="left_out",
    needs_both_classes=False,
)
