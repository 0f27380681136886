"""Plain-word explanations of a selection that could mislead."""

import math

from sparsegic.criteria import Pricing
from sparsegic.results.records import Candidate, NearMiss
from sparsegic.results.text import plural


def notes_on(model: Candidate, candidates: list[Candidate], near_misses: list[NearMiss], pricing: Pricing) -> list[str]:
    notes = [] if model.units else [_why_empty(model, near_misses, pricing)]
    columns = sum(unit.size for unit in model.units)
    if 0 < model.size < pricing.dims.n_units and pricing.price(1, model.size, columns) == math.inf:
        notes.append("The model is as large as the size cap allows, so more may matter than it shows.")
    elif model.units and model.size < pricing.dims.n_units and model is candidates[-1] and not near_misses:
        notes.append("This is the largest of the candidates; a search under this criterion may find a larger model.")
    if model.separated:
        notes.append(
            "The model separates some responses perfectly, so maximum likelihood has no finite coefficients. "
            "Those shown come from a weak ridge: their sizes mean little."
        )
    if (dispersion := pricing.criterion.deviance_scale()) > 1.2:
        notes.append(f"The deviance was divided by a dispersion of {dispersion:.3g}, estimated on this model.")
    return notes


def _why_empty(model: Candidate, near_misses: list[NearMiss], pricing: Pricing) -> str:
    dims = pricing.dims
    if dims.n_units == 0:
        return "Nothing was selected: no candidate column varies."
    if pricing.max_columns == 0:
        return f"No model could be selected: there are too few rows ({dims.n:g}) for any candidate to be fitted."
    if pricing.max_units == 0:
        return "No model could be selected: the size cap is zero."
    if dims.exact_null:
        return "Nothing was selected: the response is constant, or the kept columns explain it exactly."
    cheapest = pricing.price(dims.smallest_unit, 0, 0)
    if not pricing.logarithmic and pricing.misfit(model.deviance) < cheapest < math.inf:
        scale = pricing.report_scale
        return (
            f"No model could be selected at this size: with {plural(dims.n, 'row')}, even a perfect predictor would "
            f"gain only {pricing.misfit(model.deviance) * scale:.3g}, and one of {dims.n_units:,} candidates costs "
            f"{cheapest * scale:.3g}. The closest candidates are those with the top marginal statistics."
        )
    if near_misses and all(miss.price == math.inf for miss in near_misses):
        return (
            "Nothing was selected: the closest candidates are too large for this many rows, or rest on too few rows "
            "to be told from chance."
        )
    if any(miss.multiplier > 1.5 and miss.gain > miss.price / miss.multiplier for miss in near_misses):
        return (
            "Nothing was selected: the closest candidates owe their gains to a few extreme rows, so their prices "
            "were raised. A transform of y or of X, such as the logarithm, may help."
        )
    return (
        f"Nothing was selected: no candidate gains more than its price, the bar for the best of {dims.n_units:,}. "
        "Effects too weak for this many rows may still exist."
    )
