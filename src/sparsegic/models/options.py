"""The options of a selection that are not about the data, checked once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._progress import Report
from sparsegic.criteria import Calibrated, Criterion, CriterionLike, as_criterion
from sparsegic.data.features import as_items
from sparsegic.data.options import penalty_values, size_or_none, whole_number
from sparsegic.errors import InputError, instance_of, option, unknown
from sparsegic.screening import Ranking, Request, screener
from sparsegic.solvers.penalties import Lasso, as_penalty
from sparsegic.terms.norms import Norm

STRUCTURES = ("auto", "sparse", "rows", "low-rank", "low-rank-rows")
SEARCHES = ("auto", "path", "exhaustive")


@dataclass(frozen=True)
class Options:
    """`select` documents the fields. `engine.combinations` says which structures take which."""

    structure: str | Norm = "auto"
    dependence: Any = "auto"
    rule: Criterion = field(default_factory=Calibrated)
    max_size: int | None = None
    n_candidates: int | None = None
    search: str = "auto"
    screen: Callable[[Request], Ranking] | None = None
    penalty: Lasso = field(default_factory=Lasso)
    lambdas: Floats | None = None
    """Descending."""
    threshold: float | None = None
    smooth: Any = False
    interactions: Any = False
    """Each of these two is True, False or some columns."""
    report: Report = lambda _: None

    @property
    def has_terms(self) -> bool:
        return self.smooth is not False or self.interactions is not False


def read_options(
    *,
    structure: str | Norm = "auto",
    dependence: Any = "auto",
    error_rate: float | None = None,
    criterion: CriterionLike = "default",
    max_size: int | None = None,
    n_candidates: int | None = None,
    search: str = "auto",
    screen: Any = "auto",
    penalty: str | Lasso = "lasso",
    lambdas: Any = None,
    threshold: float | None = None,
    smooth: Any = False,
    interactions: Any = False,
) -> Options:
    """Check all that can be checked without the data."""
    structure, penalty = as_structure(structure), as_penalty(penalty)
    first_screen = None if isinstance(screen, str) and screen == "auto" else screener(screen)
    if search not in SEARCHES:
        raise unknown("search", search, SEARCHES)
    search = "path" if search == "auto" and penalty != Lasso() else search
    if search != "path" and (lambdas is not None or threshold is not None or penalty != Lasso()):
        raise InputError(
            f"{option('penalty')}, {option('lambdas')} and {option('threshold')} apply only with "
            f"{option('search', 'path')}"
        )
    if search != "auto" and first_screen is not None:
        raise InputError(f"{option('search', search)} uses every column, so it takes no screener")
    return Options(
        structure=structure,
        dependence=dependence,
        rule=as_criterion(criterion, error_rate),
        max_size=None if max_size is None else whole_number(max_size, "max_size", 0),
        n_candidates=None if n_candidates is None else whole_number(n_candidates, "n_candidates", 1),
        search=search,
        screen=first_screen,
        penalty=penalty,
        lambdas=None if lambdas is None else np.sort(penalty_values(lambdas))[::-1],
        threshold=size_or_none(threshold, "threshold"),
        smooth=_all_or_some(smooth),
        interactions=_all_or_some(interactions),
    )


def _all_or_some(columns: Any) -> Any:
    if isinstance(columns, bool | np.bool_):
        return bool(columns)
    columns = list(columns) if isinstance(columns, Iterator) else columns
    return columns if as_items(columns) else False


def as_structure(structure: str | Norm) -> str | Norm:
    structure = instance_of(structure, Norm, "structure")
    if not isinstance(structure, Norm) and structure not in STRUCTURES:
        raise unknown("structure", structure, STRUCTURES)
    return structure
