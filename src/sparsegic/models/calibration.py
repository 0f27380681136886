"""Sets the default criterion's prices from the noise law.

A unit must pay its price twice: with its gain, and with its evidence. Where the evidence falls short, the price is
multiplied by the gain over the evidence. All other prices stay as they are, so that close rivals compete by fit alone.
"""

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
from sparsegic._linalg import unit_length
from sparsegic._threads import split
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.losses import Local
from sparsegic.noise.law import NoiseLaw
from sparsegic.noise.scales import dispersion
from sparsegic.noise.scores import Scorer, Scores, scores_against
from sparsegic.search.scoreboard import Scoreboard, moved
from sparsegic.solvers import Fit, Problem
from sparsegic.solvers.geometry import geometry
from sparsegic.solvers.refit import Model

_SETTLED = 0.03  # a smaller relative change of the dispersion calls for no new search
_FREE_ROUNDS = 4  # after which prices may only rise
_BLOCK_VALUES = 500_000  # units are judged in blocks of about this many values
_JOINT_SHARE = 0.75  # of their prices, that units must show together; the score of several falls short of their gain
_TELLING = 0.5  # the share of its price that a gain must reach to be compared with its evidence


def first_prices(pricing: Pricing, problem: Problem) -> Pricing:
    if not pricing.criterion.is_open:
        return pricing
    return pricing.with_noise({}, dispersion(problem, problem.null, problem.null.deviance))


def multiplier(gain: float, evidence: float, price: float) -> float:
    if evidence >= min(price, gain):
        return 1.0
    return gain / evidence if evidence > 1e-3 * gain else np.inf


class Alternation:
    """Prices follow the winner, and the winner follows the prices. Once a winner returns, prices may only rise."""

    def __init__(self) -> None:
        self.rising = False
        self._winners: list[object] = []

    def is_new(self, winner: object) -> bool:
        """Record a winner, and say whether it differs from the last."""
        if self._winners and self._winners[-1] == winner:
            return False
        self.rising = self.rising or winner in self._winners or len(self._winners) > _FREE_ROUNDS
        self._winners.append(winner)
        return True

    def allowed(self, old: float, new: float) -> float:
        return max(old, new) if self.rising else new


class Calibration:
    """Prices for the units of a pool."""

    def __init__(self, board: Scoreboard, law: NoiseLaw) -> None:
        self.board, self.pool, self.law = board, board.pool, law
        self._alternation, self._pool_size = Alternation(), 0
        self._judged_against: dict[int, Model] = {}

    def reprice(self) -> bool:
        """Return whether the prices, or the winner, changed enough to search again."""
        board, pool, fit, before = self.board, self.pool, self.board.best, self.board.pricing.criterion
        assert isinstance(before, Calibrated)
        if len(pool) > self._pool_size:
            self._alternation, self._pool_size = Alternation(), len(pool)
        if not self._alternation.is_new((fit.model, pool.problem.loss.family)):
            return False
        multipliers, local = dict(before.multipliers or {}), fit.local(pool)
        scale = self._alternation.allowed(before.dispersion, dispersion(pool.problem, local, fit.deviance))
        if scale != before.dispersion:
            board.reprice(board.pricing.with_noise(multipliers, scale))
        if fit.deviance > pool.problem.floor:
            factors = self.members(fit, local, board.pricing)
            trusted = tuple(slot for slot in fit.model if factors[slot] == 1)
            if multipliers or trusted != fit.model:  # where one unit fails, many that could take its place will
                factors |= self._outsiders(board.fit(trusted, fit), fit)
            for slot, factor in factors.items():
                unit = int(pool.units[slot])
                multipliers[unit] = self._alternation.allowed(multipliers.get(unit, 1.0), float(factor))
        multipliers = {unit: factor for unit, factor in multipliers.items() if factor > 1}
        if changed := multipliers != before.multipliers:
            board.reprice(board.pricing.with_noise(multipliers, scale))
        return changed or board.best is not fit or abs(scale / before.dispersion - 1) > _SETTLED

    def members(self, fit: Fit, local: Local, pricing: Pricing) -> dict[int, float]:
        """The multiplier of each of a model's slots, judged against the model without it."""
        board, law, factors = self.board, self.law, dict.fromkeys(fit.model, 1.0)
        prices = self._last_prices(fit, pricing)
        doubtful, evidence = self._cautious_evidence(fit, local) < prices, np.zeros(len(prices))
        for k in np.flatnonzero(doubtful).tolist():
            slot, others = fit.model[k], moved(fit.model, drop=fit.model[k])
            without = board.fit(others, fit)
            (evidence[k],) = law.evidence(self._scores(without, fit.slots[[k]]), prices[[k]], local.pearson)
            gain, self._judged_against[slot] = pricing.misfit(without.deviance) - pricing.misfit(fit.deviance), others
            factors[slot] = multiplier(gain, evidence[k], prices[k])
        passed = doubtful & (evidence >= prices)
        if doubtful.sum() > 1 and passed.any() and pricing.logarithmic:
            factors |= self._together(fit, fit.slots[~doubtful], fit.slots[passed], prices[passed], pricing)
        return factors

    def _last_prices(self, fit: Fit, pricing: Pricing) -> Floats:
        """What each of a model's units adds to its penalty, before any multiplier."""
        units, sizes = self.pool.units[fit.slots], self.pool.paid_sizes(fit.slots)
        if len(self.pool.parents):
            return pricing.prices_beside(units, sizes, units, len(fit.rows) - 1)
        plain, listed = pricing.with_noise({}, 1.0), sizes.tolist()

        def penalty(own: list[int]) -> float:
            return plain.penalty(range(len(own)), own)

        added = {
            size: penalty(listed) - penalty(listed[: listed.index(size)] + listed[listed.index(size) + 1 :])
            for size in set(listed)
        }
        return np.array([added[size] for size in listed])

    def _together(self, fit: Fit, sure: Ints, slots: Ints, prices: Floats, pricing: Pricing) -> dict[int, float]:
        """Chance units can absorb the noise that should price each other, so they must also pass from below.

        Those that pass given the `sure` ones become sure in turn. The rest are judged as one.
        """
        while len(slots):
            trusted = self.board.fit(tuple(np.sort(sure).tolist()), fit)
            if not (passing := self.law.evidence(self._scores(trusted, slots), prices) >= prices).any():
                (evidence,) = self.law.evidence(
                    self._scores(trusted, slots, as_one=True), _JOINT_SHARE * prices.sum(keepdims=True)
                )
                whole = self.board.fit(tuple(np.sort(np.r_[sure, slots]).tolist()), fit)
                gain = max(pricing.misfit(trusted.deviance) - pricing.misfit(whole.deviance), prices.sum())
                return dict.fromkeys(slots.tolist(), multiplier(gain, evidence, _JOINT_SHARE * prices.sum()))
            sure, slots, prices = np.r_[sure, slots[passing]], slots[~passing], prices[~passing]
        return {}

    def _cautious_evidence(self, fit: Fit, local: Local) -> Floats:
        """For all of a model's units at once, with no refit. Most real effects pass on this alone."""
        evidence = np.zeros(len(fit.model))
        if fit.model and not self.law.allowances:
            root = local.root
            space = geometry(self.pool, fit, fit.slots[:0], root, local.pearson)
            unhidden = _hidden_noise(space.basis, self.law.copies)
            for part in split(len(evidence), max(_BLOCK_VALUES // len(root), 1)):
                sides = self._sides_without(fit, local, space.members[part] @ space.basis, space.effects[part])
                evidence[part] = self.law.cautious_evidence(*sides, unhidden)
        return evidence

    def _sides_without(self, fit: Fit, local: Local, directions: Floats, effects: Floats) -> tuple[Floats, Floats]:
        """Each direction, and the residuals that return when its effect is taken out of the fit."""
        problem = self.pool.problem
        if problem.loss.family.quadratic or problem.sample.scale == "known":  # linear, or bounded
            returned = np.linalg.norm(effects, axis=1, keepdims=True) * directions
            return directions, unit_length(effects) @ local.pearson + returned
        # Under a log link, residuals and weights change by far more than a linear step says, so the loss is asked.
        eta, columns, residuals = fit.predictor(self.pool), directions / local.root, np.empty(directions.shape)
        for column, effect, residual in zip(columns, effects, residuals, strict=True):
            without = problem.loss.at(eta - effect * column)
            shares = without.curvature / (without.curvature.sum() + 1e-300)  # by which the intercept would adjust both
            column -= column @ shares
            residual[:] = without.residual[0] - without.residual.sum() * shares
        return columns, residuals

    def _outsiders(self, trusted: Fit, winner: Fit) -> dict[int, float]:
        """The multipliers of the other slots that would pay an unraised price, given the units that have passed."""
        pool, law, factors = self.pool, self.law, dict[int, float]()
        # A row far out can gain much with a bounded score, so a unit may also gain by fitting what the failed ones did.
        fitted = winner.predictor(pool) - trusted.predictor(pool)
        unearned = self.board.pricing.misfit(trusted.deviance) - self.board.pricing.misfit(winner.deviance)
        done = {*winner.model, *(slot for slot, model in self._judged_against.items() if model == trusted.model)}
        slots = np.array([slot for slot in range(len(pool)) if slot not in done], np.int64)
        scorer = Scorer(local := trusted.local(pool), pool.model_rows(trusted.rows))
        fitted = unit_length(fitted * local.root)
        all_prices = self.board.pricing.prices_beside(
            pool.units, pool.sizes, pool.units[trusted.slots], len(trusted.rows)
        )
        # Most single columns are ruled out without their whole scores.
        firsts = pool.block if len(pool.block) == len(pool) else pool.block[pool.starts[:-1]]
        rough = np.maximum(law.gains(scorer.misfits(firsts)), unearned * scorer.likeness(firsts, fitted).mean(axis=1))
        telling = slots[((pool.sizes > 1) | (rough > _TELLING * all_prices))[slots]]
        for part in split(len(telling), max(int(_BLOCK_VALUES * len(pool) / max(pool.block.size, 1)), 1)):
            own, prices = telling[part], all_prices[telling[part]]
            scores = scorer.scores(pool.block[pool.rows_of(own)], starts_of(pool.sizes[own]))
            gains = np.maximum(
                law.gains(scores.misfits), unearned * np.mean((scores.directions @ fitted.T) ** 2, axis=1)
            )
            shown = np.flatnonzero(gains > _TELLING * prices)
            # One that does not pay alone might beside others. It is marked only if its evidence is far below its gain.
            needed = np.where(gains > prices, prices, _TELLING * gains)[shown]
            evidence = law.evidence(scores.take(shown), needed)
            raised = map(multiplier, gains[shown], evidence, needed, strict=True)
            factors |= zip(own[shown].tolist(), raised, strict=True)
        self._judged_against |= dict.fromkeys(slots.tolist(), trusted.model)
        return factors

    def _scores(self, fit: Fit, slots: Ints, as_one: bool = False) -> Scores:
        pool = self.pool
        block, starts = pool.block[pool.rows_of(slots)], starts_of(pool.sizes[slots])
        return scores_against(fit.local(pool), pool.model_rows(fit.rows), block, starts[[0, -1]] if as_one else starts)


def _hidden_noise(basis: Floats, copies: Floats) -> Floats:
    """Factors that restore the residuals of the rows that the model fits most closely."""
    free = np.maximum(1 - np.einsum("ij,ij->j", basis, basis) / copies, 0.02)
    return np.maximum(np.average(free, weights=copies) / free, 1.0)
