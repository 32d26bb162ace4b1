"""Validated rows, in the one form that the engine reads."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import mul

import numpy as np
import polars as pl

from evalpolicy.io.raw import RowChoice
from evalpolicy.policy.task import Action, Class, Model


@dataclass(frozen=True)
class Batch:
    """Some judged rows. Every series has a value for each, and none has a null."""

    is_positive: pl.Series
    """False throughout where the data has no labels."""
    outputs: dict[Model, pl.Series]
    """Each model's scores on the dataset's `ScoreScale`, or else whether it predicted the positive
    class.
    """
    sizes: dict[str, pl.Series] = field(default_factory=dict)
    """The `count` and the `weight` column, where the policy names them."""
    costs: dict[tuple[Class, Action], pl.Series] = field(default_factory=dict)
    """What each action would cost if the row were of each class, for the costs that vary."""
    hashes: dict[str, pl.Series] = field(default_factory=dict)
    """Those of the `id` and the `cluster`, where the policy names them."""
    strata: dict[int, pl.Series] = field(default_factory=dict)
    """The row's stratum in each of the schema's stratifications, or -1 where no slice of that one
    takes it in.
    """

    def __len__(self) -> int:
        return len(self.is_positive)

    @property
    def count(self) -> pl.Series | None:
        """How many identical rows each stands for."""
        return self.sizes.get("count")

    @property
    def weight(self) -> pl.Series | None:
        """Each row's sampling weight."""
        return self.sizes.get("weight")

    def counts(self) -> pl.Series:
        """`count`, or 1 for each row."""
        if self.count is None:
            return pl.Series(np.ones(len(self)))
        return self.count

    def weighted(self, values: pl.Series | None = None) -> pl.Series:
        """Each row's count times its weight, and times its value if some are given."""
        factors = list(self.sizes.values())
        if values is not None:
            factors.append(values)
        return reduce(mul, factors or [self.counts()])

    def is_of_class(self, truth: Class) -> pl.Series:
        """Whether each row is of a class."""
        if truth is Class.POSITIVE:
            return self.is_positive
        return ~self.is_positive

    def stratum_column(self, stratification: int | None) -> pl.Series:
        """Each row's stratum. None stands for all the rows as one stratum."""
        if stratification is None:
            return pl.Series(np.zeros(len(self), np.int32))
        return self.strata[stratification].cast(pl.Int32)

    def filter(self, keep: pl.Series) -> "Batch":
        """The rows where `keep` is true."""
        return self._choose(lambda series: series.filter(keep))

    def _choose(self, rows: RowChoice) -> "Batch":
        return Batch(
            is_positive=rows(self.is_positive),
            outputs={model: rows(series) for model, series in self.outputs.items()},
            sizes={role: rows(series) for role, series in self.sizes.items()},
            costs={outcome: rows(series) for outcome, series in self.costs.items()},
            hashes={role: rows(series) for role, series in self.hashes.items()},
            strata={number: rows(series) for number, series in self.strata.items()},
        )

    def own_copy(self) -> "Batch":
        """A batch that shares no array with the caller, who may change it before a chart is drawn."""
        outputs = {
            model: pl.Series(series.to_numpy(writable=True))
            for model, series in self.outputs.items()
        }
        sizes = {
            role: pl.Series(series.to_numpy(writable=True)) for role, series in self.sizes.items()
        }
        return replace(self, outputs=outputs, sizes=sizes)

    def size_in_bytes(self) -> float:
        """The memory that it takes."""
        parts = (self.outputs, self.sizes, self.costs, self.hashes, self.strata)
        return self.is_positive.estimated_size() + sum(
            s.estimated_size() for part in parts for s in part.values()
        )
