"""Labels or a baseline in a file of their own: when the rows are out of line with the predictions,
and when the labels are only the predictions again.
"""

from collections.abc import Iterator

from evalpolicy.data.dataset import Dataset
from evalpolicy.data.inputs import Inputs
from evalpolicy.errors import DataError, PolicyError, Problem
from evalpolicy.io.sources.source import Source
from evalpolicy.policy import Policy
from evalpolicy.result import Role
from evalpolicy.words import counted, listing, quote

_NAME_AN_ID = "name a column that identifies each row under columns.id"


def _refuse_the_model_as_its_own_truth(policy: Policy) -> None:
    for role, names in policy.outputs_named_as_the_label.items():
        message = (
            f"the column {quote(names[0])} is both the label and the {role}, "
            "so the model would be judged against itself"
        )
        remedy = "Pass the true labels with --labels FILE, or give each role its own column."
        raise PolicyError(policy.problem(("columns", role), message, remedy))


def _refuse_unknown_positions(inputs: Inputs) -> None:
    if inputs.other_data is not None:
        message = "with no id, --labels pairs by position, so it cannot also serve --tune-on"
        raise DataError(Problem(message, f"Put the labels in both files, or {_NAME_AN_ID}."))
    for role, source in inputs.by_role.items():
        if len(source.parts) > 1:
            message = (
                "with no id, --labels pairs by position, "
                f"and the order of the {len(source.parts):,} {role} files is unknown"
            )
            raise DataError(Problem(message, f"Save them as one file, or {_NAME_AN_ID}."))


def _refuse_one_array_as_both(inputs: Inputs, labels: Source) -> None:
    """A lone array has no name to tell scores from labels."""
    for ours, theirs in zip(inputs.data.files, labels.files, strict=False):
        if ".npy" in ours.name and ours.size == theirs.size and ours.sha256() == theirs.sha256():
            message = (
                f"{ours.name} and {theirs.name} hold the same array, "
                "so the model would be judged against itself"
            )
            raise DataError(Problem(message, "Pass the model's output as the data."))


def check_pairing(policy: Policy, inputs: Inputs) -> None:
    """Refuse what is wrong before any row is read."""
    if inputs.labels is None:
        _refuse_the_model_as_its_own_truth(policy)
    elif not policy.columns.id:
        _refuse_unknown_positions(inputs)
        _refuse_one_array_as_both(inputs, inputs.labels)


def _rows_in(dataset: Dataset, role: Role) -> int:
    return sum(dataset.profile.log.rows_read[part.number] for part in dataset.sources[role].parts)


def _rows_out_of_line(dataset: Dataset) -> Iterator[Problem]:
    from evalpolicy.io.joining.join import Join
    from evalpolicy.io.joining.row_order import reordered_columns

    join = dataset.raw.parts[0]
    assert isinstance(join, Join)
    inputs = join.paired_inputs(dataset.schema.columns)
    for role, paired in inputs.items():
        if not paired.parts:
            continue
        if place := paired.row_after_a_blank():
            message = (
                f"{dataset.place_in_words(place)} follows a blank row, "
                "which would shift the rows that are paired by position"
            )
            yield Problem(message, f"Fill it in, remove it, or {_NAME_AN_ID}.")
        if role != "data" and (names := reordered_columns(inputs["data"], paired)):
            message = (
                f"{dataset.name} and {dataset.sources[role].name} are paired by position, "
                f"but {listing(map(quote, names))} shows other rows, or different orders"
            )
            yield Problem(message, f"Sort them alike, or {_NAME_AN_ID}.")


def _unlike_positions(dataset: Dataset) -> Iterator[Problem]:
    labels = dataset.sources["labels"].name
    if _rows_in(dataset, "data") != _rows_in(dataset, "labels"):
        message = (
            f"{dataset.name} has {counted(_rows_in(dataset, 'data'), 'row')} "
            f"and {labels} has {_rows_in(dataset, 'labels'):,}, "
            "but with no id they are paired by position"
        )
        yield Problem(message, f"Give both the same rows in the same order, or {_NAME_AN_ID}.")
        return
    yield from _rows_out_of_line(dataset)


def _copied_labels(dataset: Dataset) -> Iterator[Problem]:
    """A solution that is passed as its own submission cannot be told from a perfect model."""
    profile = dataset.profile
    for role, names in dataset.policy.outputs_named_as_the_label.items():
        if profile.stored_rows and not profile.unlike_labels:
            message = (
                f"{dataset.name} and {dataset.sources['labels'].name} have the same "
                f"{listing(map(quote, names), most=3)} on every judged row, "
                "so the model would be judged against itself"
            )
            remedy = (
                "Pass the model's output as the data, and the truth with --labels. "
                f"If the model is never wrong, give its {role} another name than the label's."
            )
            yield Problem(message, remedy)


def pairing_problems(dataset: Dataset) -> Iterator[Problem]:
    """What the rows show to be wrong."""
    has_labels = "labels" in dataset.sources
    if has_labels and not dataset.policy.columns.id:
        yield from _unlike_positions(dataset)
    elif "baseline" in dataset.sources and not dataset.policy.columns.id:
        yield from _rows_out_of_line(dataset)
    if has_labels:
        yield from _copied_labels(dataset)
