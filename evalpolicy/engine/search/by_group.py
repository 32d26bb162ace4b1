"""The search for a threshold in each group, or in each class. One table serves them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalpolicy.arrays import Bools, Floats, Ints, Scores
from evalpolicy.compare import meets
from evalpolicy.engine.certified.by_group import GroupCertification
from evalpolicy.engine.counting.curve import AnyChunk, AnyCurve
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.measurer import Measurer
from evalpolicy.engine.plan import measures_of
from evalpolicy.engine.rules.chance import RECALL_ABOVE_FPR
from evalpolicy.engine.rules.evaluation import RuleEvaluation, Scope
from evalpolicy.engine.rules.status import PASS, UNMET
from evalpolicy.engine.search.contenders import Contenders, tied_for_least
from evalpolicy.engine.search.curves import needs_every_score
from evalpolicy.engine.search.scan import for_tuning
from evalpolicy.engine.threshold_groups import ThresholdGroups
from evalpolicy.frozen import frozen
from evalpolicy.policy import BEATS_CHANCE, Rule, Search, Slice
from evalpolicy.policy.certifiable import rules_to_certify
from evalpolicy.policy.steering import can_steer


@frozen
class ScannedGroups:
    """One chunk of the curve, as the search's table and the contenders in it."""

    table: ConfusionTable
    thresholds: Scores
    """That of each entry."""
    filtered_status: Ints
    """Each entry's under the rules with a table of their own, which no resample judges again."""
    shortlist: Contenders


@frozen
class GroupSearchResult:
    """What a search found for each group."""

    shortlist: Contenders
    best: Contenders
    """One for each group."""
    only_chunk: ScannedGroups | None
    """The whole curve, unless it is too long to keep."""


class GroupSearch:
    """A search with `per` on one dataset, which the rules with the same `per` steer.

    With `certifies`, the thresholds are judged on these rows, and `confidence` allows for that.
    Otherwise they are tuning rows.
    """

    def __init__(
        self,
        measurer: Measurer,
        search: Search,
        *,
        curves: tuple[AnyCurve, AnyCurve],
        scopes: Mapping[str, Scope],
        certifies: bool,
    ) -> None:
        """`curves` are that of the positives' scores, and that of every score."""
        self.measurer = measurer
        self.setting = search
        self.layout = ThresholdGroups(measurer.dataset, search)
        self._curve, self._full_curve = curves
        self._scopes = dict(scopes)
        policy = measurer.policy
        rules = [
            rule
            for rule in policy.rules
            if rule.gates and rule.name in scopes and can_steer(policy, rule)
        ]
        self.certification = None
        if not certifies:
            rules = list(map(for_tuning, rules))
        elif to_certify := rules_to_certify(policy):
            self.certification = GroupCertification(
                to_certify, self.layout, full_curve=self._full_curve, scopes=scopes
            )
        self.steering = rules
        """Under `multi_label`, `beats-chance` steers too. By group it does not: one is enough."""
        if policy.multi_label and measurer.dataset.is_labelled:
            self.steering.append(RECALL_ABOVE_FPR)
            self._scopes[BEATS_CHANCE] = Scope.of_all(self.layout.groups.count)

    def evaluate(
        self, rule: Rule, measured: MeasuredTable, thresholds: Scores | None
    ) -> RuleEvaluation:
        """A rule at each entry of its table, given their thresholds. A resample has none."""
        scope = self._scopes[rule.name]
        if not rule.confidence or self.certification is None:
            return RuleEvaluation(rule, scope, self.measurer.bounded(rule, scope, measured))
        measurement = self.measurer.measurement(rule, scope, measured)
        if thresholds is None:
            return self.certification.evaluate_test(rule, measurement)
        return self.certification.evaluate(rule, measurement, thresholds)

    def _statuses(self, rule: Rule, measured: MeasuredTable, thresholds: Scores | None) -> Ints:
        """A rule's PASS, WAIVED or UNMET at each entry. A group that it skips passes."""
        evaluation = self.evaluate(rule, measured, thresholds)
        statuses = np.minimum(evaluation.status_by_entry, UNMET)
        if evaluation.scope.skipped.any():
            statuses[evaluation.scope.skipped[evaluation.index.group]] = PASS
        return statuses

    def losses(self, measured: MeasuredTable) -> Floats:
        """What it minimises at each entry of its table."""
        values = measured.values[self.setting.objective]
        losses = -values if self.setting.maximize else values.copy()
        # The lesser of NaN and infinity is infinity.
        return np.fmin(losses, math.inf, out=losses)

    def own_statuses(self, measured: MeasuredTable, thresholds: Scores | None) -> Ints:
        """The worst status at each entry of the search's own table, of the rules that share it."""
        rules = [rule for rule in self.steering if rule.slice == self.layout.slice]
        status = np.full(len(measured.table.index), PASS, np.int8)
        if not rules:
            return status
        values = measured.table.values(measures_of(rules)[self.layout.slice])
        for rule in rules:
            of_rule = self._statuses(rule, replace(measured, values=values), thresholds)
            np.maximum(status, of_rule, out=status)
        return status

    def _filtered_statuses(
        self, tables: Mapping[Slice, MeasuredTable], rules: Sequence[Rule], thresholds: Scores
    ) -> Ints:
        """The same of rules that have a table of their own."""
        layout = self.layout
        index = tables[layout.slice].table.index
        status = np.full(len(index), PASS, np.int8)
        for rule in rules:
            own = tables[rule.slice].table.index
            entries = index.entries(layout.of_rule(rule)[own.group], own.candidate)
            of_rule = self._statuses(rule, tables[rule.slice], thresholds[entries])
            aligned = layout.aligned(rule, of_rule, own=own, onto=index, elsewhere=PASS)
            np.maximum(status, aligned, out=status)
        return status

    def _passing_optima(self, own: MeasuredTable, entries: Contenders) -> Contenders | None:
        """Each group's least losses, if the rules pass at one of them in every group.

        No other threshold can then win, so the rules need no evaluation elsewhere.
        """
        if own.clusters is not None:
            return None
        index = own.table.index
        is_choice = entries.threshold > -math.inf
        tied = tied_for_least(entries.loss, is_choice, index.starts, self.setting.objective.unit)
        optima = entries.take(tied)
        status = self.own_statuses(MeasuredTable(own.table.of_entries(tied), {}), optima.threshold)
        optima = replace(optima, status=np.maximum(optima.status, status))
        passes = np.bincount(optima.group, optima.status == PASS, index.group_count) > 0
        if passes[self.is_searchable].all():
            return optima
        return None

    def _scan(self, chunk: AnyChunk) -> ScannedGroups:
        filtered = [rule for rule in self.steering if rule.slice != self.layout.slice]
        measures = self.layout.measures(filtered, self.setting.objective)
        tables = dict(self.measurer.measure(chunk.thresholds, measures, all_rows=chunk.table))
        own = tables[self.layout.slice]
        thresholds = chunk.thresholds.of_entries(own.table.index)
        filtered_status = self._filtered_statuses(tables, filtered, thresholds)
        entries = Contenders(own.table.index.group, thresholds, self.losses(own), filtered_status)
        shortlist = self._passing_optima(own, entries)
        if shortlist is None:
            status = np.maximum(filtered_status, self.own_statuses(own, thresholds))
            shortlist = replace(entries, status=status).shortlist(self.setting.objective.unit)
        return ScannedGroups(own.table, thresholds, filtered_status, shortlist)

    def _walk(self, curve: AnyCurve) -> GroupSearchResult:
        shortlists = []
        for chunk in curve.chunks():
            scanned = self._scan(chunk)
            shortlists.append(scanned.shortlist)
        shortlist = Contenders.of_chunks(shortlists)
        best = shortlist.take(shortlist.best(self.setting))
        return GroupSearchResult(shortlist, best, scanned if len(shortlists) == 1 else None)

    @property
    def is_searchable(self) -> Bools:
        """Whether each group has the rows for a search of its own."""
        if not self.measurer.dataset.is_labelled:
            return np.ones(self.layout.groups.count, bool)
        return self.layout.groups.has_both_classes

    def _could_gain_without_a_catch(self, best: Contenders) -> bool:
        """Whether some group's best is no better than flagging only negatives can be."""
        at_best = self.setting.objective.metric.without_catch
        if at_best is None:
            return False
        loss = -at_best if self.setting.maximize else at_best
        return bool((self.is_searchable & ~meets(best.loss, "<", loss)).any())

    def run(self) -> GroupSearchResult:
        """The best threshold of every group, also of one that is not `is_searchable`."""
        dataset = self.measurer.dataset
        certifies = self.certification is not None
        if not needs_every_score(dataset, self.setting, self.steering, certifies=certifies):
            result = self._walk(self._curve)
            if not self._could_gain_without_a_catch(result.best):
                return result
        return self._walk(self._full_curve)
