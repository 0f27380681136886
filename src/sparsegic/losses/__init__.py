"""Functions of the linear predictor and the response. They never see X."""

from sparsegic._arrays import Floats
from sparsegic.errors import InputError, instance_of, unknown
from sparsegic.losses.cox import Cox, CoxLoss
from sparsegic.losses.dispersed import Gamma, NegativeBinomial
from sparsegic.losses.families import Binomial, Family, Gaussian, Likelihood, Poisson, Scaled
from sparsegic.losses.loss import Baseline, Local, Loss, RowLoss
from sparsegic.losses.multinomial import Multinomial, MultinomialLoss
from sparsegic.losses.robust import Huber, Quantile
from sparsegic.losses.sample import Sample

_KINDS = Gaussian, Binomial, Poisson, Multinomial, Cox, NegativeBinomial, Gamma, Huber, Quantile
FAMILIES: dict[str, Likelihood] = {kind.name: kind() for kind in _KINDS}
_SPELLINGS = {"negbin": NegativeBinomial.name, "negativebinomial": NegativeBinomial.name}

__all__ = [
    "FAMILIES",
    "Baseline",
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
    "Sample",
    "Scaled",
    "as_family",
    "bind",
]


def as_family(family: str | Likelihood) -> Likelihood:
    """From a name, an object, or a class that needs no settings."""
    if isinstance(family := instance_of(family, Likelihood, "family"), Likelihood):
        return family
    if not isinstance(family, str):
        raise InputError(f"family must be a name such as 'poisson', or an object of a Family, not {family!r}")
    name = family.lower().replace("_", "-").replace(" ", "-")
    if (name := _SPELLINGS.get(name, name)) not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    return FAMILIES[name]


def bind(family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> Loss:
    if isinstance(family, Family):
        return RowLoss(family, data, precision, frequency, offset)
    return (CoxLoss if isinstance(family, Cox) else MultinomialLoss)(family, data, precision, frequency, offset)
