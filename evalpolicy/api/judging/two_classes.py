"""A two-class policy's evaluator, and its outcome."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from evalpolicy.analysis.outlook.outlook import prepare_outlook
from evalpolicy.api.judging.judged import Judged, tuning_rules
from evalpolicy.api.options import baseline_threshold
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.plan import Plan
from evalpolicy.result import Options, Outcome, Role
from evalpolicy.verdict.judge import judge
from evalpolicy.verdict.threshold import choose_threshold

if TYPE_CHECKING:
    from evalpolicy.chart_data import Curves
    from evalpolicy.engine.reference.standards import TwoClassReference


def two_class_reference(
    datasets: Mapping[Role, Dataset], options: Options
) -> "TwoClassReference | None":
    """The reference, if there is one. Its own faults come out here, before any rule reads it."""
    if "reference" not in datasets:
        return None
    from evalpolicy.engine.reference.standards import TwoClassReference

    return TwoClassReference(datasets["data"], datasets["reference"], as_of=options.as_of)


def evaluator_of(
    dataset: Dataset,
    plan: Plan,
    options: Options,
    *,
    certifies: bool = False,
    reference: Dataset | None = None,
) -> Evaluator:
    """A dataset's evaluator under a plan and some options."""
    return Evaluator(
        dataset,
        plan,
        as_of=options.as_of,
        baseline_threshold=baseline_threshold(plan.policy, options),
        certifies=certifies,
        reference=reference,
    )


def _curves(
    evaluator: Evaluator, outcome: Outcome, reference: "TwoClassReference | None"
) -> "Curves | None":
    from evalpolicy.analysis.curves import curves

    return curves(evaluator, outcome, reference)


def judge_rows(datasets: Mapping[Role, Dataset], options: Options) -> Judged:
    """Choose the decision, and judge the rules at it."""
    dataset = datasets["data"]
    tuning = datasets.get("tune_on")
    reference = two_class_reference(datasets, options)
    policy = dataset.policy
    tuner = None
    if tuning is not None:
        tuner = evaluator_of(tuning, Plan(policy, tuning_rules(tuning)), options)
    searches_here = policy.search is not None and not options.gives_threshold and tuning is None
    plan = Plan(policy, policy.rules, reports_ranking=dataset.is_labelled and dataset.has_scores)
    # A search by group has a certification of its own.
    certifies = searches_here and not policy.searches_by_group
    evaluator = evaluator_of(
        dataset, plan, options, certifies=certifies, reference=datasets.get("reference")
    )
    if options.threshold_record is None:
        chosen = choose_threshold(evaluator, options.threshold, tuner)
    else:
        from evalpolicy.verdict.recorded import judge_recorded

        chosen = judge_recorded(evaluator, options.threshold_record)
    if reference is None:
        outcome = judge(evaluator, chosen, options)
    else:
        from evalpolicy.verdict.reference import score_shares, threshold_with_reference

        chosen = threshold_with_reference(reference, chosen)
        outcome = judge(evaluator, chosen, options)
        outcome = replace(outcome, score_shares=score_shares(evaluator, reference.dataset))
    outlook = prepare_outlook(evaluator, chosen)
    decision = chosen.at_decision.decision if chosen.decides else None
    drawn = partial(_curves, evaluator, outcome, reference)
    return Judged(dataset, decision, outcome, outlook, drawn, evaluator.release)
