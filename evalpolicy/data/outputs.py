"""Where the models' outputs are among the columns."""

from dataclasses import replace

from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.policy.keys.columns import BASELINE_ROLES, OUTPUT_ROLES, SUBMITTED_ROLES
from evalpolicy.policy.task import Model


@frozen
class Output:
    """One model's scores, or its predictions."""

    model: Model
    role: str
    """The key under `columns` that names it."""
    keys: tuple[str, ...]
    """That of its column, or of a column for each class."""
    in_baseline_file: bool = False

    @property
    def is_score(self) -> bool:
        """Whether it is a score, or one for each class, rather than a predicted label."""
        return self.role != "prediction"

    @property
    def is_prediction_score(self) -> bool:
        """Whether it is the model's confidence in its own answer."""
        return self.role == "prediction_score"

    @property
    def scores_each_class(self) -> bool:
        """Whether it has a score for each class."""
        return self.role.endswith("scores")

    @property
    def noun(self) -> str:
        """What messages call one of its values."""
        noun = self.role.removeprefix("baseline_").removesuffix("s").replace("_", " ")
        if self.model is Model.BASELINE:
            return f"baseline {noun}"
        return noun


def keys_of_role(policy: Policy, role: str) -> list[str]:
    """The key of each of a role's columns.

    Where an output has the label's name, that key is the label's, so filters, groups and the pin
    all mean the label. The output's is in capitals, as no name's key is.
    """
    keys = list(map(label_key, policy.columns_of(role)))
    if role not in SUBMITTED_ROLES:
        return keys
    label_keys = set(policy.label_keys)
    return [f"OUTPUT {key}" if key in label_keys else key for key in keys]


def outputs_of(policy: Policy, *, has_baseline_file: bool) -> list[Output]:
    """All that is read of either model."""
    outputs = []
    for role in policy.roles:
        if role in (*OUTPUT_ROLES, *BASELINE_ROLES):
            model = Model.JUDGED if role in OUTPUT_ROLES else Model.BASELINE
            outputs.append(Output(model, role, tuple(keys_of_role(policy, role))))
    if not has_baseline_file:
        return outputs
    # Beside its predictions, a baseline needs scores only for a rule that compares them.
    needs_scores = not policy.columns.prediction or any(
        rule.uses_baseline and rule.measure.reads_scores for rule in policy.rules
    )
    return outputs + [
        replace(output, model=Model.BASELINE, in_baseline_file=True)
        for output in outputs
        if needs_scores or not output.is_score
    ]
