"""`effect`: one column's effect, with many possible controls."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._progress import reporting
from sparsegic._threads import own_threads
from sparsegic.data.features import Both
from sparsegic.data.prepare import Prepared, prepare
from sparsegic.data.summary.ld import LD
from sparsegic.engine.effect import estimate_effect
from sparsegic.errors import InputError, listed, option, require_known
from sparsegic.losses import Binomial, Gaussian
from sparsegic.models.options import read_options
from sparsegic.resampling.job import DATA_OPTIONS, only
from sparsegic.results.effect import Effect
from sparsegic.results.posterior import require_share

_SEARCH_OPTIONS = ("smooth", "interactions", "dependence")


@own_threads()
def effect(X: Any, y: Any, treatment: str | int, *, level: float = 0.95, **options: Any) -> Effect:
    """Estimate one column's effect on y, with its controls chosen from the other columns by double selection.

    Args:
        X: A table with the treatment and the possible controls, in any storage that `select` takes.
        y: Numbers, or two classes.
        treatment: The name or index of a column of X: numbers, or text with two levels.
        level: Of the confidence interval.
        options: Those of `select` that describe the data, and `smooth`, `interactions`, `dependence` and `progress`.
            Columns in `keep` are always controls. Cluster labels in `dependence` give a clustered interval.
    """
    require_known(options, [*DATA_OPTIONS, *_SEARCH_OPTIONS, "progress"])
    require_share(level, "level")
    checked = read_options(**only(options, _SEARCH_OPTIONS))
    if isinstance(treatment, bool) or not isinstance(treatment, str | int | np.integer):
        raise InputError(f"{option('treatment')} must be the name or index of one column of X")
    if isinstance(X, LD):
        raise InputError("an effect needs the rows of X, which summary statistics do not have")
    options["keep"] = Both(options.get("keep"), treatment)
    prepared = prepare(X, y, **only(options, DATA_OPTIONS))
    with reporting(options.get("progress", False), "selecting controls") as report:
        return estimate_effect(prepared, _checked(prepared, treatment), replace(checked, report=report), level)


def _checked(prepared: Prepared, treatment: str | int) -> int:
    """The treatment's column, if its effect on this response can be estimated."""
    features, loss = prepared.schema.features, prepared.problem.loss
    if not isinstance(loss.family, Gaussian | Binomial) or len(loss.y) > 1:
        given = "several responses" if len(loss.y) > 1 else f"the {loss.family.name} family"
        raise InputError(f"an effect is for one Gaussian or binomial response, not for {given}")
    (name,) = features.names_of(np.array([column := features.index(treatment)]))
    if len(columns := features.locate(treatment)) > 1:
        levels = [features.encoding.baselines[column], *(features.encoding.indicators[j][1] for j in columns.tolist())]
        raise InputError(f"the treatment {name!r} has the levels {listed(levels)}; use the rows of two at a time")
    if column in features.encoding.gap_shares:
        raise InputError(f"the treatment {name!r} has missing values, and filling them would bias it; drop those rows")
    if not prepared.problem.columns.varies[column]:
        raise InputError(f"the treatment {name!r} is the same in all rows")
    return column
