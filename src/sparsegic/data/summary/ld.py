"""The linkage between markers, and how a study's statistics line up with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._foreign import square_values
from sparsegic._linalg import submatrix
from sparsegic._memory import require_room
from sparsegic.data.alleles import match_alleles
from sparsegic.data.frames import as_frame
from sparsegic.data.genotypes import Genotypes, Markers, chromosome_name
from sparsegic.data.summary.statistics import Statistics
from sparsegic.data.vectors import as_numbers
from sparsegic.design import Dense, Standardized
from sparsegic.errors import InputError, listed, option, reading

_SAME_SIZE = 0.02  # a panel this close to the study in size is taken to be the study
_COPIES = 4  # of the matrix, that are held at once


@dataclass(frozen=True, eq=False, repr=False)
class LD:
    """As X, for a y of summary statistics: the correlations between the markers, and the size of the study.

    Args:
        reference: Their correlation matrix (r, not r²). Or a reference panel: genotypes from `read_plink`, or an array
            with a row a person.
        n: The number of people in the study, unless the statistics have a column for it.
        names: Of a matrix's markers, by which a table of statistics is matched. A data frame has its own.
        panel_size: The number of people behind a matrix. By default it is judged from the matrix.
    """

    reference: Any
    n: float | None = None
    names: Sequence[str] | None = None
    panel_size: int | None = None
    markers: Markers | None = None
    """The places and alleles of a matrix's markers, which `read_ld` gives."""

    def __post_init__(self) -> None:
        for name in ("n", "panel_size"):
            if (size := getattr(self, name)) is not None and not (isinstance(size, Real) and 3 < float(size) < np.inf):
                raise InputError(f"{option(name)} must be a number of people, more than 3, not {size!r}")

    def __repr__(self) -> str:
        return f"LD({np.shape(self.reference)[-1]:,} markers, n={self.n})"


class Linked(NamedTuple):
    """Statistics that count the reference's alleles, in its order. A z-score is NaN where a marker cannot be used."""

    statistics: Statistics
    correlations: Floats
    markers: Markers | None
    means: Floats | None
    deviations: Floats | None
    """Of the allele counts, where they are known."""
    panel_size: int | None
    notes: list[str]


def line_up(ld: LD, statistics: Statistics) -> Linked:
    reference, names, markers = ld.reference, ld.names, ld.markers
    if isinstance(reference, Genotypes):
        names, markers = reference.names, reference.markers
    elif (frame := as_frame(reference, "the LD matrix")) is not None and names is None:
        names = None if frame.columns == list(range(len(frame.columns))) else list(map(str, frame.columns))
    values = reference if isinstance(reference, Genotypes) else _as_matrix(reference)
    if names is not None and len(names) != values.shape[1]:
        raise InputError(f"the LD matrix has {values.shape[1]:,} markers, but {len(names):,} names")
    columns, statistics, notes = _match(statistics, names, values.shape[1], isinstance(values, Genotypes))
    require_room(_COPIES * len(columns) ** 2, f"the LD of {len(columns):,} markers", "select in one region at a time")
    if markers is not None:
        statistics, allele_notes = _orient(statistics, markers := markers.take(columns))
        notes += allele_notes
    if isinstance(values, np.ndarray) and _is_correlation(values):
        means = None if statistics.frequency is None else 2 * np.nan_to_num(statistics.frequency)
        deviations = None if means is None else np.sqrt(np.abs(means * (1 - means / 2)))
        return Linked(
            statistics,
            _as_correlations(values),
            markers or _own_markers(statistics),
            means,
            deviations,
            ld.panel_size,
            notes,
        )
    design = values.values if isinstance(values, Genotypes) else Dense(as_numbers(values, "the reference panel"))
    panel = Standardized(design, np.ones(size := design.shape[0]))
    correlations = panel.column_gram(columns)
    n = ld.n or (0 if statistics.count is None else np.nan_to_num(statistics.count).max())
    if markers is not None and abs(size - n) > _SAME_SIZE * size:
        # Between chromosomes, another sample's correlations are only noise.
        chromosomes = np.unique(list(map(chromosome_name, markers.chromosome)), return_inverse=True)[1]
        correlations *= chromosomes[:, None] == chromosomes
    return Linked(statistics, correlations, markers, panel.mean[columns], panel.deviation[columns], size, notes)


def _as_matrix(reference: Any) -> Floats:
    with reading("the reference of LD", "a matrix of numbers"):
        values = np.asarray(square_values(reference), float)
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"LD needs a correlation matrix or a reference panel, not an array of shape {values.shape}")
    return values


def _is_correlation(values: Floats) -> bool:
    """Otherwise it is a panel. A square that is neither is refused."""
    if len(values) != values.shape[1]:
        return False
    if np.allclose(values, values.T, atol=1e-3, equal_nan=True):
        return True
    if np.nanmax(values) > 1.001:
        return False
    raise InputError("an LD matrix must be symmetric")


def _as_correlations(matrix: Floats) -> Floats:
    """A covariance is rescaled. A marker that did not vary in the panel has NaN or zero there, and gets zeros."""
    varies = matrix.diagonal() > 0
    if not np.isfinite(submatrix(matrix, np.flatnonzero(varies))).all():
        raise InputError("the LD matrix lacks the correlations of some pairs of markers")
    scale = np.where(varies, matrix.diagonal(), np.inf) ** -0.5
    correlations = np.nan_to_num(matrix) * scale * scale[:, None]
    if np.abs(correlations).max() > 1.01:
        raise InputError("the LD matrix has a correlation beyond 1")
    return correlations


def _match(
    statistics: Statistics, names: Sequence[str] | None, count: int, only_shared: bool
) -> tuple[Ints, Statistics, list[str]]:
    """The reference's markers to use, and their statistics: by name if both sides have names, or else in order."""
    if names is None or statistics.name is None:
        if len(statistics) != count:
            raise InputError(
                f"the LD has {count:,} markers and {statistics.source} {len(statistics):,}; they must be the same ones "
                "in the same order, unless both have names"
            )
        return np.arange(count), statistics if names is None else replace(statistics, name=np.array(names)), []
    distinct, firsts, repeats = np.unique(statistics.name, return_index=True, return_counts=True)
    row_of = dict(zip(distinct[repeats == 1].tolist(), firsts[repeats == 1].tolist(), strict=True))
    rows = np.array([row_of.get(name, -1) for name in names], np.int64)
    if (rows < 0).all():
        raise InputError(
            f"no marker of {statistics.source} ({listed(statistics.name[:3].tolist())}) is among those of the LD "
            f"({listed(names[:3])})"
        )
    columns = np.flatnonzero((rows >= 0) | (not only_shared))
    matched, lost = statistics.take(rows[columns]), len(statistics) - np.count_nonzero(rows >= 0)
    matched = replace(matched, z=np.where(rows[columns] < 0, np.nan, matched.z), name=np.array(names)[columns])
    return (
        columns,
        matched,
        [f"Statistics left out, as their markers are not in the LD or are listed twice: {lost:,}."] * bool(lost),
    )


def _orient(statistics: Statistics, markers: Markers) -> tuple[Statistics, list[str]]:
    if statistics.counted is None:
        return statistics, ["The statistics name no alleles, and were taken to count those that the LD counts."]
    other = np.full(len(statistics), "0") if statistics.other is None else statistics.other
    signs, turned, _ = match_alleles(markers.alleles, (statistics.counted, other))
    usable, frequency = np.isfinite(statistics.z), statistics.frequency
    notes = [
        f"{what}: {count:,}."
        for what, count in (
            ("Statistics whose signs were changed, as they count the other allele", np.sum(usable & (signs < 0))),
            ("Markers that were on the other strand", np.sum(usable & turned)),
            ("Markers left out for having other alleles than in the LD", np.sum(usable & (signs == 0))),
        )
        if count
    ]
    frequency = None if frequency is None else np.where(signs < 0, 1 - frequency, frequency)
    return replace(statistics, z=np.where(signs == 0, np.nan, signs) * statistics.z, frequency=frequency), notes


def _own_markers(statistics: Statistics) -> Markers | None:
    chromosome, position, counted, other = (
        statistics.chromosome,
        statistics.position,
        statistics.counted,
        statistics.other,
    )
    if chromosome is None or position is None or counted is None or other is None:
        return None
    return Markers(chromosome, np.nan_to_num(position).astype(np.int64), counted, other)
