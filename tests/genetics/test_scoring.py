"""A model scores a cohort that was typed on other strands, or at fewer markers."""

from pathlib import Path

import numpy as np
import pytest

import sparsegic as sg
from benchmarks.genomes import draw_calls, write_plink
from sparsegic.data.alleles import match_alleles


@pytest.mark.parametrize(
    ("ours", "theirs", "sign"),
    [
        ("A G", "a g", 1),
        ("A G", "G A", -1),
        ("A G", "T C", 1),
        ("A G", "C T", -1),
        ("A G", "0 T", -1),
        ("A T", "T A", -1),
        ("A G", "A C", 0),
        ("AT A", "A AT", -1),
        ("AT A", "TA T", 0),
    ],
)
def test_alleles(ours, theirs, sign):
    assert match_alleles(*(np.array(side.split())[:, None] for side in (ours, theirs))).signs == [sign]


def test_strand_flips_and_absent_markers(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_plink("x", [calls := draw_calls(rng, 300, 100)])
    fit = sg.select(sg.read_plink("x"), [2, -1, 0.5] @ calls[[5, 45, 85]] + rng.normal(0, 0.3, 300))
    bim, X = Path("x.bim").read_text(), calls.T.astype(float)
    Path("x.bim").write_text(bim.replace("A\tG", "T\tC"))
    np.testing.assert_allclose(fit.predict(sg.read_plink("x")), fit.predict(X))
    Path("x.bim").write_text(bim.replace("rs85\t", "other\t"))
    X[:, 85] = X[:, 85].mean()
    with pytest.warns(sg.DataWarning, match=r"filled with their means: 1 \('rs85'\)"):
        np.testing.assert_allclose(fit.predict(sg.read_plink("x")), fit.predict(X))
    Path("x.bim").write_text(bim.replace("rs5\t", "other\t"))
    with pytest.raises(sg.InputError, match=r"needs the marker 'rs5'.*of the score's variance"):
        fit.predict(sg.read_plink("x"))
