"""A search for several thresholds, as a result states and explains it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from evalpolicy.arrays import Bools
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.status import UNMET
from evalpolicy.engine.search.by_group import GroupSearch, GroupSearchResult
from evalpolicy.engine.search.objective import check_has_both_classes
from evalpolicy.engine.search.stated import stated_group_thresholds
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Rule
from evalpolicy.policy.keys.grouping import as_yaml
from evalpolicy.policy.task import Model
from evalpolicy.result import GroupThreshold, RuleResult, Threshold, group_name
from evalpolicy.verdict.edits import search_among_passing
from evalpolicy.verdict.origins import searched_threshold
from evalpolicy.verdict.steering import noting_no_say
from evalpolicy.words import a_few, listing


@frozen
class ChosenGroupThresholds:
    """The thresholds that a search with `per` chose, and what it learnt on the way."""

    search: GroupSearch
    result: GroupSearchResult
    stated: list[float | None]
    """The number of each of its groups."""
    default: float | None
    is_tuned: bool

    @staticmethod
    def of(
        search: GroupSearch, *, judged: Dataset | None, default: Callable[[], float | None]
    ) -> "ChosenGroupThresholds":
        """Run a search.

        `judged` has the judged rows, if those that are searched are tuning rows. `default` finds
        the best single threshold, for the groups that cannot have their own.
        """
        dataset = search.measurer.dataset
        check_has_both_classes(dataset)
        result = search.run()
        optima = result.shortlist.best(replace(search.setting, among_passing=False))
        undefined = search.is_searchable & (result.shortlist.loss[optima] == math.inf)
        if undefined.any():
            message = (
                f"{dataset.name}: {search.setting.objective} is undefined at every threshold "
                f"for {_names(search, undefined)}"
            )
            raise DataError(Problem(message, "Search on another metric."))
        stated = stated_group_thresholds(
            dataset, search.layout.groups, result.best.threshold, judged=judged
        )
        # Other data may have groups that these rows lack, but no other classes.
        single = None
        if not dataset.policy.multi_label or not search.is_searchable.all():
            single = default()
        for group in np.flatnonzero(~search.is_searchable).tolist():
            stated[group] = single
        return ChosenGroupThresholds(search, result, stated, single, is_tuned=judged is not None)

    def threshold(self, values: tuple[GroupThreshold, ...]) -> Threshold:
        """The thresholds as a result states them."""
        return searched_threshold(
            self.search.measurer.policy,
            self.default,
            rules_hold=not self._is_unmet.any(),
            is_tuned=self.is_tuned,
            values=values,
        )

    @property
    def _is_unmet(self) -> Bools:
        """Whether the steering rules fail in each group that was searched."""
        return np.asarray(self.search.is_searchable & (self.result.best.status == UNMET))

    def certified(self, evaluation: RuleEvaluation) -> RuleEvaluation:
        """An evaluation at the thresholds, with `confidence` that allows for a search on its rows."""
        rule = evaluation.rule
        if self.is_tuned or not rule.confidence or not rule.needs_threshold:
            return evaluation
        assert evaluation.measurement.measured is not None
        scale = self.search.measurer.dataset.scales[Model.JUDGED]
        held = scale.array([scale.threshold_for(value) for value in self.stated])
        thresholds = held[self.search.layout.of_rule(rule)]
        return self.search.evaluate(rule, evaluation.measurement.measured, thresholds)

    def explained(self, rule: Rule, result: RuleResult) -> RuleResult:
        """An unmet error rule says so if it had no say in the thresholds."""
        policy = self.search.measurer.policy
        steering = f"rules with per: {as_yaml(self.search.setting.per)}"
        return noting_no_say(policy, rule, result, those_that_do=steering)

    def notes(self) -> Iterator[str]:
        """Which groups could have no threshold of their own."""
        if not self.search.is_searchable.all():
            names = _names(self.search, ~self.search.is_searchable)
            yield f"Without both positives and negatives, {names} took the best single threshold."

    def advice(self) -> str | None:
        """Whether other thresholds would meet the rules that steer the search."""
        search = self.search
        is_unmet = self._is_unmet
        if self.is_tuned or not is_unmet.any():
            return None
        passing = replace(search.setting, among_passing=True)
        shortlist = self.result.shortlist
        is_stuck = is_unmet & (shortlist.status[shortlist.best(passing)] == UNMET)
        if is_stuck.any():
            rules = listing((rule.name for rule in search.steering), most=3)
            return f"For {_names(search, is_stuck)}, no threshold meets {rules}."
        return (
            f"For {_names(search, is_unmet)}, other thresholds meet the rules that steer the search. "
            f"To use them, write {search_among_passing(search.measurer.policy, search.setting)}"
        )


def _names(search: GroupSearch, chosen: Bools) -> str:
    names = search.layout.groups.names
    return a_few(group_name(names[each]) for each in np.flatnonzero(chosen))
