"""A policy's rules at the one decision that is judged."""

from evalpolicy.engine.candidates import THE_DECISION
from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import ByBand, Decision
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.rules.chance import table_at_end
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.status import PASS
from evalpolicy.frozen import frozen
from evalpolicy.policy import WHOLE, Rule, Slice
from evalpolicy.policy.undecided import End


@frozen
class RulesAtDecision:
    """The counts at a decision, and the evaluation of every rule there."""

    decision: Decision
    tables: dict[Slice, MeasuredTable]
    """Each has three candidates: flagging no row, the decision, and flagging all."""
    all_rows: MeasuredTable
    """That of all the rows, at the decision alone."""
    rules: list[RuleEvaluation]
    """The policy's, in its order."""
    chance: RuleEvaluation | None
    """`beats-chance`, where it applies."""

    @property
    def passes_outright(self) -> bool:
        """Whether every error rule that a search heeds passes with no waiver."""
        evaluations = self.rules if self.chance is None else [*self.rules, self.chance]
        return all(
            evaluation.status_by_candidate[0] == PASS
            for evaluation in evaluations
            if evaluation.rule.constrains_a_search
        )


def _against_chance(
    evaluator: Evaluator, chance: Rule, decision: Decision, all_rows: MeasuredTable
) -> RuleEvaluation:
    """A band beats chance if either of its ends does, taken as a single threshold."""
    if not isinstance(decision, ByBand):
        return evaluator.evaluate(chance, all_rows)

    def at(end: End) -> RuleEvaluation:
        table = table_at_end(decision, end, evaluator.dataset, evaluator.plan)
        return evaluator.evaluate(chance, MeasuredTable(table, table.values([chance.measure])))

    flagging = at(End.FLAGGING)
    if flagging.holds.all():
        return flagging
    return at(End.CLEARING)


def judge_decision(
    evaluator: Evaluator,
    decision: Decision,
    chance: Rule | None,
    *,
    all_rows: ConfusionTable | None = None,
) -> RulesAtDecision:
    """`all_rows` is the table of all the rows at that decision, where a search has made it already."""
    tables = evaluator.measure_decision(decision, all_rows=all_rows)
    one_candidate = {row_slice: measured.at(THE_DECISION) for row_slice, measured in tables.items()}
    rules = [
        evaluator.evaluate(rule, one_candidate.get(rule.slice)) for rule in evaluator.plan.rules
    ]
    against_chance = None
    if chance is not None:
        against_chance = _against_chance(evaluator, chance, decision, one_candidate[WHOLE])
    return RulesAtDecision(decision, tables, one_candidate[WHOLE], rules, against_chance)
