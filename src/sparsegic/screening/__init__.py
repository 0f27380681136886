"""Screeners. Each gives signed scores, with a row a response and a column a candidate column."""

from collections.abc import Callable

from sparsegic._arrays import Floats
from sparsegic.errors import unknown
from sparsegic.screening.holp import holp, ridge_holp
from sparsegic.screening.ranking import rank_units
from sparsegic.screening.sis import sis
from sparsegic.solvers import Problem

SCREENERS: dict[str, Callable[..., Floats]] = {"sis": sis, "holp": holp, "ridge-holp": ridge_holp}

__all__ = ["SCREENERS", "rank_units", "run_screener"]


def run_screener(problem: Problem, method: str, **options: float) -> Floats:
    if method not in SCREENERS:
        raise unknown("screener", method, SCREENERS)
    return SCREENERS[method](problem, **options)
