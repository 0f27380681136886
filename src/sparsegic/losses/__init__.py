"""Functions of the linear predictor and the response. They never see X."""

from sparsegic.losses.families import FAMILIES, Binomial, Family, Gaussian, Poisson
from sparsegic.losses.loss import Local, Loss

__all__ = ["FAMILIES", "Binomial", "Family", "Gaussian", "Local", "Loss", "Poisson"]
