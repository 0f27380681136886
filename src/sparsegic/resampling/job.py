"""A selection that can be repeated on any subset of the rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Ints
from sparsegic._progress import Report, reporting
from sparsegic._threads import parallel_map
from sparsegic.data.folds import deal_folds
from sparsegic.data.prepare import prepare
from sparsegic.data.sources import read_sources
from sparsegic.errors import require_known
from sparsegic.models.options import read_options
from sparsegic.resampling.inputs import Inputs
from sparsegic.resampling.validated import select_from
from sparsegic.results.selection import Selection

DATA_OPTIONS = [name for name in signature(prepare).parameters if name not in ("X", "y", "standardize")]
SEARCH_OPTIONS = list(signature(read_options).parameters)


def only(options: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}


class Job:
    def __init__(self, X: Any, y: Any, options: dict[str, Any], fit: Selection | None = None) -> None:
        """`options` are the keywords of `select`, and `fit` is its result if that is known."""
        require_known(options, [*DATA_OPTIONS, *SEARCH_OPTIONS, "progress"])
        self.progress: bool | Report = options.get("progress", False)
        checked = read_options(**only(options, SEARCH_OPTIONS))
        self.inputs = Inputs(X, y, only(options, DATA_OPTIONS))
        self.fit = fit or select_from(self.inputs, checked)
        self.options = replace(
            checked, dependence=read_sources(checked.dependence, self.inputs.prepared).settled(self.fit.dependence)
        )

    def select(self, rows: Bools) -> Selection:
        return select_from(self.inputs.on_rows(rows), self.options)

    def folds(self, count: int, rng: np.random.Generator) -> Ints:
        return deal_folds(self.inputs.prepared, self.options.dependence, count, rng)

    def map[Result](self, title: str, task: Callable[[Bools], Result], subsets: Sequence[Bools]) -> list[Result]:
        with reporting(self.progress, title, len(subsets)) as report:

            def step(number: int) -> Result:
                result = task(subsets[number])
                report(f"{title}: {number + 1} of {len(subsets)}")
                return result

            return parallel_map(step, range(len(subsets)))
