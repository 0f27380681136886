"""A selection that can be repeated on any subset of the rows, with no copy of X."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic._progress import Report, reporting
from sparsegic._threads import parallel_map
from sparsegic.api.select import select
from sparsegic.data.entries import Entries
from sparsegic.data.folds import deal_folds, settled_dependence
from sparsegic.data.prepare import Prepared, prepare
from sparsegic.data.vectors import row_vector, row_weights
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
    "strata",
    "transform",
    "min_expression",
)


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
        named = settled_dependence(options.get("dependence"), self.fit.dependence)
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
        return deal_folds(self.prepared, self.options["dependence"], count, rng)

    def map(self, title: str, task: Callable[[Bools], Result], subsets: Sequence[Bools]) -> list[Result]:
        with reporting(self.progress, title, len(subsets)) as report:

            def step(number: int) -> Result:
                result = task(subsets[number])
                report(f"{title}: {number + 1} of {len(subsets)}")
                return result

            return parallel_map(step, range(len(subsets)))
