"""Each format of genotypes gives the dense array, and a damaged file is named."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sparsegic as sg
from benchmarks.genomes import filled, write_bgen, write_pgen, write_plink, write_vcf
from tests.genetics.conftest import N

FORMATS = {
    "pgen": (lambda stem, *rest: write_pgen(stem, *rest), sg.read_plink),
    "vcf": (lambda stem, *rest: write_vcf(f"{stem}.vcf", *rest), sg.read_vcf),
    "bgen": (lambda stem, *rest: write_bgen(f"{stem}.bgen", *rest), sg.read_bgen),
}
TRAIT = ("--pheno", "pheno.tsv", "--target", "trait")


def dense(genotypes):
    return genotypes.values.read(np.arange(genotypes.shape[1])).T


def imputed(calls, rng):
    return np.where(calls < 0, -1, np.clip(calls + rng.integers(-8, 9, calls.shape) / 64, 0, 2))


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("dosages", [False, True])
def test_files_by_chromosome_give_the_dense_result(cohort, rng, select_from, ending, dosages):
    (calls, table), (write, read) = cohort, FORMATS[ending]
    values, files = imputed(calls, rng) if dosages else calls, [f"chr{k}.{ending}" for k in range(3)]
    for k in range(3):
        write(f"chr{k}", values[200 * k : 200 * k + 200], 200 * k, 200)
    genotypes = pickle.loads(pickle.dumps(read(files, maf=0)))
    np.testing.assert_allclose(dense(genotypes), filled(values), atol=1e-4 if ending == "bgen" else 1e-12)
    assert list(genotypes.markers.describe(410).values()) == ["3", 41000, "A", "G"]
    np.testing.assert_allclose(
        dense(read(files, region="2", samples=["s9", "s4"], maf=0, max_missing=1))[:, :5],
        values[200:205, [9, 4]].T,
        atol=1e-4,
    )
    result = select_from(*files, *TRAIT, "--keep", "age")
    fit = sg.select(filled(values[:, 2:]), table["trait"][2:], covariates=table["age",][2:])
    assert result["selected"] == ["rs45", "rs410"]
    assert list(result["coefficients"].values()) == pytest.approx(list(fit.coefficients.values()), rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "name", "read"),
    [
        ("--make-pgen vzs", "y.pgen", sg.read_plink),
        ("--make-bpgen", "y.pgen", sg.read_plink),
        ("--export vcf bgz id-paste=iid", "y.vcf.gz", sg.read_vcf),
        ("--export bcf id-paste=iid", "y.bcf", sg.read_vcf),
        ("--export bgen-1.2 ref-first bits=8", "y.bgen", sg.read_bgen),
        ("--export bgen-1.3 ref-first", "y.bgen", sg.read_bgen),
        ("--export bgen-1.1 ref-first", "y.bgen", sg.read_bgen),
    ],
)
def test_what_plink_2_writes(cohort, plink, flags, name, read):
    plink(f"plink2 --bfile x {flags} --out y")
    ours, theirs = sg.read_plink("x"), read(name)
    np.testing.assert_allclose(dense(theirs), dense(ours), atol=1e-6)
    assert (theirs.names, theirs.labels, theirs.markers.describe(9)) == (
        ours.names,
        ours.labels,
        ours.markers.describe(9),
    )


def test_dosages_match_plink_2(cohort, rng, plink):
    write_vcf("d.vcf", imputed(cohort[0], rng))
    plink("plink2 --vcf d.vcf dosage=DS --make-pgen --out d")
    np.testing.assert_allclose(dense(sg.read_plink("d")), dense(sg.read_vcf("d.vcf")), atol=1e-4)


def test_phased_dosages_in_bgen(cohort, plink):
    write_vcf("d.vcf", cohort[0])
    Path("d.vcf").write_text(Path("d.vcf").read_text().replace("0/0", "0|0").replace("1/1", "1|1"))
    plink("plink2 --vcf d.vcf --export bgen-1.2 ref-first --out d")
    np.testing.assert_allclose(dense(sg.read_bgen("d.bgen")), dense(sg.read_plink("x")), atol=1e-4)


def test_markers_with_more_than_two_alleles_are_left_out(cohort, plink):
    write_vcf("m.vcf", cohort[0])
    Path("m.vcf").write_text(Path("m.vcf").read_text().replace("rs1\tG\tA", "rs1\tG\tA,T"))
    genotypes = sg.read_vcf("m.vcf")
    assert (genotypes.names[:2], genotypes.notes[0]) == (
        ["rs0", "rs2"],
        "Markers left out for having more than two alleles: 1.",
    )
    plink("plink2 --vcf m.vcf --make-pgen --out m")
    np.testing.assert_allclose(dense(sg.read_plink("m.pgen")), dense(genotypes))


def test_phenotypes_and_covariates_in_files_of_their_own(cohort, select_from):
    calls, table = cohort
    expected = select_from("x.bed", *TRAIT, "--keep", "age,sex")["coefficients"].values()
    write_vcf("x.vcf", calls)
    for name, columns in (("p.txt", ["trait"]), ("c.txt", ["age", "sex"])):
        table[2:].select(pl.col("IID").alias("FID"), "IID", *columns).write_csv(
            name, separator=" ", include_header=False
        )
    result = select_from("x.vcf", "--pheno", "p.txt", "--covar", "c.txt", "--target", "PHENO1")
    assert result["kept"] == ["COVAR1", "COVAR2"]
    assert list(result["coefficients"].values()) == pytest.approx(list(expected))


def test_phenotypes_in_the_psam_file(cohort, select_from):
    calls, table = cohort
    write_pgen("p", calls)
    table.select("IID", "trait", "age").rename({"IID": "#IID"}).write_csv("p.psam", separator="\t")
    np.testing.assert_allclose(sg.read_plink("p").phenotype, table["trait"])
    assert select_from("p.pgen", "--target", "trait", "--keep", "age")["selected"] == ["rs45", "rs410"]


def test_bgen_samples_from_another_file(cohort, select_from):
    write_bgen("b.bgen", cohort[0])
    lines = ["ID_1 ID_2 missing sex", "0 0 0 D", *(f"f{i // 2} s{i} 0 1" for i in range(N))]
    Path("all.sample").write_text("\n".join(lines))
    assert select_from("b.bgen", "--bgen-samples", "all.sample", *TRAIT)["n"] == N - 2
    Path("b.sample").write_text("\n".join(lines[:-1]))
    assert "b.bgen holds 203 samples, but b.sample lists 202" in select_from("b.bgen", *TRAIT)


def without_last_line(data):
    return data.rsplit(b"\n", 2)[0] + b"\n"


@pytest.mark.parametrize(
    ("ending", "damage", "message"),
    [
        ("pgen", lambda data: data[: len(data) // 2], "y.pgen cannot be read"),
        ("pgen", lambda data: b"text", "y.pgen cannot be read"),
        ("pvar", without_last_line, "y.pgen holds 600 markers, but y.pvar lists 599"),
        ("pvar", lambda data: data.replace(b"\t300\t", b"\tabc\t"), "y.pvar cannot be read"),
        ("psam", without_last_line, "y.pgen holds 203 samples, but y.psam lists 202"),
        ("vcf", lambda data: data[:-300], "y.vcf cannot be read"),
        ("vcf", lambda data: gzip.compress(data)[:9000], "y.vcf cannot be read"),
        ("vcf", lambda data: b"a,b\n1,2\n", "y.vcf cannot be read"),
        ("vcf", lambda data: data.replace(b"0|1", b"0|x", 1), "y.vcf cannot be read"),
        ("vcf", lambda data: data.replace(b"\tGT\t", b"\tGL\t"), "y.vcf, at 1:0, has neither"),
        ("vcf", lambda data: data.replace(b"rs0\t", b"rs0\n").replace(b"1\t0\trs0\n", b"G\n"), "y.vcf has a broken"),
        ("bgen", lambda data: data[: len(data) // 2], "y.bgen cannot be read"),
        ("bgen", lambda data: b"text" * 20, "y.bgen cannot be read"),
    ],
)
def test_damaged_files_are_named(cohort, select_from, ending, damage, message):
    kind = ending if ending in FORMATS else "pgen"
    FORMATS[kind][0]("y", cohort[0])
    Path(f"y.{ending}").write_bytes(damage(Path(f"y.{ending}").read_bytes()))
    assert message in select_from(f"y.{kind}", *TRAIT)


def test_files_that_do_not_belong_together(cohort, select_from):
    write_plink("fewer", [cohort[0][:10, 1:]])
    write_pgen("other", cohort[0][:10], 600)
    Path("other.psam").write_text(Path("other.psam").read_text().replace("s7\t", "t7\t"))
    assert "fewer.bed must have the samples of x.bed" in select_from("x.bed", "fewer.bed", *TRAIT)
    assert "its sample 8 is 'f3 t7' against 'f3 s7'" in select_from("x.bed", "other.pgen", *TRAIT)
    assert "x.bed has the same markers as x.bed" in select_from("x.bed", "x.bed", *TRAIT)
    assert "pheno.tsv cannot follow x.bed" in select_from("x.bed", "pheno.tsv", "--target", "trait")
