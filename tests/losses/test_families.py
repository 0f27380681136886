import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from sparsegic.losses import FAMILIES
from sparsegic.simulation import draw_response


def test_derivatives_match_finite_differences(family, rng):
    eta = np.append(rng.normal(0, 2, 50), 0.0)
    y, evaluate, h = draw_response(rng, eta, family), FAMILIES[family].evaluate, 1e-5
    _, residual, curvature = evaluate(y, eta)
    above, below = evaluate(y, eta + h), evaluate(y, eta - h)
    np.testing.assert_allclose(-residual, (above[0] - below[0]) / (2 * h), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(curvature, (below[1] - above[1]) / (2 * h), rtol=1e-6, atol=1e-6)


def test_fenchel_gap_matches_numerical_minimization(family):
    def tilted(eta):
        return FAMILIES[family].evaluate(np.ones(1), np.array([eta]))[0][0] + 0.3 * eta

    gap = FAMILIES[family].fenchel_gap(np.ones(1), np.array([-0.8]), np.array([0.3]))[0]
    assert gap == pytest.approx(tilted(-0.8) - minimize_scalar(tilted).fun)


def test_extreme_predictors_stay_finite(family):
    assert np.isfinite(FAMILIES[family].evaluate(np.array([0.0, 1, 0, 1]), np.array([-1e4, -1e4, 1e4, 1e4]))).all()
