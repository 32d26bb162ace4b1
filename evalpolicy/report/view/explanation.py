"""What `explain` found, in the words and the order that its formats share.

Nothing here is escaped, but for a filter, which is YAML.
"""

from evalpolicy.explained import Findings, Segment
from evalpolicy.policy.yaml_syntax import yaml_flow
from evalpolicy.report.view.classes import ClassesView
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.report.view.tables import Table
from evalpolicy.result import Outcome
from evalpolicy.words import counted, figure, listing, shorten

MOST_PAIRS = 5
_MOST_COLUMNS_NAMED = 12


def _percent(share: float) -> str:
    if share < 0.1:
        return f"{figure(100 * share, 2)}%"
    if 0.99 < share < 1:
        return "over 99%"
    return f"{round(100 * share)}%"


class SegmentView:
    """One weak segment."""

    def __init__(self, segment: Segment, *, has_undecided: bool) -> None:
        self._segment = segment
        self._is_of_decided_rows = has_undecided and segment.kind != "undecided"
        self.kind = segment.kind.replace("_", " ")
        self.filter = f"where: {yaml_flow(segment.where)}"

    @property
    def counts(self) -> str:
        """Its errors and their rate, beside the rate elsewhere."""
        segment = self._segment
        rows = {
            "missed": "positives",
            "false_alarm": "negatives",
            "wrong": "rows",
            "undecided": "rows",
            "lost": "rows that the baseline gets right",
        }[segment.kind]
        if self._is_of_decided_rows:
            rows = f"decided {rows}"
        words = (
            f"{segment.errors:,} of {segment.rows:,} {rows} "
            f"({_percent(segment.errors / segment.rows)}), "
            f"against {_percent(segment.errors_elsewhere / segment.rows_elsewhere)} elsewhere"
        )
        if rates := segment.without_stronger:
            words += (
                f"; without the stronger segments, {_percent(rates.inside)} "
                f"against {_percent(rates.elsewhere)}"
            )
        if not segment.tested:
            words += "; untested"
        return words


class ExplanationView:
    """An outcome, with where its errors are."""

    def __init__(self, outcome: Outcome, findings: Findings) -> None:
        self.of_outcome = OutcomeView(outcome)
        self._outcome = outcome
        self._findings = findings
        self._has_undecided = any(cell.said is None for cell in outcome.confusion or ())
        self.segments = [
            SegmentView(segment, has_undecided=self._has_undecided) for segment in findings.segments
        ]

    @property
    def no_segments(self) -> str:
        """What stands in place of the segments where columns were searched in vain."""
        findings = self._findings
        if findings.segments or not self._outcome.judges_rows:
            return ""
        if not findings.searched:
            return "No weak segments: no other column could be searched."
        columns = listing(map(shorten, findings.searched), most=_MOST_COLUMNS_NAMED, last="or")
        return f"No weak segments: errors do not clearly gather by {columns}."

    @property
    def against_baseline(self) -> str:
        """The rows that changed from wrong to right, and the other way."""
        findings = self._findings
        if findings.gained is None or findings.lost is None:
            return ""
        counts = [f"{counted(findings.gained, 'row')} gained", f"{findings.lost:,} lost"]
        if findings.newly_undecided or findings.newly_decided:
            counts.append(f"{findings.newly_undecided:,} newly undecided")
            counts.append(f"{findings.newly_decided:,} newly decided")
        return f"Against the baseline: {', '.join(counts)}."

    @property
    def confused(self) -> tuple[str, Table] | None:
        """The commonest wrong answers, or under `multi_label` the classes, after a caption."""
        if not self._outcome.classes:
            return None
        classes = ClassesView(self._outcome)
        if not classes.has_matrix:
            table = classes.class_table(MOST_PAIRS)
            return classes.class_caption(table), table
        table = classes.pair_table(MOST_PAIRS)
        return classes.pair_caption(table), table

    @property
    def confident_errors(self) -> Table | None:
        """The errors of which the model was surest."""
        errors = self._findings.confident_errors
        if not errors:
            return None
        rows = [
            [
                error.id or error.place,
                error.truth or "(none)",
                error.said or "(none)",
                figure(error.score),
            ]
            for error in errors
        ]
        return Table(
            [self._outcome.policy.columns.id or "row", "is", "said", "score"], rows, name_columns=3
        )

    @property
    def notes(self) -> list[str]:
        """The columns that were passed over, and what else a reader should know."""
        findings = self._findings
        notes = [*self.of_outcome.departures, *findings.notes]
        names_by_reason: dict[str, list[str]] = {}
        for name, reason in findings.passed_over.items():
            names_by_reason.setdefault(reason, []).append(shorten(name))
        if names_by_reason:
            parts = [
                f"{listing(names, most=_MOST_COLUMNS_NAMED)} ({reason})"
                for reason, names in names_by_reason.items()
            ]
            notes.append(f"Passed over: {'; '.join(parts)}.")
        if self._has_undecided and any(each.kind != "undecided" for each in findings.segments):
            notes.append(
                "Undecided rows are no errors here. "
                "For a rule to give the same counts, write undecided: left_out beside the filter."
            )
        if not all(segment.tested for segment in findings.segments):
            notes.append(
                "Segments are untested, since the test takes rows as independent and of equal weight. "
                "Their counts are rows."
            )
        return notes
