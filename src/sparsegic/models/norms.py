"""Models of one response whose units are not sets of columns: singular directions, or those of a user's norm."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._factored import Factored, Matrix, svd
from sparsegic.criteria import Calibrated, Dimensions, Pricing, Ranks
from sparsegic.criteria.dimensions import FittedBy
from sparsegic.data.prepare import Prepared
from sparsegic.design.matrices import Sampling, Stack
from sparsegic.models.base import UNFINISHED_FIT
from sparsegic.models.nested import Nested
from sparsegic.models.options import Options
from sparsegic.results.records import Candidate, Unit
from sparsegic.results.selection import Selection
from sparsegic.search.ranks import RankSearch
from sparsegic.search.subspaces import SubspaceFit, noise_gains, subspace_search
from sparsegic.terms.norms import Norm, NuclearNorm

NO_COLUMNS = np.zeros(0, np.int64)


def directions(pricing: Pricing, rank: int) -> list[Unit]:
    sizes = enumerate(pricing.dims.rank_sizes(rank))
    return [Unit(f"direction {k + 1}", NO_COLUMNS, size, pricing.criterion.multiplier(k)) for k, size in sizes]


class _ByOperator(Nested):
    """X acts as a linear map on the whole coefficient."""

    operator: Stack | Sampling

    @abstractmethod
    def fitted(self, size: int) -> tuple[Matrix, Floats, bool]:
        """A candidate's coefficient, its fixed coefficients, and whether its fit converged."""

    def units(self, size: int) -> list[Unit]:
        return directions(self.pricing, size)

    def unit_sizes(self, size: int) -> list[int]:
        return [unit.size for unit in self.units(size)]

    def predictor(self, size: int) -> Floats:
        coef, fixed_coef, _ = self.fitted(size)
        return self.operator.forward(coef) + fixed_coef @ self.problem.fixed

    def candidate(self, size: int) -> Candidate:
        (coef, fixed_coef, _), units = self.fitted(size), self.units(size)
        coef, shift = self.operator.to_user_scale(coef)
        columns, values, intercept = self.problem.scale.to_user(NO_COLUMNS, np.zeros((1, 0)), fixed_coef)
        deviance, value = self.deviances()[size], self.value(size) * self.pricing.report_scale
        candidate = Candidate(units, list(range(size)), deviance, value, columns, values, intercept - shift, False, 0)
        if self.pricing.dims.ranks is not None:
            return replace(candidate, rank=size, factors=svd(coef, count=size))
        selected = np.unique(np.concatenate([NO_COLUMNS, *(unit.columns for unit in units)]))
        selected = selected[~np.isin(selected, columns)]
        values = np.hstack([coef.ravel()[None, selected], values])
        return replace(candidate, columns=np.r_[selected, columns], coef=values, n_selected=len(selected))

    def result(self) -> Selection:
        self.limits += [] if self.fitted(self.best())[2] else [UNFINISHED_FIT]
        return super().result()


class LowRank(_ByOperator):
    """Trace regression and matrix completion, by the best fit of each rank."""

    def __init__(self, prepared: Prepared, options: Options) -> None:
        self.operator = prepared.operator(low_rank=True)
        pricing = Pricing(options.rule, _rank_dimensions(prepared, self.operator, "factors"), options.max_size)
        super().__init__(prepared, prepared.problem, pricing, "low-rank", "auto")
        self._ranks = RankSearch(prepared.problem, self.operator, self.pricing)

    def search(self) -> None:
        self._ranks.run(self.pricing)

    def deviances(self) -> dict[int, float]:
        return {rank: fit.deviance for rank, fit in enumerate(self._ranks.fits)}

    def fitted(self, size: int) -> tuple[Matrix, Floats, bool]:
        fit = self._ranks.fits[size]
        return fit.coef, fit.fixed_coef, fit.converged


class ByPath(_ByOperator):
    """The paper's procedure for the nuclear norm, or for a user's own."""

    def __init__(self, prepared: Prepared, options: Options, norm: Norm | None = None) -> None:
        self.operator, self._options, self._norm = prepared.operator(low_rank=norm is None), options, norm
        if norm is None:
            dims = _rank_dimensions(prepared, self.operator, "subspaces")
        else:
            assert isinstance(self.operator, Stack)
            gains = (
                noise_gains(prepared.problem, self.operator, norm) if isinstance(options.rule, Calibrated) else (0.0,)
            )
            dims = replace(Dimensions.of(prepared.problem), noise_gains=gains)
        pricing = Pricing(options.rule, dims, options.max_size)
        super().__init__(prepared, prepared.problem, pricing, "low-rank" if norm is None else norm.name, "path")
        self._fits: dict[int, SubspaceFit] = {}

    def search(self) -> None:
        if not self._fits:  # the path does not depend on the prices
            norm, lambdas, threshold = self._norm or NuclearNorm(), self._options.lambdas, self._options.threshold
            found = subspace_search(self.problem, self.operator, norm, self.pricing, lambdas, threshold)
            self._fits = {len(fit.components): fit for fit in found}

    def deviances(self) -> dict[int, float]:
        return {size: fit.deviance for size, fit in self._fits.items()}

    def fitted(self, size: int) -> tuple[Matrix, Floats, bool]:
        fit, shape = self._fits[size], self.operator.shape
        return fit.coef(np.zeros(shape) if self._norm else Factored.rank_zero(shape)), fit.fixed_coef, fit.converged

    def units(self, size: int) -> list[Unit]:
        if self._norm is None:
            return super().units(size)
        factor = self.pricing.criterion.multiplier
        return [
            Unit(part.name, np.flatnonzero(np.any(part.directions, axis=0)), len(part.directions), factor(k))
            for k, part in enumerate(self._fits[size].components)
        ]


def _rank_dimensions(prepared: Prepared, operator: Stack | Sampling, fitted_by: FittedBy) -> Dimensions:
    if isinstance(operator, Sampling):
        shape = len(np.unique(operator.rows)), len(np.unique(operator.columns))
    else:
        shape = int(operator.factor.any(axis=1).sum()), int(operator.factor.any(axis=0).sum())
    ranks = Ranks(shape, fitted_by, isinstance(operator, Sampling))
    return replace(Dimensions.of(prepared.problem), ranks=ranks, n_units=min(shape), n_columns=shape[0] * shape[1])
