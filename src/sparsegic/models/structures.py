"""Which structures apply to the data, and the choice among them."""

import math
from dataclasses import replace

import numpy as np

from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.errors import InputError, unknown
from sparsegic.models.columns import select_columns
from sparsegic.models.entries import select_entries
from sparsegic.models.norms import select_by_norm, select_low_rank
from sparsegic.models.responses import rank_is_estimable, select_reduced_rank, select_rows, select_rows_and_rank
from sparsegic.models.settings import Settings, dimensions
from sparsegic.results.notes import why_rank_zero
from sparsegic.results.selection import Selection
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
    if structure not in ("auto", *names):
        raise InputError(f"structure={structure!r} does not apply to {kind}; choose from {', '.join(names)}")
    return names if structure == "auto" else [structure]


def matrix_rows(prepared: Prepared) -> Prepared:
    """Matrix samples, with each of their rows as a group."""
    rows, columns = prepared.schema.features.shape
    return prepared.grouped_by(np.array([f"row {i}" for i in range(rows)]).repeat(columns))


def select_structure(prepared: Prepared, settings: Settings, structure: str | Norm) -> Selection:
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
        fits[name] = _select(prepared, settings, name, fits.get("rows"))
    return _compare(prepared, fits) if len(fits) > 1 else fits[names[0]]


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
    q = len(prepared.problem.loss.y)
    if any(fit.pricing.dims.n_responses < q for fit in fits.values()):
        scores = {name: _factor_model_score(prepared, fit) for name, fit in fits.items()}
    else:  # each structure's deviance is divided by its own dispersion, so they take the least for the comparison
        dispersion = min(fit.dispersion for fit in fits.values())
        scores = {
            name: fit.criterion + fit.deviance * (1 / dispersion - 1 / fit.dispersion) for name, fit in fits.items()
        }
    # A model that is not empty has beaten the empty one at its own, calibrated prices.
    contenders = [name for name, fit in fits.items() if fit.units] or list(fits)
    least = min(scores[name] for name in contenders)
    chosen = fits[next(name for name in contenders if scores[name] <= least + 1e-7 * (1 + abs(least)))]
    findings = list(chosen.findings)
    if (ranked := fits.get("low-rank")) and ranked is not chosen and len(ranked.candidates) == 1:
        findings.append(why_rank_zero(ranked.model, ranked.pricing))
    return replace(chosen, structures=scores, findings=findings)


def _factor_model_score(prepared: Prepared, fit: Selection) -> float:
    """The criterion with a few-factor noise covariance, for responses too many or too collinear for a full one."""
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
    return float(problem.n * log_det + penalty * problem.n / (problem.n - dims.n_fixed - count))
