"""The inputs that make one dataset, and the parts in which they are read."""

from collections.abc import Iterable, Sequence
from itertools import product

from evalpolicy.data.outputs import Output
from evalpolicy.data.schema import Schema
from evalpolicy.errors import DataError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.io.raw import Part
from evalpolicy.io.sources.source import Source
from evalpolicy.limits import Limits
from evalpolicy.policy.task import Model
from evalpolicy.result import Role


def _parts_of(source: Source | None) -> Sequence[Part]:
    if source is None:
        return []
    return source.parts


def _keys_of(outputs: Iterable[Output]) -> list[str]:
    return [key for output in outputs for key in output.keys]


@frozen
class Inputs:
    """Predictions, and what is joined to them."""

    data: Source
    labels: Source | None = None
    baseline: Source | None = None
    other_data: Source | None = None
    """Other predictions, which the labels and the baseline may also cover."""
    is_reference: bool = False

    @property
    def by_role(self) -> dict[Role, Source]:
        """Those that are given, without `other_data`."""
        sources: dict[Role, Source | None] = {
            "data": self.data,
            "labels": self.labels,
            "baseline": self.baseline,
        }
        return {role: source for role, source in sources.items() if source}

    @property
    def in_memory(self) -> bool:
        """Whether any of them is a table in memory."""
        return not all(source.files for source in self.by_role.values())

    def _refuse_reordered(self, role: Role, schema: Schema) -> None:
        from evalpolicy.io.sources.in_memory import BY_POSITION, in_different_orders, pandas_columns

        ours = pandas_columns(self.data.parts[0], schema.columns)
        theirs = pandas_columns(self.by_role[role].parts[0], schema.columns)
        if any(in_different_orders(first, second) for first, second in product(ours, theirs)):
            message = (
                f"the indexes of the data and the {role} hold the same values in different orders"
            )
            raise DataError(Problem(message, BY_POSITION))

    def _refuse_tables_by_position(self) -> None:
        for source in self.by_role.values():
            for file in source.files:
                if file.table is not None:
                    message = (
                        f"{file.name} is a Delta table, whose rows have no order, "
                        "so they cannot be paired by position"
                    )
                    raise DataError(Problem(message, "Name columns.id."))

    def parts(self, schema: Schema, limits: Limits) -> Sequence[Part]:
        """The data's own parts, or if there is anything to join, a part for each share of the ids."""
        if self.labels is None and self.baseline is None:
            return self.data.parts
        if "id" not in schema.role_keys:
            self._refuse_tables_by_position()
            for role in self.by_role:
                if role != "data":
                    self._refuse_reordered(role, schema)
        return self._shares_of_a_join(schema, limits)

    def _shares_of_a_join(self, schema: Schema, limits: Limits) -> Sequence[Part]:
        from evalpolicy.io.joining.join import Join

        size = sum(file.size for source in self.by_role.values() for file in source.files)
        share_count = size // limits.join_bytes + 1
        never_unlabelled: set[str] = set()
        if schema.policy.unlabelled == "negative":
            never_unlabelled = schema.positive_labels
        return [
            Join(
                name=self.data.name,
                data=self.data.parts,
                labels=_parts_of(self.labels),
                baseline=_parts_of(self.baseline),
                other_data=_parts_of(self.other_data),
                id_key=schema.role_keys.get("id"),
                label_keys=schema.label_keys,
                output_keys=_keys_of(each for each in schema.outputs if each.model is Model.JUDGED),
                baseline_keys=_keys_of(each for each in schema.outputs if each.in_baseline_file),
                never_unlabelled=never_unlabelled,
                limits=limits,
                share=share,
                share_count=share_count,
            )
            for share in range(share_count)
        ]
