import os
import shutil

import numpy as np
import pandas as pd
import pytest

import sparsegic as sg
from benchmarks.matrix_problems import planted, trace_problem
from tests.problems import clear_problem

HOSTILE = ["<img src=x onerror=alert(1)>", r"$\frac$ _cost", "a" * 200]


@pytest.fixture
def page(run, tmp_path):
    data = clear_problem(n=100, p=30)
    frame = pd.DataFrame(data.X).rename(columns=dict(zip(data.support, HOSTILE, strict=True))).assign(y=data.y)
    frame.to_csv(tmp_path / "t.csv", index=False)
    evidence = ["--stability", 4, "--cv", 3, "--splits", 3]
    assert run("select", tmp_path / "t.csv", "--target", "y", *evidence, "--report", tmp_path / "r.html")[0] == 0
    return tmp_path / "r.html"


def test_the_page_is_self_contained_and_names_stay_text(page):
    text = page.read_text(encoding="utf-8")
    assert "<img src=x" not in text
    assert "&lt;img src=x" in text
    assert text.count("<img") == text.count('src="data:image/png') == 6
    assert f"sparsegic {sg.__version__}" in text


def test_in_a_browser_at_desktop_and_phone_widths(page):
    browser_path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser_path is None:
        pytest.skip("no browser is installed")
    from playwright.sync_api import sync_playwright

    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser_path, chromium_sandbox=not as_root).new_page()
        for width in (1280, 375):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(page.as_uri())
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert HOSTILE[0] in tab.inner_text("table")


@pytest.mark.parametrize("kind", ["empty", "matrix", "responses"])
def test_reports_of_other_results(kind, run, rng, tmp_path):
    X, y = trace_problem(rng, 200, 2 * planted(rng, (6, 5), "low-rank", 1))
    flat = X.reshape(200, -1)
    X, y = {"empty": (flat, rng.random(200)), "matrix": (X, y), "responses": (flat, np.c_[y, y + rng.random(200)])}[
        kind
    ]
    np.savez(tmp_path / "d.npz", X=X, y=y)
    outputs = ["--report", tmp_path / "r.html", "--out", tmp_path / "o.csv", "--cv", 2, "--stability", 2]
    assert run("select", tmp_path / "d.npz", "--target", "y", *outputs)[0] == 0
    assert "Methods" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert sg.path(X, y, n_lambdas=4).plot().axes[0].lines


def test_notebook_tables_escape_names():
    data = clear_problem(p=3)
    html = sg.select(pd.DataFrame(data.X, columns=HOSTILE), data.y)._repr_html_()
    assert "<table>" in html
    assert "<img" not in html
