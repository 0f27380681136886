"""`screen`: a quick cut of the candidates."""

from typing import Any

import numpy as np

from sparsegic._threads import own_threads
from sparsegic.api.options import whole_number
from sparsegic.data.prepare import prepare
from sparsegic.errors import InputError
from sparsegic.losses import Family
from sparsegic.results.screening import Screening
from sparsegic.screening import rank_units, run_screener


@own_threads()
def screen(
    X: Any,
    y: Any,
    method: str = "holp",
    size: int | None = None,
    *,
    family: str | Family | None = None,
    groups: Any = None,
    keep: Any = None,
    covariates: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    ridge: float | None = None,
) -> Screening:
    """Score every column, and keep the best.

    Args:
        method: "sis", "holp" or "ridge-holp".
        size: How many variables or groups to keep; by default about n − 1 columns' worth.
        ridge: The ridge of "ridge-holp".

    The other arguments are those of `select`.
    """
    if ridge is not None and method != "ridge-holp":
        raise InputError("ridge applies only with method='ridge-holp'")
    prepared = prepare(
        X,
        y,
        family=family,
        groups=groups,
        keep=keep,
        covariates=covariates,
        sample_weight=sample_weight,
        frequency=frequency,
        offset=offset,
    )
    problem, features, units = prepared.problem, prepared.schema.features, prepared.problem.groups
    if features.sampled:
        raise InputError("the entries of a matrix have no columns to screen")
    default = max(int((problem.n - 1) * len(units) / max(len(units.columns), 1)), 1)
    size = default if size is None else whole_number(size, "size", 1)
    scores = run_screener(problem, method, **({} if ridge is None else {"ridge": ridge}))
    best = rank_units(units, scores, size)
    spread = np.zeros((features.count, len(scores)))
    spread[units.columns] = scores.T
    labels = None if units.labels is None else [str(label) for label in units.labels[best]]
    return Screening(method, spread if len(scores) > 1 else spread[:, 0], units.columns_of(best), labels, features)
