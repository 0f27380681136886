"""What the outer loop asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria import Pricing
from sparsegic.data.prepare import Prepared
from sparsegic.losses import Likelihood
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection

UNFINISHED_FIT = "The fit of the chosen model reached its limit of steps before it had converged."


class Steps(ABC):
    """The three steps that `engine.loop.settle` takes in turn."""

    limits: list[str]
    """For each limit that cut the work short, a sentence that says so."""

    @abstractmethod
    def search(self) -> None:
        """Find the best model at the present prices, starting from what is known."""

    @abstractmethod
    def reprice(self) -> bool:
        """Estimate the noise from the best model, and set the prices by it. Return whether to search again."""

    def widen(self) -> bool:
        """Look for candidates beyond those at hand. Return whether to search again."""
        return False

    @abstractmethod
    def progress(self) -> str: ...


class Model(Steps):
    """One structure, fitted to prepared data."""

    prepared: Prepared

    @property
    @abstractmethod
    def pricing(self) -> Pricing: ...

    @abstractmethod
    def winner(self) -> Candidate:
        """The best model so far, without the evidence for it."""

    def ahead(self) -> Candidate:
        """That model with the next few units, which have not paid their prices. By default there are none."""
        return self.winner()

    def residuals(self) -> Floats:
        """The winner's Pearson residuals."""
        return residuals_of(self.prepared, self.winner())

    def pool_units(self) -> Ints | None:
        """The units at hand, from which a search on the same columns can start."""
        return None

    @abstractmethod
    def result(self) -> Selection:
        """Assemble the result, once the loop has ended."""


class Staged(Model):
    """A model that is found by a series of searches among columns, each set up from those before it."""

    def __init__(self, prepared: Prepared) -> None:
        self.prepared, self.limits = prepared, []
        self._stages = self.stages()
        self._stage = next(self._stages, None)

    @abstractmethod
    def stages(self) -> Iterator[Steps]:
        """Each is settled before the next is asked for."""

    def search(self) -> None:
        if self._stage is not None:
            self._stage.search()

    def reprice(self) -> bool:
        return self._stage is not None and self._stage.reprice()

    def widen(self) -> bool:
        if self._stage is not None and not self._stage.widen():
            self._stage = next(self._stages, None)
        return self._stage is not None

    def progress(self) -> str:
        return "done" if self._stage is None else self._stage.progress()


def residuals_of(prepared: Prepared, model: Candidate, family: Likelihood | None = None) -> Floats:
    """A model's Pearson residuals on the rows in use, whatever rows it was fitted to."""
    problem = prepared.problem
    own, design = model.columns < problem.columns.n_columns, problem.columns.design
    eta = model.coef[:, own] @ design.read(model.columns[own]) + model.intercept[:, None]
    if problem.covariates is not None:
        eta += model.coef[:, ~own] @ problem.covariates.design.read(np.arange(problem.covariates.n_columns))
    if model.factors is not None:
        eta += design.combine(np.arange(problem.columns.n_columns), model.factors.dense().reshape(1, -1))
    loss = problem.loss if family is None else problem.loss.with_family(family)
    return loss.at(loss.from_user(eta)).pearson
