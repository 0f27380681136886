"""Information criteria: what a unit must gain to pay for its place in a model."""

from sparsegic.criteria.base import Criterion
from sparsegic.criteria.calibrated import Calibrated
from sparsegic.criteria.dimensions import Dimensions, Ranks
from sparsegic.criteria.named import AIC, BIC, EBIC, HBIC, RICc
from sparsegic.criteria.paper import GIC, Theory
from sparsegic.criteria.pricing import PriceTable, Pricing
from sparsegic.criteria.resolve import CriterionLike, as_criterion
from sparsegic.criteria.validated import CV

__all__ = [
    "AIC",
    "BIC",
    "CV",
    "EBIC",
    "GIC",
    "HBIC",
    "Calibrated",
    "Criterion",
    "CriterionLike",
    "Dimensions",
    "PriceTable",
    "Pricing",
    "RICc",
    "Ranks",
    "Theory",
    "as_criterion",
]
