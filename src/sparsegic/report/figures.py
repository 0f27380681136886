"""Which figures a report has, with their captions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsegic.api.path import path
from sparsegic.api.posterior import posterior
from sparsegic.api.screen import screen
from sparsegic.resampling.job import Job
from sparsegic.resampling.scores import observed_like
from sparsegic.results import column_plots, fit_plots, plots
from sparsegic.results.associations import Associations
from sparsegic.results.column_plots import GenomeMap
from sparsegic.results.evidence import Stability, Tabular, Validation
from sparsegic.results.posterior import Findings, Posterior
from sparsegic.results.summary import count_terms

Figures = Iterator[tuple[str, Any]]

_NEIGHBOURS, _WHOLE_REGION = 200, 20_000  # the markers that are drawn around a lead


def figures(job: Job, evidence: list[Tabular], genome_map: tuple[Any, Any]) -> Figures:
    def find[Kind](kind: type[Kind]) -> Kind | None:
        return next((part for part in evidence if isinstance(part, kind)), None)

    fit, inputs, features = job.fit, job.inputs, job.fit.schema.features
    post = findings.posterior if (findings := find(Findings)) else None
    if count_terms(fit)[0]:
        caption = "Each curved effect, with its straight line. The marks are the knots, at quantiles of the column."
        yield caption, fit.plot_curves()
    if len(features.shape) == 1 and len(inputs.prepared.problem.groups):
        genome = GenomeMap.of(features, *genome_map)
        if marginal := find(Associations):
            yield from _marginal(job, marginal, genome, post)
        else:
            scores = screen(inputs.X, inputs.y, "sis", dependence=job.options.dependence, **inputs.options).scores
            caption = "Each column's association on its own. Selected columns need not be the strongest."
            yield caption, column_plots.scores(scores, features, "sis", fit.support, "selected", genome)
    if post is not None:
        caption = "The probability that each column has a real effect. A credible set's members share a colour."
        yield caption, post.plot(*genome_map)
    yield "The least criterion found at each size. The lowest point is the selected model.", fit.plot()
    if validation := find(Validation):
        yield "How well each row is predicted by a selection that did not see it.", validation.plot()
    elif inputs.prepared.problem.loss.has_rows:
        means = inputs.means(fit, fit.model)
        observed = observed_like(inputs.prepared.problem.loss, means)
        caption = "How well the model fits the rows used for selecting. New rows will fit less well."
        yield caption, fit_plots.fitted(observed, means, classes=fit.classes)
    if len(features.shape) == 1 and fit.coef.ndim == 1:
        yield _lasso_path(job)
    if (stability := find(Stability)) and stability.frequencies:
        yield "How often subsamples select each unit. Orange ones were selected on all rows.", stability.plot()


def _marginal(job: Job, marginal: Associations, genome: GenomeMap | None, post: Posterior | None) -> Figures:
    fit, inputs, features, heights = job.fit, job.inputs, marginal.features, marginal.heights
    caption = "Each column's association on its own. Selected columns need not be the strongest."
    yield caption, column_plots.manhattan(heights, features, genome, fit.support)
    placed = marginal.columns[marginal.columns < features.width]
    if genome is not None and len(placed := placed[np.isfinite(genome.positions[placed])]):
        lead = int(next(iter(placed[np.isin(placed, fit.support)]), placed[0]))
        if post is None and genome.is_one_region:
            post = posterior(inputs.X, inputs.y, dependence=job.options.dependence, **inputs.options)
        shown = genome.around(lead, _WHOLE_REGION if genome.is_one_region else _NEIGHBOURS)
        problem, (name,) = inputs.prepared.problem, features.names_of(np.array([lead]))
        linkage = (
            problem.columns.cross(shown, problem.weigh(problem.columns.gather(np.array([lead]))))[0] / problem.n
        ) ** 2
        sets = [(own.names[0], own.columns) for own in post.credible_sets()] if post else []
        caption = f"The region of {name}, with each marker coloured by its linkage to that one."
        caption += " Rings mark the 95% credible sets." if sets else ""
        yield caption, column_plots.region(heights, genome, shown, (name, lead), linkage, sets)
    caption = (
        "The p-values against those of noise. λ is the median statistic over that of noise; it exceeds 1 where many "
        "columns are associated, by real effects, by linkage or by a confounder."
    )
    yield caption, marginal.plot_quantiles()


def _lasso_path(job: Job) -> tuple[str, Any]:
    fit, inputs, features = job.fit, job.inputs, job.fit.schema.features
    data = {name: value for name, value in inputs.options.items() if name not in ("transform", "min_expression")}
    solutions = path(inputs.X, inputs.y, n_lambdas=30, min_ratio=0.2, tolerance=1e-3, **data)
    strongest = [unit.columns[0] for unit in sorted(fit.units, key=lambda unit: -(unit.rise or 0))]
    strongest = [column for column in strongest if column < features.count]
    names = features.names_of(np.arange(features.count), levels=True)
    caption = "The lasso path, with the strongest selected columns in colour."
    caption += " It ignores the dependence between rows." if fit.dependence != "none" else ""
    return caption, plots.path(solutions.lambdas, solutions.coefs, None, names, strongest, fit.schema.kept)
