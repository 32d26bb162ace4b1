"""What is kept of a search for a band, so that the outlook can repeat it."""

from collections.abc import Sequence

import numpy as np

from evalpolicy.arrays import Scores
from evalpolicy.engine.rules.status import UNMET
from evalpolicy.engine.search.band.pairs import BandChoice
from evalpolicy.engine.search.band.scan import BandCurve
from evalpolicy.engine.search.neighbourhood import OFFSETS
from evalpolicy.frozen import frozen
from evalpolicy.policy import Rule
from evalpolicy.policy.undecided import End


@frozen
class NearBand:
    """The thresholds around each end of a band: all the nearest, and ever fewer further off."""

    ascending: Scores
    ends: dict[End, int]
    """The candidate of each among those."""
    rules: Sequence[Rule]
    """Those that had a say in the band."""
    status: int
    """What they had to reach: PASS, WAIVED, or UNMET if there are none."""

    @staticmethod
    def around(curve: BandCurve, choice: BandChoice, heeded: Sequence[Rule]) -> "NearBand":
        """`heeded` are the steering rules, if the search was among the bands that pass them."""
        thresholds = curve.thresholds
        chosen = {End.FLAGGING: choice.flagging, End.CLEARING: choice.clearing}
        on_the_curve = {end: int(np.argmax(thresholds <= chosen[end])) for end in End}
        near = np.unique([candidate + OFFSETS for candidate in on_the_curve.values()])
        kept = near[(near > 0) & (near < len(thresholds))]
        ascending = thresholds[kept[::-1]]
        ends = {end: int(kept.searchsorted(on_the_curve[end], side="right")) for end in End}
        if not heeded or choice.status == UNMET:
            return NearBand(ascending, ends, rules=(), status=UNMET)
        return NearBand(ascending, ends, rules=heeded, status=choice.status)
