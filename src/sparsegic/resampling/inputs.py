"""The data of one call, encoded once, so that any subset of the rows can be fitted with no copy of X."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats
from sparsegic._threads import parallel_map
from sparsegic.data.entries import Entries
from sparsegic.data.folds import deal_folds
from sparsegic.data.labels import aligned
from sparsegic.data.prepare import prepare
from sparsegic.data.summary.ld import LD
from sparsegic.data.vectors import row_weights
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection


class Inputs:
    """Encoding, gap filling and the expression filter learn nothing from y, and are done once. The rest is redone."""

    def __init__(self, X: Any, y: Any, options: dict[str, Any]) -> None:
        """`options` are those of `prepare`."""
        self.prepared = prepared = prepare(X, y, **options)
        self.X, self.y = X if isinstance(X, Entries | LD) else prepared.encoded, y
        settled: dict[str, Any] = {"covariates": prepared.encoded_covariates, "family": prepared.schema.response.family}
        self.options = options | settled

    def on_rows(self, rows: Bools) -> Inputs:
        weights = aligned(self.options.get("sample_weight"), self.prepared.encoded.labels, "sample_weight")
        weights = row_weights(weights, "sample_weight", len(rows), ~self.prepared.used)
        return Inputs(self.X, self.y, self.options | {"sample_weight": weights * rows})

    def link(self, fit: Selection, model: Candidate) -> Floats:
        """A model's linear predictors without the offset: a row each, and a column for each row in use."""
        eta = replace(fit, model=model).predict(self.X, covariates=self.options["covariates"], offset=0, kind="link")
        return np.atleast_2d(eta.T)[:, self.prepared.used]

    def means(self, fit: Selection, model: Candidate) -> Floats:
        """Its predictions for the rows in use."""
        return fit.schema.response.decode(self.link(fit, model) + self.prepared.problem.loss.offset, labels=False)

    def across_folds[Result](
        self, dependence: Any, count: int, seed: int, task: Callable[[Inputs, Bools], Result]
    ) -> list[Result]:
        """Cross-validation: hand `task` each fold's training data, and which of the rows in use are held out."""
        folds, used = deal_folds(self.prepared, dependence, count, np.random.default_rng(seed)), self.prepared.used
        return parallel_map(lambda fold: task(self.on_rows(folds != fold), folds[used] == fold), range(count))
