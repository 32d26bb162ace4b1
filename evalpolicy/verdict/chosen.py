"""The threshold that a two-class policy is judged at."""

from typing import TYPE_CHECKING

from evalpolicy.engine.search.choices import Choice
from evalpolicy.engine.search.scan import ScanResult
from evalpolicy.frozen import frozen
from evalpolicy.result import Threshold
from evalpolicy.verdict.at_decision import RulesAtDecision

if TYPE_CHECKING:
    from evalpolicy.engine.search.band.near import NearBand
    from evalpolicy.verdict.group_search import ChosenGroupThresholds


@frozen
class ChosenThreshold:
    """A threshold, with the rules judged at it."""

    threshold: Threshold
    at_decision: RulesAtDecision
    decides: bool = True
    """False where no rule needs a decision, and no row is flagged or cleared."""
    scan: ScanResult | None = None
    """The rules at every other threshold, if a search had to look."""
    choice: Choice | None = None
    """Only if it was searched on the judged rows."""
    group_thresholds: "ChosenGroupThresholds | None" = None
    """Only if each group's was searched."""
    near_band: "NearBand | None" = None
    """Only if a band was searched on the judged rows."""
    advice: str | None = None
    """What a search for a band has to say, if the rules do not hold at it."""
    notes: tuple[str, ...] = ()
