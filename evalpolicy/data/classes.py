"""Whether the policy places every label that the data holds."""

from collections import Counter
from collections.abc import Callable, Iterator

from evalpolicy.data.survey import Survey, spellings
from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.words import listing, quote, suggestion


def class_problems(policy: Policy, survey: Survey, name: str, locate: Callable[[int], str]) -> Iterator[Problem]:
    everything = survey.labels + survey.predictions
    spelled = spellings(everything)
    counts = Counter[str]()
    for text, count in everything.items():
        counts[label_key(text)] += count
    positive, negative = (set(map(label_key, side)) for side in (policy.positive_class, policy.negative_class))
    labels = set(map(label_key, survey.labels))
    others = counts.keys() - positive - negative
    labelled = True in survey.labelled

    def found(keys: set[str]) -> str:
        def one(key: str) -> str:
            first = (
                f", first at {locate(survey.first_seen[key])}" if key in others and survey.first_seen.get(key) else ""
            )
            return f"{quote(spelled[key])} ({counts[key]:,}{first})"

        return listing(map(one, sorted(keys, key=lambda key: (-counts[key], key))), most=30) or "none"

    roles = [role for role in ("label", "prediction") if role in policy.roles and (labelled or role != "label")]
    at = f"{name}: column {listing(quote(policy.roles[role]) for role in roles)}"
    if policy.other_labels == "negative":
        if labelled and (strange := others - labels):
            message = f"{at}: the model predicts {found(strange)}, found in neither the labels nor the policy"
            yield Problem(message, "Use the labels' words, or list these under positive_class or negative_class.")
    elif len(others) > (0 if negative or policy.unlabelled == "negative" else 1):
        remedy = "Mend misspelt labels, list them under negative_class, or write other_labels: negative."
        yield Problem(f"{at}: the policy does not place every class; found {found(set(counts))}", remedy)
    occurring = labels if labelled and policy.other_labels == "negative" else set(counts)
    if roles and (others or not negative):
        for label in (label for label in policy.positive_class if label_key(label) not in occurring):
            remedy = suggestion(label, list(spelled.values())[:1000])
            remedy += "If it is rightly absent, name every other label under negative_class."
            yield Problem(f"{at}: the positive class {quote(label)} occurs nowhere; found {found(occurring)}", remedy)


def class_names(policy: Policy, survey: Survey) -> tuple[str, str]:
    positive = " or ".join(policy.positive_class)
    spelled = spellings(survey.labels + survey.predictions)
    others = [text for key, text in spelled.items() if key not in map(label_key, policy.positive_class)]
    names = others or policy.negative_class
    return positive, names[0] if len(names) == 1 and not survey.unlabelled else f"not {positive}"
