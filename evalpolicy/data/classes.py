"""The classes that the data holds: whether the policy places them all, and what to call them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from evalpolicy.data.profile import DataProfile, commonest_spellings
from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.policy.task import Class
from evalpolicy.words import listing, quote, shorten, suggestion

_MOST_SUGGESTED = 1000


class ClassCheck:
    """The labels and predictions of a profile, held against the policy's classes.

    Labels here are their keys.
    """

    def __init__(self, policy: Policy, profile: DataProfile, locate: Callable[[int], str]) -> None:
        self._policy = policy
        self._profile = profile
        self._locate = locate
        self._is_labelled = True in profile.has_label_column
        by_spelling = profile.labels + profile.predictions
        self._spellings = commonest_spellings(by_spelling)
        self._counts = Counter[str]()
        for text, count in by_spelling.items():
            self._counts[label_key(text)] += count
        self._true_labels = {label_key(text) for text in profile.labels}
        named = {label_key(label) for label in (*policy.positive_class, *policy.negative_labels)}
        self._unnamed = self._counts.keys() - named

    def _describe(self, label: str) -> str:
        facts = f"{self._counts[label]:,}"
        if label in self._unnamed and label in self._profile.first_seen:
            facts += f", first at {self._locate(self._profile.first_seen[label])}"
        return f"{quote(self._spellings[label])} ({facts})"

    def _list(self, labels: Collection[str]) -> str:
        commonest_first = sorted(labels, key=lambda label: (-self._counts[label], label))
        return listing(map(self._describe, commonest_first), most=30) or "none"

    def _unplaced_labels(self) -> Iterator[Problem]:
        policy = self._policy
        if policy.other_labels == "negative":
            never_true = self._unnamed - self._true_labels
            if self._is_labelled and never_true:
                message = (
                    f"the model predicts {self._list(never_true)}, "
                    "found in neither the labels nor the policy"
                )
                yield Problem(
                    message,
                    "Use the labels' words, or list these under positive_class or negative_class. "
                    "If they mean that the model gave no answer, list them under undecided.",
                )
            return
        # A policy that says nothing of the negative class leaves room for one other label.
        room = int(not policy.negative_labels and policy.unlabelled != "negative")
        if len(self._unnamed) > room:
            remedy = (
                "Mend misspelt labels, list them under negative_class, or write other_labels: "
                "negative."
            )
            if only_said := self._unnamed - self._true_labels:
                word = quote(self._spellings[min(sorted(only_said), key=self._counts.__getitem__)])
                remedy = (
                    f"If {word} means that the model gave no answer, list it under undecided. "
                    "Otherwise mend it, or list it under positive_class or negative_class."
                )
            yield Problem(
                f"the policy does not place every class; found {self._list(self._counts)}", remedy
            )

    def _absent_positive_labels(self) -> Iterator[Problem]:
        policy = self._policy
        if policy.negative_labels and not self._unnamed:
            return
        occurring: Collection[str] = self._counts
        if self._is_labelled and policy.other_labels == "negative":
            occurring = self._true_labels
        for label in policy.positive_class:
            if label_key(label) not in occurring:
                remedy = suggestion(label, list(self._spellings.values())[:_MOST_SUGGESTED])
                remedy += "If it is rightly absent, name every other label under negative_class."
                yield Problem(
                    f"the positive class {quote(label)} occurs nowhere; "
                    f"found {self._list(occurring)}",
                    remedy,
                )

    def problems(self, dataset_name: str) -> Iterator[Problem]:
        """A label that the policy does not place, or a positive one that the data lacks, is most
        likely misspelt.
        """
        columns = []
        if self._is_labelled:
            columns.append(self._policy.columns.label)
        if self._policy.columns.prediction:
            columns.append(self._policy.columns.prediction)
        if not columns:
            return
        for problem in (*self._unplaced_labels(), *self._absent_positive_labels()):
            yield Problem(
                f"{dataset_name}: column {listing(map(quote, columns))}: {problem.message}",
                problem.remedy,
            )


def has_two_values(policy: Policy, profile: DataProfile) -> bool:
    """Whether the labels and the predictions show just one positive and one negative class.

    A model may have its own words for both, such as LABEL_1 and LABEL_0 for 1 and 0.
    """
    if len(policy.classes) > 2:
        return False
    labels = set(map(label_key, profile.labels))
    predictions = set(map(label_key, profile.predictions))
    vocabularies = [labels | predictions]
    if labels.isdisjoint(predictions):
        vocabularies = [labels, predictions]
    positive = set(map(label_key, policy.positive_class))
    return all(len(words & positive) <= 1 and len(words - positive) <= 1 for words in vocabularies)


def class_names(policy: Policy, profile: DataProfile) -> dict[Class, str]:
    """Each class's label. A negative class of several labels is "not" the positive one."""
    positive = " or ".join(policy.positive_class)
    positive_labels = {label_key(label) for label in policy.positive_class}
    spellings = commonest_spellings(profile.labels + profile.predictions)
    negatives = [
        text for label, text in spellings.items() if label not in positive_labels
    ] or policy.negative_labels
    if len(negatives) == 1 and not profile.unlabelled:
        return {Class.POSITIVE: positive, Class.NEGATIVE: negatives[0]}
    return {Class.POSITIVE: positive, Class.NEGATIVE: f"not {positive}"}


def class_nouns(names: Mapping[Class, str]) -> dict[Class, str]:
    """The names, unless they are such as 1 or yes, which make no sense after a count: "caught 2 of
    3 1".
    """
    nouns = {truth: shorten(name) for truth, name in names.items()}
    positive = label_key(nouns[Class.POSITIVE])
    if positive in ("yes", "no") or not any(map(str.isalpha, positive.replace(" or ", ""))):
        return {Class.POSITIVE: "positives", Class.NEGATIVE: "negatives"}
    return nouns


def label_noun(policy: Policy) -> str:
    """What the classes' sizes add up to. A row can have several labels."""
    return "labels" if policy.multi_label else "rows"
