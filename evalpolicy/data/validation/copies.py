"""Whether a model's output that has the label's name is only a copy of the label."""

import numpy as np
import polars as pl

from evalpolicy.data.cells import Cells, Column
from evalpolicy.data.schema import Schema
from evalpolicy.io.columns import ScoresOfClasses, Tags
from evalpolicy.io.joining.disagreement import differs
from evalpolicy.labels import label_key


def _scores_differ(label: Column, output: Column) -> bool:
    """Scores equal only labels that are the same numbers."""
    categories = label.categories
    numbers = pl.Series(categories.labels, dtype=pl.String).cast(pl.Float64, strict=False)
    as_numbers = numbers.gather(categories.codes)
    is_a_word = as_numbers.is_null() & output.numbers.is_not_null()
    # One of the two files may hold the numbers in fewer bits.
    are_unequal = as_numbers.cast(pl.Float32) != output.numbers.cast(pl.Float32)
    return bool(is_a_word.any() or are_unequal.any())


def _class_scores_differ(label: Column, output: Column) -> bool:
    """A score for each class equals a list of tags if it is 1 for those and 0 for the others."""
    scores = output.numbers.to_numpy()
    tags = label.numbers.to_frame("class").with_row_index("row").explode("class").drop_nulls()
    has_class = np.zeros(scores.shape, bool)
    has_class[tags["row"].to_numpy(), tags["class"].to_numpy()] = True
    return bool((scores != has_class).any())


def _differ(label: Column, output: Column) -> bool:
    if isinstance(output.spec.holds, ScoresOfClasses):
        return not isinstance(label.spec.holds, Tags) or _class_scores_differ(label, output)
    if output.spec.as_numbers:
        return _scores_differ(label, output)
    return bool(differs(label.raw, output.raw, output.spec).any())


def is_unlike_labels(cells: Cells, schema: Schema) -> bool:
    """Whether any such output differs from the label on any of a batch's rows."""
    return any(
        _differ(cells.column(label_key(spec.name)), cells.column(key))
        for key, spec in schema.outputs_named_as_the_label.items()
    )
