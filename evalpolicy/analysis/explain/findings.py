"""All that `explain` finds."""

from collections.abc import Sequence
from dataclasses import replace

from evalpolicy.analysis.explain.choosing import Chooser, PassedOver
from evalpolicy.analysis.explain.coded import CodedBatches, TruthStrata, code_rows
from evalpolicy.analysis.explain.features import Feature
from evalpolicy.analysis.explain.rows import JudgedRows
from evalpolicy.analysis.explain.segments import (
    LEAST_ODDS_RATIO,
    MOST_PAIRED,
    Counts,
    SegmentSearch,
    WeakSegment,
)
from evalpolicy.analysis.explain.survey import Survey, survey
from evalpolicy.analysis.explain.tallies import ERRORS, ROWS, odds_ratio
from evalpolicy.data.dataset import Dataset
from evalpolicy.errors import DataError, Problem
from evalpolicy.explained import ErrorKind, ErrorRates, Findings, Segment
from evalpolicy.io.columns import ColumnSpec
from evalpolicy.io.joining.renaming import name_beside_the_label
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.words import quote

_ERROR_RATE = 0.05
"""How often anything is reported of errors that have nothing to do with any column."""
_INFLATED = 1.25
"""A segment whose error rate is so many times that of its own rows owes it to stronger ones."""


def _keys_of_roles(dataset: Dataset) -> set[str]:
    """Those of the columns that are the label, an output, or otherwise no feature."""
    policy = dataset.policy
    roles = [role for role in policy.roles if role != "cluster"]
    keys = {label_key(name) for role in roles for name in policy.columns_of(role)}
    keys |= {
        label_key(name_beside_the_label(spec.name))
        for spec in dataset.schema.outputs_named_as_the_label.values()
    }
    return keys | {key for key, spec in dataset.schema.columns.items() if spec.holds}


def _with_only(judged: JudgedRows, by: Sequence[str]) -> JudgedRows:
    """The rows with the columns of --by, which must be there and hold one value a row."""
    added = []
    for name in by:
        spec = judged.specs.get(label_key(name), ColumnSpec(name, "column of --by"))
        if spec.holds is not None:
            message = f"--by: the column {quote(name)} holds several values a row"
            raise DataError(Problem(message, "Name another."))
        added.append(replace(spec, as_text=True))
    judged = replace(
        judged.with_specs(added), only=list({label_key(name): name for name in by}.values())
    )
    if problems := judged.evidence().absent_columns:
        raise DataError(*problems)
    return judged


def _kinds(judged: JudgedRows, found: Survey) -> list[ErrorKind]:
    kinds: list[ErrorKind] = ["missed", "false_alarm"]
    if judged.dataset.policy.has_classes:
        kinds = ["wrong"]
    if found.undecided:
        kinds.append("undecided")
    if judged.baseline is not None:
        kinds.append("lost")
    return kinds


def _rates(counts: Counts) -> ErrorRates:
    elsewhere = counts.total - counts.inside
    return ErrorRates(
        inside=float(counts.inside[ERRORS] / counts.inside[ROWS]),
        elsewhere=float(elsewhere[ERRORS] / elsewhere[ROWS]),
    )


def _segment(
    kind: ErrorKind, found: WeakSegment, features: Sequence[Feature], policy: Policy
) -> Segment:
    runs = found.candidate.runs
    inside, total = found.of_all
    without_stronger = None
    is_masked = odds_ratio(inside, total) < LEAST_ODDS_RATIO
    is_inflated = _rates(found.of_all).inside > _INFLATED * _rates(found.of_the_rest).inside
    if is_masked or is_inflated:
        without_stronger = _rates(found.of_the_rest)
    return Segment(
        kind=kind,
        where={
            features[number].name: features[number].filter_for(run) for number, run in runs.items()
        },
        rows=round(inside[ROWS]),
        errors=round(inside[ERRORS]),
        rows_elsewhere=round(total[ROWS] - inside[ROWS]),
        errors_elsewhere=round(total[ERRORS] - inside[ERRORS]),
        without_stronger=without_stronger,
        tested=not (policy.columns.weight or policy.columns.cluster),
    )


def _segments(
    kinds: Sequence[ErrorKind],
    features: Sequence[Feature],
    batches: CodedBatches,
    *,
    strata: TruthStrata,
    policy: Policy,
) -> list[Segment]:
    found = []
    for kind in kinds:
        search = SegmentSearch(
            kind, features, batches, stratum_count=strata.count, alpha=_ERROR_RATE / len(kinds)
        )
        found += [(kind, segment) for segment in search.run()]
    found.sort(key=lambda each: -each[1].candidate.strength)
    return [_segment(kind, segment, features, policy) for kind, segment in found]


def find(judged: JudgedRows, by: Sequence[str] = ()) -> Findings:
    """Search the columns in `by`, or else every one that is not the label or an output."""
    dataset = judged.dataset
    if by:
        judged = _with_only(judged, by)
    found, judged = survey(judged, skipped=() if by else _keys_of_roles(dataset))
    chooser = Chooser(found, dataset, trusts_columns=bool(by))
    features: list[Feature] = []
    passed_over = {}
    for name in found.columns:
        try:
            features += chooser.features_of(name)
        except PassedOver as reason:
            passed_over[name] = str(reason)

    segments = []
    if features:
        strata = TruthStrata(chooser.sample, dataset.policy)
        batches = code_rows(judged, features, strata)
        passed_over |= {
            features[number].name: "dates, but for some cells" for number in batches.unreadable
        }
        segments = _segments(
            _kinds(judged, found), features, batches, strata=strata, policy=dataset.policy
        )
    searched = tuple(name for name in found.columns if name not in passed_over)
    notes = []
    if len(searched) > MOST_PAIRED:
        notes.append(
            f"Of {len(searched):,} columns, the {MOST_PAIRED} that are strongest by themselves were "
            "tried in pairs. To pair others, name them with --by."
        )
    findings = Findings(
        segments=tuple(segments),
        confident_errors=tuple(error for _, error in found.surest_errors),
        searched=searched,
        passed_over=passed_over,
        notes=tuple(notes),
    )
    if judged.baseline is None:
        return findings
    moved = found.against_baseline
    return replace(
        findings,
        gained=moved["gained"],
        lost=moved["lost"],
        newly_undecided=moved["newly_undecided"],
        newly_decided=moved["newly_decided"],
    )
