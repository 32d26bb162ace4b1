"""What the HTML report's charts draw, as plain values. None of it bears on the verdict."""

from dataclasses import field
from typing import Literal, TypeAlias

from evalpolicy.frozen import frozen
from evalpolicy.result import Counts, Point, UndecidedCounts


@frozen
class ScoreBin:
    """One bar of the histogram of scores."""

    low: float
    high: float
    positives: int
    negatives: int
    """Without labels, all rows."""


@frozen
class CalibrationBin:
    """One point of the calibration curve: rows of similar predicted probability."""

    probability: float
    """The mean predicted probability of the positive class."""
    observed: float
    """The share of the rows that are positive."""
    rows: int


@frozen
class GroupCalibration:
    """The mean probability and the share of positives in each of a rule's groups."""

    rule_ids: tuple[str, ...]
    """The rules on calibration that have these groups."""
    per: tuple[str, ...]
    names: tuple[str, ...]
    bins: tuple[CalibrationBin, ...]
    """One for each name."""


@frozen
class CoveragePoint:
    """What leaving the least sure rows undecided gives."""

    coverage: float
    accuracy: float | None
    """Of the decided rows."""
    is_judged: bool = False
    """Whether it is the decision that the rules were judged at."""


@frozen
class BandFigures:
    """What one band gives, as in a `Point` but with no word on the rules."""

    counts: Counts | None
    undecided: UndecidedCounts | None
    metrics: dict[str, float | None]


@frozen
class BandCurves:
    """What the charts and the sliders show of a judged band."""

    clearing: int
    """The index of its clearing end among the points. That of its flagging end is `chosen`."""
    flags_high_scores: bool
    costs_by_flagging_end: tuple[float | None, ...]
    """The cost with that end at each point and the other held. Empty without costs."""
    costs_by_clearing_end: tuple[float | None, ...]
    stops: tuple[float | None, ...]
    """Fewer thresholds than the points, in the same order, with both of its ends."""
    figures: dict[tuple[float | None, float | None], BandFigures]
    """Of every band between two stops, by its low and its high end."""


@frozen
class PassingRanges:
    """Ranges of thresholds within which the rules hold at every threshold."""

    ranges: tuple[tuple[float, float], ...] = ()
    """The lowest and the highest threshold of each, from the widest range on."""
    left_out: int = 0
    """How many narrower ones there are."""
    tried: tuple[float, float] | None = None
    """The thresholds between which they were looked for. None if all were tried."""


@frozen
class UnmetGroups:
    """The groups that keep a rule from passing at one threshold."""

    name: str
    """That of the worst, or of the lowest where there is a `highest`."""
    others: int = 0
    """How many more have the same status."""
    highest: str | None = None
    """The other end of a gap or a ratio."""


ScoreSpacing: TypeAlias = Literal["even", "log-odds", "short tails"]
"""The scale on which the bins of a histogram are equally wide."""


@frozen
class Curves:
    """The data that the charts draw, thinned to a few hundred points."""

    points: tuple[Point, ...]
    """From flagging nothing to flagging all. Under a band, each is an empty band."""
    chosen: int | None
    """The index of the judged threshold."""
    baseline: tuple[tuple[float | None, float | None, float | None], ...]
    """The baseline's curve, as (fpr, recall, precision)."""
    scores: tuple[ScoreBin, ...]
    calibration: tuple[CalibrationBin, ...]
    """Empty unless the scores are probabilities and there are labels."""
    certified: bool = False
    """Whether a point that passed is a certified threshold."""
    held_out: bool = False
    """Whether a threshold picked on these rows would void the check, so that none may be offered."""
    coverage: tuple[CoveragePoint, ...] = ()
    """From deciding every row to deciding the fewest. Only a band or a fallback has them."""
    model: tuple[tuple[float | None, float | None, float | None], ...] = ()
    """The (fpr, recall, precision) at each point. Like `baseline`, it is of the rows with a score."""
    has_unscored_rows: bool = False
    """Whether either model has rows with no score."""
    score_spacing: ScoreSpacing = "even"
    passing: PassingRanges = PassingRanges()
    """Held-out rows have none, and nor has a band, whose rules are not about one threshold."""
    unmet_groups: dict[str, tuple[UnmetGroups | None, ...]] = field(default_factory=dict)
    """For each rule that has groups, by its id, those to name at each point."""
    advised: int | None = None
    """The index of the threshold that the advice names."""
    band: BandCurves | None = None
    calibration_by_group: tuple[GroupCalibration, ...] = ()
