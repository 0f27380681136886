"""The sources of dependence between rows that a user names."""

from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from sparsegic._arrays import Array
from sparsegic._foreign import index_of, square_values
from sparsegic.data.labels import aligned, order_of
from sparsegic.data.prepare import Prepared
from sparsegic.data.vectors import as_array, as_numbers, row_labels
from sparsegic.dependence import Clusters, Kinship, Shared
from sparsegic.design.device import to_host
from sparsegic.errors import InputError, unknown, worded

_NAMES = ("auto", "none", "time", "kinship")
_MOST_SOURCES = 8  # a longer list is labels for the wrong number of rows


@dataclass(frozen=True)
class Sources:
    time: bool = False
    kinship: bool = False
    """Whether it is to be estimated from markers."""
    matrices: tuple[Any, ...] = ()
    labels: tuple[Array, ...] = ()
    checks: bool = True
    """Whether the rows are also tested for the sources that were not named."""
    unrelated: bool = False
    """Whether the test for relatives has been made already, and found none."""

    @property
    def named(self) -> bool:
        return self.time or self.kinship or bool(self.matrices or self.labels)

    def settled(self, found: str) -> Sources:
        """What makes a selection on some rows treat them as the whole was treated, whatever its own tests say."""
        kinship = self.kinship or ("kinship" in found and not self.matrices)
        return replace(self, time="time" in found, kinship=kinship, checks=False)

    def decomposed(self) -> Sources:
        """For many responses, which can then share that work."""
        own = (
            matrix if isinstance(matrix, Kinship) else Kinship(as_numbers(as_array(matrix), "dependence"))
            for matrix in self.matrices
        )
        return replace(self, matrices=tuple(own))

    def given(self, prepared: Prepared) -> list[Shared]:
        """The matrices and the clusters, on the rows in use."""
        matrices = [_on_used_rows(matrix, prepared.used) for matrix in self.matrices]
        return [
            *matrices,
            *(
                Clusters(row_labels(own, worded(python="dependence", command="--clusters"), prepared.used))
                for own in self.labels
            ),
        ]


def read_sources(dependence: Any, prepared: Prepared) -> Sources:
    """`dependence` is one source or a list of them. A list with an item for each row is labels, or a matrix."""
    if isinstance(dependence, Sources):
        return dependence
    several = isinstance(dependence, list | tuple) and len(dependence) != len(prepared.used)
    several = several and not any(isinstance(item, Number) for item in dependence) and len(dependence) <= _MOST_SOURCES
    names, matrices, labels = set(), [], []
    for source in dependence if several else [dependence]:
        if (source := to_host(source)) is None or isinstance(source, str):
            if source is not None and source not in _NAMES:
                raise unknown("dependence", source, _NAMES)
            names.add(source or "none")
        elif isinstance(source, Kinship) or (np.ndim(source) > 1 and np.shape(source)[1] > 1):
            matrices.append(_aligned_matrix(source, prepared.encoded.labels))
        else:
            labels.append(as_array(aligned(source, prepared.encoded.labels, "dependence")))
    sources = Sources("time" in names, "kinship" in names, tuple(matrices), tuple(labels), "none" not in names)
    if sources.named and (prepared.schema.features.sampled or prepared.problem.loss.is_merged):
        raise InputError(
            "dependent rows cannot be combined with frequency, summary statistics or the entries of a matrix"
        )
    return sources


def _aligned_matrix(matrix: Any, labels: Any) -> Any:
    own = matrix.labels if isinstance(matrix, Kinship) else index_of(matrix)
    if own is None:
        return matrix
    order = order_of(own, labels, "dependence")
    if isinstance(matrix, Kinship) and order is None:
        return matrix
    values = matrix.matrix() if isinstance(matrix, Kinship) else square_values(matrix)
    return values if order is None or len(values) != values.shape[1] else values[np.ix_(order, order)]


def _on_used_rows(matrix: Any, used: Array) -> Kinship:
    if isinstance(matrix, Kinship) and matrix.n == len(used) and used.all():
        return matrix
    values = matrix.matrix() if isinstance(matrix, Kinship) else as_array(matrix)
    if values.shape != (len(used), len(used)):
        raise InputError(f"X has {len(used)} rows but the covariance or kinship matrix has the shape {values.shape}")
    return Kinship(as_numbers(values, "dependence")[np.ix_(used, used)])
