"""The first pass, which reads everything once and refuses what cannot be judged."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

from evalpolicy.data.dataset import Dataset
from evalpolicy.data.groups import check_group_counts
from evalpolicy.data.inputs import Inputs
from evalpolicy.data.pairing import check_pairing
from evalpolicy.data.problems import problems_of
from evalpolicy.data.profile import DataProfile
from evalpolicy.data.schema import Schema
from evalpolicy.data.store import KeptBatch, Store
from evalpolicy.data.validation.validate import validate
from evalpolicy.errors import DataError, Problem
from evalpolicy.execution.executor import Executor
from evalpolicy.frozen import frozen
from evalpolicy.io.conventions import (
    date_orders_to_tell,
    doubtful_columns,
    settle,
    with_date_orders,
)
from evalpolicy.io.evidence import Evidence
from evalpolicy.io.raw import RawBatch, RawRows
from evalpolicy.limits import Limits
from evalpolicy.policy import Policy
from evalpolicy.words import listing


@frozen
class _Loaded:
    """What the first pass has of some batches."""

    profile: DataProfile
    kept: list[KeptBatch] | None
    """None unless every one of them is kept."""


@frozen
class _FirstPass:
    """Its map and its reduce."""

    schema: Schema
    store: Store | None
    limits: Limits
    shares_arrays: bool
    """Whether the rows are the caller's own arrays."""

    def load(self, raw: RawBatch) -> _Loaded:
        validated = validate(raw, self.schema, profile_with=self.limits)
        check_group_counts(validated.profile, self.schema)
        rows = validated.rows
        if self.store is None:
            return _Loaded(validated.profile, None)
        if rows is None:
            return _Loaded(validated.profile, [])
        if self.shares_arrays:
            rows = replace(rows, batch=rows.batch.own_copy())
        kept = self.store.keep(rows)
        if kept is None:
            return _Loaded(validated.profile, None)
        return _Loaded(validated.profile, [kept])

    def add(self, first: _Loaded, second: _Loaded) -> _Loaded:
        profile = first.profile + second.profile
        check_group_counts(profile, self.schema)
        if first.kept is None or second.kept is None:
            return _Loaded(profile, None)
        return _Loaded(profile, first.kept + second.kept)


def _store_for(inputs: Inputs, executor: Executor, limits: Limits) -> Store | None:
    """Dask workers keep nothing, and read their files in every pass."""
    sources = inputs.by_role.values()
    if executor.is_remote:
        if inputs.in_memory or any(source.spooled for source in sources):
            raise DataError(
                Problem(
                    "Dask workers cannot read standard input or data in memory", "Give them files."
                )
            )
        return None
    if inputs.in_memory:
        return Store(math.inf, spills=False)
    is_slow_to_read = len(sources) > 1 or not all(
        file.cheap_to_read_again for file in inputs.data.files
    )
    return Store(limits.kept_bytes, spills=is_slow_to_read)


def _first_pass(schema: Schema, inputs: Inputs, executor: Executor, limits: Limits) -> Dataset:
    raw = RawRows(inputs.parts(schema, limits), schema.columns, executor)
    if schema.quantiles_wanted and not schema.is_of_reference:
        from evalpolicy.data.quantiles import with_quantiles

        schema = with_quantiles(schema, raw, limits)
    first_pass = _FirstPass(
        schema, _store_for(inputs, executor, limits), limits, shares_arrays=inputs.in_memory
    )
    loaded = raw.map_reduce(first_pass.load, first_pass.add)
    if problems := loaded.profile.log.evidence.absent_columns:
        raise DataError(*problems)
    return Dataset(
        schema, loaded.profile, sources=inputs.by_role, raw=raw, kept=loaded.kept, limits=limits
    )


def _schemas(policy: Policy, inputs: Sequence[Inputs]) -> list[Schema]:
    judged, *others = inputs
    may_pool_exports = len(judged.data.parts) > 1 and not policy.columns.id
    schemas = [
        Schema(
            policy, has_baseline_file=judged.baseline is not None, may_pool_exports=may_pool_exports
        )
    ]
    for other in others:
        if other.is_reference:
            from evalpolicy.policy.reference_policy import reference_policy

            schemas.append(Schema(reference_policy(policy), is_of_reference=True))
            continue
        # The pin is that of the judged rows, so the others need not hold its columns.
        unpinned = policy.model_copy(update={"dataset": None})
        schemas.append(Schema(unpinned, has_baseline_file=other.baseline is not None))
    return schemas


def _evidence_of(raw: RawBatch) -> Evidence:
    return raw.log.evidence


def _examine(dataset: Dataset, keys: set[str]) -> Evidence:
    """Read the files again, looking closely at how some columns are written."""
    specs = {
        key: replace(spec, examine=key in keys) for key, spec in dataset.schema.columns.items()
    }
    evidence: Evidence = replace(dataset.raw, specs=specs).map_reduce(_evidence_of, add)
    return evidence


def _settled_schemas(datasets: Sequence[Dataset]) -> list[Schema] | None:
    """The schemas with how each column is written, if the first pass may have misread any: see
    `io/conventions.py`.
    """
    judged = datasets[0]
    evidence = reduce(add, (each.profile.log.evidence for each in datasets))
    names = listing(dict.fromkeys(dataset.name for dataset in datasets))
    date_orders = date_orders_to_tell(judged.schema.columns, evidence, names)
    doubtful = doubtful_columns(judged.schema.columns, evidence)
    if not doubtful and not date_orders:
        return None
    columns = [with_date_orders(dataset.schema.columns, date_orders) for dataset in datasets]
    if doubtful:
        examined = reduce(add, (_examine(dataset, doubtful) for dataset in datasets)).examined
        baseline_files = set()
        if "baseline" in judged.sources:
            baseline_files = {part.number for part in judged.sources["baseline"].parts}
        columns = [settle(specs, examined, baseline_files) for specs in columns]
    return [
        replace(dataset.schema, settled_columns=specs)
        for dataset, specs in zip(datasets, columns, strict=True)
    ]


def _first_passes(
    schemas: Sequence[Schema], inputs: Sequence[Inputs], executor: Executor, limits: Limits
) -> list[Dataset]:
    datasets: list[Dataset] = []
    for schema, of_dataset in zip(schemas, inputs, strict=True):
        if schema.is_of_reference:
            schema = replace(schema, quantiles=datasets[0].schema.quantiles)
        datasets.append(_first_pass(schema, of_dataset, executor, limits))
    return datasets


def read_datasets(
    schemas: Sequence[Schema], inputs: Sequence[Inputs], executor: Executor, limits: Limits
) -> list[Dataset]:
    """A dataset for each schema, whose problems are yet to be looked for."""
    datasets = _first_passes(schemas, inputs, executor, limits)
    if settled := _settled_schemas(datasets):
        datasets.clear()
        datasets += _first_passes(settled, inputs, executor, limits)
    return datasets


def load_datasets(
    policy: Policy, inputs: Sequence[Inputs], executor: Executor, limits: Limits
) -> list[Dataset]:
    """The judged rows, then any tuning rows, then any reference.

    They are loaded together, since one may show how another is written.
    """
    check_pairing(policy, inputs[0])
    datasets = read_datasets(_schemas(policy, inputs), inputs, executor, limits)
    for dataset in datasets:
        if problems := list(problems_of(dataset)):
            raise DataError(*problems)
    return datasets
