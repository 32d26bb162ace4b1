"""The bootstrap of `bootstrap.py` for the two ends of a band."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalpolicy.analysis.outlook.bootstrap import Resamples, expected_flags, table_of_shares
from evalpolicy.analysis.outlook.cells import Sample, sample_of
from evalpolicy.arrays import Ints
from evalpolicy.engine.candidates import CHOOSABLE, FLAG_NONE, Thresholds
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import by_slice, measures_of
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.band.caps import Cap, caps_of
from evalpolicy.engine.search.band.near import NearBand
from evalpolicy.engine.search.band.pairs import cheapest_band
from evalpolicy.engine.search.band.scan import BandCurve, costs_of_ends
from evalpolicy.engine.search.neighbourhood import Neighbourhood
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Slice
from evalpolicy.policy.task import Class, Model
from evalpolicy.policy.undecided import End, end_of


@frozen
class BandSample:
    """All that is resampled, with the band that was chosen on it."""

    sample: Sample
    near: NearBand
    caps: list[tuple[Slice, Cap]]
    """They have their room, and no curve yet."""


def band_sample_of(evaluator: Evaluator, near: NearBand) -> BandSample | None:
    """None if the rules that steer the search have too many groups to resample."""
    thresholds = Thresholds(Model.JUDGED, near.ascending)
    tables = dict(evaluator.measure(thresholds, {WHOLE: [], **measures_of(near.rules)}))
    neighbourhood = Neighbourhood(thresholds, tables[WHOLE].table, near.ends[End.FLAGGING])
    sample = sample_of(evaluator, neighbourhood, near.rules, tables)
    if len(sample.rules) < len(near.rules):
        return None
    caps = []
    for rule in near.rules:
        with_no_band = evaluator.evaluate(rule, tables[rule.slice].at(FLAG_NONE))
        caps += [(rule.slice, cap) for cap in caps_of(with_no_band, evaluator.policy)]
    return BandSample(sample, near, caps)


def _cap_on(cap: Cap, table: ConfusionTable, *, resample: int, size: int) -> Cap:
    """A cap with the curve of one resample, which has `size` candidates."""
    index = TableIndex.dense(table.index.group_count, size)
    first_of_groups = np.arange(index.group_count)[:, None] * table.index.candidate_count
    entries = (first_of_groups + resample * size + np.arange(size)).ravel()
    own = Cap(cap.unit, cap.room)
    own.extend(replace(table.of_entries(entries), index=index), first=1, is_first_chunk=True)
    return own


def _curves(evaluator: Evaluator, band: BandSample, resamples: Resamples) -> Iterator[BandCurve]:
    """That of each resample. The candidates' numbers stand for their thresholds."""
    rules = band.sample.rules
    size = band.sample.neighbourhood.thresholds.size
    tables = {each: resamples.table(each, set(Class)) for each in {WHOLE, *by_slice(rules)}}
    statuses = {end: np.full(resamples.count * size, PASS) for end in End}
    for rule in rules:
        if end := end_of(rule):
            table = tables[rule.slice]
            measured = MeasuredTable(table, table.values([rule.measure.of_one_class]))
            status = evaluator.evaluate_resampled(rule, measured).status_by_candidate
            statuses[end] = np.maximum(statuses[end], np.minimum(status, UNMET))
    costs = costs_of_ends(tables[WHOLE])
    rows = tables[WHOLE].counting("left_out").total(["tp", "fp"])
    for resample in range(resamples.count):
        own = np.arange(resample * size, (resample + 1) * size)[CHOOSABLE]
        yield BandCurve(
            thresholds=np.arange(len(own), dtype=np.float64),
            rows=rows[own],
            costs={end: costs[end][own] for end in End},
            statuses={end: statuses[end][own] for end in End},
            caps=[
                _cap_on(cap, tables[row_slice], resample=resample, size=size)
                for row_slice, cap in band.caps
            ],
        )


def expected_at_a_band(evaluator: Evaluator, band: BandSample) -> ConfusionTable:
    """The table of the chosen band on as many new rows. It has one candidate."""
    resamples = Resamples(evaluator, band.sample)
    picked: dict[End, Ints] = {end: np.zeros((resamples.count, 1), np.int64) for end in End}
    rules_hold = np.zeros((resamples.count, 1), bool)
    for resample, curve in enumerate(_curves(evaluator, band, resamples)):
        holding = cheapest_band(curve, band.near.status)
        choice = holding or cheapest_band(curve, UNMET)
        assert choice is not None
        picked[End.FLAGGING][resample] = choice.flagging
        picked[End.CLEARING][resample] = choice.clearing
        rules_hold[resample] = holding is not None
    reached = {
        end: {
            truth: expected_flags(
                of_class, chosen=band.near.ends[end], picked=picked[end], rules_hold=rules_hold
            )
            for truth, of_class in resamples.of_class.items()
        }
        for end in End
    }
    return table_of_shares(
        evaluator, band.sample, flagged=reached[End.FLAGGING], not_cleared=reached[End.CLEARING]
    )
