"""The rules against the reference at the chosen threshold, and what the outcome says of its rows."""

from collections.abc import Iterator
from dataclasses import replace

from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.classes.evaluator import ClassesEvaluator
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.reference.stability import ScoreShift
from evalpolicy.engine.reference.standards import ClassesReference, TwoClassReference, compared
from evalpolicy.labels import label_key
from evalpolicy.policy import WHOLE
from evalpolicy.policy.task import Model
from evalpolicy.result import ScoreShare
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.class_decision import ChosenAnswers
from evalpolicy.words import a_few, counted, quote


def threshold_with_reference(
    reference: TwoClassReference, chosen: ChosenThreshold
) -> ChosenThreshold:
    """A chosen threshold, whose rules against the reference have their limits."""
    rules = compared(chosen.at_decision.rules, reference.at(chosen.threshold))
    return replace(chosen, at_decision=replace(chosen.at_decision, rules=rules))


def answers_with_reference(
    reference: ClassesReference | None, evaluator: ClassesEvaluator, chosen: ChosenAnswers
) -> ChosenAnswers:
    """The same with `classes`."""
    if reference is None:
        return chosen
    return replace(chosen, rules=compared(chosen.rules, reference.at(chosen.threshold, evaluator)))


def notes_on_the_reference(judged: Dataset, reference: Dataset) -> Iterator[str]:
    """Its rows, and what in them could lower a limit unseen.

    No path is named, so that `verify` may find the file elsewhere.
    """
    words = f"The reference has {counted(reference.profile.rows, 'row')}"
    if judged.policy.where:
        words += ", to which the policy's filter does not apply"
    yield f"{words}."
    if unscored := reference.profile.unscored[Model.JUDGED]:
        yield f"The reference has no score in {counted(unscored, 'row')}."
    if judged.is_labelled:
        known = set(map(label_key, judged.profile.labels))
        labels = sorted(each for each in reference.profile.labels if label_key(each) not in known)
        if labels:
            yield f"Of the labels, only the reference has {a_few(map(quote, labels))}."


def score_shares(evaluator: Evaluator, reference: Dataset) -> tuple[ScoreShare, ...]:
    """All the rows' scores against the reference's, if those were read."""
    if Model.JUDGED not in reference.scales or not evaluator.dataset.has_scores:
        return ()
    shift = evaluator.fixed.shifts.get(WHOLE)
    if shift is None:
        shift = ScoreShift.of(WHOLE, evaluator.dataset, reference)
    return shift.bins(0)
