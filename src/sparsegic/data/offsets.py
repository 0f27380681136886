"""An offset is on the scale of the linear predictor. The commonest slip is to give an exposure without its log."""

import numpy as np
from scipy.special import log_softmax, xlogy

from sparsegic._arrays import Floats
from sparsegic.errors import InputError, option
from sparsegic.losses import Loss

_WIDEST = 50.0  # no rates or odds in one table differ by a factor of e to this power
_FAR_BETTER = 0.5  # of the deviance


def check_offset(loss: Loss) -> list[str]:
    """Refuse an offset that cannot be meant, and return a note on one that may not be."""
    offset, family = loss.offset, loss.family
    if not offset.any():
        return []
    if not family.takes_offset:
        raise InputError(f"an offset adds the same to every class, so the {family.name} family takes none")
    if family.link is None or offset.min() < 0:
        return []
    advice = "For an exposure, such as a population or a time at risk, give its logarithm"
    if np.ptp(offset) > _WIDEST:
        raise InputError(
            f"{option('offset')} runs from {offset.min():g} to {offset.max():g}, but the {family.name} family adds it "
            f"on the {family.link} scale, where that is beyond belief. {advice}"
        )
    if family.link != "log" or family.is_censored or offset.min() == 0:
        return []
    if _rate_deviance(loss, np.log(offset)) < min(
        _FAR_BETTER * _rate_deviance(loss, offset), _rate_deviance(loss, 0 * offset)
    ):
        return [f"The response is much nearer to proportional to the offset than to its exponential. {advice}."]
    return []


def _rate_deviance(loss: Loss, offset: Floats) -> float:
    """Of Poisson counts with one rate."""
    counts = loss.y[0] * loss.weights
    return float(
        np.sum(xlogy(counts, counts / (counts.sum() or 1)) - counts * log_softmax(offset + np.log(loss.weights)))
    )
