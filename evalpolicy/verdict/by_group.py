"""A two-class policy with a threshold for each group, fixed or searched."""

from collections.abc import Sequence
from dataclasses import replace

from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.fixed_decisions import decision_by_group, thresholds_of_groups
from evalpolicy.engine.rules.chance import chance_rule
from evalpolicy.engine.search.by_group import GroupSearch
from evalpolicy.engine.search.objective import search_in_full
from evalpolicy.policy import Search, Slice
from evalpolicy.policy.keys.grouping import columns_of, has_cut, sorted_groups
from evalpolicy.policy.keys.thresholds import GroupThresholds
from evalpolicy.policy.task import Model
from evalpolicy.result import group_name
from evalpolicy.verdict.at_decision import RulesAtDecision, judge_decision
from evalpolicy.verdict.chosen import ChosenThreshold
from evalpolicy.verdict.group_search import ChosenGroupThresholds
from evalpolicy.verdict.origins import listed_thresholds, stated_threshold
from evalpolicy.words import a_few, listing


def _judge(
    evaluator: Evaluator, row_slice: Slice, stated: Sequence[float | None], *, is_fixed: bool
) -> RulesAtDecision:
    decision = decision_by_group(evaluator.dataset, Model.JUDGED, row_slice, stated)
    return judge_decision(evaluator, decision, chance_rule(evaluator.dataset, is_fixed=is_fixed))


def fixed_by_group(evaluator: Evaluator, fixed: GroupThresholds) -> ChosenThreshold:
    """The policy's own numbers. Those for groups that the data lacks are listed last."""
    dataset = evaluator.dataset
    groups = dataset.groups[fixed.slice]
    stated = thresholds_of_groups(dataset, fixed)
    present = set(groups.keys)
    absent = {
        tuple(name or None for name in group): value
        for group, value in fixed.values
        if tuple(map(dataset.schema.group_key, fixed.per, group)) not in present
    }
    columns = columns_of(fixed.per)
    values = listed_thresholds(columns, [*groups.names, *absent], [*stated, *absent.values()])
    notes = []
    if absent:
        names = a_few(map(group_name, absent))
        notes.append(f"No row has {listing(columns)} {names}, for which there is a threshold.")
    return ChosenThreshold(
        stated_threshold(evaluator.policy, None, values),
        _judge(evaluator, fixed.slice, stated, is_fixed=True),
        notes=tuple(notes),
    )


def search_by_group(
    evaluator: Evaluator, search: Search, tuning: Evaluator | None
) -> ChosenThreshold:
    """A search in each group, of the tuning rows if there are any."""
    searcher = tuning or evaluator
    judged = evaluator.dataset if tuning else None
    curves = (searcher.curves[Model.JUDGED], searcher.full_curve)
    chosen = ChosenGroupThresholds.of(
        GroupSearch(
            searcher, search, curves=curves, scopes=searcher.scopes, certifies=tuning is None
        ),
        judged=judged,
        default=lambda: search_in_full(searcher, replace(search, per=()), judged=judged)[1],
    )
    row_slice = chosen.search.layout.slice
    groups = evaluator.dataset.groups[row_slice]
    searched = chosen.search.layout.groups
    # Tuning rows may lack some of the judged groups, and have others.
    names = dict(zip([*groups.keys, *searched.keys], [*groups.names, *searched.names], strict=True))
    own = dict(zip(searched.keys, chosen.stated, strict=True))
    stated = {keys: own.get(keys, chosen.default) for keys in names}
    notes = list(chosen.notes())
    if untuned := [group_name(names[keys]) for keys in names if keys not in own]:
        notes.append(f"Without tuning rows, {a_few(untuned)} took the best single threshold.")

    listed = list(names)
    if has_cut(search.per):
        listed = sorted_groups(search.per, listed)
    values = listed_thresholds(
        columns_of(search.per), [names[keys] for keys in listed], [stated[keys] for keys in listed]
    )
    of_judged = [stated[keys] for keys in groups.keys]
    at_decision = _judge(evaluator, row_slice, of_judged, is_fixed=False)
    return ChosenThreshold(
        chosen.threshold(values),
        replace(at_decision, rules=list(map(chosen.certified, at_decision.rules))),
        group_thresholds=chosen,
        notes=tuple(notes),
    )
