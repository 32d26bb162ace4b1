"""The starter for one of several classes a row."""

from evalpolicy.errors import DataError, Problem
from evalpolicy.starter import names
from evalpolicy.starter.columns import are_probabilities
from evalpolicy.starter.draft import Draft, Kind, option, question
from evalpolicy.starter.outputs import OutputFinder, in_sorted_order
from evalpolicy.starter.score_tables import ScoreTable
from evalpolicy.starter.truth import spelt_classes
from evalpolicy.words import listing, quote


def write_table(draft: Draft, table: ScoreTable) -> None:
    """Name a score for each class. Only its name makes it logits."""
    draft.columns["scores"] = table.as_written
    if not are_probabilities(table.scores):
        if names.is_a_logit(table.name):
            draft.settings["scores_are"] = "logits"
        else:
            draft.notes.append("The scores are no probabilities. If they are logits, say so.")
    if table.paths and table.paths[0].endswith("[0]"):
        draft.notes.append("The classes must be in the order of the scores.")


def _ask_for_the_positive_class(outputs: OutputFinder) -> DataError:
    classes = in_sorted_order(outputs.classes)
    message = (
        f"which class is the one to catch? {quote(outputs.labels.name)} holds "
        f"{listing(map(quote, classes))}"
    )
    return question(message, (option("positive-class", each) for each in reversed(classes)))


def draft_several_classes(outputs: OutputFinder) -> Draft:
    """Raises a question if there are only two, or a rival is left."""
    given = outputs.given
    if len(outputs.classes.keys() | outputs.known_to_the_model()) <= 2 or given.score:
        raise _ask_for_the_positive_class(outputs)
    if strays := outputs.stray_labels():
        message = (
            f"{quote(outputs.labels.name)} also holds {listing(map(quote, strays))}, "
            "which the model never gives"
        )
        options = " ".join(option("leave-out", each) for each in strays)
        raise DataError(Problem(message, f"To judge the other rows, add {options}"))

    table = None if given.prediction and not given.scores else outputs.sole_table
    answers = None if given.scores and not given.prediction else outputs.sole_answers
    if answers is None and table is None:
        raise outputs.ask(with_one_score=False)
    draft = Draft(Kind.SEVERAL_CLASSES, columns={"label": outputs.labels.name})
    if answers is not None:
        draft.columns["prediction"] = answers.name
        left_out = given.left_out_keys - answers.distinct_keys
        classes = spelt_classes(answers) | outputs.classes
        draft.settings["classes"] = in_sorted_order(
            {key: each for key, each in classes.items() if key not in left_out}
        )
    if table is not None:
        draft.settings["classes"] = table.classes
        write_table(draft, table)
    return draft
