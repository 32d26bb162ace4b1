"""A confusion table together with the metrics that were read from it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from evalpolicy.arrays import Floats, Scores
from evalpolicy.engine.candidates import Candidates, SingleDecision, Thresholds
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.frozen import frozen
from evalpolicy.policy import Measure
from evalpolicy.policy.undecided import End

if TYPE_CHECKING:
    from evalpolicy.engine.counting.clusters import ClusterSums


@frozen
class MeasuredTable:
    """One slice's table, and some measures at each of its entries."""

    table: ConfusionTable
    values: Mapping[Measure, Floats]
    clusters: "ClusterSums | None" = None
    """Only where a bound needs them."""
    candidates: Candidates | None = None
    """What it was counted at."""
    only_candidate: int | None = None
    """The one of those that it holds, if it does not hold them all."""

    def thresholds(self, end: End | None = None) -> Scores:
        """That of each of its candidates, in a search for one threshold or for one `end` of a band."""
        if isinstance(self.candidates, SingleDecision):
            thresholds = self.candidates.descending(end)
        else:
            assert isinstance(self.candidates, Thresholds)
            thresholds = self.candidates.descending()
        if self.only_candidate is None:
            return thresholds
        return thresholds[[self.only_candidate]]

    def at(self, candidate: int) -> "MeasuredTable":
        """The same for one candidate, with an entry for each group."""
        index = self.table.index
        entries = index.entries_at(candidate)
        values = {measure: column[entries] for measure, column in self.values.items()}
        clusters = None
        if self.clusters is not None:
            clusters = self.clusters.at(candidate % index.candidate_count)
        return MeasuredTable(self.table.at(candidate), values, clusters, self.candidates, candidate)
