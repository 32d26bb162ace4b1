"""How rows got their answers, in the words and the order that every report format shares."""

from collections.abc import Sequence

from evalpolicy.policy.keys.thresholds import Band
from evalpolicy.report.view.spelling import Spelling
from evalpolicy.report.view.tables import Table, abridge
from evalpolicy.result import GroupThreshold, Outcome
from evalpolicy.words import counted, exact

FEW_THRESHOLDS = 12
"""Up to so many groups, even a short report lists each one's threshold."""
_SAMPLE_OF_MANY = 4
_LONGEST_LINE = 500
"""For a list of thresholds, so that no format cuts it short."""


def _number(value: float | None) -> str:
    if value is None:
        return "flag nothing"
    return exact(value)


class ThresholdView:
    """An outcome's threshold, or its thresholds by group, as reports show it."""

    def __init__(self, outcome: Outcome) -> None:
        self._threshold = outcome.threshold
        self._as_chosen = outcome.threshold_as_chosen
        self._policy = outcome.policy
        self.how = outcome.threshold.how
        if outcome.threshold.is_searched:
            self.how = Spelling(outcome.policy.rules).of(self.how)

    @property
    def label(self) -> str:
        """What introduces `headline`. With one class a row, there is no threshold to speak of."""
        if self._policy.is_multi_class:
            return counted(len(self._policy.classes), "class", "classes")
        return "Threshold"

    @property
    def kind(self) -> str:
        """What decides a row, as a heading."""
        if self._policy.is_multi_class:
            return "Answer"
        if self._threshold.band:
            return "Band"
        if self._threshold.values:
            return "Thresholds"
        return "Threshold"

    @property
    def score(self) -> str:
        """The column that is held against the threshold, or 'score' if several make it."""
        return str(self._policy.columns.score)

    @property
    def per(self) -> str:
        """What has a threshold of its own: a class, or the columns that make the groups."""
        return ", ".join(self._threshold.values[0].group)

    @property
    def headline(self) -> str:
        """Which rows are flagged, and how that was chosen, without the numbers of any groups."""
        threshold = self._threshold
        if self._policy.is_multi_class:
            return self.how
        if threshold.operator is None:
            return f"none: {self.how}"
        if threshold.band:
            return f"{', '.join(self.band_clauses(self.score))}: {self.how}"
        if threshold.values:
            cut = f"that of its {' and '.join(threshold.values[0].group)}"
        elif threshold.value is None:
            return f"flag nothing: {self.how}"
        else:
            cut = exact(threshold.value)
        return f"{self.score} {threshold.operator} {cut}: {self.how}"

    def band_clauses(self, score: str) -> tuple[str, str]:
        """Which scores a band flags, and which it leaves undecided. It clears the others."""
        assert self._threshold.band is not None
        band = Band(*self._threshold.band)
        operator = self._policy.operator
        flagging, clearing = band.ends(operator)
        flags = "flag nothing"
        if flagging is not None:
            flags = f"flag {score} {operator} {exact(flagging)}"
        if clearing is None or clearing == flagging:
            return flags, "with an empty band"
        if flagging is None:
            return flags, f"undecided if {score} {operator} {exact(clearing)}"
        if operator == ">=":
            return flags, f"undecided if {exact(clearing)} <= {score} < {exact(flagging)}"
        return flags, f"undecided if {exact(flagging)} < {score} <= {exact(clearing)}"

    @property
    def _has_default(self) -> bool:
        """Whether other groups have a threshold. After a search they do, if only to flag nothing."""
        if self._as_chosen.source == "policy":
            return self._threshold.value is not None
        return not self._policy.multi_label

    @property
    def _own_thresholds(self) -> Sequence[GroupThreshold]:
        """Without the groups that take a policy's default, which would bury the numbers it names."""
        threshold = self._threshold
        if self._as_chosen.source != "policy":
            return threshold.values
        return [each for each in threshold.values if each.value != threshold.value]

    def table(self, most: int) -> Table:
        """The thresholds of the first `most` groups, and then that of any other group."""
        values = self._own_thresholds
        rows = [[each.name, _number(each.value)] for each in values[:most]]
        hidden = len(values) - len(rows)
        if self._has_default:
            rows.append(["(default)", _number(self._threshold.value)])
        return Table([self.per, "threshold"], rows, hidden=hidden)

    @property
    def short_table(self) -> Table:
        """All of a few thresholds, or a few of many."""
        if len(self._own_thresholds) <= FEW_THRESHOLDS:
            return self.table(FEW_THRESHOLDS)
        return self.table(_SAMPLE_OF_MANY)

    def more(self, table: Table) -> str:
        """The line that says what a table leaves out, or nothing."""
        if not table.hidden:
            return ""
        return f"... and {counted(table.hidden, 'more threshold')}; the JSON record lists all"

    def _listed(self, table: Table) -> str:
        entries = "; ".join(f"{abridge(name)}: {value}" for name, value in table.rows)
        return f"{entries} {self.more(table)}".rstrip()

    @property
    def in_full(self) -> str:
        """`headline` and the numbers of any groups, in one line."""
        if not self._threshold.values:
            return self.headline
        listed = self._listed(self.short_table)
        if len(listed) > _LONGEST_LINE:
            listed = self._listed(self.table(_SAMPLE_OF_MANY))
        return f"{self.headline} ({listed})"

    @property
    def line(self) -> str:
        """`in_full`, after its label."""
        return f"{self.label}: {self.in_full}"
