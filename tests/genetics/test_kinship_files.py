from pathlib import Path

import numpy as np
import pytest

import sparsegic as sg
from tests.genetics.conftest import N

SOME = ["s40", "s3", "s17", "s200"]


@pytest.fixture
def kinship(cohort, rng):
    factor = rng.standard_normal((N, 30))
    return factor @ factor.T / 30


def test_each_layout_is_matched_by_id(kinship, select_from):
    backwards, lower = kinship[::-1, ::-1], np.tril_indices(N)
    for kind in ("grm", "rel"):
        Path(f"k.{kind}.id").write_text("".join(f"f{i // 2}\ts{i}\n" for i in range(N - 1, -1, -1)))
    backwards[lower].astype("<f4").tofile("k.grm.bin")
    backwards.tofile("k.rel.bin")
    np.savetxt("k.grm.gz", np.c_[lower[0] + 1, lower[1] + 1, 0 * lower[0], backwards[lower]], "%.9g")
    np.savetxt("k.grm.sp", np.c_[*lower, backwards[lower]], "%.9g")
    Path("k.rel").write_text("".join("\t".join(map(str, row[: i + 1])) + "\n" for i, row in enumerate(backwards)))
    np.savetxt("k.cXX.txt", kinship, delimiter="\t")
    genotypes, rows = sg.read_plink("x", samples=SOME), np.ix_([40, 3, 17, 200], [40, 3, 17, 200])
    for name in ("k.grm.bin", "k.rel.bin", "k.grm.gz", "k.grm.sp", "k.rel", "k.cXX.txt"):
        np.testing.assert_allclose(sg.read_kinship(name, genotypes), kinship[rows], atol=1e-6)
    flags = "x.bed", "--pheno", "pheno.tsv", "--target", "trait", "--kinship"
    assert select_from(*flags, "k.grm.bin")["dependence"] == "kinship"
    Path("k.grm.bin").write_bytes(Path("k.grm.bin").read_bytes()[:-8])
    assert "k.grm.bin does not fit the 203 samples of k.grm.id" in select_from(*flags, "k.grm.bin")
    Path("k.rel.id").write_text(Path("k.rel.id").read_text().replace("s9\n", "t9\n"))
    assert "k.rel lacks the samples 'f4 s9'" in select_from(*flags, "k.rel")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("plink1.9 --make-grm-bin", "k.grm.bin"),
        ("plink1.9 --make-grm-gz", "k.grm.gz"),
        ("plink1.9 --make-rel gz square0", "k.rel.gz"),
        ("plink2 --make-rel", "k.rel"),
        ("plink2 --make-rel bin4 triangle", "k.rel.bin"),
        ("plink2 --make-grm-list", "k.grm"),
    ],
)
def test_what_plink_writes(cohort, plink, command, name):
    plink("plink2 --bfile x --make-rel square --out whole")
    plink(f"{command} --bfile x --out k")
    np.testing.assert_allclose(sg.read_kinship(name, sg.read_plink("x")), np.loadtxt("whole.rel"), atol=1e-4)
