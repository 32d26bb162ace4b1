"""The starter for one class against the rest."""

from collections import Counter

import numpy as np

from evalpolicy.arrays import Floats
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.starter import names
from evalpolicy.starter.agreement import is_clearly_higher, rank_alike, seems_lower, separates
from evalpolicy.starter.columns import SampledColumn
from evalpolicy.starter.draft import Draft, Kind, choice, option
from evalpolicy.starter.outputs import OutputFinder
from evalpolicy.starter.score_tables import ScoreTable
from evalpolicy.starter.several_classes import write_table
from evalpolicy.words import figure, listing, quote

_RARE = 0.02


class _Chooser:
    """Picks the output that speaks of the positive class."""

    def __init__(self, outputs: OutputFinder, positive_class: str) -> None:
        self._outputs = outputs
        self._key = label_key(positive_class)
        self._is_positive = outputs.labels.holds(self._key)
        self._own_words = names.words_of(positive_class)
        others = [each for key, each in outputs.classes.items() if key != self._key]
        self._other_words = [words for each in others if (words := names.words_of(each))]
        # A number in a name may count classes from another start than the labels do.
        self._class_is_a_word = bool(self._own_words) and not positive_class.isdigit()

    def _names_the_class(self, column: SampledColumn) -> bool:
        return self._class_is_a_word and self._own_words <= names.words_of(column.name)

    def _names_another_class(self, column: SampledColumn) -> bool:
        words = names.words_of(column.name)
        return any(
            other <= words and not (other < self._own_words <= words) for other in self._other_words
        )

    def _is_clearly_named(self, column: SampledColumn) -> bool:
        subjects = self._own_words | names.words_of(self._outputs.labels.name)
        is_the_class = names.words_of(column.name) == self._own_words
        return is_the_class or names.is_only_a_score(column.name, subjects)

    def _gives_the_answers(self, column: SampledColumn) -> bool:
        answers = self._outputs.sole_answers
        return answers is not None and separates(column.scores, answers.holds(self._key))

    def _fits_the_answers(self, column: SampledColumn) -> bool:
        """Whether any answers in the file follow from it, so that it is the same model's."""
        if self._outputs.sole_answers is not None:
            return self._gives_the_answers(column)
        return all(
            any(separates(column.scores, answers.holds(key)) for key in answers.distinct_keys)
            for answers in self._outputs.misspelt_answers
        )

    def _has_several_negative_classes(self) -> bool:
        """A rare label that the model does not know is a stray, and no sign of more classes."""
        outputs = self._outputs
        rows = Counter(outputs.labels.keys)
        common = {key for key in outputs.classes if rows[key] > _RARE * rows.total()}
        return len((common | outputs.known_to_the_model()) - {self._key}) > 1

    def _named_scores(self) -> list[SampledColumn]:
        """Those named as a score, and not as another class's or an earlier model's."""
        return [
            column
            for column in self._outputs.possible_scores
            if names.is_a_score(column.name)
            or (column.has_probabilities and self._names_the_class(column))
            if not self._names_another_class(column)
            and not names.is_of_an_earlier_model(column.name)
        ]

    def _unnamed_score(self) -> list[SampledColumn]:
        """The file's only numbers, if they are probabilities that go with the labels."""
        return [
            column
            for column in self._outputs.possible_scores
            if self._is_the_only_output(column) and not self._names_another_class(column)
            if column.has_probabilities and is_clearly_higher(column.scores, self._is_positive)
        ]

    def _of_this_class(self, scores: list[SampledColumn]) -> list[SampledColumn]:
        """Those that are no confidence, and no other class's score."""
        named = list(filter(self._names_the_class, scores))
        if any(seems_lower(each.scores, self._is_positive) for each in named):
            return []
        if self._has_several_negative_classes():
            return named
        return [
            each
            for each in scores
            if each in named or not each.is_never_low(class_count=2)
            if not seems_lower(each.scores, self._is_positive)
        ]

    def _is_the_only_output(self, column: SampledColumn) -> bool:
        outputs = self._outputs
        return outputs.possible_scores == [column] and not outputs.possible_answers

    def _sole_survivor(self, scores: list[SampledColumn]) -> SampledColumn | None:
        """The best, if each other ranks the rows alike or is more like a feature."""
        best = max(scores, key=lambda each: (each.has_probabilities, self._is_clearly_named(each)))
        is_beyond_doubt = best.has_probabilities and self._is_clearly_named(best)
        for other in scores:
            could_be_a_score = other.has_probabilities or (
                other.has_fractions and self._is_clearly_named(other)
            )
            is_a_rival = could_be_a_score or not is_beyond_doubt
            if other is not best and is_a_rival and not rank_alike(other.scores, best.scores):
                return None
        return best

    def score(self) -> SampledColumn | None:
        """The positive class's score, if one column is left."""
        of_this_class = self._of_this_class(self._named_scores() or self._unnamed_score())
        scores = list(filter(self._fits_the_answers, of_this_class))
        if not scores or (score := self._sole_survivor(scores)) is None:
            return None
        is_no_feature = (
            self._outputs.sole_answers is not None
            or self._is_clearly_named(score)
            or self._is_the_only_output(score)
        )
        return score if is_no_feature else None

    def confidence(self) -> SampledColumn | None:
        """The model's confidence in its own answer, if one column is that."""
        found = [
            column
            for column in self._named_scores()
            if column.is_never_low(class_count=2) and not self._gives_the_answers(column)
        ]
        answers = self._outputs.sole_answers
        if len(found) != 1 or answers is None:
            return None
        has_two_classes = len(answers.distinct_keys | self._outputs.classes.keys()) == 2
        return found[0] if has_two_classes else None

    def has_a_rival_to_the_answers(self) -> bool:
        """Whether a score is left that the answers do not follow from, so may be another model's."""
        return len(self._outputs.classes) <= 2 and any(
            column.has_probabilities
            and self._is_clearly_named(column)
            and not column.is_never_low(class_count=2)
            for column in self._named_scores()
        )

    def _write_score(self, draft: Draft, path: str, scores: Floats) -> None:
        self._outputs.doubt_labels(draft, scores, self._is_positive)
        draft.columns["score"] = path
        answers = self._outputs.sole_answers
        if answers is not None and separates(scores, is_flagged := answers.holds(self._key)):
            threshold = float(np.nanmin(scores[is_flagged]))
            draft.notes.append(
                f"The threshold is searched for. To judge the one that gave {answers.name}, "
                f"write it down: it lies at or just under {figure(threshold)}."
            )

    def write_positive_score(self, draft: Draft, table: ScoreTable) -> None:
        """Name the positive class's own probability where a path reaches it, or else all of them."""
        if table.paths and table.sums_to_one and not self._outputs.given.scores:
            position = table.keys.index(self._key)
            self._write_score(draft, table.paths[position], table.scores[:, position])
        else:
            if self._key in table.keys:
                scores = table.scores[:, table.keys.index(self._key)]
                self._outputs.doubt_labels(draft, scores, self._is_positive)
            write_table(draft, table)
            draft.settings["classes"] = table.classes

    def write_given(self, draft: Draft) -> None:
        """Name the outputs that the user did."""
        given = self._outputs.given
        if given.score:
            draft.columns["score"] = given.score
            for column in self._outputs.possible_scores:
                is_it = label_key(column.name) == label_key(given.score)
                if is_it and seems_lower(column.scores, self._is_positive):
                    draft.notes.append(
                        "In this file the positive class has the lower scores. "
                        "If that is meant, change higher_score_means."
                    )
        elif given.scores and self._outputs.sole_table:
            self.write_positive_score(draft, self._outputs.sole_table)
        if given.prediction:
            draft.columns["prediction"] = given.prediction
            if not (given.score or given.scores) and (confidence := self.confidence()):
                draft.columns["prediction_score"] = confidence.name

    def write_outputs(self, draft: Draft) -> None:
        """Name the output, or raise the question."""
        outputs = self._outputs
        answers = outputs.sole_answers
        if outputs.given.names_an_output:
            self.write_given(draft)
        elif outputs.sole_table is not None and self._key in outputs.sole_table.keys:
            self.write_positive_score(draft, outputs.sole_table)
        elif outputs.likely_tables:
            raise outputs.ask(with_one_score=True)
        elif score := self.score():
            self._write_score(draft, score.name, score.scores)
        elif answers is not None and not self.has_a_rival_to_the_answers():
            draft.columns["prediction"] = answers.name
            if confidence := self.confidence():
                draft.columns["prediction_score"] = confidence.name
        else:
            raise outputs.ask(with_one_score=True)


def _other_labels(outputs: OutputFinder, positive_class: str) -> dict[str, str]:
    """The spelling of each label or answer that is not positive or left out, by its key."""
    spellings: dict[str, str] = {}
    for column in (*outputs.likely_answers, outputs.labels):
        spellings |= column.spellings
    spellings |= outputs.classes
    others = spellings.keys() - outputs.given.left_out_keys - {label_key(positive_class)}
    return {key: spellings[key] for key in sorted(others)}


def _strays(outputs: OutputFinder, others: dict[str, str]) -> list[str]:
    """Those of the other labels that nothing shows to be classes."""
    if len(others) <= 1 and "" not in others:
        return []
    if strays := outputs.stray_labels():
        return strays
    labels = outputs.labels
    probabilities = [
        each
        for each in outputs.possible_scores
        if each.has_probabilities and names.is_a_score(each.name)
    ]
    if len(probabilities) == len(labels.distinct_keys):
        return []
    commonest = max(others, key=labels.keys.count)
    known = outputs.known_to_the_model() | {commonest}
    return [spelling for key, spelling in others.items() if key not in known]


def _ask_about(strays: list[str], labels: SampledColumn) -> Problem:
    options = [" ".join(option("leave-out", each) for each in strays)]
    if all(strays):
        options.append("--other-labels negative")
    message = (
        f"{quote(labels.name)} also holds {listing(map(quote, strays))}. Are those rows negatives?"
    )
    return Problem(message, choice(options))


def _write_classes(draft: Draft, outputs: OutputFinder, positive_class: str) -> None:
    """Say which labels are negative, where the one other label does not go without saying."""
    others = _other_labels(outputs, positive_class)
    if own_words := outputs.own_words.get(draft.columns.get("prediction", "")):
        draft.settings["positive_class"] = [positive_class, own_words[label_key(positive_class)]]
        draft.settings["negative_class"] = [*others.values(), *(own_words[key] for key in others)]
    elif outputs.given.others_are_negative:
        draft.settings["other_labels"] = "negative"
    elif len(others) > 1 and "classes" not in draft.settings:
        draft.settings["negative_class"] = list(others.values())


def draft_two_classes(outputs: OutputFinder, positive_class: str) -> Draft:
    """Raises every question that is open."""
    draft = Draft(
        Kind.TWO_CLASSES, {"positive_class": positive_class}, {"label": outputs.labels.name}
    )
    problems: list[Problem] = []
    try:
        _Chooser(outputs, positive_class).write_outputs(draft)
    except DataError as asked:
        problems += asked.problems
    strays = _strays(outputs, _other_labels(outputs, positive_class))
    if strays and not outputs.given.others_are_negative:
        problems.append(_ask_about(strays, outputs.labels))
    if problems:
        raise DataError(*problems)
    _write_classes(draft, outputs, positive_class)
    return draft
