"""Inputs that trip other libraries."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import sparsegic as sg
from tests.problems import assert_same_fit, clear_problem, glm


@pytest.fixture(params=[None, (2, 3)], ids=["variables", "groups"])
def data(request, family):
    return clear_problem(family, p=900, group_sizes=request.param)


def select(data, X=None, y=None, **options):
    options = {"family": data.family, "groups": data.groups} | options
    return sg.select(data.X if X is None else X, data.y if y is None else y, **options)


def test_constant_columns_count_as_absent(data):
    X = np.column_stack([np.zeros(300), np.full(300, 0.1), np.full(300, 7), data.X])
    groups = None if data.groups is None else np.r_[-1, -1, data.groups[data.support[0]], data.groups]
    fit, plain = select(data, X, groups=groups), select(data)
    assert (fit.support - 3).tolist() == plain.support.tolist() == data.support.tolist()
    assert fit.criterion == pytest.approx(plain.criterion)


@pytest.mark.parametrize(("family", "level"), [("gaussian", 0.1), ("gaussian", 0), ("poisson", 3), ("poisson", 0)])
def test_constant_response(family, level, rng):
    X = rng.standard_normal((40, 500))
    fit = sg.select(X, np.full(40, level), family=family)
    assert fit.support.size == 0
    assert np.isfinite(fit.criterion)
    assert "constant" in fit.summary()
    np.testing.assert_allclose(fit.predict(X), level, atol=1e-8)


def test_all_zero_columns(data):
    fit = select(data, 0 * data.X)
    assert "no candidate column varies" in fit.summary()
    np.testing.assert_allclose(fit.predict(data.X, kind="mean"), data.y.mean())


@pytest.mark.parametrize("search", ["auto", "path"])
def test_of_duplicates_the_first_is_selected_and_the_others_reported(data, search):
    copies = data.X[:, data.support]
    groups = (
        None
        if data.groups is None
        else np.r_[data.groups, data.groups[data.support] + 1000, data.groups[data.support] + 2000]
    )
    fit = select(data, np.column_stack([data.X, copies, 3 - 2 * copies]), groups=groups, search=search)
    assert fit.support.tolist() == data.support.tolist()
    assert [sum(other.equivalent for other in unit.substitutes) for unit in fit.units] == [2, 2, 2]
    assert "equivalent" in fit.summary()


def test_the_first_of_very_many_duplicates_is_selected():
    data = clear_problem(p=2000)
    data.X[:, 5:300] = data.X[:, [data.support[-1]]] * np.linspace(1, 9, 295)
    assert 5 in select(data).support


def test_of_collinear_columns_the_first_are_selected(rng):
    X = rng.standard_normal((100, 600))
    X[:, 500] = X[:, 1] + X[:, 2]
    assert sg.select(X, 3 * X[:, 1] + 2 * X[:, 2] + 0.3 * rng.standard_normal(100)).support.tolist() == [1, 2]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [24, 200])
def test_an_exact_linear_function(dtype, n, rng):
    X = rng.standard_normal((n, 500)).astype(dtype)
    fit = sg.select(X, 3 * X[:, 4] - 2 * X[:, 70] + X[:, 300] + 5)
    assert fit.support.tolist() == [4, 70, 300]
    np.testing.assert_allclose(fit.coef[fit.support], [3, -2, 1], rtol=1e-5)


def test_small_effects_beside_a_huge_one(rng):
    X = rng.standard_normal((100, 800))
    y = 1e7 * X[:, 0] + X[:, 400] - X[:, 700] + 0.2 * rng.standard_normal(100)
    assert sg.select(X, y).support.tolist() == [0, 400, 700]


def test_scales_and_shifts_of_columns(data, rng):
    plain, scales = select(data), 10 ** rng.uniform(-8, 8, 900)
    scaled, shifted = select(data, data.X * scales), select(data, data.X + 1e9)
    np.testing.assert_allclose(scaled.coef * scales, plain.coef, rtol=1e-6)
    np.testing.assert_allclose(shifted.coef, plain.coef, rtol=1e-4)


def test_scale_and_shift_of_the_response():
    data = clear_problem()
    np.testing.assert_allclose(select(data, y=data.y * 1000 + 1e6).coef, 1000 * select(data).coef, rtol=1e-8)


@pytest.mark.parametrize("storage", ["float32", "int16", "bool", "fortran", "strided", "memmap"])
def test_dtypes_and_layouts(data, storage, tmp_path):
    X = (data.X > 0) * 1.0 if storage == "bool" else np.round(10 * data.X)
    np.save(tmp_path / "X.npy", X)
    stored = {
        "fortran": lambda: np.asfortranarray(X),
        "strided": lambda: X.repeat(2, axis=1)[:, ::2],
        "memmap": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
    }.get(storage, lambda: X.astype(storage))()
    assert_same_fit(select(data, stored), select(data, X))
    np.testing.assert_array_equal(stored, X)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_matrices_give_the_dense_result(data, layout, rng):
    X, options = np.where(data.X > 0.5, data.X, 0), {"sample_weight": rng.integers(0, 9, 300) ** 0.2, "keep": [0]}
    stored = layout(X)
    fit = select(data, stored, **options)
    assert_same_fit(fit, dense := select(data, X, **options))
    np.testing.assert_allclose(fit.predict(stored, kind="link"), dense.predict(X, kind="link"), atol=1e-6)
    np.testing.assert_allclose(*(sg.screen(Z, data.y, **options).scores for Z in (stored, X)), atol=1e-9)
    np.testing.assert_allclose(*(sg.path(Z, data.y, n_lambdas=3, **options).coef(2) for Z in (stored, X)), atol=1e-5)


def test_a_sparse_matrix_too_large_to_be_dense(rng):
    X = sparse.random_array((20_000, 400_000), density=2e-4, format="csc", rng=rng)
    X = sparse.hstack([X, sparse.random_array((20_000, 1), density=0.05, rng=rng)], format="csc")
    y = X[:, [-1]].toarray()[:, 0] + rng.standard_normal(20_000)
    assert sg.select(X, y).support.tolist() == [400_000]


@pytest.mark.parametrize(("n", "p"), [(100, 1), (100, 20), (100, 100)])
def test_shapes(family, n, p):
    data = clear_problem(family, n, p, 1)
    assert select(data).support.tolist() == data.support.tolist()


@pytest.mark.parametrize("n", [2, 3, 5])
@pytest.mark.parametrize("p", [1, 4, 900])
def test_very_few_rows(family, n, p, rng):
    fit = sg.select(rng.standard_normal((n, p)), np.arange(n) % 2, family=family)
    assert np.isfinite(fit.predict(np.ones((1, p)), kind="mean")).all()
    assert ("too few rows" in fit.summary()) == (n < 4)


def test_screening_down_to_one_column():
    data = clear_problem(s=1)
    passed = sg.screen(data.X, data.y, size=1).support
    assert sg.select(data.X[:, passed], data.y, n_candidates=400).support.tolist() == [0]


def test_interleaved_text_labels_permute_with_the_columns(family, rng):
    data, order = clear_problem(family, p=1200, group_sizes=(2, 5)), rng.permutation(1200)
    fit = select(data, data.X[:, order], groups=[f"set {label}" for label in data.groups[order]])
    np.testing.assert_allclose(fit.coef, select(data).coef[order], atol=1e-7)
    assert {unit.name for unit in fit.units} == {f"set {label}" for label in data.groups[data.support]}


def test_groups_with_more_columns_than_rows(family, rng):
    data = clear_problem(family, n=150, p=2, s=2)
    X = np.column_stack([data.X @ rng.standard_normal((2, 200)), rng.standard_normal((150, 700))])
    fit = select(data, X, groups=np.r_[np.zeros(200), np.ones(200), np.arange(2, 502)])
    assert fit.support.tolist() == list(range(200))
    assert fit.units[0].size == 2


def test_only_groups_too_wide_to_fit(rng):
    fit = sg.select(rng.standard_normal((30, 100)), rng.standard_normal(30), groups=np.arange(100) // 20)
    assert "too large" in fit.summary()


@pytest.mark.parametrize("labels", [("control", "tumour"), (False, True), (-1, 1), (1, 2)])
def test_class_labels_come_back_as_given(labels):
    data = clear_problem("binomial")
    fit = sg.select(data.X, np.array(labels)[data.y.astype(int)])
    assert fit.family == "binomial"
    assert fit.predict(data.X).tolist() == [labels[int(k)] for k in select(data).predict(data.X)]


@pytest.mark.parametrize(("y", "family"), [(["a"] * 9, None), ([True] * 9, None), ([1] * 9, "binomial")])
def test_one_class_is_an_error(y, family):
    with pytest.raises(ValueError, match="only one class"):
        sg.select(np.eye(9), y, family=family)


def test_separable_classes(rng):
    X = rng.standard_normal((80, 500))
    fit = sg.select(X, X[:, 9] > 0)
    assert fit.support.tolist() == [9]
    assert fit.separated
    assert 0 < fit.coef[9] < 100
    assert "separates" in fit.summary()


@pytest.mark.parametrize(("centre", "slope"), [(-1, 1.0), (12, 0.5), (-2, 4.5)])
def test_poisson_extremes(centre, slope, rng):
    X = rng.standard_normal((300, 400))
    y = rng.poisson(np.exp(centre + slope * X[:, 3]))
    X[:, 3] = 1e4 * X[:, 3] + 5e4
    fit = sg.select(X, y, family="poisson")
    assert fit.support.tolist() == [3]
    assert fit.coef[3] == pytest.approx(glm("poisson", X[:, 3], y).params[1])


def test_negative_counts_are_an_error():
    with pytest.raises(ValueError, match=r"negative.*row 2"):
        sg.select(np.eye(4), [1, 0, -1, 3], family="poisson")


def test_zero_weights_scaled_weights_and_frequencies(data, rng):
    offset, weights, counts = rng.normal(0, 0.2, 300), rng.uniform(0.5, 2, 300), rng.integers(0, 3, 300)
    used, repeated = counts > 0, np.arange(300).repeat(counts)
    assert_same_fit(
        select(data, offset=offset, sample_weight=weights * used),
        select(data, data.X[used], data.y[used], offset=offset[used], sample_weight=weights[used]),
    )
    assert_same_fit(
        select(data, offset=offset, sample_weight=100 * weights), select(data, offset=offset, sample_weight=weights)
    )
    assert_same_fit(
        select(data, offset=offset, frequency=counts, max_size=3),
        select(data, data.X[repeated], data.y[repeated], offset=offset[repeated], max_size=3),
    )


def test_collinear_kept_columns(family):
    data = clear_problem(family)
    first, *others = data.support
    X = np.column_stack([data.X, 2 * data.X[:, first], -data.X[:, first], np.ones(300)])
    fit = select(data, X, keep=[400, 401, 402])
    assert fit.support.tolist() == others
    np.testing.assert_allclose(fit.predict(X, kind="mean"), glm(family, data.X[:, data.support], data.y).mu, atol=1e-6)


def test_prescreened_columns_are_priced_as_for_the_original_count(rng):
    X = rng.standard_normal((200, 76))
    y = 0.33 * X[:, 0] + rng.standard_normal(200)
    assert sg.select(X, y).support.tolist() == [0]
    fit = sg.select(X, y, n_candidates=1_000_000)
    assert fit.support.size == 0
    assert fit.near_misses[0].price / fit.near_misses[0].multiplier == pytest.approx(30.09, abs=0.01)


@pytest.mark.parametrize("function", [sg.select, sg.screen, sg.path])
def test_bad_values_and_lengths_are_named(function, rng):
    X, y = rng.standard_normal((30, 10)), rng.standard_normal(30)
    with pytest.raises(ValueError, match="30 rows but y has 29"):
        function(X, y[1:])
    with pytest.raises(ValueError, match=r"y has a missing value \(NaN\) at row 4"):
        function(X, np.where(np.arange(30) == 4, np.nan, y))
    for value, word in [(np.nan, "NaN"), (-np.inf, "infinity")]:
        X[17, 6] = value
        with pytest.raises(ValueError, match=f"{word} at row 17, column 6"):
            function(X, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name_at_prediction(frame):
    data = clear_problem(p=30)
    columns = {f"gene {j}": data.X[:, j] for j in range(30)}
    fit = sg.select(frame(columns), data.y)
    assert fit.names == [f"gene {j}" for j in data.support]
    needed = {"note": ["text"] * 300} | {name: columns[name] for name in reversed(fit.names)}
    np.testing.assert_allclose(fit.predict(frame(needed)), fit.predict(data.X))
    del needed[fit.names[1]]
    with pytest.raises(ValueError, match=fit.names[1]):
        fit.predict(frame(needed))


def test_six_against_six_says_that_nothing_could_be_selected(rng):
    X, y = rng.standard_normal((12, 30_000)), np.repeat([0, 1], 6)
    X[:, 123] += 20 * y
    fit = sg.select(X, y)
    assert "No model could be selected at this size" in fit.summary()
    assert fit.near_misses[0].name == "x123"


def test_every_column_relevant(rng):
    X = rng.standard_normal((100, 40))
    assert len(sg.select(X, X @ rng.choice([-1.0, 1.0], 40) + 0.5 * rng.standard_normal(100)).support) == 40


def test_a_rare_risk_factor(rng):
    X, y = (rng.random((1000, 2000)) < 0.01) * 1.0, rng.random(1000) < 0.05
    X[:, 50], y[:10] = np.arange(1000) < 10, np.arange(10) < 8
    assert sg.select(X, y).support.tolist() == [50]


def test_pure_noise_gives_an_empty_model_that_works(family):
    data = sg.simulate(100, 5000, 0, family=family)
    fit = pickle.loads(pickle.dumps(select(data)))
    assert fit.names == []
    assert "closest candidate" in str(fit)
    assert len(fit.notes) == 1 + (fit.dispersion > 1.2)
    np.testing.assert_allclose(fit.predict(data.X, kind="mean"), data.y.mean())


@pytest.mark.parametrize(("n", "p"), [(300, 100), (1500, 600)])
def test_many_weak_effects_are_pointed_out(n, p, rng):
    X = rng.standard_normal((n, p))
    fit = sg.select(X, X.sum(axis=1) / np.sqrt(p) + rng.standard_normal(n))
    assert len(fit.support) < p / 5
    assert "many weak effects" in " ".join(fit.notes)
