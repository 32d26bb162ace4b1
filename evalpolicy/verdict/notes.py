"""What a reader should know beside the verdict."""

from collections.abc import Iterator

from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.candidates import FLAG_ALL, FLAG_NONE
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.labels import value_key
from evalpolicy.policy import Policy
from evalpolicy.policy.confidence import rules_passed_over
from evalpolicy.policy.inheritance.departures import departures
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN
from evalpolicy.policy.task import Class, Model
from evalpolicy.verdict.at_decision import RulesAtDecision
from evalpolicy.words import counted, figure, figure_beside, listing, percentage

_CONSTANT_ANSWERS = {FLAG_ALL: Class.POSITIVE, FLAG_NONE: Class.NEGATIVE}


def on_the_inputs(dataset: Dataset, *, tuned: bool) -> Iterator[str]:
    """How the inputs were taken, where a reader might assume otherwise."""
    yield from departures(dataset.policy)
    files = len(dataset.sources["data"].parts)
    if files > 1:
        yield f"Read {files:,} files as one table."
    if "labels" in dataset.sources and not dataset.policy.columns.id:
        yield "With no columns.id, the labels were paired with the predictions by position."
    for key, column in dataset.schema.columns.items():
        if column.told_apart:
            found = dataset.profile.log.evidence.fractions_in(key)
            spellings = sorted(
                spelling for spelling in found if value_key(spelling) in column.told_apart
            )
            if len(spellings) > 1:
                yield (
                    f"In {column.name}, zeros at the end tell values apart: "
                    f"{listing(spellings, most=6)}."
                )
    confidence = dataset.policy.columns.prediction_score
    if confidence and not dataset.has_scores and not dataset.policy.has_classes:
        yield f"With more than two labels, {confidence} gives no score, so there is no AUC."
    if tuned and not dataset.schema.identifying_roles:
        yield (
            "With no columns.id, "
            "overlap was not checked between the tuning rows and the judged ones."
        )
    if dataset.schema.has_baseline and not dataset.profile.unlike_baseline:
        outputs = "scores" if len(dataset.scales) == len(Model) else "answers"
        yield f"The baseline's {outputs} equal the model's on every row. Is it the same model?"


def on_constant_models(evaluator: Evaluator, at_decision: RulesAtDecision) -> Iterator[str]:
    """Whether a model that ignores its input would meet the rules."""
    gates = [evaluation for evaluation in at_decision.rules if evaluation.rule.gates]
    fixed = [evaluation for evaluation in gates if not evaluation.rule.needs_threshold]
    # Such a model has no ranking and no probabilities, but counts of rows stand as they are.
    if not all(
        evaluation.rule.measure.metric.at_a_point and evaluation.holds[0] for evaluation in fixed
    ):
        return
    rules = [evaluation.rule for evaluation in gates if evaluation.rule.needs_threshold]
    quickest_first = sorted(rules, key=lambda rule: bool(rule.per or rule.confidence))
    for candidate, answer in _CONSTANT_ANSWERS.items():
        if candidate == FLAG_ALL and evaluator.policy.threshold == ABOVE_MEDIAN:
            # No model has every score beyond its median.
            continue
        evaluations = (
            evaluator.evaluate(rule, at_decision.tables[rule.slice].at(candidate))
            for rule in quickest_first
        )
        if all(evaluation.holds[0] for evaluation in evaluations):
            words = (
                f"A model that always answers {evaluator.dataset.class_names[answer]} "
                "would meet the stated rules."
            )
            if at_decision.chance is not None:
                words += " Only the built-in beats-chance would stop it."
            yield f"{words} Add a rule that it fails."


def on_the_direction(policy: Policy, auc: float | None) -> Iterator[str]:
    """Whether the scores seem to run the other way."""
    if auc is None or auc >= 0.5:
        return
    if policy.columns.prediction_score:
        yield (
            f"The AUC is {figure_beside(auc, 0.5)}, worse than chance. "
            f"If {policy.columns.prediction_score} is the positive class's own probability, "
            "name it under score."
        )
    else:
        other = "negative" if policy.higher_score_means == "positive" else "positive"
        yield (
            f"The AUC is {figure_beside(auc, 0.5)}, worse than chance: "
            "the score's direction may be reversed. "
            f"If a higher score means {other}, write higher_score_means: {other}."
        )


def on_the_counting(dataset: Dataset) -> Iterator[str]:
    """Which rows count, and for how much."""
    policy = dataset.policy
    profile = dataset.profile
    if profile.left_out:
        yield f"The policy's filter left out {counted(profile.left_out, 'row')}."
    if profile.unlabelled:
        yield f"Counted as negative: {counted(profile.unlabelled, 'unlabelled row')}."
    if policy.columns.weight:
        yield f"Rates and costs are weighted by {policy.columns.weight}; counts are rows."
    if policy.prevalence:
        positive = figure(dataset.class_weights[Class.POSITIVE])
        negative = figure(dataset.class_weights[Class.NEGATIVE])
        yield (
            f"Rates and costs are reweighted to a prevalence of {percentage(policy.prevalence)} "
            f"(positives x {positive}, negatives x {negative}); counts are rows."
        )
    yield from _on_confidence(policy)


def _on_confidence(policy: Policy) -> Iterator[str]:
    """Which rules the policy's level passes over, and what bounds assume of the rows."""
    for rule in rules_passed_over(policy):
        yield (
            f"The inherited rule {rule.name} has no confidence bound, "
            f"so it is judged without the policy's {policy.confidence} confidence."
        )
    if not any(rule.confidence for rule in policy.rules):
        return
    if policy.columns.cluster:
        yield f"Bounds allow for rows that share a {policy.columns.cluster}."
    else:
        yield "Bounds take the rows as independent."
