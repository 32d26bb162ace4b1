"""Which column holds the true labels."""

from collections.abc import Collection, Sequence
from functools import cached_property

from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.starter import names
from evalpolicy.starter.agreement import (
    ENOUGH_ROWS,
    is_one_to_one,
    nearly_separates,
    separates,
    share_alike,
)
from evalpolicy.starter.columns import SampledColumn
from evalpolicy.starter.draft import option, question
from evalpolicy.starter.names import TruthRank
from evalpolicy.starter.score_tables import likeliest, score_tables
from evalpolicy.words import listing, quote

_NEARLY_ALL = 0.95
_MOST_WEIGHED = 20
"""With more candidates than this, the user is asked without weighing each."""


def share_classes(first: SampledColumn, second: SampledColumn) -> bool:
    """Whether most of the values of each are the other's too, as with labels and answers."""
    fewer, more = sorted((first.distinct_keys, second.distinct_keys), key=len)
    shared = len(fewer & more)
    return shared > len(fewer) / 2 and (shared >= len(more) / 2 or first.numbers is None)


def _ask(candidates: Sequence[SampledColumn], why: str = "") -> DataError:
    listed = listing((quote(column.name) for column in candidates), last="or")
    message = f"which column holds the true labels: {listed}?{why}"
    if len(candidates) == 1:
        message = f"does {listed} hold the true labels? No other column could.{why}"
    return question(message, (option("label", column.name) for column in candidates))


def may_be_an_answer(answers: SampledColumn, others: Sequence[SampledColumn] = ()) -> DataError:
    """The question for a column that follows from the model's outputs. `others` could be the truth."""
    why = f" Going by the scores, {quote(answers.name)} may be the model's own answer."
    return _ask([*others, answers], why)


class TruthFinder:
    """Weighs the columns of classes in one file.

    `outputs` has the keys of the columns that the user gave as the model's.
    """

    def __init__(
        self,
        columns: Sequence[SampledColumn],
        positive_class: str | None,
        *,
        outputs: Collection[str],
    ) -> None:
        self._columns = columns
        self._positive_class = positive_class
        of_classes = [column for column in columns if column.has_classes]
        given = [column for column in columns if label_key(column.name) in outputs]
        self._answers = [
            column for column in of_classes if column in given or names.is_an_answer(column.name)
        ]
        self._scores = [
            column
            for column in columns
            if (column.has_fractions and names.is_a_score(column.name))
            or (column.numbers is not None and column in given)
        ]
        self.candidates = [
            column for column in of_classes if column not in given and self._could_be_it(column)
        ]

    def _could_be_it(self, column: SampledColumn) -> bool:
        if names.is_an_answer(column.name) or names.is_bookkeeping(column.name):
            return False
        is_named_so = names.truth_rank(column.name) > TruthRank.NONE
        if names.is_a_score(column.name) and len(column.distinct_keys) > 2 and not is_named_so:
            return False
        if (
            self._positive_class is not None
            and label_key(self._positive_class) not in column.distinct_keys
        ):
            return False
        return len(column.distinct_keys) > 1 or is_named_so or self._positive_class is not None

    @cached_property
    def _subjects(self) -> set[frozenset[str]]:
        return {names.subject_of(column.name) for column in (*self._answers, *self._scores)}

    def rank(self, column: SampledColumn) -> TruthRank:
        """That of its name, which counts for more where an output is named after it."""
        rank = names.truth_rank(column.name)
        subject = names.subject_of(column.name)
        if subject and subject in self._subjects:
            return max(rank, TruthRank.IN_PART)
        return rank

    def _fits_the_outputs(self, column: SampledColumn) -> bool:
        """Whether the model answers with its values, or has a score for each."""
        if any(share_classes(column, answers) for answers in self._answers):
            return True
        tables = likeliest(score_tables(spelt_classes(column), self._columns))
        return any(
            table.classes or table.scores.shape[1] == len(column.distinct_keys) for table in tables
        )

    def _follows_from_the_outputs(self, column: SampledColumn, *, or_nearly: bool) -> bool:
        """Whether the scores or answers give it in every row, so that the model would be perfect."""
        if len(column.distinct_keys) < 2:
            return False
        if any(is_one_to_one(column.keys, answers.keys) for answers in self._answers):
            return True
        for table in likeliest(score_tables(spelt_classes(column), self._columns)):
            if table.gives(column.keys):
                return True
            if (
                or_nearly
                and table.classes
                and share_alike(table.highest, column.keys) > _NEARLY_ALL
            ):
                return True
        if len(column.distinct_keys) > 2:
            return False
        sides = [column.holds(key) for key in column.distinct_keys]
        return any(
            separates(score.scores, side) or (or_nearly and nearly_separates(score.scores, side))
            for score in self._scores
            for side in sides
        )

    def _has_only_a_confidence_beside_it(self, column: SampledColumn) -> bool:
        """Whether no score is ever low, as in a model's answers and its confidence in them."""
        if self._fits_the_outputs(column) or not self._scores:
            return False
        return all(score.is_never_low(len(column.distinct_keys)) for score in self._scores)

    def _seems_an_answer(self, column: SampledColumn) -> bool:
        """Where another column has the same classes and could be the truth, less will show that."""
        if self.rank(column) is TruthRank.TRUTH:
            return False
        if self._has_only_a_confidence_beside_it(column):
            return True
        has_a_twin = any(
            other.distinct_keys == column.distinct_keys and other.keys != column.keys
            for other in self.candidates
        )
        if not has_a_twin and len(column.cells) < ENOUGH_ROWS:
            return False
        return self._follows_from_the_outputs(column, or_nearly=has_a_twin and not self._answers)

    def _are_the_same(self, first: SampledColumn, second: SampledColumn) -> bool:
        if first.distinct_keys == second.distinct_keys:
            return first.keys == second.keys
        return len(first.cells) >= ENOUGH_ROWS and is_one_to_one(first.keys, second.keys)

    def _is_a_rival(self, best: SampledColumn, other: SampledColumn) -> bool:
        """Whether another column could be the truth too. The clearer the best name, the fewer can."""
        if other is best or self._are_the_same(best, other):
            return False
        rank = self.rank(best)
        is_named_alike = rank > TruthRank.NONE and self.rank(other) == rank
        if is_named_alike:
            fits_as_well = self._fits_the_outputs(other) or not self._fits_the_outputs(best)
            return fits_as_well and not (rank is TruthRank.LABEL and self._seems_an_answer(other))
        if rank is TruthRank.TRUTH:
            return False
        if rank is TruthRank.LABEL:
            return self.rank(other) is TruthRank.IN_PART and share_classes(best, other)
        if rank is TruthRank.IN_PART:
            return False
        # The best name says little, so any column that suits the outputs is a rival.
        if self._fits_the_outputs(best):
            return self._fits_the_outputs(other)
        has_as_few_classes = len(other.distinct_keys) <= max(len(best.distinct_keys), 2)
        return has_as_few_classes or bool(self._answers)

    def _truth_beside(
        self, answers: SampledColumn, by_rank: Sequence[SampledColumn]
    ) -> SampledColumn:
        """The truth, where the column with the best name turned out to be the model's answers."""
        alike = [each for each in by_rank if each is not answers and share_classes(each, answers)]
        named = [each for each in alike if self.rank(each) >= TruthRank.IN_PART]
        is_certain = self._follows_from_the_outputs(answers, or_nearly=False)
        if len(named) == 1 and is_certain and not self._seems_an_answer(named[0]):
            return named[0]
        raise may_be_an_answer(answers, alike)

    def _no_candidate(self) -> DataError:
        listed = listing((quote(column.name) for column in self._columns), most=30)
        if self._positive_class is None:
            message = f"no column holds true labels; the columns are {listed}"
            return DataError(Problem(message, "Name it with --label."))
        wanted = quote(self._positive_class)
        holding = [c for c in self._answers if label_key(self._positive_class) in c.distinct_keys]
        if holding:
            message = f"only the model's answers hold {wanted}: which column has the true labels?"
            remedy = (
                f"Name it with --label. If {quote(holding[0].name)} is the truth, add "
                f"{option('label', holding[0].name)}. To audit decisions with no truth, add "
                f"{option('prediction', holding[0].name)}"
            )
            return DataError(Problem(message, remedy))
        message = f"no column holds {wanted} as a label; the columns are {listed}"
        return DataError(Problem(message, "Check --positive-class, or name it with --label."))

    def find(self) -> SampledColumn:
        """The one column that is left. Raises a question otherwise."""
        if not self.candidates:
            raise self._no_candidate()
        by_rank = sorted(self.candidates, key=self.rank, reverse=True)
        weighed = by_rank
        if len(by_rank) > _MOST_WEIGHED:
            weighed = [each for each in by_rank if self.rank(each) >= TruthRank.IN_PART]
        if not 0 < len(weighed) <= _MOST_WEIGHED:
            raise _ask(by_rank)
        weighed = sorted(
            weighed, key=lambda each: (self.rank(each), self._fits_the_outputs(each)), reverse=True
        )
        best = weighed[0]
        if self._seems_an_answer(best):
            return self._truth_beside(best, by_rank)
        if rivals := [other for other in weighed if self._is_a_rival(best, other)]:
            raise _ask([best, *rivals])
        return best


def spelt_classes(column: SampledColumn) -> dict[str, str]:
    """The spelling of each of a column's values, by its key. A whole number has no decimals."""
    return {
        key: key if column.spellings[key].endswith(".0") else column.spellings[key]
        for key in column.distinct_keys
    }
