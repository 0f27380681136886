"""All the diagnostics that apply, in one call."""

from typing import Any

import numpy as np

from sparsegic._threads import own_threads
from sparsegic.criteria import Theory
from sparsegic.data.declared import read_declared
from sparsegic.data.entries import Entries
from sparsegic.data.features import read_features
from sparsegic.data.grouping import read_groups
from sparsegic.diagnostics.certificate import certify
from sparsegic.diagnostics.findings import Diagnosis, Explained
from sparsegic.diagnostics.planning import PLANNED, plan
from sparsegic.diagnostics.supports import check_support
from sparsegic.diagnostics.theory import guarantee
from sparsegic.errors import InputError, option, worded
from sparsegic.losses import Family
from sparsegic.models.options import Options
from sparsegic.resampling.inputs import Inputs
from sparsegic.resampling.scores import observed_like
from sparsegic.resampling.validated import select_from

_RUNS = 50


@own_threads()
def diagnose(
    X: Any,
    y: Any = None,
    *,
    support: Any = None,
    s: int | None = None,
    rho: float = 1.0,
    method: str = "holp",
    effect: float | None = None,
    runs: int = _RUNS,
    family: Any = None,
    groups: Any = None,
    keep: Any = None,
    categorical: Any = None,
) -> Diagnosis:
    """Certify a screener, check a support, and state the GIC paper's conditions. With an `effect`, also `plan`.

    The support is by default the one selected for y, and s is by default its size, or else 3.
    """
    if effect is None and runs != _RUNS:
        raise InputError(f"{option('runs')} says how often to plant an effect, and {option('effect')} was not given")
    if family is not None and y is None and effect is None:
        raise InputError("family describes y or the planted effects, and neither was given")
    data = {"family": family, "groups": groups, "keep": keep, "categorical": categorical}
    inputs = None if y is None else Inputs(X, y, data)
    fit = None if inputs is None else select_from(inputs, Options())
    if inputs is not None:
        X = inputs.X
    elif not isinstance(X, Entries):
        X = read_declared(X, categorical)
    design, features, *_ = read_features(X)
    if fit is not None and (fit.family not in PLANNED and not isinstance(family, Family)):
        raise InputError(
            f"the papers' conditions cover {', '.join(PLANNED)} responses; for others, give "
            f"{option('support')} and no {worded(python='y', command='--target')}"
        )
    variance = None
    if inputs is not None and fit is not None:
        means = inputs.means(fit, fit.model)
        errors = observed_like(inputs.prepared.problem.loss, means) - means
        noise = np.mean(np.square(errors)) if fit.classes is None else 0.25
        variance = max(float(noise), 1e-300)
    constants, n = Theory(variance=variance), design.shape[0]
    if len(features.shape) > 1 or (fit is not None and fit.coef.ndim > 1):
        if support is not None or effect is not None or (rho, method) != (1.0, "holp"):
            raise InputError("support, effect, rho and method are for a table and one response")
        shape = features.shape if fit is None else fit.coef.shape
        rank = s or (fit and fit.rank) or 1
        return Diagnosis({"theory": guarantee(n, rank, shape=(shape[0], shape[1]), constants=constants)})
    support = fit.names if support is None and fit is not None else support
    s = s or (len(support) if support is not None else 0) or min(3, features.count - 1)
    parts: dict[str, Explained] = {"screening": certify(X, s, rho, method, keep=keep)}
    if support is not None and len(support):
        parts["support"] = check_support(X, support, y, method=method, keep=keep)
    units = read_groups(features, groups, np.ones(features.count, bool))[0]
    sizes = units.sizes
    true = s if units.labels is None or fit is None else max(fit.model.size, 1)
    parts["theory"] = guarantee(n, true, groups=len(sizes), group_size=int(sizes.max()), constants=constants)
    if effect is not None:
        parts["plan"] = plan(X, s, effect, family=family or (fit.family if fit else "gaussian"), runs=runs, keep=keep)
    return Diagnosis(parts)
