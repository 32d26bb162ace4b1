"""The built-in rule `beats-chance`, at the threshold that is judged."""

from enum import Enum, auto

import numpy as np

from evalpolicy.compare import Bools
from evalpolicy.engine.bench import GIVES_BOTH_ANSWERS, Bench
from evalpolicy.engine.table import Table
from evalpolicy.policy import BEATS_CHANCE
from evalpolicy.result import RuleResult
from evalpolicy.words import figure


class ChanceTest(Enum):
    """What `beats-chance` asks of a model's decisions."""

    NOTHING = auto()
    BOTH_ANSWERS = auto()
    """Some rows are flagged and some are not."""
    RECALL_ABOVE_FPR = auto()
    """Without labels, this too comes down to giving both answers."""

    def passes(self, bench: Bench, table: Table) -> Bools:
        """Whether each row of a whole-data table passes."""
        if self is ChanceTest.RECALL_ABOVE_FPR:
            return bench.beats_chance(table)
        if self is ChanceTest.BOTH_ANSWERS:
            return table.values(GIVES_BOTH_ANSWERS) > 0
        return np.ones(table.sums.height, bool)


def chance_test(bench: Bench, threshold: float | None) -> ChanceTest:
    """The test at a threshold. Less is asked of the policy's own number and of predicted labels."""
    policy = bench.policy
    is_fixed = policy.fixed_threshold is not None and threshold == policy.fixed_threshold
    if is_fixed or policy.columns.prediction:
        applies = bench.rows.both_classes and policy.gates_on_decisions
        return ChanceTest.BOTH_ANSWERS if applies else ChanceTest.NOTHING
    return ChanceTest.RECALL_ABOVE_FPR if bench.chance_applies else ChanceTest.NOTHING


def chance_failure(metrics: dict[str, float | None]) -> RuleResult:
    """The failed rule, from the metrics at the threshold."""
    recall = metrics.get("recall")
    fpr = metrics.get("fpr")
    if metrics["flag_rate"] == 0:
        reason = "no row is flagged, which takes no model"
    elif recall is None or not (metrics["fn"] or metrics["tn"]):
        reason = "every row is flagged, which takes no model"
    else:
        reason = f"recall {figure(recall)} is not above the false positive rate {figure(fpr)}"
        reason += ": ignoring the model does as well"
    return RuleResult(
        id=BEATS_CHANCE,
        status="fail",
        severity="error",
        value=recall,
        limit=fpr,
        bound=None,
        sample_needed=None,
        reason=reason,
        text=BEATS_CHANCE,
        measure="recall",
        operator=">",
    )
