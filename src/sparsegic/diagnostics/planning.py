"""What could be found on this X: plant signals in it, and count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from sparsegic._arrays import Floats, Ints
from sparsegic._threads import own_threads
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.data.options import whole_number
from sparsegic.diagnostics.findings import Basis, Explained, Finding
from sparsegic.diagnostics.inputs import prepare_table
from sparsegic.engine.loop import settle
from sparsegic.errors import InputError, unknown
from sparsegic.losses import FAMILIES, bind
from sparsegic.models.columns import ColumnSteps
from sparsegic.models.options import Options
from sparsegic.screening import SCREENERS, Request, screener
from sparsegic.simulation import draw_response
from sparsegic.solvers import Problem

PLANNED = ("gaussian", "binomial", "poisson")
_POWER = 0.8


@dataclass(frozen=True, repr=False)
class Plan(Explained):
    n_signals: int
    effect: float
    runs: int
    kept: int
    screeners: dict[str, float]
    """The share of runs in which each screener kept all the planted variables."""
    exact: float
    """The share in which `select` returned exactly them."""
    found: float
    """The share of planted variables that it found."""
    false: float
    """Its false selections a run."""
    rows_needed: int | None
    """For `select` to find them all in 80% of runs, on rows like these. None if duplicated columns rule that out."""

    def findings(self) -> list[Finding]:
        rates = ", ".join(f"{name} {share:.0%}" for name, share in self.screeners.items())
        needed = "no number of rows would do, as some columns are near duplicates"
        if self.rows_needed is not None:
            needed = f"a normal approximation suggests about {self.rows_needed:,} rows like these"
        texts = [
            f"In {self.runs} runs, {self.n_signals} of the columns, at random, had a standardized effect of "
            f"{self.effect:g}. "
            f"select found {self.found:.0%} of them with {self.false:.2g} false selections a run, and "
            f"exactly them in {self.exact:.0%} of runs.",
            *([f"All of them were among the top {self.kept} in this share of runs: {rates}."] if rates else []),
            f"For select to find them all in {_POWER:.0%} of runs, {needed}.",
        ]
        return [(Basis.ESTIMATED, text) for text in texts]


@own_threads()
def plan(
    X: Any,
    n_signals: int,
    effect: float,
    *,
    family: str = "gaussian",
    methods: Sequence[str] = tuple(SCREENERS),
    size: int | None = None,
    runs: int = 50,
    keep: Any = None,
    seed: int = 0,
) -> Plan:
    """Plant effects of random sign on random columns of X, simulate a response, screen and select.

    Args:
        effect: The change of the linear predictor for one standard deviation of a column. Gaussian noise has
            standard deviation one.
        size: How many columns the screeners keep; by default n / log n.
    """
    if family not in PLANNED:
        raise unknown("family to plan for", family, PLANNED)
    base, screeners = prepare_table(X, keep=keep).problem, {name: screener(name) for name in methods}
    n_signals, runs = whole_number(n_signals, "n_signals", 1), whole_number(runs, "runs", 1)
    if n_signals > min(len(base.groups), base.n / 2 - 1) or not 0 < effect < np.inf:
        raise InputError("the effect must be positive, and the signals fewer than the columns and than half the rows")
    size = min(whole_number(size or max(int(base.n / np.log(base.n)), n_signals), "size", 1), len(base.groups))
    rng, kept, selected, strengths = np.random.default_rng(seed), [], [], []
    for _ in range(runs):
        planted = rng.choice(len(base.groups), n_signals, replace=False)
        block = base.columns.gather(base.groups.columns[planted])
        eta = effect * rng.choice([-1.0, 1.0], (1, n_signals)) @ block
        loss = bind(
            FAMILIES[family],
            draw_response(rng, eta, family),
            base.loss.precision,
            base.loss.frequency,
            base.loss.offset,
        )
        problem = Problem(base.columns, base.groups, loss, base.kept)
        request = Request(problem, Pricing(Calibrated(), Dimensions.of(problem)), size)
        kept.append([np.isin(planted, run(request).units).all() for run in screeners.values()])
        chosen = settle(ColumnSteps(problem, Options())).units
        selected.append((np.isin(planted, chosen).sum(), np.isin(chosen, planted, invert=True).sum()))
        strengths.append(_strengths(problem, block, planted, eta, effect))
    found, false = np.array(selected).T
    rates = dict(zip(screeners, np.mean(kept, axis=0).tolist(), strict=True))
    exact = float(np.mean((found == n_signals) & (false == 0)))
    needed = _rows_needed(np.array(strengths), request.pricing.dims)
    return Plan(
        n_signals, effect, runs, size, rates, exact, float(found.mean() / n_signals), float(false.mean()), needed
    )


def _strengths(problem: Problem, block: Floats, planted: Ints, eta: Floats, effect: float) -> Floats:
    """For each planted column, what a row adds to its expected gain, and to its lead over its closest rival."""
    curvature = problem.loss.at(eta + problem.fit_fixed(eta, problem.null_coef) @ problem.fixed).curvature
    model = np.vstack([problem.fixed, block])
    own = effect**2 / np.linalg.pinv(model * curvature @ model.T / problem.n).diagonal()[len(problem.fixed) :]
    correlations = np.abs(problem.columns.cross(problem.groups.columns, block)) / problem.n
    correlations[np.arange(len(planted)), planted] = 0.0
    return np.array([own, own * np.maximum(1 - correlations.max(axis=1), 0) / 2])


def _rows_needed(strengths: Floats, dims: Dimensions) -> int | None:
    count = strengths.shape[2]
    for n in sorted({int(float(f"{n:.2g}")) for n in np.geomspace(2 * (count + dims.n_fixed) + 2, 1e8, 400)}):
        price = Calibrated().price(replace(dims, sample=dims.sample.resized(n)), 1, count - 1, count - 1)
        price = (n - count - dims.n_fixed) * np.expm1(price / n) if Calibrated().is_logarithmic(dims) else price
        chances = ndtr(np.sqrt(n * strengths[:, 0]) - np.sqrt(price)) * ndtr(np.sqrt(n * strengths[:, 1]))
        if chances.prod(axis=1).mean() >= _POWER:
            return n
    return None
