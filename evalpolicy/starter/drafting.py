"""The steps from a file's columns to a draft."""

from collections.abc import Sequence

from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.starter import names
from evalpolicy.starter.columns import SampledColumn
from evalpolicy.starter.draft import Draft, Given, Kind
from evalpolicy.starter.names import TruthRank
from evalpolicy.starter.outputs import OutputFinder, in_sorted_order, named
from evalpolicy.starter.several_classes import draft_several_classes
from evalpolicy.starter.several_labels import draft_several_labels
from evalpolicy.starter.truth import TruthFinder, spelt_classes
from evalpolicy.starter.two_classes import draft_two_classes
from evalpolicy.words import quote

_MOST_GROUPS = 20
_MOST_AUDITED_COLUMNS = 5
_OF_A_SPLIT = names.words_of("split set subset dataset partition phase data")
_OF_A_MODEL = names.words_of("model name version")
_ROLES_TO_ASK_ABOUT = {"weight": {"weight", "weights", "sample_weight"}, "count": {"count", "n"}}


def _draft_audit(
    decisions: SampledColumn, columns: Sequence[SampledColumn], positive_class: str
) -> Draft | None:
    """None unless a few columns could be groups of people."""
    groups = [
        column.name
        for column in columns
        if column is not decisions and column.numbers is None and column.has_classes
        if 1 < len(column.distinct_keys) <= _MOST_GROUPS and not names.is_an_id(column.name)
    ]
    if not 0 < len(groups) <= _MOST_AUDITED_COLUMNS:
        return None
    settings = {"positive_class": positive_class}
    return Draft(Kind.AUDIT, settings, {"prediction": decisions.name}, groups=groups)


def _are_only_decisions(outputs: OutputFinder) -> bool:
    """With no model output beside them, what was taken for true labels may be decisions to audit."""
    labels = outputs.labels
    if outputs.given.label or outputs.given.names_an_output or names.truth_rank(labels.name):
        return False
    if any(names.is_a_score(column.name) or column.is_nested for column in outputs.others):
        return False
    may_have_an_output = outputs.possible_scores or outputs.possible_answers
    return len(labels.distinct_keys) <= 2 and (
        names.is_a_decision(labels.name) or not may_have_an_output
    )


def _leave_out(draft: Draft, labels: SampledColumn, given: Given) -> None:
    left_out = given.left_out_keys
    if left_out:
        kept = {key: each for key, each in spelt_classes(labels).items() if key not in left_out}
        draft.settings["where"] = {labels.name: in_sorted_order(kept)}
        draft.notes.append("Only rows with the labels under where are judged.")


def _draft_outputs(columns: Sequence[SampledColumn], given: Given) -> Draft:
    positive_class = given.positive_class
    outputs_given = {label_key(name) for name in (given.score, given.prediction) if name}
    finder = TruthFinder(columns, positive_class, outputs=outputs_given)
    if positive_class is None:
        rival = max(map(finder.rank, finder.candidates), default=TruthRank.NONE)
        if draft := draft_several_labels(columns, given, rival=rival):
            return draft
    elif given.prediction and not (given.label or finder.candidates):
        decisions = named(columns, given.prediction)
        if draft := _draft_audit(decisions, columns, positive_class):
            return draft

    labels = named(columns, given.label) if given.label else finder.find()
    if labels.has_fractions or labels.is_nested:
        message = f"{quote(labels.name)} holds no classes"
        raise DataError(Problem(message, "init needs the true labels and the outputs in one file."))
    outputs = OutputFinder(labels, columns, given)
    if positive_class is None:
        draft = draft_several_classes(outputs)
    elif _are_only_decisions(outputs) and (audit := _draft_audit(labels, columns, positive_class)):
        return audit
    else:
        draft = draft_two_classes(outputs, positive_class)
    _leave_out(draft, labels, given)
    return draft


def _id_among(columns: Sequence[SampledColumn]) -> SampledColumn | None:
    """Any column that is named as an id and tells the rows apart will do. The shortest name wins."""
    ids = (each for each in columns if names.is_an_id(each.name) and not each.has_fractions)
    return min(
        (each for each in ids if each.is_unique), key=lambda each: len(each.name), default=None
    )


def _keep_held_out_rows(draft: Draft, columns: Sequence[SampledColumn]) -> None:
    """Rows that the model was trained on would flatter it, and so would another model's."""
    for column in columns:
        words = names.words_of(column.name)
        if not words <= _OF_A_SPLIT | _OF_A_MODEL or not column.has_classes:
            continue
        held_out = [each for key, each in column.spellings.items() if not key.startswith("train")]
        if words <= _OF_A_SPLIT and 0 < len(held_out) < len(column.spellings):
            draft.settings.setdefault("where", {})[column.name] = sorted(held_out)
            draft.notes.append(f"The rows whose {column.name} is for training are left out.")
        elif "model" in words and len(column.distinct_keys) > 1:
            draft.notes.append(f"{column.name} names several models. Pick one, under where.")


def draft_policy(columns: Sequence[SampledColumn], given: Given) -> Draft:
    """Raises a DataError that asks, where the evidence leaves a rival."""
    draft = _draft_outputs(columns, given)
    if id_column := _id_among(columns):
        draft.columns = {"id": id_column.name} | draft.columns
    _keep_held_out_rows(draft, columns)
    for role, words in _ROLES_TO_ASK_ABOUT.items():
        for column in columns:
            if label_key(column.name) in words:
                draft.notes.append(f"If {column.name} is each row's {role}, add it as the {role}.")
    return draft
