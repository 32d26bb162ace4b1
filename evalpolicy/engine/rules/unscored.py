"""Rows in which a model has no score, and the rules that cannot do without one."""

from collections.abc import Iterator, Sequence

from evalpolicy.data.dataset import Dataset
from evalpolicy.errors import Problem
from evalpolicy.policy import Rule
from evalpolicy.policy.task import Model
from evalpolicy.words import counted


def problems_of_unscored_rows(dataset: Dataset, rules: Sequence[Rule]) -> Iterator[Problem]:
    """A metric of the scores must say that it leaves such rows out."""
    for model, unscored in dataset.profile.unscored.items():
        whose = "the model" if model is Model.JUDGED else "the baseline"
        for rule in rules:
            is_of_model = model is Model.JUDGED or rule.uses_baseline
            reads_them = is_of_model and not rule.measure.metric.at_a_point
            if unscored and reads_them and not rule.undecided:
                message = (
                    f"{dataset.name}: {rule.measure.plain} reads scores, "
                    f"and {whose} has none in {counted(unscored, 'row')}"
                )
                yield Problem(message, "To judge the others, give the rule undecided: left_out")
