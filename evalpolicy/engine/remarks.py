"""What a reader should know beside the verdict: how the threshold came about, what to change, and caveats."""

from collections.abc import Iterator

from evalpolicy.engine.bench import Bench, Page
from evalpolicy.engine.search import Scan, conflict, gating_rules
from evalpolicy.engine.standing import WAIVED, Standing
from evalpolicy.engine.table import class_factors
from evalpolicy.policy import Policy, Search
from evalpolicy.result import Alternative, Threshold
from evalpolicy.words import counted, exact, figure, figure_beside, listing


def how_searched(search: Search, passes: bool, tuned: bool) -> str:
    best = f"the {'highest' if search.maximize else 'lowest'} {search.objective}"
    if search.among_passing:
        best += " where the rules hold" if passes else ", as the rules hold nowhere"
    return f"{best}, chosen on {'separate tuning rows' if tuned else 'the judged rows'}"


def what_to_change(policy: Policy, threshold: Threshold, alternative: Alternative) -> str:
    value = "flagging nothing" if alternative.threshold is None else f"threshold {exact(alternative.threshold)}"
    cost = "" if alternative.cost is None else f" (cost {figure(alternative.cost)})"
    if alternative.threshold is None:
        return f"The rules hold only when {value}{cost}."
    if threshold.source == "option":
        change = f"Ship the model with it, and pass --threshold {exact(alternative.threshold)}"
    elif policy.search:
        change = f"To use it, write threshold: {Search(policy.search.objective, policy.search.maximize, True)}"
    else:
        change = f"To use it, write threshold: {exact(alternative.threshold)}"
    return f"The rules hold at {value}{cost}. {change}"


def why_nowhere(scan: Scan) -> str:
    if (found := conflict(scan)) is None:
        return "No threshold does better than chance."
    (*others, last), best = found
    given = f"at {listing(rule.text for rule in others)}" if others else "at any threshold that beats chance"
    limit = last.require.limit.number if last.require and not last.uses_baseline else None
    whose = " of the worst group" if last.per and not last.measure.spread else ""
    near = f"the best {last.measure}{whose} is {figure_beside(best, limit)}"
    return f"No threshold meets {listing(rule.text for rule in [*others, last])}: {given} {near}."


def beyond_thresholds(names: list[str]) -> str:
    return f"No threshold can help: {listing(names, most=3)} would stand the same at every one."


def _constant_model(bench: Bench, page: Page, beats_chance_applies: bool) -> Iterator[str]:
    fixed = gating_rules(bench, at_threshold=False)
    if not all(rule.measure.metric.at_a_point for rule in fixed):
        return
    rules = sorted(gating_rules(bench, at_threshold=True) + fixed, key=lambda rule: bool(rule.per or rule.confidence))
    for step, answer in zip((-1, 0), bench.rows.class_names, strict=True):
        if all(Standing(bench, rule, page, step).status[0] <= WAIVED for rule in rules):
            only = " Only the built-in beats-chance would stop it." if beats_chance_applies else ""
            yield f"A model that always answers {answer} would meet the stated rules.{only} Add a rule that it fails."


def notes(bench: Bench, page: Page | None, auc: float | None, beats_chance_applies: bool) -> Iterator[str]:
    policy, rows, survey = bench.policy, bench.rows, bench.rows.survey
    if page:
        yield from _constant_model(bench, page, beats_chance_applies)
    if auc is not None and auc < 0.5:
        other = "negative" if policy.higher_score_means == "positive" else "positive"
        yield (
            f"The AUC is {figure_beside(auc, 0.5)}, worse than chance: the score's direction may be reversed. "
            f"If a higher score means {other}, write higher_score_means: {other}."
        )
    if survey.left_out:
        yield f"The policy's filter left out {counted(survey.left_out, 'row')}."
    if survey.unlabelled:
        yield f"Counted as negative: {counted(survey.unlabelled, 'unlabelled row')}."
    if policy.columns.weight:
        yield f"Rates and costs are weighted by {policy.columns.weight}; counts are rows."
    if policy.prevalence:
        positive, negative = map(figure, class_factors(rows).values())
        yield (
            f"Rates and costs are reweighted to a prevalence of {policy.prevalence * 100:.10g}% "
            f"(positives x {positive}, negatives x {negative}); counts are rows."
        )
    if any(rule.confidence for rule in policy.rules):
        cluster = policy.columns.cluster
        yield f"Bounds allow for rows that share a {cluster}." if cluster else "Bounds take the rows as independent."
