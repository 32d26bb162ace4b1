"""The one table of metrics."""

from evalpolicy.metrics.metric import CELLS, MARGINS, Metric, Proportion, quotient, sum_of
from evalpolicy.metrics.table import BY_NAME, METRICS

__all__ = ["BY_NAME", "CELLS", "MARGINS", "METRICS", "Metric", "Proportion", "quotient", "sum_of"]
