"""Functions of the linear predictor and the response. They never see X."""

from sparsegic._arrays import Floats
from sparsegic.errors import unknown
from sparsegic.losses.cox import Cox, CoxLoss
from sparsegic.losses.dispersed import Gamma, NegativeBinomial
from sparsegic.losses.families import Binomial, Family, Gaussian, Likelihood, Poisson, Scaled
from sparsegic.losses.loss import Local, Loss, RowLoss
from sparsegic.losses.multinomial import Multinomial, MultinomialLoss
from sparsegic.losses.robust import Huber, Quantile

_KINDS = Gaussian, Binomial, Poisson, Multinomial, Cox, NegativeBinomial, Gamma, Huber, Quantile
FAMILIES: dict[str, Likelihood] = {kind.name: kind() for kind in _KINDS}
_SPELLINGS = {"negbin": NegativeBinomial.name, "negativebinomial": NegativeBinomial.name}

__all__ = [
    "FAMILIES",
    "Binomial",
    "Cox",
    "Family",
    "Gamma",
    "Gaussian",
    "Huber",
    "Likelihood",
    "Local",
    "Loss",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "Quantile",
    "Scaled",
    "as_family",
    "bind",
]


def as_family(family: str | Likelihood) -> Likelihood:
    if not isinstance(family, str):
        return family
    name = family.lower().replace("_", "-").replace(" ", "-")
    if (name := _SPELLINGS.get(name, name)) not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    return FAMILIES[name]


def bind(family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> Loss:
    if isinstance(family, Family):
        return RowLoss(family, data, precision, frequency, offset)
    return (CoxLoss if isinstance(family, Cox) else MultinomialLoss)(family, data, precision, frequency, offset)
