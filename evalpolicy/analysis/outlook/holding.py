"""Whether the error rules are likely to hold on new rows, by draws from a posterior."""

from collections.abc import Mapping, Sequence

import numpy as np

from evalpolicy.analysis.outlook.cells import all_sums, classes_read
from evalpolicy.arrays import Bools, Floats
from evalpolicy.engine.candidates import THE_DECISION
from evalpolicy.engine.counting.index import TableIndex
from evalpolicy.engine.counting.sums import Sum
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.plan import AUC, by_slice, measures_of
from evalpolicy.engine.rules.evaluation import Measurement, RuleEvaluation
from evalpolicy.engine.rules.status import PASS
from evalpolicy.frozen import frozen
from evalpolicy.policy import BEATS_CHANCE, WHOLE, Policy, Rule, Slice
from evalpolicy.policy.task import CELL_OF, DECIDED_CELL_OF, UNDECIDED_CELL_OF, Action, Class
from evalpolicy.stats.auc import equivalent_trials
from evalpolicy.verdict.at_decision import RulesAtDecision

_LIKELY = 0.9
_PRIOR_ROWS = 0.5
"""Jeffreys' prior: half a row in each cell."""
_MOST_DRAWS = 2000
_FEWEST_DRAWS = 100
_TABLE_ENTRIES = 200_000
"""With many groups there are fewer draws, so that their tables together stay about so long."""


@frozen
class Holding:
    """The error rules that give cause for doubt, by name. If there are none, all are likely to hold."""

    doubtful: tuple[str, ...]
    uncovered: tuple[str, ...]


def _is_settled(evaluation: RuleEvaluation) -> bool:
    """Whether the rule's own status is the answer, with no need for draws.

    So it is if the rule does not hold, has a promise of its own, or only counts the test set's rows.
    """
    rule = evaluation.rule
    counts_rows = rule.measure.metric.kind == "count" and not rule.needs_threshold
    is_sure = rule.confidence is not None and 1 - rule.confidence.alpha >= _LIKELY
    # A waiver's limit is held against the value alone, so it is no promise.
    passes = evaluation.status_by_candidate[0] == PASS
    return not evaluation.holds[0] or (is_sure and passes) or counts_rows


def _can_be_drawn(rule: Rule, policy: Policy) -> bool:
    """Draws take rows as independent, and know of a row only its class, group and action."""
    if rule.uses_baseline or rule.reads_reference or policy.columns.cluster:
        return False
    if rule.measure.spread == "z":
        # It depends on how many new rows there are, so it has no true value to draw.
        return False
    if rule.measure.metric.kind == "money":
        return policy.cell_costs is not None and not policy.cell_costs.vary
    # An AUC that leaves rows out is another measure.
    is_an_auc = rule.measure.metric.from_auc is not None and rule.measure.undecided is None
    return rule.needs_threshold or (is_an_auc and not policy.columns.weight)


def _share(table: ConfusionTable, truth: Class, action: Action) -> Floats:
    """The share of a class's weight that gets an action in each group, or 0 where it has none."""
    weight = Sum.WEIGHT if table.is_weighted else Sum.ROWS
    cells = {each: DECIDED_CELL_OF[CELL_OF[truth, each]] for each in (Action.FLAG, Action.CLEAR)}
    cells[Action.ABSTAIN] = UNDECIDED_CELL_OF[truth]
    total = table.total(list(cells.values()), weight)
    return table.total([cells[action]], weight) / np.where(total > 0, total, 1)


class _Draws:
    """Plausible true values of the rules' metrics. Each candidate of a table is one draw."""

    def __init__(
        self,
        evaluator: Evaluator,
        at_decision: RulesAtDecision,
        expected: ConfusionTable,
        count: int,
    ) -> None:
        self._evaluator = evaluator
        self._at_decision = at_decision
        self._count = count
        self._random = np.random.RandomState(0)
        seen = at_decision.all_rows.table
        self._flattery = {
            truth: _share(seen, truth, Action.FLAG) - _share(expected, truth, Action.FLAG)
            for truth in Class
        }
        """By how much the search moved each class's flagged share. Groups are taken to share it."""

    def _class_sums(self, row_slice: Slice, truth: Class) -> dict[tuple[Sum, Action], Floats]:
        dataset = self._evaluator.dataset
        groups = dataset.groups[row_slice]
        seen = self._at_decision.tables[row_slice].table.at(THE_DECISION)
        undecided = _share(seen, truth, Action.ABSTAIN)
        flagged = _share(seen, truth, Action.FLAG) - self._flattery[truth]
        flagged = np.clip(flagged, 0, 1 - undecided)
        shares = {Action.FLAG: flagged, Action.CLEAR: 1 - undecided - flagged}
        if dataset.policy.undecided:
            shares[Action.ABSTAIN] = undecided
        rows = groups.rows[truth] / dataset.design_effect(truth)
        gammas = {}
        for action, share in shares.items():
            shape = (share * rows + _PRIOR_ROWS)[:, None]
            gammas[action] = self._random.standard_gamma(shape, (groups.count, self._count))
        # The size of a class is drawn too, unless the policy states the prevalence.
        size = (rows + len(shares) * _PRIOR_ROWS)[:, None]
        if dataset.policy.prevalence and row_slice == WHOLE:
            size = np.sum(list(gammas.values()), axis=0)
        sums = {}
        for name, total in {Sum.ROWS: groups.rows[truth], Sum.WEIGHT: groups.weight[truth]}.items():
            for action, gamma in gammas.items():
                sums[name, action] = (gamma / size * total[:, None]).ravel()
        return sums

    def _at_the_threshold(self, row_slice: Slice, rules: Sequence[Rule]) -> dict[str, Bools]:
        dataset = self._evaluator.dataset
        decided = {}
        undecided = {}
        classes = {truth for rule in rules for truth in classes_read(rule, dataset.policy)}
        for truth in sorted(classes):
            for (name, action), drawn in self._class_sums(row_slice, truth).items():
                if action is Action.ABSTAIN:
                    undecided[name, truth] = drawn
                else:
                    decided[name, CELL_OF[truth, action]] = drawn
        sums = all_sums(decided, undecided)
        index = TableIndex.dense(dataset.groups[row_slice].count, self._count)
        table = ConfusionTable(index, sums, self._evaluator.plan.task, dataset.class_weights)
        measured = MeasuredTable(table, table.values(measures_of(rules)[row_slice]))
        return {rule.name: self._evaluator.evaluate(rule, measured).holds for rule in rules}

    def _of_the_auc(self, rule: Rule) -> Bools:
        rows = self._evaluator.dataset.groups[rule.slice].rows
        seen = self._evaluator.fixed.values(rule.slice, AUC)
        auc = np.nan_to_num(seen)
        trials = equivalent_trials(auc, rows[Class.POSITIVE], rows[Class.NEGATIVE])
        wins = (auc * trials + _PRIOR_ROWS)[:, None]
        losses = ((1 - auc) * trials + _PRIOR_ROWS)[:, None]
        drawn = self._random.beta(wins, losses, (len(seen), self._count))
        drawn[np.isnan(seen)] = np.nan
        from_auc = rule.measure.metric.from_auc
        assert from_auc is not None
        measurement = Measurement(TableIndex.dense(len(seen), self._count), from_auc(drawn.ravel()))
        return RuleEvaluation(rule, self._evaluator.scopes[rule.name], measurement).holds

    def holds(self, rules: Sequence[Rule]) -> dict[str, Bools]:
        """Whether each rule holds in each draw. Rules of one slice share their draws."""
        holds = {rule.name: self._of_the_auc(rule) for rule in rules if not rule.needs_threshold}
        for row_slice, of_slice in by_slice(rule for rule in rules if rule.needs_threshold).items():
            holds |= self._at_the_threshold(row_slice, of_slice)
        return holds


def _most_to_blame(holds: Mapping[str, Bools]) -> set[str]:
    """None if the rules are likely to hold together, and otherwise those that break most often."""
    if not holds or np.all(list(holds.values()), axis=0).mean() > _LIKELY:
        return set()
    # Together they break that often, so at least one breaks its part of that.
    breaks = {name: float((~held).mean()) for name, held in holds.items()}
    too_often = min((1 - _LIKELY) / len(holds), max(breaks.values()))
    return {name for name, share in breaks.items() if share >= too_often}


def holding(
    evaluator: Evaluator, at_decision: RulesAtDecision, expected: ConfusionTable
) -> Holding:
    """`expected` is the table of all the rows, without the search's flattery."""
    gates = [evaluation for evaluation in at_decision.rules if evaluation.rule.gates]
    if at_decision.chance is not None:
        gates.append(at_decision.chance)
    doubtful = {evaluation.rule.name for evaluation in gates if not evaluation.holds[0]}
    drawn = []
    uncovered = []
    group_counts: dict[Slice, int] = {}
    for rule in (evaluation.rule for evaluation in gates if not _is_settled(evaluation)):
        with_it = group_counts | {rule.slice: evaluator.dataset.groups[rule.slice].count}
        has_room = sum(with_it.values()) * _FEWEST_DRAWS <= _TABLE_ENTRIES
        if has_room and _can_be_drawn(rule, evaluator.policy):
            drawn.append(rule.with_options(confidence=None, id=rule.name))
            group_counts = with_it
        elif rule.name != BEATS_CHANCE:
            uncovered.append(rule.name)
    count = min(_TABLE_ENTRIES // max(sum(group_counts.values()), 1), _MOST_DRAWS)
    doubtful |= _most_to_blame(_Draws(evaluator, at_decision, expected, count).holds(drawn))
    in_order = [evaluation.rule.name for evaluation in gates if evaluation.rule.name in doubtful]
    return Holding(tuple(in_order), tuple(uncovered))
