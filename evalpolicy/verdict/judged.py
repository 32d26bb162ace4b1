"""A policy's rules at the one decision that is judged."""

from dataclasses import dataclass

from evalpolicy.engine.counting.table import ConfusionTable
from evalpolicy.engine.decisions import THE_DECISION, Decision, SingleDecision
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.measured import MeasuredTable
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.status import PASS
from evalpolicy.policy import WHOLE, Rule, Slice
from evalpolicy.policy.task import Model


@dataclass(frozen=True)
class JudgedDecision:
    """The counts at a decision, and the evaluation of every rule there."""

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
        """Whether every error rule passes with no waiver."""
        evaluations = self.rules if self.chance is None else [*self.rules, self.chance]
        return all(evaluation.status[0] == PASS for evaluation in evaluations if evaluation.rule.gates)


def judge_decision(
    evaluator: Evaluator, decision: Decision, chance: Rule | None, *, counted: ConfusionTable | None = None
) -> JudgedDecision:
    """`counted` is the table of all the rows at that decision, where a search has made it already."""
    measures = evaluator.plan.models[Model.JUDGED].at_decision
    tables = dict(evaluator.measure(SingleDecision(decision), measures, all_rows=counted))
    at_decision = {where: measured.at(THE_DECISION) for where, measured in tables.items()}
    rules = [evaluator.evaluate(rule, at_decision.get(rule.slice)) for rule in evaluator.plan.rules]
    if chance is None:
        return JudgedDecision(tables, at_decision[WHOLE], rules, None)
    return JudgedDecision(tables, at_decision[WHOLE], rules, evaluator.evaluate(chance, at_decision[WHOLE]))
