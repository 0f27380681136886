"""`select_each`: many traits, each with a selection of its own."""

from dataclasses import replace
from typing import Any

from sparsegic._progress import reporting
from sparsegic._threads import own_threads
from sparsegic.criteria import CV, Calibrated
from sparsegic.data.options import whole_number
from sparsegic.data.sources import read_sources
from sparsegic.data.traits import Traits
from sparsegic.data.windows import Windows
from sparsegic.engine.each import select_traits
from sparsegic.errors import InputError, option, require_known
from sparsegic.models.options import Options, read_options
from sparsegic.resampling.job import DATA_OPTIONS, SEARCH_OPTIONS, only
from sparsegic.results.posterior import Posterior, require_share
from sparsegic.results.selection import Selection
from sparsegic.results.selections import Selections
from sparsegic.weighing.weigh import weigh_models


@own_threads()
def select_each(
    X: Any,
    Y: Any,
    *,
    fdr: float | None = None,
    positions: Any = None,
    window: float | None = None,
    column_positions: Any = None,
    posterior: bool = False,
    seed: int = 0,
    **options: Any,
) -> Selections:
    """Select for each trait on its own, from the rows that it has. The traits share their passes over X.

    Args:
        X: A table, in any storage that `select` takes.
        Y: An array, frame or mapping with a column for each trait. A missing value drops its row for that trait alone.
        fdr: The false discovery rate among the traits for which anything is selected. It sets one error rate for all.
            Without it, each trait has the error rate of `select`.
        positions: Each trait's (chromosome, position), in order or by name. Only nearby columns are then candidates.
        window: How far from its trait a column may lie; by default 1,000,000.
        column_positions: Each column's (chromosome, position), unless X is genotypes, which have their own.
        posterior: Whether to compute each trait's posterior too. The traits share no passes for that.
        seed: Of the posteriors.
        options: Those of `select`.
    """
    require_known(options, [*DATA_OPTIONS, *SEARCH_OPTIONS, "progress"])
    checked, seed = read_options(**only(options, SEARCH_OPTIONS)), whole_number(seed, "seed", 0)
    if isinstance(checked.rule, CV):
        raise InputError(f"{option('criterion', 'cv')} is for one response at a time")
    if fdr is not None:
        require_share(fdr, "fdr")
        if checked.rule != Calibrated():
            raise InputError(f"{option('fdr')} sets the error rate, so it takes no other, and no other criterion")
    if positions is None and (window is not None or column_positions is not None):
        raise InputError("a window needs the traits' positions")
    traits = Traits(X, Y, only(options, DATA_OPTIONS))
    features, every = traits.whole.schema.features, list(range(len(traits.keys)))
    windows = None if positions is None else Windows(traits.keys, positions, window, features, column_positions)
    checked = replace(checked, dependence=read_sources(checked.dependence, traits.whole).decomposed())
    fits: dict[int, Selection] = {}
    posteriors: dict[Any, Posterior] = {}
    with reporting(options.get("progress", False), "traits", len(every) * (1 + posterior)) as report:

        def select(chosen: list[int], own: Options) -> None:
            for done, (trait, fit) in enumerate(select_traits(traits, chosen, own, windows), 1):
                fits[trait] = fit
                report(f"selected for {done:,} of {len(chosen):,} traits")

        rate = fdr
        select(every, checked if rate is None else replace(checked, rule=Calibrated(rate)))
        while (
            fdr is not None and rate is not None and (lower := _error_rate_for(fdr, list(fits.values()), rate)) < rate
        ):
            rate = lower
            select([trait for trait in every if fits[trait].units], replace(checked, rule=Calibrated(rate)))
        for trait, prepared in (pair for batch in (traits.batches(every) if posterior else ()) for pair in batch):
            with traits.naming(trait):
                own = windows.around(trait, prepared) if windows else prepared
                posteriors[traits.keys[trait]] = weigh_models(own, checked, seed)
            report(f"weighed {len(posteriors):,} of {len(every):,} traits")
    at_rate = (fits[k] if rate in (None, fits[k].error_rate) else fits[k].rescore(error_rate=rate) for k in every)
    return Selections(dict(zip(traits.keys, at_rate, strict=True)), fdr, rate, posteriors)


def _error_rate_for(fdr: float, fits: list[Selection], rate: float) -> float:
    """Benjamini and Hochberg's threshold, from above: `fdr` times the share of traits that select at that threshold."""
    selecting = [fit for fit in fits if fit.units]
    while (lower := fdr * max(len(selecting), 1) / len(fits)) < rate * (1 - 1e-9):
        rate, selecting = lower, [fit for fit in selecting if fit.rescore(error_rate=lower).units]
    return rate
