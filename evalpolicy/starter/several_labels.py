"""The starter for any number of labels a row."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalpolicy.arrays import Bools, Floats
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.columns import CLASS_PLACEHOLDER, column_of_each
from evalpolicy.starter import names
from evalpolicy.starter.agreement import seems_lower, separates
from evalpolicy.starter.columns import SampledColumn
from evalpolicy.starter.draft import Draft, Given, Kind, option, question
from evalpolicy.starter.names import TruthRank
from evalpolicy.starter.outputs import in_sorted_order
from evalpolicy.starter.score_tables import ScoreTable, likeliest, matrix_of, score_tables
from evalpolicy.starter.several_classes import write_table
from evalpolicy.words import listing, quote

_JOINT = re.compile("[|;,]")
_WORD_BREAK = re.compile(r"[\W_]")
_MOST_WORDS_OF_AN_AFFIX = 3
_MOSTLY = 0.8


@dataclass(frozen=True, eq=False)
class LabelSets:
    """A yes or no for each class and sampled row."""

    name: str
    """The pattern or the column."""
    rows_of: dict[str, Bools]
    """By the spelling of the class."""
    is_positional: bool = False
    """Whether its classes have no names, only places in a list."""

    @property
    def classes(self) -> dict[str, str]:
        """Their spellings, by their keys."""
        return {label_key(each): each for each in self.rows_of}

    @property
    def fixed_part(self) -> str:
        """What its name says, apart from the classes."""
        return names.fixed_part(self.name)

    def is_copy_of(self, other: "LabelSets") -> bool:
        """Whether another has the same classes in every row."""
        theirs = {label_key(each): rows for each, rows in other.rows_of.items()}
        return self.classes.keys() == theirs.keys() and all(
            np.array_equal(rows, theirs[label_key(each)]) for each, rows in self.rows_of.items()
        )


def _listed_tags(column: SampledColumn) -> list[list[str]] | None:
    """Each row's, if the column holds lists of names, or names that are joined."""
    if isinstance(column.first, list):
        lists = [cell if isinstance(cell, list) else [] for cell in column.cells]
        if all(isinstance(item, str | int) for cell in lists for item in cell):
            return [list(map(str, cell)) for cell in lists]
        return None
    if not isinstance(column.first, str) or column.numbers is not None:
        return None
    lists = [[tag.strip() for tag in _JOINT.split(text) if tag.strip()] for text in column.texts]
    # A class whose name has a comma in it shares none of its parts with another class.
    in_distinct_cells = [tag for cell in set(map(frozenset, lists)) for tag in cell]
    if len(set(in_distinct_cells)) > _MOSTLY * len(in_distinct_cells):
        return None
    return lists


def _tags_in(column: SampledColumn) -> LabelSets | None:
    matrix = matrix_of(column.cells) if isinstance(column.first, list) else None
    if matrix is not None and matrix.shape[1] > 1 and np.isin(matrix, (0, 1)).all():
        by_place = {f"class_{place}": flags == 1 for place, flags in enumerate(matrix.T)}
        return LabelSets(column.name, by_place, is_positional=True)
    lists = _listed_tags(column)
    if lists is None or all(len(cell) == 1 for cell in lists):
        return None
    rows_of = defaultdict[str, Bools](lambda: np.zeros(len(lists), bool))
    spellings: dict[str, str] = {}
    for row, cell in enumerate(lists):
        for tag in cell:
            rows_of[spellings.setdefault(label_key(tag), tag)][row] = True
    if not rows_of or all(rows.all() for rows in rows_of.values()):
        return None
    return LabelSets(column.name, {each: rows_of[each] for each in in_sorted_order(spellings)})


def _patterns_of(name: str) -> Iterator[tuple[str, str]]:
    """The patterns that a name could belong to, each with the class that it would stand for."""
    breaks = [match.start() for match in _WORD_BREAK.finditer(name)]
    for at in breaks[:_MOST_WORDS_OF_AN_AFFIX]:
        yield name[: at + 1] + CLASS_PLACEHOLDER, name[at + 1 :]
    for at in breaks[-_MOST_WORDS_OF_AN_AFFIX:]:
        yield CLASS_PLACEHOLDER + name[at:], name[:at]


def _is_yes_or_no(column: SampledColumn) -> bool:
    return column.has_classes and column.distinct_keys <= {"0", "1"}


class _Layout:
    """The places in one file that could hold several labels a row."""

    def __init__(self, columns: Sequence[SampledColumn]) -> None:
        self._columns = columns
        self._flags = {each.name.lower(): each for each in columns if _is_yes_or_no(each)}
        self._families = defaultdict[str, list[str]](list)
        for column in columns:
            if column.has_fractions or _is_yes_or_no(column):
                for pattern, of_class in _patterns_of(column.name):
                    self._families[pattern].append(of_class)

    def _tags_of_pattern(self, pattern: str, classes: Sequence[str]) -> LabelSets | None:
        rows_of = {}
        for of_class, name in zip(classes, column_of_each(pattern, classes), strict=True):
            if name.lower() not in self._flags:
                return None
            rows_of[of_class] = self._flags[name.lower()].holds("1")
        return LabelSets(pattern, rows_of)

    def _sets_of_classes(self) -> list[list[str]]:
        """Those that the model has an output for."""
        sets = [
            classes
            for pattern, classes in self._families.items()
            if names.marks_an_output(names.fixed_part(pattern))
        ]
        sets += [
            list(column.first)
            for column in self._columns
            if isinstance(column.first, dict) and names.is_a_score(column.name)
        ]
        distinct = {frozenset(each): each for each in sets if len(each) > 1 and all(each)}
        return list(distinct.values())

    def all_tags(self, wanted: Sequence[str]) -> list[LabelSets]:
        """Those whose names suggest labels or answers, or are `wanted`."""
        found = [
            _tags_in(column)
            for column in self._columns
            if names.truth_rank(column.name)
            or names.is_an_answer(column.name)
            or column.name in wanted
        ]
        patterns = [CLASS_PLACEHOLDER] + [
            pattern
            for pattern in self._families
            if names.marks_the_truth(fixed := names.fixed_part(pattern))
            or names.marks_an_output(fixed)
            or pattern in wanted
        ]
        for classes in self._sets_of_classes():
            found += [self._tags_of_pattern(pattern, classes) for pattern in patterns]
        return [tags for tags in found if tags is not None]

    def tables_for(self, tags: LabelSets) -> list[ScoreTable]:
        """The places with a score for each of some classes."""
        tables = []
        for table in score_tables(tags.classes, self._columns):
            if table.classes is None and table.scores.shape[1] == len(tags.rows_of):
                table = table.in_order_of(list(tags.rows_of))
            if table.classes is not None:
                tables.append(table)
        return tables


def _scores_by_class(table: ScoreTable, tags: LabelSets) -> Iterator[tuple[Floats, Bools]]:
    positions = {key: position for position, key in enumerate(table.keys)}
    for of_class, rows in tags.rows_of.items():
        if rows.any():
            yield table.scores[:, positions[label_key(of_class)]], rows


def _is_only_a_guess(truth: LabelSets, given: Given) -> bool:
    any_class = next(iter(truth.rows_of.values()))
    return given.leaves_in_doubt(truth.fixed_part, rows=len(any_class))


def _follow_from_scores(tags: LabelSets, tables: Sequence[ScoreTable]) -> bool:
    """Whether some scores give them in every row."""
    return any(all(separates(*each) for each in _scores_by_class(table, tags)) for table in tables)


def _ask_for_the_truth(candidates: Sequence[LabelSets]) -> DataError:
    listed = listing((quote(tags.name) for tags in candidates), last="or")
    message = f"which holds the true labels, and not the model's answers: {listed}?"
    return question(message, (option("label", tags.name) for tags in candidates))


def _true_tags(candidates: list[LabelSets], layout: _Layout, given: Given) -> LabelSets:
    if given.label:
        return candidates[0]
    best_rank = max(names.truth_rank(tags.fixed_part) for tags in candidates)
    best, *rivals = [tags for tags in candidates if names.truth_rank(tags.fixed_part) is best_rank]
    if rivals or (
        _is_only_a_guess(best, given) and _follow_from_scores(best, layout.tables_for(best))
    ):
        raise _ask_for_the_truth(candidates)
    return best


def _write_outputs(
    draft: Draft, truth: LabelSets, answers: list[LabelSets], tables: list[ScoreTable], given: Given
) -> None:
    if given.names_an_output:
        chosen_tables = [table for table in tables if table.name == given.scores]
        chosen_answers = [tags for tags in answers if tags.name == given.prediction]
    else:
        chosen_tables = [
            table
            for table in likeliest(tables)
            if sum(seems_lower(*each) for each in _scores_by_class(table, truth))
            < len(truth.rows_of) / 4
        ]
        chosen_answers = [tags for tags in answers if names.is_an_answer(tags.fixed_part)]
    if len(chosen_tables) > 1 or len(chosen_answers) > 1 or not (chosen_tables or chosen_answers):
        options = [option("scores", table.name) for table in tables]
        options += [option("prediction", tags.name) for tags in answers]
        if options:
            raise question(f"which is the model's output for {quote(truth.name)}?", options)
        message = (
            f"no column holds scores or predicted labels for each class of {quote(truth.name)}"
        )
        raise DataError(Problem(message, "Name it with --scores or --prediction."))
    classes = truth.classes
    for tags in chosen_answers:
        if _is_only_a_guess(truth, given) and truth.is_copy_of(tags):
            raise _ask_for_the_truth([truth])
        draft.columns["prediction"] = tags.name
        classes = tags.classes | classes
    draft.settings["classes"] = list(classes.values())
    for table in chosen_tables:
        draft.settings["classes"] = table.classes
        write_table(draft, table)


def draft_several_labels(
    columns: Sequence[SampledColumn], given: Given, *, rival: TruthRank
) -> Draft | None:
    """None unless the file has several labels a row.

    `rival` is the rank of the best column with one class a row.
    """
    layout = _Layout(columns)
    all_tags = layout.all_tags([name for name in (given.label, given.prediction) if name])
    if given.label:
        candidates = [tags for tags in all_tags if label_key(tags.name) == label_key(given.label)]
    else:
        candidates = [
            tags
            for tags in all_tags
            if not names.is_an_answer(tags.fixed_part)
            and not names.is_a_score(tags.fixed_part)
            and (rival < TruthRank.LABEL or names.truth_rank(tags.fixed_part) >= rival)
        ]
    if not candidates:
        return None
    truth = _true_tags(candidates, layout, given)
    answers = [
        tags
        for tags in all_tags
        if tags is not truth and tags.classes.keys() & truth.classes.keys()
    ]
    draft = Draft(Kind.SEVERAL_LABELS, {"multi_label": True}, {"label": truth.name})
    _write_outputs(draft, truth, answers, layout.tables_for(truth), given)
    if truth.is_positional:
        draft.notes.append("The file does not name its classes, so these names are made up.")
    return draft
