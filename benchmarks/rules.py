"""Each part of the noise law beside a case that fails without it. A part is switched off by patching the package."""

import argparse
from unittest.mock import patch

import numpy as np

from benchmarks.noise_cases import NOTHING_TRUE, SOMETHING_TRUE, failure_rate
from benchmarks.peers import print_header, print_row


def _ones(self, residuals, scores):
    return np.ones(residuals.shape)


def _pearson_sides(scores, per_copy):
    return scores.directions, scores.residuals


RULES = {
    "the pairing law": (
        "rare columns, log-normal response",
        "noise.law.NoiseLaw.evidence",
        lambda self, scores, needed, left=None: needed,
    ),
    "scale by curvature": ("variance that outgrows the mean", "noise.law.NoiseLaw._by_curvature", _ones),
    "scale by spread in X": ("noisy subgroup", "noise.law.NoiseLaw._by_spread", _ones),
    "scale by the unit's own size": ("noise that grows with a column", "noise.law.NoiseLaw._by_own_size", _ones),
    "a row fitted alone is no evidence": ("an outlier with its own column", "noise.law._unfitted_share", np.ones_like),
    "doubtful units also pass from below": (
        "a row far out, huber",
        "models.calibration.Calibration._together",
        lambda *_: {},
    ),
    "the small-sample factor": ("logistic groups of 15", "criteria.calibrated._small_sample_factor", lambda *_: 1.0),
    "the small-sample factor, Cox": (
        "survival, groups of 12",
        "criteria.calibrated._small_sample_factor",
        lambda *_: 1.0,
    ),
    "a small table keeps its scale": ("a small table of proportions", "losses.loss._FEW_PROPORTIONS", 0),
    "the dispersion": ("an effect under heavy tails, huber", "models.calibration.dispersion", lambda *_: 1.0),
    "events pair their raw residuals": ("effects on survival", "noise.law._raw_sides", _pearson_sides),
    "the model hides noise": ("a row far out, gaussian", "models.calibration._hidden_noise", lambda *_: 1.0),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, cases = parser.parse_args().runs, NOTHING_TRUE | SOMETHING_TRUE
    print_header("part", "case", "failed runs", "without the part")
    for rule, (case, target, stand_in) in RULES.items():
        rate = failure_rate(cases[case], runs)
        with patch(f"sparsegic.{target}", stand_in):
            print_row(rule, case, f"{rate:.1%}", f"{failure_rate(cases[case], runs):.1%}")


if __name__ == "__main__":
    main()
