"""What a result remembers of the judged rows' words, so that it can decide new rows."""

from evalpolicy.data.dataset import Dataset
from evalpolicy.frozen import frozen
from evalpolicy.labels import label_key


@frozen
class Vocabulary:
    """What the judged rows and rules settled about the words in cells, which new rows keep to."""

    negative_labels: tuple[str, ...]
    """Of two classes, those that the policy names or the judged rows had."""
    no_answers: tuple[str, ...]
    with_letters_for_booleans: frozenset[str]
    """The keys of the columns in which t and f are true and false."""

    @staticmethod
    def of(judged: Dataset) -> "Vocabulary":
        """That of a check."""
        schema = judged.schema
        profile = judged.profile
        seen = []
        if not judged.policy.has_classes:
            seen = [*judged.policy.negative_labels, *profile.labels, *profile.predictions]
        return Vocabulary(
            negative_labels=tuple(
                label for label in seen if label_key(label) not in schema.positive_labels
            ),
            no_answers=tuple(schema.no_answers),
            with_letters_for_booleans=frozenset(
                key for key, spec in schema.columns.items() if spec.letters_are_booleans
            ),
        )
