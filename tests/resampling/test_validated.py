import numpy as np
import pandas as pd
import pytest

import sparsegic as sg
from sparsegic.data.folds import deal_folds
from sparsegic.data.prepare import prepare
from sparsegic.data.sources import Sources


def test_errors_are_those_of_selecting_again_in_each_fold():
    data = sg.simulate(120, 300, 1, signal=1)
    fit = sg.select(data.X, data.y, criterion=sg.CV(4, seed=5))
    folds, errors = deal_folds(prepare(data.X, data.y), Sources(), 4, np.random.default_rng(5)), np.zeros((2, 120))
    for held in (folds == k for k in range(4)):
        X, y = data.X[~held], data.y[~held]
        best = np.abs(np.corrcoef(y, X.T)[0, 1:]).argmax()
        errors[:, held] = data.y[held] - [
            0 * data.y[held] + y.mean(),
            np.polyval(np.polyfit(X[:, best], y, 1), data.X[held, best]),
        ]
    assert [candidate.criterion for candidate in fit.candidates[:2]] == pytest.approx(np.mean(errors**2, axis=1))
    assert fit.support.tolist() == data.support.tolist()


def test_noise_is_not_mistaken_for_signal(rng):
    """Screening once, outside the folds, would make the larger models look far better than the empty one."""
    errors = [
        c.criterion
        for c in sg.select(rng.standard_normal((80, 2000)), rng.standard_normal(80), criterion="cv").candidates
    ]
    assert errors[0] < errors[-1]


@pytest.mark.parametrize("name", ["binomial", "cox", "multinomial", "huber"])
def test_other_families_and_saving(name, tmp_path):
    data = sg.simulate(300, 60, 3, family=name)
    fit = sg.select(data.X, data.y, family=name, criterion=sg.CV(3))
    assert set(data.support) <= set(fit.support)
    fit.save(tmp_path / "m.json")
    assert sg.load(tmp_path / "m.json").summary() == fit.summary()
    assert fit.rescore().support.tolist() == data.support.tolist()


@pytest.mark.parametrize("rare", [False, True])
def test_text_covariates_are_encoded_once_for_all_folds(rare, rng):
    X, site = rng.standard_normal((120, 30)), rng.permutation(np.array(["a", "b", "c"]).repeat(40))
    y = X[:, 0] + 8 * (site == "a") - 5 * (site == "b") + rng.standard_normal(120)
    if rare:
        site[(site == "c").argmax()] = "d"
    numbers = site[:, None] == ["a", "b", "d"]
    fits = [sg.select(X, y, covariates=given, criterion=sg.CV(5)) for given in (pd.DataFrame({"site": site}), numbers)]
    assert rare or fits[0].criterion == pytest.approx(fits[1].criterion)
    assert fits[0].criterion < 1.6
    assert sg.cross_validate(X, y, 5, covariates=pd.DataFrame({"site": site})).scores["mean squared error"] < 1.6
