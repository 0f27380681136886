"""`select`: the main job."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sparsegic._progress import reporting
from sparsegic._threads import own_threads
from sparsegic.criteria import CriterionLike
from sparsegic.losses import Likelihood
from sparsegic.models.options import read_options
from sparsegic.resampling.inputs import Inputs
from sparsegic.resampling.validated import select_from
from sparsegic.results.selection import Selection
from sparsegic.solvers.penalties import Lasso
from sparsegic.terms.norms import Norm


@own_threads()
def select(
    X: Any,
    y: Any,
    *,
    family: str | Likelihood | None = None,
    structure: str | Norm = "auto",
    groups: Any = None,
    keep: Any = None,
    covariates: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    strata: Any = None,
    transform: str | None = None,
    min_expression: float | None = None,
    smooth: Any = False,
    interactions: Any = False,
    dependence: Any = "auto",
    error_rate: float | None = None,
    criterion: CriterionLike = "default",
    max_size: int | None = None,
    n_candidates: int | None = None,
    search: str = "auto",
    screen: Any = "auto",
    penalty: str | Lasso = "lasso",
    lambdas: Any = None,
    threshold: float | None = None,
    progress: bool | Callable[[str], None] = False,
) -> Selection:
    """Select the smallest set of variables, groups or matrix directions that the data support.

    Args:
        X: An n × p array or data frame, an n × p1 × p2 array of matrices, or `Entries`. It is not changed. A table
            may be sparse, on disk, on Dask workers, on a GPU, or from `read_plink`.
        y: The response, an n × q matrix of them, or for "cox" the times beside the events, after
            any start times.
        family: "gaussian", "binomial", "poisson", "multinomial", "cox", "negative-binomial", "gamma", "huber" or
            "quantile"; or an object such as `Quantile(0.9)`. By default binomial if y has two values, multinomial
            if it is text with more, and otherwise Gaussian.
        structure: What a unit of a coefficient matrix is: "sparse" (an entry), "rows", "low-rank", "low-rank-rows",
            or a component of your own `Norm`. "auto" fits those that apply and takes the best.
        groups: A label for each column, a mapping from column names to labels, or a mapping from labels to lists of
            columns, which may overlap. A group is selected whole.
        keep: Names or indices of columns that are always in the model, unpenalized.
        covariates: Further unpenalized columns, given beside X.
        categorical: Names or indices of columns whose values are levels, although they are spelled as numbers or dates.
        sample_weight: Relative precisions. Their scale does not matter, and a zero removes the row.
        frequency: How many identical observations each row stands for.
        offset: A known term of the linear predictor.
        strata: For "cox", a label for each row. Each stratum has its own baseline hazard.
        transform: "log" for log2(1 + x), or "log-cpm" for that of counts per million. Kept columns stay as they are.
        min_expression: Leave out columns that reach this (per million, with "log-cpm") in under a tenth of rows.
        smooth: True, or some columns, to let their effects be curved. A curve is the unit "s(age)", beside "age".
        interactions: True to let any two columns interact, as the unit "age:dose", if one of them is selected. Or
            the columns that may interact with each other, or one column that may interact with all others.
        dependence: "time" for rows in time order, a cluster label for each row, an n × n covariance or kinship matrix,
            "kinship" to estimate one from X, or a list of several. Unless "none" is given, the rows are also tested
            for an order and, if X holds genetic markers, for relatedness.
        error_rate: The chance of adding any irrelevant unit to the true model; by default min(0.05, 1/√n).
        criterion: "default", "aic", "bic", "ebic", "hbic", "ricc", "theory", "cv", a number or function for the
            paper's a_n, or a Criterion such as another result's `rule`.
        max_size: The most units that a model may have.
        n_candidates: The original number of candidate units, if X has been screened already.
        search: "auto" (path and stepwise), "path" (the paper's procedure) or "exhaustive".
        screen: The method of `screen` that fills the first pool of the "auto" search. Later passes can add
            any column.
        penalty: The path's penalty, as in `path`. Any but the lasso implies search="path".
        lambdas: For search="path", the values of λ to use.
        threshold: For search="path", the ξ that a unit's standardized norm must exceed; by default each is tried.
        progress: True to show progress on standard error, or a function that takes each message.
    """
    options = read_options(
        structure=structure,
        smooth=smooth,
        interactions=interactions,
        dependence=dependence,
        error_rate=error_rate,
        criterion=criterion,
        max_size=max_size,
        n_candidates=n_candidates,
        search=search,
        screen=screen,
        penalty=penalty,
        lambdas=lambdas,
        threshold=threshold,
    )
    columns = {"groups": groups, "keep": keep, "transform": transform, "min_expression": min_expression}
    rows = {"sample_weight": sample_weight, "frequency": frequency, "offset": offset, "strata": strata}
    inputs = Inputs(X, y, {"family": family, "covariates": covariates, "categorical": categorical, **columns, **rows})
    with reporting(progress, "selecting") as report:
        return select_from(inputs, replace(options, report=report))
