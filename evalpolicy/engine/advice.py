"""What to change after a check that did not pass, or why no threshold would help."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalpolicy.compare import Bools, meets
from evalpolicy.engine.bench import Bench
from evalpolicy.engine.search import Scan, conflict
from evalpolicy.engine.standing import WAIVED, Standing
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import Measure, Policy, Rule
from evalpolicy.policy.rules import Skip
from evalpolicy.result import Alternative, Options, group_name
from evalpolicy.words import exact, figure, figure_beside, listing, shorten


def _in_files(policy: Policy, positions: Sequence[int]) -> str:
    """The files to edit, unless it is only the policy's own."""
    if not any(positions):
        return ""
    return f" in {listing(policy.origin.files[position].path for position in positions)}"


def _must_hold_the_baseline(policy: Policy, options: Options) -> bool:
    """Whether `baseline_threshold` has to be written beside a new fixed threshold."""
    if options.baseline_threshold is not None:
        return False
    if policy.baseline_threshold is None:
        return any(rule.uses_baseline and rule.needs_threshold for rule in policy.rules)
    # A child may only repeat the baseline's threshold that its parent's fixed one implies.
    return policy.baseline_threshold == policy.fixed_threshold and any(policy.origin.threshold_files)


def what_to_change(policy: Policy, options: Options, alternative: Alternative) -> str:
    """The threshold at which the rules hold, and the edit that selects it."""
    cost = "" if alternative.cost is None else f" (cost {figure(alternative.cost)})"
    if alternative.threshold is None:
        return f"The rules hold when no row is flagged{cost}."
    value = exact(alternative.threshold)
    holds = f"The rules hold at threshold {value}{cost}."
    if options.threshold is not None:
        return f"{holds} Ship the model with it, and pass --threshold {value}"
    edit = f"threshold: {value}"
    if policy.search:
        edit = f"threshold: {replace(policy.search, among_passing=True)}"
    elif policy.fixed_threshold is not None and _must_hold_the_baseline(policy, options):
        edit += f" and baseline_threshold: {exact(policy.fixed_threshold)}"
    return f"{holds} To use it, write {edit}{_in_files(policy, policy.origin.threshold_files)}"


def _is_surely_the_best(rule: Rule, best: float) -> bool:
    """A search passes over thresholds whose only gain is a value that is defined, but worse than catching nothing."""
    floor = rule.measure.metric.without_catch
    if floor is None or rule.measure.spread or rule.measure.better == "lower":
        return True
    return bool(meets(best, ">=", floor))


def why_nowhere(bench: Bench, scan: Scan) -> str:
    """The rules that conflict, and how near the last of them can come."""
    if (found := conflict(scan)) is None:
        return "No threshold does better than chance."
    (*others, last), best = found
    tried = "No threshold that beats chance" if bench.chance_applies else "No threshold"
    unmet = f"{tried} meets {listing(rule.text for rule in [*others, last])}"
    if best is None or not _is_surely_the_best(last, best):
        return f"{unmet}."
    given = f"at {listing(rule.text for rule in others)} " if others else ""
    limit = last.require.limit.number if last.require and not last.uses_baseline else None
    whose = " of the worst group" if last.per and not last.measure.spread else ""
    return f"{unmet}: {given}the best {last.measure}{whose} is {figure_beside(best, limit)}."


def _never_defined(bench: Bench, rule: Rule) -> Bools:
    """Whether each group's value is undefined at every threshold."""
    if not rule.needs_threshold:
        return np.isnan(bench.fixed_values(rule.measure.plain, rule.slice))
    # Flagging half of each class leaves no cell empty that a threshold could fill.
    nothing = bench.totals(rule.slice)
    everything = bench.totals(rule.slice, step=-1)
    half = replace(nothing, sums=(nothing.sums + everything.sums) / 2)
    return np.isnan(half.values(rule.measure.expr))


def _without_a_baseline(standing: Standing) -> Bools:
    """Whether the baseline's value is undefined in each group."""
    if not standing.rule.uses_baseline:
        return np.zeros(standing.grid.groups, bool)
    return np.isnan(standing.bench.baseline_values(standing.measure.plain, standing.rule.slice))


def _names(standing: Standing, chosen: Bools) -> str:
    names = standing.bench.rows.groups[standing.rule.slice].names
    return listing((shorten(group_name(names[index])) for index in np.flatnonzero(chosen)), most=3)


def _skipping_works(standing: Standing, skip: Skip) -> bool:
    """Whether the rule could be decided with this `skip_groups_under`."""
    bench = standing.bench
    # A copy would keep the text that the rule has cached.
    options = {name: getattr(standing.rule, name) for name in Rule.model_fields}
    options["skip_groups_under"] = skip
    rule = Rule.model_construct(**options)
    if rule.id is None and rule.name in [other.name for other in bench.policy.rules]:
        return False
    trial = Standing(bench, rule, None)
    undefined = _never_defined(bench, rule) | _without_a_baseline(trial)
    return not trial.blocker and not (undefined & ~trial.skipped).any()


def _undefined_groups(standing: Standing) -> str | None:
    """The groups that keep a rule from holding at any threshold, and how to skip them where that works."""
    bench = standing.bench
    rule = standing.rule
    if standing.blocker or not rule.per:
        return None
    stuck = f"No threshold can help {rule.name}"
    undefined = _never_defined(bench, rule) & ~standing.skipped
    if not undefined.any():
        unmatched = _without_a_baseline(standing) & ~standing.skipped
        if unmatched.any():
            return f"{stuck}: the baseline's {rule.measure.plain} is undefined for {_names(standing, unmatched)}."
        return None
    words = f"{stuck}: {rule.measure.plain} is undefined for {_names(standing, undefined)}"
    for unit in ("positives", "negatives"):
        if bench.fixed_values(Measure(BY_NAME[unit]), rule.slice)[undefined].any():
            continue
        words += f", with no {unit}."
        if _skipping_works(standing, Skip(unit, 1)):
            position = bench.policy.origin.file_of_rule(bench.policy.rules.index(rule))
            words += f" To judge the other groups, give the rule skip_groups_under: {{{unit}: 1}}"
            words += _in_files(bench.policy, [position])
        return words
    return f"{words}."


def beyond_thresholds(standings: list[Standing]) -> str | None:
    """What keeps the rules from holding wherever the threshold is put, if anything plainly does."""
    unmet = [standing for standing in standings if standing.rule.gates and standing.status[0] > WAIVED]
    for standing in unmet:
        if words := _undefined_groups(standing):
            return words
    stuck = [standing.rule.name for standing in unmet if standing.blocker or not standing.rule.needs_threshold]
    if stuck:
        return f"No threshold can help: {listing(stuck, most=3)} would stand the same at every one."
    return None
