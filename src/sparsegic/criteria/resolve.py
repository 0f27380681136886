"""From what a user passes as `criterion` to a Criterion."""

from collections.abc import Callable
from dataclasses import replace

from sparsegic.criteria.base import Criterion
from sparsegic.criteria.calibrated import Calibrated
from sparsegic.criteria.named import AIC, BIC, EBIC, HBIC, RICc
from sparsegic.criteria.paper import GIC, Theory
from sparsegic.criteria.validated import CV
from sparsegic.errors import InputError, instance_of, option, unknown

CriterionLike = str | float | Callable[..., float] | Criterion | None

CRITERIA = {rule.name: rule for rule in (Calibrated(), Theory(), AIC(), BIC(), EBIC(), HBIC(), RICc(), CV())}


def as_criterion(criterion: CriterionLike, error_rate: float | None = None) -> Criterion:
    """A name gives that criterion, and a number or a function gives the paper's with that a_n."""
    criterion = Calibrated() if criterion is None else instance_of(criterion, Criterion, "criterion")
    if isinstance(criterion, str):
        if criterion.lower() not in CRITERIA:
            raise unknown("criterion", criterion, CRITERIA)
        criterion = CRITERIA[criterion.lower()]
    elif not isinstance(criterion, Criterion):
        criterion = GIC(criterion)
    if error_rate is None:
        return criterion
    if not isinstance(criterion, Calibrated):
        raise InputError(
            f"{option('error_rate')} sets the default criterion's prices; {criterion.name} has no use for it"
        )
    rivals = {name: replace(rule, error_rate=error_rate) for name, rule in criterion.by_structure.items()}
    return replace(criterion, error_rate=error_rate, by_structure=rivals)
