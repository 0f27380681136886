"""False selections and errors when rows are dependent, beside selection on data whitened with the true covariance."""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.linalg import toeplitz

import sparsegic as sg
from benchmarks.dependent_cases import DEPENDENT_NOISE, ORDERED_EFFECTS
from benchmarks.noise_cases import failure_rate
from benchmarks.peers import print_header, print_row
from sparsegic.simulation import draw_response


class Setting(NamedTuple):
    draw: object
    """From a generator to X and the noise."""
    covariance: np.ndarray
    effect: float
    options: dict


def correlated(row_covariance, noise_covariance, effect, **options):
    rows, noise = np.linalg.cholesky(row_covariance), np.linalg.cholesky(noise_covariance)
    return Setting(
        lambda rng: (rows @ rng.standard_normal((200, 120)), noise @ rng.standard_normal(200)),
        noise_covariance,
        effect,
        options,
    )


def simulated_settings():
    steps, labels = np.arange(200), np.arange(200) // 5
    half, most, overlap = toeplitz(0.5**steps), toeplitz(0.9**steps), toeplitz(np.maximum(1 - steps / 12, 0))
    clustered = 0.5 * np.equal.outer(labels, labels) + 0.5 * np.eye(200)
    return {
        "AR(0.5)": correlated(half, half, 0.35),
        "AR(0.9)": correlated(most, most, 0.35),
        "overlapping 12-step target": correlated(most, overlap, 0.2),
        "40 clusters": correlated(clustered, clustered, 0.35, dependence=labels),
    }


def mice_setting(folder):
    markers = pl.read_csv(folder / "mice_genotypes.csv.gz").to_numpy().astype(float)
    chromosome = pl.read_csv(folder / "mice_map.csv.gz", infer_schema=False)["chr"].cast(int, strict=False).to_numpy()
    scaled = (markers - markers.mean(axis=0)) / markers.std(axis=0)
    background, X = (
        scaled[:, (chromosome >= 10) & (chromosome <= 19)],
        np.ascontiguousarray(markers[:, chromosome <= 9]),
    )

    def draw(rng):
        genetic = background @ rng.standard_normal(background.shape[1])
        return X, np.sqrt(0.5) * (genetic / genetic.std() + rng.standard_normal(len(X)))

    covariance = 0.5 * background @ background.T / background.shape[1] + 0.5 * np.eye(len(X))
    return Setting(draw, covariance, 0.35, {"dependence": sg.Kinship(scaled @ scaled.T)})


def errors(X, selected, planted):
    """False plus missed. A column that duplicates a planted one counts as it."""
    same = np.abs(np.corrcoef(X[:, [*planted, *selected]].T)[: len(planted), len(planted) :]) > 1 - 1e-9
    return np.sum(~same.any(axis=0)) + np.sum(~same.any(axis=1))


def measure(name, setting, runs):
    whitener, outcomes = np.linalg.inv(np.linalg.cholesky(setting.covariance)), []
    select, constant, white = partial(sg.select, **setting.options), whitener.sum(axis=1), (None, None)
    for rng in map(np.random.default_rng, range(runs)):
        X, noise = setting.draw(rng)
        planted = rng.choice(X.shape[1], 3, replace=False)
        y = X[:, planted] / X[:, planted].std(axis=0) @ rng.choice([-setting.effect, setting.effect], 3) + noise
        white = white if white[0] is X else (X, whitener @ X)
        oracle = sg.select(white[1], whitener @ y, covariates=constant, dependence="none")
        ignored, null = sg.select(X, noise, dependence="none", max_size=3), select(X, noise)
        outcomes.append(
            [
                ignored.model.size > 0,
                null.model.size > 0,
                *(errors(X, fit.support, planted) for fit in (select(X, y), oracle)),
            ]
        )
    ignored, null, ours, oracle = np.mean(outcomes, axis=0)
    print_row(name, f"{ignored:.0%}", f"{null:.1%}", ours, oracle, 1.5 * oracle + 0.1)


def measure_glm(name, setting, family, runs):
    outcomes = []
    for rng in map(np.random.default_rng, range(runs)):
        X, noise = setting.draw(rng)
        y = draw_response(rng, noise * (2 if family == "binomial" else 0.7), family)
        outcomes.append(
            [
                sg.select(X, y, family=family, **options).model.size > 0
                for options in ({"dependence": "none"}, setting.options)
            ]
        )
    print_row(f"{name}, {family}", *(f"{share:.1%}" for share in np.mean(outcomes, axis=0)), "", "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="run the related mice in this folder, instead of the simulations")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--cases", action="store_true", help="run the awkward cases instead")
    args = parser.parse_args()
    if args.cases:
        print_header("case", "failed runs")
        for name, make in (DEPENDENT_NOISE | ORDERED_EFFECTS).items():
            print_row(name, f"{failure_rate(make, args.runs):.1%}")
        return None
    print_header(
        "rows", "false selection, uncorrected", "false selection", "errors, 3 signals", "true covariance", "allowed"
    )
    if args.data:
        return measure("related mice", mice_setting(args.data), args.runs)
    settings = simulated_settings()
    for name, setting in settings.items():
        measure(name, setting, args.runs)
    for name in ("AR(0.9)", "40 clusters"):
        for family in ("binomial", "poisson"):
            measure_glm(name, settings[name], family, args.runs)
    return None


if __name__ == "__main__":
    main()
