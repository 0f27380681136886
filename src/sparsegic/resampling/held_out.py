"""Cross-validation of the selected model, the averaged one, and a baseline of the kept columns alone."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic._progress import reporting
from sparsegic.criteria import CV
from sparsegic.resampling.inputs import Inputs
from sparsegic.resampling.job import Job
from sparsegic.resampling.scores import main_measure, observed_like, scores_of
from sparsegic.resampling.validated import select_from
from sparsegic.results.evidence import Score, Validation
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection
from sparsegic.weighing.weigh import averaged_selection, is_weighable

_MODELS = ("selected", "averaged", "baseline")
_CLEAR = 2.0  # standard errors


def validate(job: Job, count: int, seed: int, averaged: bool) -> Validation:
    """Standard errors are the jackknife's over the folds, so they allow for the clusters or blocks in those."""
    inputs, options = job.inputs, job.options
    weighs = is_weighable(inputs.prepared) and not isinstance(options.rule, CV) and job.fit.structure == "sparse"
    with reporting(job.progress, "validating", count) as report:

        def held_out(training: Inputs, held: Bools) -> tuple[Ints, Floats, int]:
            fit = averaged_selection(training.prepared, options, seed) if weighs else select_from(training, options)
            report(f"validating: a fold selected {fit.model.size}")
            models = fit.model, fit.averaged_model, _baseline(training, fit)
            return np.flatnonzero(held), np.array([inputs.means(fit, model)[held] for model in models]), fit.model.size

        rows, means, sizes = zip(*inputs.across_folds(options.dependence, count, seed, held_out), strict=True)
    order, loss = np.concatenate(rows).argsort(), inputs.prepared.problem.loss
    predicted, folds = np.concatenate(means, axis=1)[:, order], np.arange(count).repeat(list(map(len, rows)))[order]

    def measured(taken: Bools) -> list[dict[str, float]]:
        return [scores_of(loss, own, job.fit.classes is not None, taken, folds) for own in predicted]

    whole = measured(folds >= 0)
    measures = list(whole[0])
    parts = np.array([[list(scores.values()) for scores in measured(folds != fold)] for fold in range(count)])
    errors = np.sqrt(count - 1) * parts.std(axis=0)
    models = {
        name: {measure: Score(scores[measure], float(error)) for measure, error in zip(measures, own, strict=True)}
        for name, scores, own in zip(_MODELS, whole, errors, strict=True)
    }
    measure, sign = main_measure(measures)
    leads = sign * np.array([scores[measure] - whole[-1][measure] for scores in whole[:-1]])
    spreads = np.sqrt(count - 1) * (parts[:, :-1] - parts[:, -1:])[:, :, measures.index(measure)].std(axis=0)
    no_better = [
        name
        for name, clear in zip(_MODELS, leads > _CLEAR * spreads + 1e-9 * abs(whole[-1][measure]), strict=False)
        if not clear
    ]
    chosen = predicted[int(averaged)]
    return Validation(
        whole[int(averaged)], observed_like(loss, chosen), chosen, list(sizes), models, no_better, job.fit.classes
    )


def _baseline(training: Inputs, fit: Selection) -> Candidate:
    problem = training.prepared.problem
    nothing = np.zeros(0, np.int64), np.zeros((len(problem.null_coef), 0))
    return replace(fit.model.as_average(*problem.scale.to_user(*nothing, problem.null_coef)), factors=None)
