"""Screeners: quick rankings of the candidate units."""

from collections.abc import Callable
from typing import Any

from sparsegic.errors import unknown
from sparsegic.screening.forward import forward
from sparsegic.screening.holp import holp, preconditioned_sis, ridge_holp
from sparsegic.screening.isis import iterated_sis
from sparsegic.screening.linear import linear
from sparsegic.screening.ranking import Ranking, Request
from sparsegic.screening.sis import sis
from sparsegic.screening.spearman import spearman
from sparsegic.screening.tilted import tilted

SCREENERS: dict[str, Callable[[Request], Ranking]] = {
    "sis": sis,
    "holp": holp,
    "ridge-holp": ridge_holp,
    "spearman": spearman,
    "forward": forward,
    "tilted": tilted,
    "isis": iterated_sis,
    "preconditioned": preconditioned_sis,
}

__all__ = ["SCREENERS", "Ranking", "Request", "screener"]


def screener(method: Any) -> Callable[[Request], Ranking]:
    """From a name, or from the matrix or operator of a linear screener."""
    if not isinstance(method, str):
        return lambda request: linear(request, method)
    if method not in SCREENERS:
        raise unknown("screener", method, SCREENERS)
    return SCREENERS[method]
