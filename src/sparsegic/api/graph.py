"""`select_graph`: which columns are related given all the others."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsegic._progress import reporting
from sparsegic._threads import own_threads
from sparsegic.criteria import Calibrated
from sparsegic.data.declared import read_declared, split_declared
from sparsegic.data.prepare import prepare
from sparsegic.engine.graphs import select_edges
from sparsegic.errors import InputError, option
from sparsegic.results.graph import Graph

MAX_NODES = 5000


@own_threads()
def select_graph(
    X: Any,
    *,
    covariates: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    transform: str | None = None,
    error_rate: float | None = None,
    progress: bool | Callable[[str], None] = False,
) -> Graph:
    """Select the edges of a Gaussian graphical model of the columns of X, whose rows must be independent.

    `error_rate` is the chance of adding any false edge, and `covariates` are regressed out of every column. The other
    arguments are those of `select`.
    """
    declared, declared_covariates = split_declared(categorical, covariates)
    rule, table = Calibrated(error_rate, {}), read_declared(X, declared)
    if len(table.shape) > 2 or table.shape[1] > MAX_NODES:
        raise InputError(f"a graph needs a table of at most {MAX_NODES:,} columns, not the shape {table.shape}")
    rows = {"covariates": covariates, "sample_weight": sample_weight, "frequency": frequency}
    prepared = prepare(table, np.zeros(table.shape[0]), transform=transform, categorical=declared_covariates, **rows)
    if text := (features := prepared.schema.features).names_of(np.array(list(features.encoding.baselines), np.int64)):
        raise InputError(f"column {text[0]!r} holds text; drop it, or move it to the {option('covariates')}")
    with reporting(progress, "selecting") as report:
        return select_edges(prepared, rule, report)
