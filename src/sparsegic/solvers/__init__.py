"""Penalized paths and refits, on columns gathered from the design."""

from sparsegic.solvers.pool import Pool
from sparsegic.solvers.problem import Problem
from sparsegic.solvers.refit import Fit, refit

__all__ = ["Fit", "Pool", "Problem", "refit"]
