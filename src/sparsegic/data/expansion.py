"""The columns that may have curves or interactions, and the data with some such terms after its own columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints, starts_of
from sparsegic.data.prepare import Prepared
from sparsegic.design import Standardized
from sparsegic.design.joined import Joined
from sparsegic.errors import InputError, option
from sparsegic.solvers import Problem
from sparsegic.terms import Groups
from sparsegic.terms.derived import Curve, Pair, Term, Terms
from sparsegic.terms.hierarchy import CURVE, NONE, PAIR, Hierarchy

_LEAST_LEVEL_ROWS = 10  # a rarer level would get a slope that passes through its few rows


class Expansion:
    """A *variable* is a column of the table that varies, with the indicators of its common levels."""

    def __init__(self, prepared: Prepared, smooth: Any, interactions: Any) -> None:
        """Each option is True, False, or the columns that it is for."""
        self.prepared, features, problem = prepared, prepared.schema.features, prepared.problem
        groups, sources = problem.groups, np.arange(features.count)
        for column, (source, _) in features.encoding.indicators.items():
            sources[column] = source
        columns = np.union1d(groups.distinct, problem.kept[problem.columns.varies[problem.kept]])
        shares = problem.columns.mean[columns]
        is_rare = np.isin(columns, list(features.encoding.indicators)) & (shares * problem.n < _LEAST_LEVEL_ROWS - 0.5)
        columns = columns[~is_rare]
        self.columns = columns[sources[columns].argsort(kind="stable")]
        """Encoded columns, variable by variable."""
        self.starts = starts_of(np.unique(sources[self.columns], return_counts=True)[1])
        self._lines = np.full(features.count, NONE)
        self._lines[groups.columns[::-1]] = np.arange(len(groups)).repeat(groups.sizes)[::-1]  # the first that has it
        firsts = self.columns[self.starts[:-1]]
        self.lines = self._lines[firsts]
        """Each variable's unit, or NONE if it is kept."""
        is_text = np.isin(firsts, list(features.encoding.indicators))
        self.smooth = self._named(smooth, firsts)
        if smooth is not True and len(text := firsts[self.smooth & is_text]):
            raise InputError(f"{option('smooth')} needs numbers, but {features.names_of(text)[0]!r} has levels")
        self.smooth &= ~is_text
        if (gappy := self.smooth & np.isin(firsts, list(features.encoding.gap_shares))).any():
            self.smooth[gappy] = problem.columns.each_piece(_has_third_value, firsts[gappy]) > 0
        self.paired = self._named(interactions, firsts)
        self.partners = np.ones_like(self.paired) if self._is_one(interactions) else self.paired
        """An interaction joins a `paired` variable to one of these."""

    def variable(self, number: int) -> Ints:
        return self.columns[self.starts[number] : self.starts[number + 1]]

    def make_terms(self, listed: list[tuple[int, int]]) -> list[Term]:
        """From two variables for an interaction, or from NONE and one for a curve."""
        columns, loss = self.prepared.problem.columns, self.prepared.problem.loss
        curved = np.array([self.variable(second)[0] for first, second in listed if first == NONE], np.int64)
        values = dict(zip(curved.tolist(), columns.design.read(curved), strict=True)) if len(curved) else {}
        terms: list[Term] = []
        for first, second in listed:
            if first == NONE:
                column = int(self.variable(second)[0])
                terms.append(Curve.fit(column, values[column], loss.weights, loss.frequency))
            else:
                parents = self.variable(first), self.variable(second)
                terms.append(Pair(parents, columns.mean[np.concatenate(parents)]))
        return terms

    def with_terms(self, terms: Terms) -> Prepared:
        prepared, problem = self.prepared, self.prepared.problem
        schema, columns, groups = replace(prepared.schema, terms=terms), problem.columns, problem.groups
        own = np.arange(terms.count)
        if terms.members:
            design = Joined(columns.design, terms.evaluate(columns.design.read))
            further = design.moments(
                columns.n_columns + own, problem.loss.weights / problem.n, np.zeros(columns.n_rows)
            )
            moments = np.hstack([np.array([columns.mean, columns.deviation**2]), further[:2]])
            columns = Standardized(design, problem.loss.weights, moments=moments)
        names = schema.names_of(schema.features.count + terms.starts[:-1])
        groups = Groups(
            np.r_[groups.columns, schema.features.count + own],
            np.r_[groups.starts, groups.starts[-1] + terms.starts[1:]],
            None if groups.labels is None else np.array([*map(str, groups.labels), *names]),
            groups.overlap,
            self._hierarchy(terms),
        )
        problem = Problem(columns, groups, problem.loss, problem.kept, problem.covariates)
        return replace(prepared, problem=problem, schema=schema)

    def _hierarchy(self, terms: Terms) -> Hierarchy:
        parents = np.full((len(terms.members), 2), NONE)
        for row, term in zip(parents, terms.members, strict=True):
            row[: len(term.parents)] = [self._lines[own[0]] for own in term.parents]
        parents[parents[:, 0] == parents[:, 1], 1] = NONE  # both are in one group
        n_lines, n_kept, n_paired = (
            len(self.prepared.problem.groups),
            int(np.sum(self.lines == NONE)),
            self.paired.sum(),
        )
        return Hierarchy(
            n_lines=n_lines,
            kinds=np.array([CURVE if isinstance(term, Curve) else PAIR for term in terms.members], np.int64),
            parents=parents,
            n_curves=int(self.smooth.sum()),
            n_pairs=int(n_paired * self.partners.sum() - n_paired * (n_paired + 1) // 2),
            n_kept=n_kept,
            line_width=(len(self.lines) - n_kept) / max(n_lines, 1),
        )

    def _named(self, wanted: Any, firsts: Ints) -> Bools:
        if isinstance(wanted, bool):
            return np.full(len(firsts), wanted)
        return np.isin(firsts, self.prepared.schema.features.locate(wanted))

    def _is_one(self, wanted: Any) -> bool:
        features = self.prepared.schema.features
        return not isinstance(wanted, bool) and np.count_nonzero(features.locate(wanted) < features.width) == 1


def _has_third_value(block: Floats) -> Floats:
    """Beside the mean that filled its gaps. The curve of a 0/1 column would only mark those."""
    ends = (block == block.min(axis=1, keepdims=True)) | (block == block.max(axis=1, keepdims=True))
    filled = np.take_along_axis(block, (~ends).argmax(axis=1, keepdims=True), axis=1)
    return 1.0 * ~(ends | (block == filled)).all(axis=1)
