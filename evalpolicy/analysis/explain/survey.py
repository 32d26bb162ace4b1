"""The first pass: what each column holds, a sample of the rows, and the surest errors."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl

from evalpolicy.analysis.explain.contents import Contents, Form, contents_of
from evalpolicy.analysis.explain.margins import MOST_CONFIDENT, margins_of, surest_errors
from evalpolicy.analysis.explain.rows import JudgedRows, Rows
from evalpolicy.arrays import Ints, Scores
from evalpolicy.data.dataset import Dataset
from evalpolicy.explained import ConfidentError
from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpec
from evalpolicy.io.conventions import settle
from evalpolicy.io.faults import LINE_BITS
from evalpolicy.io.numbers import Mark
from evalpolicy.io.whole_rows import WholeRows, as_text, is_renamed, stack_whole_rows
from evalpolicy.labels import label_key

_SAMPLED_ROWS = 30_000
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@frozen
class Sample:
    """Some of the rows, whatever batches they came in."""

    cells: dict[str, pl.Series]
    """Each column as text, or as numbers if it has nothing else."""
    truth: Ints
    said: Ints
    score: Scores | None


@frozen
class Survey:
    """All that the first pass finds."""

    columns: dict[str, Contents]
    files: frozenset[int]
    columns_of_files: frozenset[tuple[int, str]]
    samples: list[Sample]
    surest_errors: list[tuple[float, ConfidentError]]
    undecided: int
    against_baseline: Counter[str]
    """The rows that the two models judge differently, by the name that `Findings` gives them."""

    def __add__(self, other: "Survey") -> "Survey":
        columns = self.columns | other.columns
        for name in self.columns.keys() & other.columns.keys():
            columns[name] = self.columns[name] + other.columns[name]
        errors = sorted(self.surest_errors + other.surest_errors, key=lambda each: -each[0])
        return Survey(
            columns=columns,
            files=self.files | other.files,
            columns_of_files=self.columns_of_files | other.columns_of_files,
            samples=self.samples + other.samples,
            surest_errors=errors[:MOST_CONFIDENT],
            undecided=self.undecided + other.undecided,
            against_baseline=self.against_baseline + other.against_baseline,
        )

    def is_in_every_file(self, name: str) -> bool:
        """Whether a column is."""
        return all((file, name) in self.columns_of_files for file in self.files)

    def sample(self) -> Sample:
        """Those of all the batches as one."""
        pieces = [WholeRows(each.cells) for each in self.samples]
        scores = [each.score for each in self.samples if each.score is not None]
        return Sample(
            cells=stack_whole_rows(pieces, [len(each.truth) for each in self.samples]).columns,
            truth=np.concatenate([each.truth for each in self.samples]),
            said=np.concatenate([each.said for each in self.samples]),
            score=np.concatenate(scores) if scores else None,
        )


def _files_of(rows: Rows) -> frozenset[int]:
    places = rows.cells.places
    return frozenset(range(places.item(0) >> LINE_BITS, (places.item(-1) >> LINE_BITS) + 1))


def _writes_numbers_plainly(dataset: Dataset) -> bool:
    evidence = dataset.profile.log.evidence
    formats = [each for spec in dataset.schema.columns.values() for each in spec.formats.values()]
    has_comma = Mark.COMMA in evidence.marks | {each.mark for each in formats}
    return evidence.separators <= {","} and not has_comma


def _sampled_rows(rows: Rows, dataset: Dataset) -> Ints:
    """A row is sampled by its place alone, scrambled so that no pattern in the rows is followed."""
    one_in = dataset.stored_rows // _SAMPLED_ROWS + 1
    scrambled = rows.cells.places.to_numpy().astype(np.uint64) * _GOLDEN_RATIO
    return np.flatnonzero(scrambled <= np.uint64((2**64 - 1) // one_in))


def _against_baseline(rows: Rows) -> Counter[str]:
    ours = rows.answers
    theirs = rows.baseline
    if theirs is None:
        return Counter()
    return Counter(
        gained=rows.count(ours.is_right & theirs.is_wrong),
        lost=rows.count(ours.is_wrong & theirs.is_right),
        newly_undecided=rows.count(ours.is_undecided & ~theirs.is_undecided),
        newly_decided=rows.count(theirs.is_undecided & ~ours.is_undecided),
    )


def _survey_batch(judged: JudgedRows, skipped: Collection[str], rows: Rows) -> Survey:
    names = [name for name in rows.columns.columns if label_key(name) not in skipped]
    is_plain = _writes_numbers_plainly(judged.dataset)
    columns = {name: contents_of(rows, name, is_plain=is_plain) for name in names}

    sampled = _sampled_rows(rows, judged.dataset)
    cells = {}
    for name, column in columns.items():
        if Form.NUMBERS in column.forms:
            cells[name] = rows.numbers_in(name, at=sampled)
        elif Form.OTHER not in column.forms:
            cells[name] = as_text(rows.columns.columns[name].gather(sampled))
    margins = margins_of(rows, judged)
    score = None if margins is None else margins.score[sampled]
    sample = Sample(cells, truth=rows.truth[sampled], said=rows.answers.said[sampled], score=score)

    files = _files_of(rows)
    return Survey(
        columns=columns,
        files=files,
        columns_of_files=frozenset((file, name) for file in files for name in names),
        samples=[sample],
        surest_errors=[] if margins is None else surest_errors(rows, margins, judged),
        undecided=rows.count(rows.answers.is_undecided),
        against_baseline=_against_baseline(rows),
    )


def _with_formats(judged: JudgedRows, names: Sequence[str]) -> JudgedRows:
    """The rows with some more columns read as numbers, as a filter on them would read them."""
    specs = dict(judged.specs)
    for name in names:
        key = label_key(name)
        spec = specs.get(key, ColumnSpec(name, "column", as_text=True, optional=True))
        specs[key] = replace(spec, as_numbers=True)
    specs = {key: replace(spec, examine=spec.as_numbers) for key, spec in specs.items()}
    examined = replace(judged, specs=specs).evidence().examined
    settled = settle(specs, examined, baseline_files=())
    # The policy's own numbers get a format too: a reader that meets two marks no longer guesses.
    return judged.with_specs(
        replace(spec, formats=spec.formats or settled[key].formats, examine=False)
        for key, spec in specs.items()
    )


def survey(judged: JudgedRows, skipped: Collection[str]) -> tuple[Survey, JudgedRows]:
    """The survey of all columns but those with some keys, and the rows as they are to be read."""
    found = reduce(add, judged.map(partial(_survey_batch, judged, skipped)))
    written = [
        name
        for name, column in found.columns.items()
        if Form.WRITTEN_NUMBERS in column.forms and Form.TEXT not in column.forms
        if not is_renamed(name)
    ]
    if not written:
        return found, judged
    judged = _with_formats(judged, written)
    return reduce(add, judged.map(partial(_survey_batch, judged, skipped))), judged
