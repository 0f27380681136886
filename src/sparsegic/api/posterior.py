"""`posterior`: how sure each variable is."""

from dataclasses import replace
from inspect import signature
from typing import Any

from sparsegic._progress import reporting
from sparsegic._threads import own_threads
from sparsegic.api.select import select
from sparsegic.data.options import whole_number
from sparsegic.data.prepare import prepare
from sparsegic.errors import require_known
from sparsegic.models.options import read_options
from sparsegic.resampling.job import DATA_OPTIONS, only
from sparsegic.results.posterior import Posterior
from sparsegic.weighing.weigh import weigh_models

_SEARCH_OPTIONS = ("smooth", "interactions", "dependence", "n_candidates")
_OPTIONS = (*DATA_OPTIONS, *_SEARCH_OPTIONS, "progress")


@own_threads()
def posterior(X: Any, y: Any, *, seed: int = 0, **options: Any) -> Posterior:
    """Weigh all models: each variable's probability, credible sets, discoveries, and the mean prediction.

    Args:
        X: A table, in any storage that `select` takes.
        y: One response of any family, or class labels.
        seed: Of the sampler. The same seed gives the same result.
        options: Those of `select` that describe the data, and `smooth`, `interactions`, `dependence`,
            `n_candidates` and `progress`.
    """
    require_known(options, _OPTIONS)
    checked, seed = read_options(**only(options, _SEARCH_OPTIONS)), whole_number(seed, "seed", 0)
    with reporting(options.get("progress", False), "weighing") as report:
        return weigh_models(prepare(X, y, **only(options, DATA_OPTIONS)), replace(checked, report=report), seed)


def select_and_weigh(X: Any, y: Any, seed: int, options: dict[str, Any]) -> Posterior:
    """The posterior, whose `selection` is that of all the `options` of `select`."""
    defaults = signature(select).parameters
    others = {name: value for name, value in options.items() if name not in _OPTIONS}
    plain = all(
        type(value) is type(defaults[name].default) and value == defaults[name].default
        for name, value in others.items()
    )
    fit = None if plain else select(X, y, **options)
    post = posterior(X, y, seed=seed, **only(options, _OPTIONS))
    return post if fit is None else replace(post, selection=replace(fit, averaging=post.selection.averaging))
