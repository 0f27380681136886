"""Functions that weigh a selection. Those that resample take the options of `select`, and a seed."""

from collections import Counter
from typing import Any

import numpy as np

from sparsegic._threads import own_threads
from sparsegic.data.options import whole_number
from sparsegic.data.prepare import prepare
from sparsegic.engine.marginal import marginal_associations
from sparsegic.errors import InputError, require_known
from sparsegic.resampling import splitting
from sparsegic.resampling.held_out import validate
from sparsegic.resampling.job import DATA_OPTIONS, Job, only
from sparsegic.results.associations import Associations
from sparsegic.results.evidence import Inference, Stability, Validation

_SUBSAMPLE_PARTS = 5


@own_threads()
def associations(X: Any, y: Any, **options: Any) -> Associations:
    """The long list: each column's effect on its own, beside the kept ones, with its standard error and p-value.

    It takes `dependence` and the options of `select` that describe the data. It does not search, so it takes no others.
    """
    require_known(options, [*DATA_OPTIONS, "dependence"])
    return marginal_associations(prepare(X, y, **only(options, DATA_OPTIONS)), options.get("dependence", "auto"))


@own_threads()
def stability(X: Any, y: Any, subsamples: int = 50, *, seed: int = 0, **options: Any) -> Stability:
    """How often each unit is selected on four fifths of the rows."""
    count, job, rng = whole_number(subsamples, "subsamples", 1), Job(X, y, options), np.random.default_rng(seed)
    subsets = [job.folds(_SUBSAMPLE_PARTS, rng) > 0 for _ in range(count)]
    chosen = job.map("subsampling", lambda rows: [unit.name for unit in job.select(rows).units], subsets)
    counts = Counter(dict.fromkeys((unit.name for unit in job.fit.units), 0))
    counts.update(name for names in chosen for name in names)
    families = {unit.name: {unit.name, *(other.name for other in unit.substitutes)} for unit in job.fit.units}
    either = {name: sum(not family.isdisjoint(names) for names in chosen) / count for name, family in families.items()}
    return Stability(
        {name: times / count for name, times in counts.most_common()}, either, count, 1 - 1 / _SUBSAMPLE_PARTS
    )


@own_threads()
def split_inference(
    X: Any, y: Any, splits: int = 51, *, level: float = 0.95, seed: int = 0, **options: Any
) -> Inference:
    """P-values and intervals that stay valid after selection, provided that half the rows find all real effects."""
    if not 0 < level < 1:
        raise InputError(f"level must lie strictly between 0 and 1, not {level}")
    job = Job(X, y, options)
    if job.fit.coef.ndim > 1 or job.fit.structure != "sparse":
        raise InputError("p-values are for the variables or groups of a table and one response")
    return splitting.split_inference(job, whole_number(splits, "splits", 1), level, np.random.default_rng(seed))


@own_threads()
def cross_validate(
    X: Any, y: Any, folds: int = 10, *, averaged: bool = False, seed: int = 0, **options: Any
) -> Validation:
    """Held-out error of the selected model, the averaged one and a baseline, with all the work redone in each fold.

    `averaged` says whether the result's `scores` and `predicted` are the averaged model's or the selected one's.
    """
    return validate(Job(X, y, options), whole_number(folds, "folds", 2), seed, averaged)
