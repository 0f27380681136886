"""From what a user passes as `criterion` to a Criterion."""

from collections.abc import Callable
from dataclasses import replace

from sparsegic.criteria.base import Criterion
from sparsegic.criteria.calibrated import Calibrated
from sparsegic.criteria.named import AIC, BIC, EBIC, HBIC, RICc
from sparsegic.criteria.paper import GIC, Theory
from sparsegic.criteria.validated import CV
from sparsegic.errors import InputError, unknown

CriterionLike = str | float | Callable[..., float] | Criterion

_BY_NAME = {rule.name: rule for rule in (Calibrated(), Theory(), AIC(), BIC(), EBIC(), HBIC(), RICc(), CV())}


def as_criterion(criterion: CriterionLike, error_rate: float | None = None) -> Criterion:
    """A name gives that criterion, and a number or a function gives the paper's with that a_n."""
    if isinstance(criterion, str):
        if criterion.lower() not in _BY_NAME:
            raise unknown("criterion", criterion, _BY_NAME)
        criterion = _BY_NAME[criterion.lower()]
    elif not isinstance(criterion, Criterion):
        criterion = GIC(criterion)
    if error_rate is None:
        return criterion
    if not isinstance(criterion, Calibrated):
        raise InputError(f"error_rate sets the default criterion's prices; {criterion.name} has no use for it")
    return replace(criterion, error_rate=error_rate)
