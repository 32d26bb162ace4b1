"""What to expect on new rows, in the words that every report format shares."""

import math
from collections.abc import Iterable
from enum import Enum

from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.bounded import why_no_bound
from evalpolicy.policy.certifiable import why_not_certifiable
from evalpolicy.result import Outcome, Outlook
from evalpolicy.words import figure, listing, parse_figure, shorten

_FEWEST_DIGITS = 2
_MOST_DIGITS = 12
_MOST_NAMES = 3
_LONGEST_NAME = 60
_ADD_CONFIDENCE = "add confidence: 95%"


class _Remedy(Enum):
    """What would give a doubtful rule a pass that holds. The rules' names go in the braces."""

    MORE_EVIDENCE = "get more rows or a better model, since confidence is lacking for {}"
    TAKE_THE_ALTERNATIVE = "use the threshold named above, at which confidence certifies {}"
    ALLOW_AN_ERROR = (
        "allow some error in {}, since no sample can show perfection, and add confidence: 95%"
    )
    CERTIFY = _ADD_CONFIDENCE + " to {}"
    TUNE_ELSEWHERE = _ADD_CONFIDENCE + " to {} and search on other rows with --tune-on FILE"
    BOUND_ANOTHER = "bound a proportion such as recall with confidence: 95%, in place of {}"


_ONLY_CONFIDENCE = (_Remedy.CERTIFY, _Remedy.TUNE_ELSEWHERE)
"""The remedies that leave a rule's metric and limit as they are."""


def _side(value: float, landmark: float) -> int:
    """-1 below a landmark, 1 above it, and 0 on it but for rounding error."""
    if math.isclose(value, landmark, rel_tol=10**-_MOST_DIGITS):
        return 0
    return 1 if value > landmark else -1


def rough_figure(value: float | None, limits: Iterable[float]) -> str:
    """An estimate to two significant digits, or as many as keep it on its side of 1 and each limit.

    Significant digits never round to 0.
    """
    if value is None:
        return figure(value)
    landmarks = [1, *limits]
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        text = figure(float(f"{value:.{digits}g}"), digits)
        printed = parse_figure(text)
        if all(_side(printed, landmark) == _side(value, landmark) for landmark in landmarks):
            break
    return text


def _names(ids: Iterable[str]) -> str:
    return listing([shorten(rule_id, _LONGEST_NAME) for rule_id in ids], most=_MOST_NAMES)


def _way_to_confidence(policy: Policy, rule: Rule) -> _Remedy:
    """What it takes for a rule to have `confidence`."""
    if why_no_bound(policy, rule):
        return _Remedy.BOUND_ANOTHER
    if rule.demands_perfection:
        return _Remedy.ALLOW_AN_ERROR
    if rule.needs_threshold and why_not_certifiable(policy, rule):
        return _Remedy.TUNE_ELSEWHERE
    return _Remedy.CERTIFY


class OutlookView:
    """An outlook, as reports show it."""

    def __init__(self, outlook: Outlook, outcome: Outcome) -> None:
        self._outlook = outlook
        self._outcome = outcome
        self._results = {result.id: result for result in outcome.rules}

    @property
    def sentences(self) -> list[str]:
        """The figures, whether the rules are likely to hold, and the remedy if they are not."""
        outlook = self._outlook
        if not outlook.metrics and self._outcome.policy.has_undecided:
            return self._without_an_estimate()
        sentences = []
        if outlook.metrics:
            sentences.append(f"On new rows, expect about: {self._figures()}.")
        if outlook.likely is None and not outlook.uncovered:
            return sentences + self._on_several_thresholds()
        if outlook.likely:
            sentences.append("The rules are likely to hold there.")
        if outlook.doubtful:
            sentences.append("The rules may not hold there.")
        if outlook.uncovered:
            sentences.append(f"This estimate can say nothing of {_names(outlook.uncovered)}.")
        if outlook.doubtful:
            rules = self._outcome.policy.rules
            remedies = self._remedies([rule for rule in rules if rule.name in outlook.doubtful])
            goal = "holds" if outlook.uncovered else "does"
            sentences.append(f"For a pass that {goal}, {self._first_step()}{remedies}")
        return sentences

    def _without_an_estimate(self) -> list[str]:
        """Which search cannot be resampled, and how else to tell what holds on new rows."""
        search = "a band that is searched under rules with so many groups"
        if self._outcome.policy.has_classes:
            search = "a searched fallback threshold"
        return [
            f"There is no estimate of new rows for {search}, and these rows flatter it.",
            f"For a pass that holds, search on other rows with --tune-on FILE and {_ADD_CONFIDENCE}",
        ]

    def _on_several_thresholds(self) -> list[str]:
        """That the estimate has no opinion on the rules, and where `confidence` would give one."""
        policy = self._outcome.policy
        gates = [rule for rule in policy.rules if rule.gates]
        if not gates:
            return []
        sentences = ["With several thresholds, this estimate cannot tell if the rules will hold."]
        ways = {
            rule.name: _way_to_confidence(policy, rule)
            for rule in gates
            if rule.takes_policy_confidence and not rule.confidence
        }
        helped = [rule for rule in gates if ways.get(rule.name) in _ONLY_CONFIDENCE]
        if not helped:
            return sentences
        remedy = self._remedies(helped)
        if _Remedy.TUNE_ELSEWHERE in ways.values():
            # Other rows serve the rules that could be certified too.
            remedy = _Remedy.TUNE_ELSEWHERE.value.format(_names(rule.name for rule in helped))
        return [*sentences, f"To find out, {self._first_step()}{remedy}"]

    def _figures(self) -> str:
        figures = []
        for name, value in self._outlook.metrics.items():
            measure, _, _ = name.partition(" with undecided ")
            limits = [
                rule.limit
                for rule in self._outcome.rules
                if rule.measure == measure and rule.limit is not None
            ]
            figures.append(f"{name} {rough_figure(value, limits)}")
        return ", ".join(figures)

    def _first_step(self) -> str:
        """Adding `confidence` cannot help a rule that is unmet without it."""
        bounded = {rule.name for rule in self._outcome.policy.rules if rule.confidence}
        unmet = [
            rule.id
            for rule in self._outcome.rules
            if rule.blocks_release and rule.id not in bounded
        ]
        if not unmet:
            return ""
        return f"first meet {_names(unmet)} on these rows, then "

    def _remedy(self, rule: Rule) -> _Remedy:
        result = self._results[rule.name]
        # A rule that passes with confidence is doubtful only where its level is low.
        if rule.confidence is None or result.status == "pass":
            return _way_to_confidence(self._outcome.policy, rule)
        if result.blocks_release and self._outcome.alternative is not None:
            return _Remedy.TAKE_THE_ALTERNATIVE
        return _Remedy.MORE_EVIDENCE

    def _remedies(self, doubtful: list[Rule]) -> str:
        """Each remedy with its rules. None is named where `confidence` would suit every rule."""
        policy = self._outcome.policy
        ids_by_remedy: dict[_Remedy, list[str]] = {}
        for rule in doubtful:
            ids_by_remedy.setdefault(self._remedy(rule), []).append(rule.name)
        if not ids_by_remedy:
            # Only the built-in rule is doubtful.
            return "add a rule that chance could not meet, with confidence: 95%"
        ways = {_way_to_confidence(policy, rule) for rule in policy.rules if rule.gates}
        would_reach_all = all(
            rule.takes_policy_confidence and not rule.confidence for rule in doubtful
        )
        if would_reach_all and ways | set(ids_by_remedy) == {_Remedy.CERTIFY}:
            return _ADD_CONFIDENCE
        return "; ".join(remedy.value.format(_names(ids)) for remedy, ids in ids_by_remedy.items())
