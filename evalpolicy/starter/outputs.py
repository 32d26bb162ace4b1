"""The model's outputs that could go with one column of true labels."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from evalpolicy.arrays import Bools, Floats
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.starter import names
from evalpolicy.starter.agreement import (
    ENOUGH_ROWS,
    is_one_to_one,
    nearly_separates,
    seems_lower,
    separates,
    share_alike,
)
from evalpolicy.starter.columns import SampledColumn
from evalpolicy.starter.draft import Draft, Given, option, question
from evalpolicy.starter.names import TruthRank
from evalpolicy.starter.score_tables import ScoreTable, likeliest, score_tables
from evalpolicy.starter.truth import may_be_an_answer, share_classes, spelt_classes
from evalpolicy.starter.yes_or_no import in_the_labels_words, words_for_labels
from evalpolicy.words import listing, quote

_MOST_CLASSES_COMPARED = 50
_MOSTLY = 0.9
_NO_CLASS = frozenset(
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "-100", "-1", "?", "unknown", "none"]
) | {"unlabeled", "unlabelled", "missing", "skip", "ignore", "tbd"}
"""What people write for a row that has no label. Each is a class where the model has it too."""


def named(columns: Sequence[SampledColumn], name: str) -> SampledColumn:
    """The column that an option names."""
    for column in columns:
        if label_key(column.name) == label_key(name):
            return column
    listed = listing((quote(column.name) for column in columns), most=30)
    raise DataError(
        Problem(f"no column {quote(name)}; the columns are {listed}", "Check the name.")
    )


def in_sorted_order(classes: dict[str, str]) -> list[str]:
    """The spellings of some classes, in the order that scikit-learn gives them."""
    if all(key.removeprefix("-").isdecimal() for key in classes):
        return [classes[key] for key in sorted(classes, key=int)]
    return sorted(classes.values())


def may_be_answers(column: SampledColumn) -> bool:
    """Whether it is named as answers, or just `label`, as pipelines name theirs."""
    is_just_label = names.words_of(column.name.rpartition(".")[2]) <= {"label", "labels"}
    return column.has_classes and (is_just_label or names.is_an_answer(column.name))


class OutputFinder:
    """What a file has beside its true labels."""

    def __init__(
        self, labels: SampledColumn, columns: Sequence[SampledColumn], given: Given
    ) -> None:
        self.labels = labels
        self.given = given
        self.others = [column for column in columns if column is not labels]
        self.own_words: dict[str, dict[str, str]] = {}
        """By a column of answers that has its own yes and no, its word for each label's key."""
        for position, column in enumerate(self.others):
            if may_be_answers(column) and (words := words_for_labels(column, labels)):
                self.own_words[column.name] = words
                self.others[position] = in_the_labels_words(column, labels, words)

    def _repeats_the_labels(self, column: SampledColumn) -> bool:
        is_telling = len(column.cells) >= ENOUGH_ROWS and not names.is_an_answer(column.name)
        return is_telling and is_one_to_one(column.keys, self.labels.keys)

    @cached_property
    def possible_answers(self) -> list[SampledColumn]:
        """The columns that hold the labels' classes, and are no copy of the labels."""
        return [
            column
            for column in self.others
            if column.has_classes
            and share_classes(column, self.labels)
            and not names.is_bookkeeping(column.name)
            and names.truth_rank(column.name) is not TruthRank.TRUTH
            and not self._repeats_the_labels(column)
        ]

    @cached_property
    def likely_answers(self) -> list[SampledColumn]:
        """Those that are named as the model's answers, or else a lone `label` beside the truth."""
        if self.given.prediction:
            return [named(self.others, self.given.prediction)]
        possible = self.possible_answers
        answers = [column for column in possible if names.is_an_answer(column.name)]
        answers = [each for each in answers if not names.is_of_an_earlier_model(each.name)]
        if not answers and len(possible) == 1 and may_be_answers(possible[0]):
            return possible
        return answers

    @cached_property
    def misspelt_answers(self) -> list[SampledColumn]:
        """Columns that are named as answers, but do not hold the labels' classes: indexes, perhaps."""
        most = len(self.labels.distinct_keys)
        return [
            column
            for column in self.others
            if column.has_classes and names.is_an_answer(column.name)
            if 1 < len(column.distinct_keys) <= most and not share_classes(column, self.labels)
        ]

    @property
    def sole_answers(self) -> SampledColumn | None:
        """The model's answers, if one column is left."""
        if len(self.likely_answers) != 1:
            return None
        return self.likely_answers[0]

    @cached_property
    def classes(self) -> dict[str, str]:
        """The spelling of each label that is surely a class, by its key."""
        doubted = _NO_CLASS | self.given.left_out_keys
        for answers in self.likely_answers:
            doubted -= answers.distinct_keys - self.given.left_out_keys
        if self.labels.distinct_keys == {"-1", "1"}:
            doubted -= {"-1"}
        classes = {
            key: each for key, each in spelt_classes(self.labels).items() if key not in doubted
        }
        return classes or spelt_classes(self.labels)

    def _with_an_order(self, table: ScoreTable) -> ScoreTable | None:
        """Lists with their classes, as the answers show them or else sorted.

        The labels never choose an order: that would hide a model whose classes are mixed up.
        """
        length = table.scores.shape[1]
        positions = table.scores.argmax(axis=1).tolist()
        if self.sole_answers is not None and is_one_to_one(positions, self.sole_answers.keys):
            key_at = dict(zip(positions, self.sole_answers.keys, strict=True))
            spellings = spelt_classes(self.sole_answers)
            if len(key_at) == len(spellings) == length:
                return table.in_order_of([spellings[key_at[at]] for at in range(length)])
        numbered = [str(position) for position in range(length)]
        for classes in (spelt_classes(self.labels), self.classes):
            if len(classes) == length:
                return table.in_order_of(in_sorted_order(classes))
        if self.classes.keys() <= set(numbered):
            return table.in_order_of(numbered)
        return None

    @cached_property
    def possible_tables(self) -> list[ScoreTable]:
        """The places that have a score for each class."""
        tables = score_tables(self.classes, self.others)
        ordered = [table if table.classes else self._with_an_order(table) for table in tables]
        return [table for table in ordered if table is not None]

    def agrees(self, table: ScoreTable) -> bool:
        """Whether each class's own rows do not score low, nor higher in another place."""
        for position, key in enumerate(table.keys[:_MOST_CLASSES_COMPARED]):
            is_of_class = self.labels.holds(key)
            is_telling = is_of_class.sum() >= min(10, len(is_of_class) / len(table.keys) / 2)
            if is_telling and seems_lower(table.scores[:, position], is_of_class):
                return False
        answers = self.sole_answers
        if answers is None:
            return True
        if len(table.keys) == 2:
            # The answers may be those of any threshold.
            return separates(table.scores[:, 1] - table.scores[:, 0], answers.holds(table.keys[1]))
        return share_alike(table.highest, answers.keys) >= _MOSTLY

    @cached_property
    def likely_tables(self) -> list[ScoreTable]:
        """Those that a model wrote, or the one that was named."""
        if not self.given.scores:
            return likeliest(self.possible_tables)
        wanted = label_key(self.given.scores)
        tables = [table for table in self.possible_tables if label_key(table.name) == wanted]
        if not tables:
            message = (
                f"{quote(self.given.scores)} does not hold a score for each of "
                f"{listing(map(quote, self.classes.values()))}"
            )
            raise DataError(
                Problem(message, 'Name a pattern such as "p_{class}", or a column of lists.')
            )
        return tables

    @property
    def sole_table(self) -> ScoreTable | None:
        """The model's score for each class, if one place is left."""
        if len(self.likely_tables) != 1:
            return None
        (table,) = self.likely_tables
        return table if self.given.scores or self.agrees(table) else None

    @cached_property
    def possible_scores(self) -> list[SampledColumn]:
        """The columns of numbers that are no row numbers and no indexes of classes."""

        def is_a_class_index(column: SampledColumn) -> bool:
            class_count = len(self.labels.distinct_keys)
            return column.has_classes and len(column.distinct_keys) <= class_count

        return [
            column
            for column in self.others
            if column.numbers is not None
            and not is_a_class_index(column)
            and not names.is_bookkeeping(column.name)
            and not names.is_an_id(column.name)
        ]

    def doubt_labels(self, draft: Draft, scores: Floats, is_positive: Bools) -> None:
        """Where the labels are a guess: ask if the chosen scores give them, and say if they nearly do."""
        if not self.given.leaves_in_doubt(self.labels.name, rows=len(scores)):
            return
        if separates(scores, is_positive):
            raise may_be_an_answer(self.labels)
        if nearly_separates(scores, is_positive):
            draft.notes.append(
                f"The scores give {self.labels.name} in nearly every row. "
                "Make sure that it is the truth, and not the model's own answer."
            )

    def known_to_the_model(self) -> set[str]:
        """The keys of the classes that it scores or answers with."""
        known = {key for table in self.likely_tables for key in table.keys}
        return known.union(*(answers.distinct_keys for answers in self.likely_answers))

    def stray_labels(self) -> list[str]:
        """Those that stand for no class, and were not left out. A blank is one."""
        placed = self.classes.keys() | self.known_to_the_model() | self.given.left_out_keys
        return [self.labels.spellings[key] for key in sorted(self.labels.spellings.keys() - placed)]

    def _options(self, *, with_one_score: bool) -> Iterator[tuple[bool, str, str]]:
        """Each way to name the output: whether its name speaks for it, its role, and its name."""
        if with_one_score:
            for column in self.possible_scores:
                yield names.is_a_score(column.name), "score", column.name
        for table in self.possible_tables:
            yield table.is_an_output, "scores", table.name
        for column in self.possible_answers:
            yield names.is_an_answer(column.name), "prediction", column.name

    def ask(self, *, with_one_score: bool) -> DataError:
        """The question of which output is the model's."""
        why = "".join(
            f" The answers in {quote(column.name)} are not spelt as the labels are."
            for column in self.misspelt_answers[:1]
        )
        choices = sorted(self._options(with_one_score=with_one_score), key=lambda each: not each[0])
        if choices:
            listed = listing((quote(name) for _, _, name in choices), last="or")
            message = f"which is the model's output for {quote(self.labels.name)}: {listed}?{why}"
            return question(message, (option(role, name) for _, role, name in choices))
        message = f"no column holds scores or predicted labels for {quote(self.labels.name)}.{why}"
        remedy = "Name it with --score, --scores or --prediction. Predictions must be spelt as the labels are."
        if not with_one_score and self.possible_scores:
            classes = in_sorted_order(self.classes)
            choices_of_class = (option("positive-class", each) for each in classes)
            return question(
                f"{message} One score serves one class against the rest. Which?", choices_of_class
            )
        return DataError(Problem(message, remedy))
