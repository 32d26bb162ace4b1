"""The first pass: read everything once, and refuse what cannot be judged."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from operator import add, attrgetter

import polars as pl

from evalpolicy.data.batch import Batch
from evalpolicy.data.blocks import Block, Part
from evalpolicy.data.classes import class_problems
from evalpolicy.data.conventions import doubtful_columns, rival_readings, settle
from evalpolicy.data.evidence import Evidence
from evalpolicy.data.exports import pooled_exports
from evalpolicy.data.faults import LINE_BITS
from evalpolicy.data.files import Source
from evalpolicy.data.identity import repeated_ids
from evalpolicy.data.in_memory import BY_POSITION, in_different_orders, pandas_columns
from evalpolicy.data.join import Joined
from evalpolicy.data.numbers import Mark
from evalpolicy.data.plan import Plan
from evalpolicy.data.rows import Rows
from evalpolicy.data.runner import Runner
from evalpolicy.data.store import KEPT_BYTES, Kept, Store
from evalpolicy.data.survey import Survey
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy import Policy
from evalpolicy.result import Role
from evalpolicy.words import listing, quote

JOIN_BYTES = 2**30
"""Files larger than this together are joined one share of the ids at a time."""
_MOST_ROWS = 2**53
_FirstPass = tuple[Survey, list[Kept] | None]


@dataclass(frozen=True)
class Inputs:
    data: Source
    labels: Source | None = None
    baseline: Source | None = None
    elsewhere: Source | None = None
    """Other predictions, which the labels and the baseline may also cover."""

    @property
    def by_role(self) -> dict[Role, Source]:
        sources: dict[Role, Source | None] = {"data": self.data, "labels": self.labels, "baseline": self.baseline}
        return {role: source for role, source in sources.items() if source}

    @property
    def in_memory(self) -> bool:
        """Whether any of them is a table in memory."""
        return not all(source.files for source in self.by_role.values())


def _parts(plan: Plan, inputs: Inputs) -> Sequence[Part]:
    if not (inputs.labels or inputs.baseline):
        return inputs.data.parts
    if inputs.baseline and "id" not in plan.keys:
        ours, theirs = (pandas_columns(source.parts[0], plan.wants) for source in (inputs.data, inputs.baseline))
        if any(in_different_orders(first, second) for first, second in product(ours, theirs)):
            message = "the indexes of the data and the baseline hold the same values in different orders"
            raise DataError(Problem(message, BY_POSITION))
    sides = [source.parts if source else [] for source in (inputs.labels, inputs.baseline, inputs.elsewhere)]
    shares = sum(file.size for source in inputs.by_role.values() for file in source.files) // JOIN_BYTES + 1
    keys, name = plan.keys, listing(inputs.data.paths, most=3) or inputs.data.parts[0].name
    columns = keys.get("id"), keys.get("label", ""), keys.get("score") or keys["prediction"]
    return [Joined(inputs.data.parts, sides[0], sides[1], sides[2], name, *columns, n, shares) for n in range(shares)]


def _own_copy(frame: pl.DataFrame) -> pl.DataFrame:
    """Polars shares the caller's arrays, which may have changed by the time that a chart is drawn."""
    shared = [name for name in ("score", "baseline", "count", "weight") if name in frame]
    return frame.with_columns(pl.Series(name, frame[name].to_numpy(writable=True)) for name in shared)


def _first_look(plan: Plan, store: Store | None, in_memory: bool, block: Block) -> _FirstPass:
    batch = Batch(plan, block)
    if in_memory:
        batch.frame = _own_copy(batch.frame)
    return batch.survey, None if store is None else store.keep(batch) if batch.frame.height else []


def _add(a: _FirstPass, b: _FirstPass) -> _FirstPass:
    return a[0] + b[0], None if a[1] is None or b[1] is None else a[1] + b[1]


def _ambiguous_values(rows: Rows) -> Iterator[Problem]:
    """Taken for two, one group could be skipped as small, or slip out of a filter."""
    plan = rows.plan
    evidence = rows.survey.evidence
    settled_marks = {found.mark for want in plan.wants.values() for found in want.formats.values()}
    for key in {key for key, _ in evidence.fractions}:
        values = {spelling for column, spelling in evidence.fractions if column == key}
        for condition, listed in plan.listed.items():
            if label_key(condition.column) == key:
                values |= listed
        for where, groups in rows.groups.items():
            for position in (n for n, name in enumerate(where.per) if label_key(name) == key):
                values |= {group[position] for group in groups.keys}
        for value, rival in rival_readings(values, decimal_commas=Mark.COMMA in evidence.marks | settled_marks):
            message = f"column {quote(plan.wants[key].name)}: {quote(value)} may or may not be the number {rival}"
            remedy = "Write its values with a decimal point and no thousands separator in every file."
            yield Problem(f"{rows.name}: {message}", remedy)


def _problems(rows: Rows) -> Iterator[Problem]:
    survey, policy, names = rows.survey, rows.plan.policy, rows.file_names

    def locate(place: int) -> str:
        file, line = divmod(place, 2**LINE_BITS)
        return f"{survey.units.get(file, 'line')} {line}" + (f" of {names[file]}" if len(names) > 1 else "")

    faults = survey.faults
    if survey.whole_counts:
        faults += survey.counts_like_thousands
    if survey.judged and "id" in rows.plan.keys:
        faults += repeated_ids(rows)
    yield from faults.problems(names, survey.units)
    yield from _ambiguous_values(rows)
    if unmatched := rows.unmatched(policy.where):
        yield Problem(f"{rows.name}: no rows match the filter {listing(unmatched)}", "Check the spelling under where.")
    elif not survey.judged and not faults:
        why = " that match the filter" if survey.left_out else ""
        yield Problem(f"{rows.name}: there are no rows{why}", "Check the step that wrote the data.")
    if not survey.judged:
        return
    if len(survey.labelled) > 1:
        yield Problem(f"{rows.name}: only some files have a label column", "Give it to all of them, or to none.")
    if survey.rows >= _MOST_ROWS:
        yield Problem(f"{rows.name}: the counts add up to more than {_MOST_ROWS:,}", "Use weight for such numbers.")
    if survey.labels or survey.predictions or not faults:
        yield from class_problems(policy, survey, rows.name, locate)
    yield from pooled_exports(rows)


def _store(inputs: Inputs, runner: Runner) -> Store | None:
    sources = inputs.by_role.values()
    if not runner.remote:
        slow = len(sources) > 1 or not all(file.cheap_to_read_again for file in inputs.data.files)
        return Store(math.inf if inputs.in_memory else KEPT_BYTES, spill=slow)
    if inputs.in_memory or any(source.spooled for source in sources):
        raise DataError(Problem("Dask workers cannot read standard input or data in memory", "Give them files."))
    return None


def _first_pass(plan: Plan, inputs: Inputs, runner: Runner) -> Rows:
    parts = _parts(plan, inputs)
    store = _store(inputs, runner)
    survey, kept = runner.fold(parts, plan.wants, partial(_first_look, plan, store, inputs.in_memory), _add)
    if problems := survey.evidence.absent_columns:
        raise DataError(*problems)
    return Rows(plan, parts, inputs.by_role, runner, survey, store, kept)


def _examine(rows: Rows, keys: set[str]) -> Evidence:
    wants = {key: replace(want, examine=key in keys) for key, want in rows.plan.wants.items()}
    evidence: Evidence = rows.runner.fold(rows.parts, wants, attrgetter("evidence"), add)
    return evidence


def _plans(policy: Policy, inputs: Sequence[Inputs]) -> list[Plan]:
    judged, *others = inputs
    several = len(judged.data.parts) > 1 and not policy.columns.id
    # The pin is that of the judged rows, so the others need not hold its columns.
    unpinned = policy.model_copy(update={"dataset": None}) if others else policy
    plans = [Plan(policy, baseline_file=judged.baseline is not None, may_pool_exports=several)]
    return plans + [Plan(unpinned, baseline_file=other.baseline is not None) for other in others]


def load_rows(policy: Policy, inputs: Sequence[Inputs], runner: Runner) -> list[Rows]:
    """The judged rows, then any tuning rows. They are loaded together, since one may show how another is written."""
    plans = _plans(policy, inputs)
    loaded = [_first_pass(plan, given, runner) for plan, given in zip(plans, inputs, strict=True)]
    wants = plans[0].wants
    if doubtful := doubtful_columns(wants, reduce(add, (rows.survey.evidence for rows in loaded))):
        examined = reduce(add, (_examine(rows, doubtful) for rows in loaded)).examined
        baseline = inputs[0].baseline
        baseline_files = {part.number for part in baseline.parts} if baseline else set()
        loaded.clear()
        for plan, given in zip(plans, inputs, strict=True):
            settled = settle(plan.wants, examined, baseline_files)
            loaded.append(_first_pass(replace(plan, settled=settled), given, runner))
    for rows in loaded:
        if problems := list(_problems(rows)):
            raise DataError(*problems)
    return loaded
