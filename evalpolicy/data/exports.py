"""Two models' predictions for one test set, given as if they were two parts of it."""

import hashlib
import operator
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from evalpolicy.compare import Bools
from evalpolicy.data.batch import Batch
from evalpolicy.data.blocks import Block
from evalpolicy.data.plan import Plan
from evalpolicy.data.rows import Rows
from evalpolicy.errors import Problem

_FEWEST_CHANGES = 20
_LONGEST_PERIOD = 20
_REMEDY = (
    "Pooled, a good model can carry a bad one: check each file by itself. If they are parts of one test set, "
    "name columns.id."
)


def _labels_of(plan: Plan, block: Block) -> list[Bools]:
    return [Batch(plan, block).frame["positive"].to_numpy()]


def _could_be_chance(labels: Bools) -> bool:
    """Parts that are sorted by label, or dealt in turns, can have the same labels without sharing a row."""
    if np.count_nonzero(labels[1:] != labels[:-1]) < _FEWEST_CHANGES:
        return True
    return any(np.array_equal(labels[period:], labels[:-period]) for period in range(1, _LONGEST_PERIOD + 1))


def pooled_exports(rows: Rows) -> Iterator[Problem]:
    """A problem for each part that has the labels of an earlier one, in the same order."""
    parts = {part.number: part for part in rows.sources["data"].parts}
    alike = defaultdict(list)
    for number, outline in rows.survey.label_outlines.items():
        alike[outline].append(parts[number])
    plan = Plan(rows.plan.policy, settled=rows.plan.wants)
    for suspects in (suspects for suspects in alike.values() if len(suspects) > 1):
        earlier: dict[bytes, str] = {}
        for part in suspects:
            labels = np.concatenate(rows.runner.fold([part], plan.wants, partial(_labels_of, plan), operator.add))
            digest = hashlib.sha256(labels.tobytes()).digest()
            if digest in earlier and not _could_be_chance(labels):
                message = f"{earlier[digest]} and {part.name} have the same {len(labels):,} labels in the same order"
                yield Problem(f"{message}, as two models' exports do", _REMEDY)
            earlier.setdefault(digest, part.name)
