"""What the built-in rule `beats-chance` measures. No policy can name these."""

import polars as pl

from evalpolicy.metrics.columns import fpr, negatives, positives, recall
from evalpolicy.metrics.metric import ANY_COUNT, Metric, quotient, sum_of


def _informedness(_: float) -> pl.Expr:
    """Youden's J, which is scikit-learn's `balanced_accuracy_score(adjusted=True)`.

    Rows with no answer give it two values: how much more often a positive is flagged than a
    negative, and how much more often a negative is cleared than a positive. This is the lesser, so
    that those rows cannot stand in for either answer. A class with no rows counts as all correct.
    """
    cleared_negatives = quotient(pl.col("dtn"), negatives)
    cleared_positives = quotient(pl.col("dfn"), positives)
    of_flagging = recall.fill_null(1) - fpr.fill_null(0)
    of_clearing = cleared_negatives.fill_null(1) - cleared_positives.fill_null(0)
    return pl.min_horizontal(of_flagging, of_clearing)


INFORMEDNESS = Metric(
    "informedness",
    "threshold",
    _informedness,
    formula="recall - fpr, or the same of clearing if that is less",
    use="Above 0, the decisions tell something about the class.",
    range=(-1, 1),
    false_alarm=-1,
    counts_undecided_as="negative",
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
