"""Plain-word explanations of a selection that could mislead."""

import math
from dataclasses import replace

from sparsegic.criteria import CV, Pricing
from sparsegic.errors import worded
from sparsegic.results.records import Candidate, NearMiss
from sparsegic.results.text import plural

_KEPT = (
    "A kept column's coefficient is no estimate of its effect, since a confounder that resembles it is seldom selected "
    "beside it. For a treatment's effect, use {}."
)


def notes_on(model: Candidate, near_misses: list[NearMiss], pricing: Pricing, uncorrected_size: int) -> list[str]:
    notes = [] if model.units else [_why_empty(model, near_misses, pricing, uncorrected_size)]
    columns = sum(unit.size for unit in model.units)
    dims = pricing.dims
    following = 1 if dims.ranks is None else dims.rank_sizes(model.size + 1)[-1]
    one_list = type(pricing) is Pricing  # a composite model has no single next unit
    if one_list and 0 < model.size < dims.n_units and pricing.price(following, model.size, columns) == math.inf:
        notes.append("The model is as large as the size cap allows, so more may matter than it shows.")
    if model.n_selected < len(model.columns) and len(model.coef) == 1 and dims.n_units:
        notes.append(_KEPT.format(worded(python="sparsegic.effect", command="sparsegic effect")))
    if model.separated:
        notes.append(
            "The model separates some responses perfectly, so maximum likelihood has no finite coefficients for the "
            "selected or kept columns that do so. Their signs hold, but their sizes mean little."
        )
    dispersion = pricing.dispersion(model.deviance, model.n_selected)
    if dims.sample.scale != "free" and dispersion > max(1.2, 1 + 3 * math.sqrt(2 / dims.sample.draws)):
        notes.append(f"The prices allow for a dispersion of {dispersion:.3g}, estimated on this model.")
    return notes


def why_rank_zero(model: Candidate, pricing: Pricing) -> str:
    dims = pricing.dims
    assert dims.ranks is not None
    height, width = dims.ranks.shape
    price = pricing.rank_penalty(1)
    if price < (math.inf if pricing.logarithmic else pricing.misfit(model.deviance)):
        return "The rank is zero: no singular direction gains more than its price, the most that noise would gain."

    def rows_needed(share: float) -> str:
        """The n at which the price is covered by a signal that gains `share` a row."""
        n, sample = math.ceil(dims.n), dims.sample
        while n < 1e9:
            if Pricing(pricing.criterion, replace(dims, sample=sample.resized(n))).rank_penalty(1) < share * n:
                return f"about {n:,}"
            n = int(float(f"{n * 1.06 + 1:.2g}"))
        return "over a billion"

    return (
        f"No rank can pay its price with {plural(dims.n, 'row')}: rank one of a {height} × {width} "
        f"matrix has {plural(dims.rank_sizes(1)[0], 'parameter')}, enough to fit noise as well as any signal. A strong "
        f"signal (half the variance) would need {rows_needed(math.log(2))} rows, and a moderate one (a fifth) "
        f"{rows_needed(-math.log(0.8))}. Smaller matrices, such as block averages, need proportionally fewer."
    )


def _why_empty(model: Candidate, near_misses: list[NearMiss], pricing: Pricing, uncorrected_size: int) -> str:
    dims = pricing.dims
    if uncorrected_size:
        return (
            f"Nothing was selected, because the rows are dependent. {plural(uncorrected_size, 'unit')} would be "
            "selected from independent rows, but among these rows chance alone gains as much."
        )
    if dims.n_units == 0:
        return "Nothing was selected: no candidate column varies."
    if dims.ranks is not None and not dims.exact_null and pricing.max_size != 0:
        return why_rank_zero(model, pricing)
    if pricing.max_columns == 0:
        return f"No model could be selected: there are too few rows ({dims.sample.capacity:g}) to fit any candidate."
    if pricing.max_units == 0:
        return "No model could be selected: the size cap is zero."
    if dims.exact_null:
        return "Nothing was selected: the response is constant, or the kept columns explain it exactly."
    if isinstance(pricing.criterion, CV):
        return "Nothing was selected: no model predicted held-out rows better than the empty one."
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
        f"Weaker effects may still exist.{_detectable(cheapest, pricing)}"
    )


def _detectable(price: float, pricing: Pricing) -> str:
    """The effect of one column that pays the price four times out of five, by a normal approximation."""
    dims, sample = pricing.dims, pricing.dims.sample
    if pricing.criterion.paper_scale or price == math.inf or (dims.n_responses > 1 and not pricing.logarithmic):
        return ""
    gain = (math.sqrt(price) + 0.84) ** 2
    if pricing.logarithmic:
        effect = f"a correlation of {math.sqrt(-math.expm1(-gain / sample.draws)):.2f} with the response"
    elif sample.balanced_n is not None:
        effect = (
            f"an odds ratio of {math.exp(min(2 * math.sqrt(gain / sample.balanced_n), 50)):.3g} a standard deviation"
        )
    else:
        slope = pricing.criterion.deviance_scale() * math.sqrt(gain / (dims.n * sample.variance_bound))
        effect = f"an effect of {slope:.2g} a standard deviation on the linear predictor"
    return f" About {effect} would have been found four times out of five."
