"""A selection that can be repeated on any subset of the rows, with no copy of X."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic._progress import Report, reporting
from sparsegic._threads import parallel_map
from sparsegic.api.select import select
from sparsegic.data.entries import Entries
from sparsegic.data.prepare import Prepared, prepare
from sparsegic.data.vectors import cluster_labels, row_vector, row_weights
from sparsegic.errors import InputError
from sparsegic.results.selection import Selection

Result = TypeVar("Result")

_DATA_OPTIONS = (
    "family",
    "groups",
    "keep",
    "covariates",
    "sample_weight",
    "frequency",
    "offset",
    "transform",
    "min_expression",
)
_HALVING_BLOCKS = 4  # few, so that the halves of a time series touch in few places


def data_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those options of `select` that describe the data, and not the search."""
    return {name: options[name] for name in _DATA_OPTIONS if name in options}


class Job:
    """Gap filling and the expression filter never see y, and are done once. All that sees y is redone."""

    def __init__(self, X: Any, y: Any, options: dict[str, Any], fit: Selection | None = None) -> None:
        self.progress: bool | Report = options.pop("progress", False)
        self.prepared = prepare(X, y, **data_options(options))
        self.X, self.y = X if isinstance(X, Entries) else self.prepared.encoded, y
        self.weights = row_weights(
            options.get("sample_weight"), "sample_weight", len(self.prepared.used), ~self.prepared.used
        )
        self.fit = fit or select(self.X, y, **options)
        # Every part is treated as the whole was, whatever its own tests would say.
        named = self.fit.dependence if _is_word(options.get("dependence", "auto")) else options["dependence"]
        self.options: dict[str, Any] = options | {"family": self.fit.schema.response.family, "dependence": named}

    def select(self, rows: Bools, **changes: Any) -> Selection:
        changes["sample_weight"] = self.weights * rows
        return select(self.X, self.y, **self.options | changes)

    def prepare(self, rows: Bools) -> Prepared:
        data = data_options(self.options)
        data["sample_weight"] = self.weights * rows
        return prepare(self.X, self.y, **data)

    def predict(self, fit: Selection, averaged: bool) -> Floats:
        """Means for all rows."""
        offset = row_vector(self.options.get("offset"), "offset", len(self.weights), 0.0, ~self.prepared.used)
        return fit.predict(
            self.X, covariates=self.options.get("covariates"), offset=offset, kind="mean", averaged=averaged
        )

    def folds(self, count: int, rng: np.random.Generator) -> Ints:
        """A fold number for each row, or −1 where it is unused.

        Clusters stay whole, time stays in blocks, and otherwise classes are spread evenly.
        """
        used, loss = self.prepared.used, self.prepared.problem.loss
        n, strata = len(loss.weights), None
        if self.fit.dependence == "clusters":
            labels: Array = cluster_labels(self.options["dependence"], used)
            blocks = np.unique(labels, return_inverse=True)[1]
        elif self.fit.dependence == "time":
            blocks = (np.arange(n) + rng.integers(n)) % n * (count if count > 2 else _HALVING_BLOCKS) // n
        else:
            blocks, strata = np.arange(n), loss.y[0] if self.fit.classes is not None else None
        if blocks.max() + 1 < count:
            raise InputError(f"{blocks.max() + 1} rows or clusters cannot be dealt into {count} parts")
        order = rng.permutation(blocks.max() + 1)
        order = order if strata is None else order[np.argsort(strata[order], kind="stable")]
        folds = np.full(len(used), -1)
        folds[used] = (order.argsort() % count)[blocks]
        return folds

    def map(self, title: str, task: Callable[[Bools], Result], subsets: Sequence[Bools]) -> list[Result]:
        with reporting(self.progress, title, len(subsets)) as report:

            def step(number: int) -> Result:
                result = task(subsets[number])
                report(f"{title}: {number + 1} of {len(subsets)}")
                return result

            return parallel_map(step, range(len(subsets)))


def _is_word(dependence: Any) -> bool:
    return dependence is None or isinstance(dependence, str)
