"""Many responses for one X, each prepared on the rows that it has."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic._threads import split
from sparsegic.data.frames import as_frame
from sparsegic.data.labels import aligned, labels_of
from sparsegic.data.prepare import Prepared, prepare, read_units
from sparsegic.data.response import missing_responses
from sparsegic.data.rows import read_rows
from sparsegic.data.summary.ld import LD
from sparsegic.data.vectors import as_array
from sparsegic.design import RowSubset, Standardized
from sparsegic.errors import InputError
from sparsegic.solvers import Problem
from sparsegic.solvers.nuisance import fit_family

_BY_ROW = ("sample_weight", "frequency", "offset", "strata")
_BATCH_TRAITS, _POOL_VALUES, _PRODUCTS = 512, 1 << 18, 1 << 26
_ROW_SET_VALUES = 1 << 22  # sets of rows times columns; each set has its own means and scales


class Traits:
    """X is encoded once, on all the rows that any trait has."""

    def __init__(self, X: Any, Y: Any, options: dict[str, Any]) -> None:
        """`options` are those of `prepare`."""
        if isinstance(X, LD):
            raise InputError("summary statistics are of one trait")
        labels = labels_of(X, Y, *(options.get(name) for name in ("covariates", *_BY_ROW)))
        self.keys, self._columns = _split(aligned(Y, labels, "Y"), labels)
        self._options, self._n_rows = options, len(self._columns[0])
        self._by_row = {name: aligned(options.get(name), labels, name) for name in _BY_ROW}
        self._gaps = np.array([missing_responses(column, self._n_rows) for column in self._columns])
        if (empty := self._gaps.all(axis=1)).any():
            raise InputError(f"trait {self.keys[empty.argmax()]!r} has no value")
        # A stand-in response, which no column of X can be taken for a copy of.
        noise = np.where(self._gaps.all(axis=0), np.nan, np.random.default_rng(0).standard_normal(self._n_rows))
        _, loss, used, _ = read_rows(self._n_rows, True, "gaussian", noise, **self._by_row | {"strata": None})
        weights = np.zeros(self._n_rows)
        weights[used] = loss.precision
        shared: dict[str, Any] = {"family": "gaussian", "sample_weight": weights, "offset": None, "strata": None}
        shared = (
            options | self._by_row | shared | {"covariates": aligned(options.get("covariates"), labels, "covariates")}
        )
        self.whole = prepare(X, np.nan_to_num(noise), **shared)
        if len(self.whole.schema.features.shape) > 1:
            raise InputError("each trait's selection is among the columns of a table")

    def batches(self, traits: list[int]) -> Iterator[list[tuple[int, Prepared]]]:
        """Traits with the same rows come together, and share what is known of X on those."""
        alike: dict[bytes, list[int]] = {}
        for trait in traits:
            alike.setdefault(self._gaps[trait].tobytes(), []).append(trait)
        sets, columns = list(alike.values()), self.whole.problem.columns
        # A trait holds a pool while its batch lasts, and a pass may find most columns associated with it.
        most = min(_BATCH_TRAITS, _POOL_VALUES // columns.n_rows, _PRODUCTS // columns.n_columns)
        for some in split(len(sets), _ROW_SET_VALUES // columns.n_columns):
            bases = self._on_own_rows([~self._gaps[members[0]] & self.whole.used for members in sets[some]])
            pairs = [(trait, base) for members, base in zip(sets[some], bases, strict=True) for trait in members]
            for part in split(len(pairs), most):
                yield [(trait, self._with_response(base, trait)) for trait, base in pairs[part]]

    @contextmanager
    def naming(self, trait: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"trait {self.keys[trait]!r}: {error}") from None

    def _on_own_rows(self, row_sets: list[Bools]) -> Iterator[Prepared]:
        whole, problem = self.whole, self.whole.problem
        masks = np.array([used[whole.used] for used in row_sets])
        partial = np.array([mask.any() and not mask.all() for mask in masks])
        moments = iter(problem.columns.moments_under(masks[partial] * problem.loss.weights) if partial.any() else ())
        for used, mask, is_part in zip(row_sets, masks, partial, strict=True):
            yield self._on_rows(used, mask, next(moments)) if is_part else whole

    def _on_rows(self, used: Bools, mask: Bools, moments: Floats) -> Prepared:
        whole, problem, rows = self.whole, self.whole.problem, np.flatnonzero(mask)
        loss = problem.loss.on_rows(rows)
        columns = Standardized(RowSubset(problem.columns.design, rows), loss.weights, moments=moments)
        extra = problem.covariates and Standardized(RowSubset(problem.covariates.design, rows), loss.weights)
        kept, units, _ = read_units(
            whole.schema.features, columns, self._options.get("groups"), self._options.get("keep")
        )
        return replace(whole, problem=Problem(columns, units, loss, kept, extra), used=used)

    def _with_response(self, base: Prepared, trait: int) -> Prepared:
        with self.naming(trait):
            family = self._options.get("family")
            response, loss, _, notes = read_rows(self._n_rows, True, family, self._columns[trait], **self._by_row)
            problem = fit_family(base.problem.with_loss(loss)).problem
        problem.scale = problem.scale._replace(outputs=loss.outputs)
        response = replace(response, family=problem.loss.family)
        schema = replace(base.schema, response=response, uses_offset=bool(loss.offset.any()))
        return replace(base, problem=problem, schema=schema, notes=notes + base.notes)


def _split(Y: Any, labels: Any) -> tuple[list[Any], list[Array]]:
    """The traits' names, or else their numbers, and their values."""
    if (frame := as_frame(Y, "Y")) is not None:
        keys, columns = frame.columns, [as_array(column.to_native()) for column in frame.iter_columns()]
    elif isinstance(Y, Mapping):
        keys, columns = list(Y), [as_array(aligned(y, labels, f"trait {key!r}")) for key, y in Y.items()]
    elif (values := as_array(Y)).ndim == 2:
        keys, columns = list(range(values.shape[1])), list(values.T)
    else:
        raise InputError(f"Y must have a column for each trait, not the shape {values.shape}")
    if not columns:
        raise InputError("Y has no trait")
    return keys, columns
