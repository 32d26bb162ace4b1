"""Metrics under the names that a policy gives them, such as `sensitivity` for `recall`.

An outcome and its record always have a metric's main name. Only reports for people respell it.
"""

import re
from collections.abc import Iterable

from evalpolicy.policy import Rule
from evalpolicy.words import shorten

_WORD = re.compile(r"\w+")
_LONGEST_INITIALS = 3


def _written_name(rule: Rule) -> str:
    """The name by which a rule calls its metric."""
    metric = rule.measure.metric
    for alias in metric.aliases:
        # An underscore may join it to an average, as in macro_tpr. The main name may hold it too.
        if alias in rule.as_written.lower().replace(metric.name, ""):
            return alias
    return metric.name


class Spelling:
    """What some rules call their metrics. Where they differ, the first has its way."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        written: dict[str, str] = {}
        for rule in rules:
            written.setdefault(rule.measure.metric.name, _written_name(rule))
        self._aliases = {name: alias for name, alias in written.items() if alias != name}

    def of(self, measure: str) -> str:
        """A measure, or other text in which no word is a user's, in this spelling."""
        return _WORD.sub(lambda word: self._aliases.get(word[0], word[0]), measure)

    def title(self, metric: str) -> str:
        """A metric as a heading has it: 'Sensitivity', or 'TPR'."""
        name = self.of(metric)
        return name.upper() if len(name) <= _LONGEST_INITIALS else name.capitalize()

    def in_sentence(self, sentence: str, *, quoted: Iterable[str]) -> str:
        """A sentence in this spelling, but for the users' texts that it may have `quoted`."""
        if self.of(sentence) == sentence:
            return sentence
        forms = {form for text in quoted for form in (text, shorten(text))}
        kept = [form for form in forms if form in sentence and self.of(form) != form]
        if not kept:
            return self.of(sentence)
        longest_first = sorted(kept, key=len, reverse=True)
        parts = re.split(f"({'|'.join(map(re.escape, longest_first))})", sentence)
        parts[::2] = map(self.of, parts[::2])
        return "".join(parts)
