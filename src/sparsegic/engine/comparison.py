"""The choice among structures that have each been fitted."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.results.notes import why_rank_zero
from sparsegic.results.selection import Selection

_FACTORS = 5


def count_parameters(fit: Selection) -> int:
    columns, rank, q = sum(unit.size for unit in fit.units), fit.model.rank or 0, len(fit.model.coef)
    if fit.structure == "low-rank":
        return columns + rank * (q - fit.pricing.dims.n_responses)
    return {"rows": columns * q, "low-rank-rows": rank * (columns + q - rank)}.get(fit.structure, columns)


def compare(prepared: Prepared, fits: dict[str, Selection]) -> Selection:
    if any(fit.pricing.dims.n_responses < len(prepared.problem.loss.y) for fit in fits.values()):
        parts = {name: _factor_model_score(prepared, fit) for name, fit in fits.items()}
    else:
        parts = {
            name: _own_score(fit, min(other.rule.deviance_scale() for other in fits.values()))
            for name, fit in fits.items()
        }
    scores = {name: float(misfit + penalty) for name, (misfit, penalty) in parts.items()}
    if (ranked := fits.get("low-rank")) and ranked.error_rate:
        # A rank's price hardly exceeds what its many parameters gain from noise. Against a sparser model that fits
        # as well, it must therefore also pass the likelihood-ratio test of its extra parameters.
        for name, fit in fits.items():
            sparser = name == "sparse" or 2 * len(fit.support) <= len(ranked.support)
            if fit.units and sparser and (extra := count_parameters(ranked) - count_parameters(fit)) > 0:
                tested = parts["low-rank"][0] + parts[name][1] + float(chdtri(extra, ranked.error_rate))
                if tested > scores[name]:
                    scores["low-rank"] = max(scores["low-rank"], tested)
    # A model that is not empty has beaten the empty one at its own, calibrated prices.
    contenders = [name for name, fit in fits.items() if fit.units] or list(fits)
    least = min(scores[name] for name in contenders)
    chosen = fits[next(name for name in contenders if scores[name] <= least + 1e-7 * (1 + abs(least)))]
    findings = list(chosen.findings)
    if ranked and ranked is not chosen and len(ranked.candidates) == 1:
        findings.append(why_rank_zero(ranked.model, ranked.pricing))
    pricing, limits = chosen.pricing, list(dict.fromkeys(limit for fit in fits.values() for limit in fit.limits))
    if isinstance(chosen.rule, Calibrated):
        rules = {name: fit.rule for name, fit in fits.items() if isinstance(fit.rule, Calibrated)}
        pricing = replace(pricing, criterion=replace(chosen.rule, by_structure=rules))
    return replace(chosen, pricing=pricing, structures=scores, findings=findings, limits=limits)


def _own_score(fit: Selection, dispersion: float) -> tuple[float, float]:
    """Misfit and penalty, with a dispersion that all structures share."""
    misfit = fit.pricing.misfit(fit.deviance) * fit.pricing.report_scale
    return misfit * fit.rule.deviance_scale() / dispersion, fit.criterion - misfit


def _factor_model_score(prepared: Prepared, fit: Selection) -> tuple[float, float]:
    """Misfit and penalty with a few-factor noise covariance, for responses too many or too collinear for a full one."""
    problem, model = prepared.problem, fit.model
    selected = model.columns[: model.n_selected]
    fitted = model.coef[:, : len(selected)] / problem.columns.factor[selected] @ problem.columns.gather(selected)
    residuals = problem.adjusted(problem.loss.y - problem.loss.offset - fitted) * np.sqrt(
        problem.loss.weights / problem.n
    )
    scale = np.sqrt(np.maximum(np.einsum("ij,ij->i", residuals, residuals), problem.floor / problem.n))
    q, values = len(scale), np.maximum(np.linalg.svd(residuals / scale[:, None], compute_uv=False) ** 2, 1e-10)
    count = min(_FACTORS, len(values) // 4)
    log_det = (
        2 * np.log(scale).sum()
        + np.log(values[:count]).sum()
        + (q - count) * math.log(values[count:].sum() / (q - count))
    )
    dims = replace(fit.pricing.dims, n_responses=q, sample=replace(fit.pricing.dims.sample, scale="known"))
    sizes = [unit.size for unit in model.units]
    if dims.ranks is not None:
        dims = replace(dims, ranks=replace(dims.ranks, shape=(dims.ranks.shape[0], q)))
        sizes = dims.rank_sizes(model.size)
    penalty = type(fit.pricing)(fit.rule, dims).value(0.0, model.numbers, sizes, model.rank)
    return float(problem.n * log_det), penalty * problem.n / max(problem.n - dims.n_fixed - count, 1)
