"""Models whose units are sets of columns."""

from collections.abc import Callable, Iterator

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria import Calibrated, Criterion, Dimensions, Pricing
from sparsegic.data.prepare import Prepared
from sparsegic.dependence import Allowance
from sparsegic.dependence.batches import rival_directions
from sparsegic.errors import option
from sparsegic.models.assemble import Assembler
from sparsegic.models.base import UNFINISHED_FIT, Staged, Steps
from sparsegic.models.calibration import Calibration, first_prices
from sparsegic.models.options import Options
from sparsegic.models.working import compression_note, working_problem
from sparsegic.noise.law import NoiseLaw
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection
from sparsegic.screening import Request
from sparsegic.search.base import Search
from sparsegic.search.default import DefaultSearch
from sparsegic.search.exhaustive import ExhaustiveSearch
from sparsegic.search.explorer import Explorer
from sparsegic.search.leftover import signal_remains
from sparsegic.search.refill import Refill
from sparsegic.search.rivals import neutral_pricing
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.thresholded import PathSearch
from sparsegic.solvers import Pool, Problem, refit
from sparsegic.solvers.nuisance import fit_family

_WEAK_EFFECTS = (
    "Taken together, the unselected columns are still clearly associated with the response. There may be many weak "
    "effects, none strong enough to select; the posterior weighs them, and predicts from all."
)
_BATCHES = (
    "The first {} of X explain{} the response as well as the selected columns do. Those may only stand in for "
    "something that many columns share, such as a hidden batch; if you know it, pass it among the {}."
)
_AHEAD = 3
_UNFINISHED_FAMILY = "The family's own parameter was still moving when its estimate reached the limit of steps."


class PoolSteps(Steps):
    """A search among a pool's units, with the noise law's prices and the family's own parameter."""

    def __init__(
        self,
        pool: Pool,
        pricing: Pricing,
        make_search: Callable[[Scoreboard], Search],
        allowances: tuple[Allowance, ...] = (),
    ) -> None:
        self.board = board = Scoreboard(pool, first_prices(pricing, pool.problem))
        self.is_trivial = len(pool.seen) == 0 or pricing.dims.exact_null
        self.searcher = None if self.is_trivial else make_search(board)
        judged = pricing.criterion.is_open and pool.problem.loss.has_rows
        self.calibration = Calibration(board, NoiseLaw(pool.problem, allowances)) if judged else None
        self.limits = []
        self._family_fitted_to = [board.best.model]

    def resume(self, units: Ints, rule: Criterion) -> None:
        """Start from the model and the prices that a search among fewer units ended with."""
        board = self.board
        board.fit(tuple(np.flatnonzero(np.isin(board.pool.units, units)).tolist()))
        if self.calibration is not None and isinstance(rule, Calibrated):
            board.reprice(board.pricing.with_noise(rule.multipliers or {}, rule.dispersion))

    def search(self) -> None:
        if self.searcher is not None:
            self.searcher.run()

    def reprice(self) -> bool:
        return not self.is_trivial and (self._refit_family() or bool(self.calibration and self.calibration.reprice()))

    def widen(self) -> bool:
        return self.searcher is not None and self.searcher.widen()

    def progress(self) -> str:
        return f"{len(self.board.best.model)} selected from a pool of {len(self.board.pool)}"

    @property
    def units(self) -> Ints:
        return self.board.pool.units[self.board.best.slots]

    def all_limits(self) -> list[str]:
        unfinished = [] if self.board.best.converged else [UNFINISHED_FIT]
        return [*self.limits, *(self.searcher.limits if self.searcher else []), *unfinished]

    def _refit_family(self) -> bool:
        """Return whether the loss changed. Winners that take turns are each given a second estimate, and no more."""
        board, best, earlier = self.board, self.board.best, self._family_fitted_to
        before = board.pool.problem
        if not before.loss.family.own_parameters() or best.model == earlier[-1] or earlier.count(best.model) > 1:
            return False
        earlier.append(best.model)
        problem, converged = fit_family(before, board.pool.block[best.rows], np.hstack([best.fixed_coef, best.coef]))
        self.limits = [] if converged else [_UNFINISHED_FAMILY]
        if problem.null.deviance == before.null.deviance:  # a parameter that does not shape the loss
            board.pool.problem = problem
            return False
        board.restart(problem)
        return True


class ColumnSteps(PoolSteps):
    """The search that the options name, over all of X."""

    def __init__(
        self, problem: Problem, options: Options, seeds: Ints | None = None, allowances: tuple[Allowance, ...] = ()
    ) -> None:
        """`seeds` are the units to start the pool with."""
        self.refill: Refill | None = None

        def make_search(board: Scoreboard) -> Search:
            self.refill, first = Refill(board), seeds
            if options.search == "path":
                return PathSearch(board, options.penalty, options.lambdas, options.threshold)
            if options.search == "exhaustive":
                return ExhaustiveSearch(board)
            if first is None and options.screen is not None:
                first = options.screen(Request(problem, neutral_pricing(board.pricing), self.refill.size)).units
            return DefaultSearch(board, self.refill, first)

        pricing = Pricing(options.rule, Dimensions.of(problem, options.n_candidates), options.max_size)
        super().__init__(Pool(problem), pricing, make_search, allowances)

    def finish(self) -> None:
        """Bring the best model of each size, and the chosen one's substitutes and near misses, onto the board."""
        if self.searcher is not None and self.refill is not None:
            self.searcher.finish()
            if self.refill.totals is None and not self.board.pool.seen.all():
                self.refill.start(None)


class Columns(Staged):
    """Variables or groups of a table, or the entries or rows of matrix samples. Several responses share them."""

    def __init__(self, prepared: Prepared, options: Options, structure: str, seeds: Ints | None = None) -> None:
        self.options, self.structure, problem = options, structure, prepared.problem
        self._original = problem if len(problem.loss.y) > 1 else None
        self.working = problem if self._original is None else working_problem(problem, options.rule.paper_scale)
        self.steps = ColumnSteps(self.working, options, seeds, prepared.allowances)
        super().__init__(prepared)

    def stages(self) -> Iterator[Steps]:
        yield self.steps

    @property
    def pricing(self) -> Pricing:
        return self.steps.board.pricing

    def pool_units(self) -> Ints:
        return self.steps.board.pool.units

    def winner(self) -> Candidate:
        return self._assembler().plain(self.steps.board.best)

    def ahead(self) -> Candidate:
        board = self.steps.board
        if len(board.pool) == 0 or self.steps.is_trivial:
            return self.winner()
        grown = Explorer(*board.expanded(board.best)).ahead(_AHEAD)
        return self._assembler().plain(refit(board.pool, grown, board.best))

    def residuals(self) -> Floats:
        if self._original is not None:
            return super().residuals()
        return self.steps.board.best.local(self.steps.board.pool).pearson

    def result(self) -> Selection:
        steps, board = self.steps, self.steps.board
        steps.finish()
        findings = [_WEAK_EFFECTS] if steps.refill and signal_remains(board, steps.refill.totals) else []
        penalty = board.value(board.best) - board.pricing.misfit(board.best.deviance)
        if count := rival_directions(board.pool.problem, board.pool.block[board.best.rows], penalty):
            words = ("principal direction", "s") if count == 1 else (f"{count} principal directions", "")
            findings.append(_BATCHES.format(*words, option("covariates")))
        model, candidates, near_misses, averaging = self._assembler().assemble()
        return Selection(
            model=model,
            candidates=candidates,
            near_misses=near_misses,
            schema=self.prepared.schema.with_family(board.pool.problem.loss.family),
            pricing=board.pricing,
            structure=self.structure,
            search=self.options.search,
            findings=findings + compression_note(self.prepared.problem, self.working),
            limits=self.limits + steps.all_limits(),
            averaging=averaging,
        )

    def _assembler(self) -> Assembler:
        return Assembler(self.steps.board, self.prepared.schema, self._original)
