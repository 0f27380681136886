"""The options of a selection, and the dimensions that its prices depend on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.criteria import Criterion, Dimensions
from sparsegic.dependence import Correlation
from sparsegic.errors import InputError
from sparsegic.losses import Binomial, Cox, Multinomial, Scaled
from sparsegic.screening import Ranking, Request
from sparsegic.solvers import Problem
from sparsegic.solvers.penalties import Lasso


@dataclass(frozen=True)
class Settings:
    rule: Criterion
    max_size: int | None = None
    n_candidates: int | None = None
    search: str = "auto"
    screen: Callable[[Request], Ranking] | None = None
    penalty: Lasso = field(default_factory=Lasso)
    lambdas: Floats | None = None
    threshold: float | None = None
    correlation: Correlation | None = None
    """Of rows that could not be whitened."""
    max_rounds: int = 30
    report: Callable[[str], None] = lambda _: None


def dimensions(problem: Problem, n_candidates: int | None = None) -> Dimensions:
    groups, null, loss = problem.groups, problem.null, problem.loss
    if n_candidates is not None and n_candidates < len(groups):
        raise InputError(f"n_candidates must be at least {len(groups)}, the number of candidates in X")
    n_units = n_candidates or len(groups)
    classes = loss.width + 1 if isinstance(loss.family, Binomial | Multinomial) else 0
    balance = 4 if isinstance(loss.family, Binomial) else classes  # one over a balanced row's curvature
    variance = float(np.sum(null.residual**2 / loss.weights)) / (problem.n * len(null.residual))
    return Dimensions(
        n=problem.n,
        n_units=n_units if len(groups) else 0,
        n_columns=len(groups.distinct) * n_units // max(len(groups), 1),
        n_fixed=len(problem.fixed),
        smallest_unit=int(groups.sizes.min()) if len(groups) else 1,
        largest_unit=int(groups.sizes.max(initial=1)),
        unknown_variance=loss.family.quadratic or isinstance(loss.family, Scaled),
        variance_bound=1 / balance if classes else max(variance, 1e-300),
        exact_null=null.deviance <= problem.floor,
        balanced_n=balance * float(null.curvature.sum()) if classes else None,
        n_events=float(loss.data[1] @ loss.frequency) if isinstance(loss.family, Cox) else None,
        n_responses=len(null.residual),
    )
