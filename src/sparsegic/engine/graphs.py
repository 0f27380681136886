"""Gaussian graphical models: each column's selection proposes edges, and the joint criterion keeps or drops them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.data.prepare import Prepared
from sparsegic.errors import InputError
from sparsegic.models.calibration import Calibration
from sparsegic.noise.law import NoiseLaw
from sparsegic.results.graph import Graph
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.stepwise import StepwiseSearch
from sparsegic.solvers import Pool
from sparsegic.solvers.precision import PrecisionFit, fit_precision

_PROPOSAL_RATE = 0.1  # for each column; the joint fit has more power than either end's regression


def select_edges(prepared: Prepared, rule: Calibrated, report: Callable[[str], None]) -> Graph:
    problem, features = prepared.problem, prepared.schema.features
    (pool := Pool(problem)).add(np.arange(len(problem.groups)))
    if (p := len(pool)) < 2:
        raise InputError("a graph needs at least two columns that vary")
    columns, lengths = problem.groups.columns[pool.units], np.sqrt(pool.gram.diagonal())
    pricing = Pricing(rule, replace(Dimensions.of(problem), n_units=p * (p - 1) // 2, exact_null=False))
    lenient = Pricing(Calibrated(_PROPOSAL_RATE), replace(pricing.dims, n_units=p))
    multipliers, law = dict[tuple[int, int], float](), NoiseLaw(problem)
    for slot in range(p):
        for other, factor in _neighbours(pool, slot, lenient, pricing, law, features.names_of).items():
            pair = min(slot, other), max(slot, other)
            multipliers[pair] = max(multipliers.get(pair, 1.0), factor)
        if (slot + 1) % 100 == 0:
            report(f"column {slot + 1} of {p}")
    proposed = np.array(sorted(multipliers), np.int64).reshape(-1, 2)
    factors = np.array([multipliers[pair] for pair in sorted(multipliers)])
    edges, fit, prices = _eliminate(pool.gram / lengths / lengths[:, None], proposed, factors, pricing)
    scale = problem.columns.factor[columns] * np.sqrt(problem.n) / lengths
    precision = np.zeros((features.count, features.count))
    precision[np.ix_(columns, columns)] = fit.precision * scale * scale[:, None]
    left_out = features.count - p
    return Graph(
        names=features.names_of(np.arange(features.count)),
        edges=columns[edges],
        precision=precision,
        rises=problem.n * fit.rises - prices,
        criterion=float(problem.n * (fit.misfit - 2 * np.log(scale).sum()) + prices.sum()),
        n=problem.n,
        error_rate=rule.alpha(pricing.dims),
        notes=prepared.notes
        + [f"Columns that do not vary have no edge, and a precision of 0: {left_out}."] * bool(left_out),
    )


def _neighbours(
    shared: Pool, slot: int, lenient: Pricing, strict: Pricing, law: NoiseLaw, names_of: Callable[[Ints], list[str]]
) -> dict[int, float]:
    """The slots that one column's regression selects, with the multipliers that the strict price needs."""
    pool = shared.explaining(slot)
    board = Scoreboard(pool, lenient.with_noise({int(pool.units[slot]): np.inf}, 1.0))
    StepwiseSearch(board).run()
    if (best := board.best).deviance <= 1e-8 * pool.problem.null.deviance:
        own, *others = names_of(pool.problem.groups.columns[pool.units[[slot, *best.model]]])
        raise InputError(f"column {own!r} is an exact linear function of {', '.join(map(repr, others))}; drop one")
    return Calibration(board, law).members(best, best.local(pool), strict)


def _eliminate(
    correlations: Floats, edges: Ints, factors: Floats, pricing: Pricing
) -> tuple[Ints, PrecisionFit, Floats]:
    """Drop the edges that do not pay. Those that share a column may pay once another has gone, so they take turns."""
    edges, factors, start = edges[factors < np.inf], factors[factors < np.inf], None
    while True:
        fit, degrees = fit_precision(correlations, edges, start), np.bincount(edges.ravel())
        prices = factors * [pricing.price(1, 0, degree - 1) for degree in degrees[edges].max(axis=1).tolist()]
        margins, kept, touched = pricing.dims.n * fit.rises - prices, np.ones(len(edges), bool), set[int]()
        for edge in np.argsort(margins)[: np.count_nonzero(margins < 0)].tolist():
            kept[edge] = not touched.isdisjoint(ends := edges[edge].tolist())
            touched.update(() if kept[edge] else ends)
        if kept.all():
            return edges, fit, prices
        edges, factors, start = edges[kept], factors[kept], fit.precision
