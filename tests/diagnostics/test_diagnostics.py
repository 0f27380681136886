import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sparsegic as sg
from benchmarks.oracles import direct_margin, strongly_consistent
from sparsegic.diagnostics import certificate
from tests.problems import clear_problem


def near_identity(seed, p, spread):
    rng = np.random.default_rng(seed)
    return np.diag(rng.uniform(0.8, 1.2, p)) + spread * rng.standard_normal((p, p))


@given(st.integers(0, 10**6), st.integers(3, 6), st.integers(1, 3), st.floats(1, 3), st.floats(0.01, 0.2))
def test_the_margin_is_positive_exactly_when_screening_is_consistent(seed, p, s, rho, spread):
    Phi, s = near_identity(seed, p, spread), min(s, p - 1)
    assert (sg.diagnostics.rdd_margin(Phi, s, rho) > 0) == strongly_consistent(Phi, s, rho)


@pytest.mark.parametrize(("p", "s"), [(2, 1), (5, 9), (40, 1), (40, 4), (150, 10), (280, 270)])
def test_the_pruned_search_matches_the_direct_formula(p, s):
    Phi = near_identity(p, p, 0.05)
    found = sg.diagnostics.rdd(Phi, s, 1.5)
    assert found.margin == pytest.approx(direct_margin(Phi, s, 1.5))
    combined = Phi[found.true] + found.sign * Phi[found.rival]
    assert combined[found.true] - 1.5 * np.abs(combined[found.others]).sum() == pytest.approx(found.margin)


def test_largest_sparsity_and_ratio():
    Phi = near_identity(0, 30, 0.02)
    s, rho = sg.diagnostics.largest_sparsity(Phi, 2), sg.diagnostics.largest_ratio(Phi, 3)
    assert direct_margin(Phi, s, 2) > 0 >= direct_margin(Phi, s + 1, 2)
    assert direct_margin(Phi, 3, rho) == pytest.approx(0, abs=1e-9)
    assert sg.diagnostics.largest_ratio(Phi, 29) is None
    assert sg.diagnostics.largest_ratio(np.eye(4), 2) == np.inf


@pytest.mark.parametrize("method", ["sis", "holp", "ridge-holp"])
@pytest.mark.parametrize(("n", "p"), [(110, 130), (900, 60)])
def test_certificates_exact_and_bounded(method, n, p, rng, monkeypatch):
    X = rng.standard_normal((n, p))
    Z = stats.zscore(X)
    A = {"sis": Z.T / n, "holp": np.linalg.pinv(Z, 1e-10), "ridge-holp": np.linalg.solve(Z.T @ Z + 5 * np.eye(p), Z.T)}[
        method
    ]
    exact = sg.diagnostics.certify(np.c_[np.ones(n), X], 2, 1.2, method, ridge=5 if method == "ridge-holp" else None)
    assert exact.lower == exact.upper == pytest.approx(direct_margin(A @ Z, 2, 1.2))
    assert exact.worst.true == sg.diagnostics.rdd(A @ Z, 2, 1.2).true + 1 or method == "sis" or n > p
    if exact.lower > 0:
        noise = stats.norm.isf(0.025 / p) * np.linalg.norm(A, axis=1).max()
        assert exact.signal_needed == pytest.approx(2 * noise / exact.lower)
    monkeypatch.setattr(certificate, "EXACT_COLUMNS", 10)
    monkeypatch.setattr(certificate, "_SAMPLED_ROWS", 8)
    for products in (1e12, 0):
        monkeypatch.setattr(certificate, "_STREAMED_PRODUCTS", products)
        bounded = sg.diagnostics.certify(X, 2, 1.2, method, ridge=5 if method == "ridge-holp" else None)
        assert bounded.lower - 1e-9 <= exact.lower <= bounded.upper + 1e-9
        assert "Bounds, not the exact value" in bounded.summary()


def test_support_conditions(rng):
    X = rng.standard_normal((400, 30))
    X[:, 9] = X[:, 0] + X[:, 1] + 0.5 * X[:, 9]
    Z, check = stats.zscore(X), sg.diagnostics.check_support(X, [1, 0], coef=[2, 1], method="sis")
    C, rest = Z.T @ Z / 400, np.arange(2, 30)
    assert check.irrepresentable == pytest.approx(np.abs(C[rest, :2] @ np.linalg.solve(C[:2, :2], [1, 1])).max())
    assert check.irrepresentable > 1
    scores = C[:, :2] @ (X[:, :2].std(axis=0) * [1, 2])
    assert check.separation == pytest.approx(scores[:2].min() - np.abs(scores[2:]).max())
    assert check.separation < 0 < sg.diagnostics.check_support(X, [0, 1], X[:, 0] + X[:, 1]).observed_separation
    assert 0 < check.eigenvalue_lower <= np.linalg.eigvalsh(C)[0] + 1e-12 <= check.eigenvalue_upper < 0.3


def test_the_papers_quantities():
    groups = sg.diagnostics.guarantee(10_000, 3, groups=50, group_size=4, constants=sg.Theory(0.5, variance=0.25))
    delta = (np.log(5) - 1) * np.log(50) / 10_000
    a_n = 32 * 0.25 * 4 / 0.25 * ((4 * np.log(5) + np.log(50)) / 10_000 + delta)
    assert (groups.a_n, groups.lam, groups.signal) == pytest.approx((a_n, 0.5 * a_n**0.5, 4 * (3 * a_n) ** 0.5))
    assert groups.probability == pytest.approx(1 - 2 * np.exp(-10_000 * delta))
    assert sg.diagnostics.guarantee(10**5, 2, shape=(10, 20)).a_n == pytest.approx(
        32 * (2 * np.log(9) - 1) * 30 / 10**5
    )
    assert "unknown constants" in groups.summary()


def test_the_planned_sample_size_delivers_about_the_stated_power(rng):
    X = rng.standard_normal((1500, 300))
    pilot = sg.diagnostics.plan(X[:80], 3, 0.3, runs=10, methods=["sis"])
    assert pilot.found < 0.4
    assert 0.5 < sg.diagnostics.plan(X[: pilot.rows_needed], 3, 0.3, runs=40, methods=[]).exact < 0.98
    assert sg.diagnostics.plan(np.tile(X[:80, :9], 2), 2, 1.0, runs=3, methods=[]).rows_needed is None


def test_command_line(run, tmp_path):
    data = clear_problem(n=100, p=60)
    pl.DataFrame(data.X).with_columns(y=data.y).write_csv(tmp_path / "t.csv")
    status, out, _ = run("diagnose", tmp_path / "t.csv", "--target", "y", "--effect", 1, "--runs", 3)
    assert status == 0
    assert out.index("Proved") < out.index("Estimated") < out.index("unknown constants")
    assert json.loads(run("diagnose", tmp_path / "t.csv", "--json")[1])["parts"]["screening"]["s"] == 3
