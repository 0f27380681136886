"""Which structures apply to the data, and the choice among them."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.errors import InputError, unknown
from sparsegic.models.columns import select_columns
from sparsegic.models.entries import select_entries
from sparsegic.models.norms import fits_any_norm, select_by_norm, select_low_rank
from sparsegic.models.responses import rank_is_estimable, select_reduced_rank, select_rows, select_rows_and_rank
from sparsegic.models.settings import Settings, dimensions
from sparsegic.results.notes import why_rank_zero
from sparsegic.results.selection import Selection
from sparsegic.solvers.penalties import Lasso
from sparsegic.structures.norms import Norm

STRUCTURES = ("auto", "sparse", "rows", "low-rank", "low-rank-rows")
_FACTORS = 5


def applicable(prepared: Prepared, structure: str) -> list[str]:
    """The structures that `structure` stands for on these data, those that win ties first."""
    if structure not in STRUCTURES:
        raise unknown("structure", structure, STRUCTURES)
    features = prepared.schema.features
    if features.sampled:
        kind, names = "the entries of a matrix", ["low-rank"]
    elif len(features.shape) == 2:
        kind, names = "matrix samples", ["low-rank", "sparse", "rows"]
    elif len(prepared.problem.loss.y) > 1:
        kind, names = "several responses", ["rows", "low-rank", "sparse", "low-rank-rows"]
    else:
        kind, names = "a table with one response", ["sparse"]
    if not fits_any_norm(family := prepared.problem.loss.family):
        kind, names = f"{kind} and the {family.name} family", [name for name in names if name != "low-rank"]
        if not names:
            raise InputError(f"no structure applies to {kind}")
    if structure not in ("auto", *names):
        raise InputError(f"structure={structure!r} does not apply to {kind}; choose from {', '.join(names)}")
    return names if structure == "auto" else [structure]


def matrix_rows(prepared: Prepared) -> Prepared:
    """Matrix samples, with each of their rows as a group."""
    rows, columns = prepared.schema.features.shape
    return prepared.grouped_by(np.array([f"row {i}" for i in range(rows)]).repeat(columns))


def select_structure(prepared: Prepared, settings: Settings, structure: str | Norm) -> Selection:
    if settings.penalty != Lasso() and (isinstance(structure, Norm) or "low-rank" in applicable(prepared, structure)):
        raise InputError(f"the {settings.penalty.name} penalty is for the structures 'sparse' and 'rows'")
    if isinstance(structure, Norm):
        return select_by_norm(prepared, settings, structure)
    names, problem = applicable(prepared, structure), prepared.problem
    if len(problem.loss.y) > 1 and not rank_is_estimable(problem, settings):
        # Least squares on all columns would fit the noise, so a reduced rank needs selected rows.
        names = list(dict.fromkeys("low-rank-rows" if name == "low-rank" else name for name in names))
    if isinstance(settings.rule, Calibrated) and len(names) > 1:
        shared = settings.rule.alpha(dimensions(problem)) / len(names)
        settings = replace(settings, rule=replace(settings.rule, error_rate=shared))
    fits: dict[str, Selection] = {}
    for name in names:
        # Imitating a low rank takes a great many rows or entries, so a rival first gets one round at a like price.
        # That is all it gets if it gains under a third as much.
        cap = _rival_cap(fits.get("low-rank"), name)
        if cap is not None and (settings.max_size is None or cap < settings.max_size):
            fits[name] = _select(prepared, replace(settings, max_size=cap, max_rounds=1), name, None)
            empty = fits["low-rank"].criterion_by_rank.get(0, math.inf)
            if empty - fits[name].criterion < (empty - fits["low-rank"].criterion) / 3:
                continue
        fits[name] = _select(prepared, settings, name, fits.get("rows"))
    return _compare(prepared, fits) if len(fits) > 1 else fits[names[0]]


def _rival_cap(ranked: Selection | None, name: str) -> int | None:
    """The rows or entries of matrix samples whose prices add up to about that of the chosen rank."""
    if ranked is None or not ranked.rank or ranked.model.factors is None:
        return None
    return ranked.rank + 2 if name == "rows" else _parameters(ranked) // 8 + 2


def _parameters(fit: Selection) -> int:
    columns, rank, q = sum(unit.size for unit in fit.units), fit.model.rank or 0, len(fit.model.coef)
    if fit.structure == "low-rank":
        return columns + rank * (q - fit.pricing.dims.n_responses)
    return {"rows": columns * q, "low-rank-rows": rank * (columns + q - rank)}.get(fit.structure, columns)


def _select(prepared: Prepared, settings: Settings, name: str, rows: Selection | None) -> Selection:
    if len(prepared.problem.loss.y) > 1:
        if name == "low-rank-rows":
            return select_rows_and_rank(prepared, settings, rows)
        return {"rows": select_rows, "low-rank": select_reduced_rank, "sparse": select_entries}[name](
            prepared, settings
        )
    if name == "low-rank":
        return select_low_rank(prepared, settings)
    prepared = matrix_rows(prepared) if name == "rows" else prepared
    return select_columns(prepared.problem, prepared.schema, settings, name)


def _compare(prepared: Prepared, fits: dict[str, Selection]) -> Selection:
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
            if fit.units and sparser and (extra := _parameters(ranked) - _parameters(fit)) > 0:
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
    return replace(chosen, structures=scores, findings=findings)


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
    dims = replace(fit.pricing.dims, n_responses=q, unknown_variance=False)
    sizes = [unit.size for unit in model.units]
    if dims.matrix is not None:
        dims = replace(dims, matrix=(dims.matrix[0], q))
        sizes = dims.rank_sizes(model.size)
    penalty = type(fit.pricing)(fit.rule, dims).value(0.0, model.numbers, sizes, model.rank)
    return float(problem.n * log_det), penalty * problem.n / max(problem.n - dims.n_fixed - count, 1)
