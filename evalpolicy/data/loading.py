"""The first pass: read everything once, and refuse what cannot be judged."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from evalpolicy.data.batch import Batch
from evalpolicy.data.blocks import Block, Part
from evalpolicy.data.classes import class_problems
from evalpolicy.data.faults import LINE_BITS
from evalpolicy.data.files import Source
from evalpolicy.data.identity import repeated_ids
from evalpolicy.data.join import Joined
from evalpolicy.data.plan import Plan
from evalpolicy.data.rows import Rows
from evalpolicy.data.runner import Runner
from evalpolicy.data.store import KEPT_BYTES, Kept, Store
from evalpolicy.data.survey import Survey
from evalpolicy.errors import DataError, Problem
from evalpolicy.policy import Policy
from evalpolicy.result import Role
from evalpolicy.words import listing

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


def _parts(plan: Plan, inputs: Inputs) -> Sequence[Part]:
    if not (inputs.labels or inputs.baseline):
        return inputs.data.parts
    sides = [source.parts if source else [] for source in (inputs.labels, inputs.baseline, inputs.elsewhere)]
    shares = sum(file.size for source in inputs.by_role.values() for file in source.files) // JOIN_BYTES + 1
    keys, name = plan.keys, listing(inputs.data.paths, most=3) or inputs.data.parts[0].name
    columns = keys.get("id"), keys.get("label", ""), keys.get("score") or keys["prediction"]
    return [Joined(inputs.data.parts, sides[0], sides[1], sides[2], name, *columns, n, shares) for n in range(shares)]


def _first_look(plan: Plan, store: Store | None, block: Block) -> _FirstPass:
    batch = Batch(plan, block)
    return batch.survey, None if store is None else store.keep(batch) if batch.frame.height else []


def _add(a: _FirstPass, b: _FirstPass) -> _FirstPass:
    return a[0] + b[0], None if a[1] is None or b[1] is None else a[1] + b[1]


def _problems(rows: Rows) -> Iterator[Problem]:
    survey, policy, names = rows.survey, rows.plan.policy, rows.file_names

    def locate(place: int) -> str:
        file, line = divmod(place, 2**LINE_BITS)
        return f"{survey.units.get(file, 'line')} {line}" + (f" of {names[file]}" if len(names) > 1 else "")

    faults = survey.faults + repeated_ids(rows) if survey.judged and "id" in rows.plan.keys else survey.faults
    yield from faults.problems(names, survey.units)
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


def load_rows(policy: Policy, inputs: Inputs, runner: Runner) -> Rows:
    plan, sources = Plan(policy, inputs.baseline is not None), inputs.by_role
    parts, files = _parts(plan, inputs), inputs.data.files
    store = None
    if not runner.remote:
        slow = len(sources) > 1 or not all(file.cheap_to_read_again for file in files)
        store = Store(KEPT_BYTES if files else math.inf, spill=slow)
    elif any(source.spooled or not source.files for source in sources.values()):
        raise DataError(Problem("Dask workers cannot read standard input or data in memory", "Give them files."))
    survey, kept = runner.fold(parts, plan.wants, partial(_first_look, plan, store), _add)
    rows = Rows(plan, parts, sources, runner, survey, store, kept)
    if problems := list(_problems(rows)):
        raise DataError(*problems)
    return rows
