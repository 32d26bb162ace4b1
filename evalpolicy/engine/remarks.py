"""What a reader should know beside the verdict: how the threshold came about, and caveats."""

from collections.abc import Iterator

from evalpolicy.data import Rows
from evalpolicy.engine.bench import Bench, Page
from evalpolicy.engine.search import gating_rules
from evalpolicy.engine.standing import WAIVED, Standing
from evalpolicy.engine.table import class_factors
from evalpolicy.labels import value_key
from evalpolicy.policy import Search
from evalpolicy.words import counted, figure, figure_beside, listing


def how_searched(search: Search, passes: bool, tuned: bool) -> str:
    best = f"the {'highest' if search.maximize else 'lowest'} {search.objective}"
    if search.among_passing:
        best += " where the rules hold" if passes else ", as the rules hold nowhere"
    return f"{best}, chosen on {'separate tuning rows' if tuned else 'the judged rows'}"


def _constant_model(bench: Bench, page: Page, beats_chance_applies: bool) -> Iterator[str]:
    fixed = gating_rules(bench, at_threshold=False)
    if not all(rule.measure.metric.at_a_point for rule in fixed):
        return
    rules = sorted(gating_rules(bench, at_threshold=True) + fixed, key=lambda rule: bool(rule.per or rule.confidence))
    for step, answer in zip((-1, 0), bench.rows.class_names, strict=True):
        if all(Standing(bench, rule, page, step).status[0] <= WAIVED for rule in rules):
            only = " Only the built-in beats-chance would stop it." if beats_chance_applies else ""
            yield f"A model that always answers {answer} would meet the stated rules.{only} Add a rule that it fails."


def data_notes(rows: Rows, *, tuned: bool) -> Iterator[str]:
    """How the inputs were taken, where a reader might assume otherwise."""
    if (files := len(rows.sources["data"].parts)) > 1:
        yield f"Read {files:,} files as one table."
    for key, want in rows.plan.wants.items():
        found = (spelling for column, spelling in rows.survey.evidence.fractions if column == key)
        spellings = sorted(spelling for spelling in found if value_key(spelling) in want.told_apart)
        if len(spellings) > 1:
            yield f"In {want.name}, zeros at the end tell values apart: {listing(spellings, most=6)}."
    if tuned and not rows.plan.keys.keys() & {"id", "cluster"}:
        yield "With no columns.id, overlap was not checked between the tuning rows and the judged ones."
    if "baseline" in rows.survey.spans and not rows.survey.unlike_baseline:
        outputs = "answers" if rows.plan.policy.columns.prediction else "scores"
        yield f"The baseline's {outputs} equal the model's on every row. Is it the same model?"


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
