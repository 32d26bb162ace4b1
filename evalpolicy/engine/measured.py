"""A confusion table together with the metrics that were read from it."""

from collections.abc import Mapping
from dataclasses import dataclass

from evalpolicy.arrays import Floats, Scores
from evalpolicy.engine.counting.clusters import ClusterSums
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.policy import Measure


@dataclass(frozen=True)
class MeasuredTable:
    """One slice's table, and some measures at each of its entries."""

    table: ConfusionTable
    values: Mapping[Measure, Floats]
    clusters: ClusterSums | None = None
    """Only where a bound needs them."""
    thresholds: Scores | None = None
    """Each candidate's, only in a certified search."""

    def at(self, candidate: int) -> "MeasuredTable":
        """The same for one candidate, with an entry for each group."""
        index = self.table.index
        entries = index.entries_at(candidate)
        values = {measure: column[entries] for measure, column in self.values.items()}
        clusters = None
        if self.clusters is not None:
            clusters = self.clusters.at(candidate % index.candidate_count)
        thresholds = None
        if self.thresholds is not None:
            thresholds = self.thresholds[[candidate]]
        return MeasuredTable(self.table.at(candidate), values, clusters, thresholds)
