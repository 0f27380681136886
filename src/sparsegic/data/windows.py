"""Candidates that lie near a trait's own place in the genome."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Floats
from sparsegic.data.features import Features
from sparsegic.data.genotypes import chromosome_name
from sparsegic.data.options import size_or_none
from sparsegic.data.prepare import Prepared
from sparsegic.dependence.markers import MIN_MARKERS
from sparsegic.errors import InputError, listed, option, reading, worded
from sparsegic.solvers import Problem
from sparsegic.terms import Groups

WINDOW = 1_000_000


class Windows:
    def __init__(self, keys: list[Any], positions: Any, window: Any, features: Features, column_positions: Any) -> None:
        """The arguments are those of `select_each`."""
        self._reach = WINDOW if window is None else size_or_none(window, "window")
        if isinstance(positions, Mapping):
            if lacking := [key for key in keys if key not in positions]:
                raise InputError(f"no position is given for the traits {listed(lacking)}")
            positions = [positions[key] for key in keys]
        self._traits = _places(positions, len(keys), "positions", "trait")
        if column_positions is None and features.markers is not None:
            column_positions = zip(features.markers.chromosome, features.markers.position, strict=True)
        if column_positions is None:
            advice = worded(python="pass column_positions", command="give their map with --annotations")
            raise InputError(f"windows need the places of the columns of X; {advice}")
        chromosomes, self._positions = _places(column_positions, features.width, "column_positions", "column of X")
        self._names, self._codes = np.unique(chromosomes, return_inverse=True)
        if not np.isin(self._traits[0], self._names).any():
            raise InputError(f"no trait is on a chromosome that X has, which are {listed(self._names.tolist())}")

    def around(self, trait: int, prepared: Prepared) -> Prepared:
        problem, (chromosome, position) = prepared.problem, (part[trait] for part in self._traits)
        if prepared.schema.grouped or not problem.groups.single:
            raise InputError(f"windows cannot be combined with {option('groups')} or with text columns")
        candidates = problem.groups.columns
        same = (self._names == chromosome)[self._codes[candidates]]
        near = same & (np.abs(self._positions[candidates] - position) <= self._reach)
        groups = Groups(candidates[near], np.arange(near.sum() + 1))
        inside = Problem(problem.columns, groups, problem.loss, problem.kept, problem.covariates)
        # A window's own markers would show its effects as kinship.
        others = next((own for own in (~same, ~near) if own.sum() >= MIN_MARKERS), near)
        return replace(prepared, problem=inside, other_markers=candidates[others])


def _places(pairs: Any, count: int, name: str, noun: str) -> tuple[Array, Floats]:
    with reading(name, "pairs of a chromosome and a position"):
        chromosomes, positions = zip(*(pairs.to_numpy() if hasattr(pairs, "to_numpy") else pairs), strict=True)
        spellings, codes = np.unique(np.array(chromosomes).astype(str), return_inverse=True)
        places = (
            np.array([chromosome_name(own.removesuffix(".0")) for own in spellings])[codes],
            np.array(positions, float),
        )
    if len(codes) != count:
        raise InputError(f"{name} must have a pair for each {noun}: {count:,}, not {len(codes):,}")
    return places
