"""The default price of one more singular direction."""

import math

from scipy.special import betaincinv, chdtri, gammainccinv

from sparsegic.criteria.dimensions import Dimensions


def tracy_widom(tail: float) -> float:
    """The upper quantile of the Tracy–Widom(1) law, from the gamma law with the same first three moments."""
    mean, variance, skewness = -1.2065335745820, 1.607781034581, 0.29346452408
    shape, scale = 4 / skewness**2, math.sqrt(variance) * skewness / 2
    return mean + scale * (float(gammainccinv(shape, tail)) - shape)


def noise_edge(rows: int, columns: int, tail: float) -> float:
    """The upper quantile of the largest squared singular value of a standard normal matrix."""
    if min(rows, columns) == 1:
        return float(chdtri(max(rows, columns), tail))
    a, b = math.sqrt(rows - 0.5), math.sqrt(columns - 0.5)
    return (a + b) ** 2 + tracy_widom(tail) * (a + b) * (1 / a + 1 / b) ** (1 / 3)


def largest_root(predictors: int, responses: int, residual_df: float, tail: float) -> float:
    """The upper quantile of −log(1 − ρ²), for the largest canonical correlation ρ between unrelated sets (Roy)."""
    low, high = sorted((predictors, responses))
    total = residual_df + predictors
    if total <= low + high:
        return math.inf
    if low == 1:
        return -math.log(betaincinv((total - high) / 2, high / 2, tail))
    # The logit of ρ² is close to Tracy–Widom.
    gamma, phi = (2 * math.asin(math.sqrt((size - 0.5) / (total - 1))) for size in (low, high))
    centre = 2 * math.log(math.tan((phi + gamma) / 2))
    spread = (16 / (total - 1) ** 2 / (math.sin(phi + gamma) ** 2 * math.sin(phi) * math.sin(gamma))) ** (1 / 3)
    return math.log1p(math.exp(centre + spread * tracy_widom(tail)))


def rank_price(dims: Dimensions, rank: int, parameters: int, alpha: float) -> float:
    """From `rank`, which has used this many parameters, to the next."""
    ranks, sample = dims.ranks, dims.sample
    assert ranks is not None
    rows, columns = ranks.shape[0] - rank, ranks.shape[1] - rank
    if ranks.fitted_by == "canonical" and sample.scale != "known":
        return dims.n * largest_root(rows, columns, dims.n - dims.n_fixed - ranks.shape[0], alpha)
    edge = noise_edge(rows, columns, alpha)
    if ranks.fitted_by == "canonical":
        return edge
    if ranks.sampled:  # each line of the matrix has few entries, and loses `rank` of them unevenly
        edge *= 1 + rank * max(ranks.shape) / sample.draws
    n = sample.balanced_n if sample.scale == "known" and sample.balanced_n is not None else sample.draws
    residual_df = n - parameters - dims.n_fixed
    if ranks.fitted_by == "subspaces":
        # Noise gains n·log(1 + edge/ν) in the gradient's own direction, and the amount below in the best one.
        # The path's directions lie between the two.
        return n * edge / residual_df if residual_df > 0 else math.inf
    return -n * math.log1p(-edge / residual_df) if edge < residual_df else math.inf
