"""A loss and a norm that are written outside the package."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.fft import dct, idct

import sparsegic as sg
from examples.own_loss import Gamma
from examples.own_norm import CosineNorm


@pytest.mark.parametrize("search", ["auto", "path"])
def test_own_loss(search, rng):
    X = rng.standard_normal((200, 1000))
    y = rng.gamma(4, np.exp(1 + 0.5 * X[:, 10] - 0.4 * X[:, 700]) / 4)
    fit = sg.select(X, y, family=Gamma(4), search=search, error_rate=0.002)
    oracle = sm.GLM(y, sm.add_constant(X[:, [10, 700]]), sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-12)
    assert fit.support.tolist() == [10, 700]
    np.testing.assert_allclose(fit.predict(X), oracle.mu, rtol=1e-5)


def test_own_norm_is_the_lasso_in_its_basis(rng):
    X = rng.standard_normal((150, 400))
    y = X @ idct(np.isin(np.arange(400), [2, 5, 11]), norm="ortho") + rng.standard_normal(150)
    waves = dct(X, norm="ortho")
    ours = sg.path(X, y, structure=CosineNorm(), standardize=False, n_lambdas=5, tolerance=1e-9)
    lasso = sg.path(waves, y, standardize=False, lambdas=ours.lambdas)
    np.testing.assert_allclose(dct(ours.coefs.toarray(), norm="ortho"), lasso.coefs.toarray(), atol=1e-5)
    fit = sg.select(X, y, structure=CosineNorm())
    assert {unit.name for unit in fit.units} == {"wave 2", "wave 5", "wave 11"}
    assert "wave 5" in fit.summary()
    np.testing.assert_allclose(fit.predict(X), sm.OLS(y, sm.add_constant(waves[:, [2, 5, 11]])).fit().predict())


def test_own_norm_is_priced_by_its_noise(rng):
    X = rng.standard_normal((100, 200))
    assert sum(sg.select(X, rng.standard_normal(100), structure=CosineNorm()).model.size > 0 for _ in range(20)) <= 3
