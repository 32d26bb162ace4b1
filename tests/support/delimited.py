"""The rows that the reader of delimited text finds, before any validation."""

import io
from dataclasses import replace
from functools import reduce
from operator import add

from evalpolicy.io.columns import ColumnSpec
from evalpolicy.io.conventions import settle
from evalpolicy.io.formats.delimited.reader import delimited_batches
from evalpolicy.io.reading import FileReading
from evalpolicy.limits import DEFAULT_LIMITS

CLEAN = "label,score\na,0.95\nb,0.25\n"
SPECS = {
    "label": ColumnSpec("label", "label", as_text=True),
    "score": ColumnSpec("score", "score", as_numbers=True),
}


def rows(text, limits=DEFAULT_LIMITS):
    """Each row's line, label and score, or None where the reader finds a fault."""

    def batches_of(specs):
        reading = FileReading("t.csv", 0, specs, limits)
        return [read() for read in delimited_batches(reading, io.BytesIO(text.encode()), "utf-8")]

    examining = {key: replace(spec, examine=True) for key, spec in SPECS.items()}
    evidence = reduce(add, (batch.log.evidence for batch in batches_of(examining)))
    found = []
    for batch in batches_of(settle(SPECS, evidence.examined, ())):
        if batch.log.faults:
            return None
        labels = [(label or "").strip() for label in batch.columns["label"].cells]
        found += zip(batch.places, labels, batch.columns["score"].numbers, strict=True)
    return found
