import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from bed_reader import open_bed, to_bed

import sparsegic as sg
from benchmarks.genomes import draw_calls, filled, write_plink
from sparsegic.dependence import Kinship
from sparsegic.dependence.factored import FactoredKinship, gram_triangle
from tests.genetics.conftest import N


@pytest.fixture
def select(select_from):
    return partial(select_from, "x.bed")


def dense(genotypes):
    return genotypes.values.read(np.arange(genotypes.shape[1])).T


@pytest.mark.parametrize("n", [5, 32, 33, 514, 1031])
def test_calls_match_bed_reader(rng, tmp_path, n):
    values = rng.choice([0, 1, 2, np.nan], (n, 70), p=[0.5, 0.3, 0.15, 0.05])
    values[0] = 1
    to_bed(tmp_path / "x.bed", values)
    genotypes = sg.read_plink(tmp_path / "x.bed", maf=0, max_missing=1)
    X = filled(np.nan_to_num(open_bed(tmp_path / "x.bed").read(dtype=float).T, nan=-1))
    vectors = rng.standard_normal((11, n))
    np.testing.assert_allclose(dense(genotypes), X)
    np.testing.assert_allclose(genotypes.values.products_with(vectors)(np.arange(70)), vectors @ X, atol=1e-10)


def test_a_public_file_matches_bed_reader(public_data):
    genotypes, theirs = sg.read_plink(public_data / "LCT.bed", maf=0), open_bed(public_data / "LCT.bed")
    np.testing.assert_allclose(dense(genotypes), filled(np.nan_to_num(theirs.read(dtype=float).T, nan=-1)))
    assert (genotypes.names, genotypes.markers.counted_allele.tolist()) == (list(theirs.sid), list(theirs.allele_1))


def test_filters_use_the_chosen_samples(cohort):
    calls, rows = cohort[0], np.arange(100, 40, -1)
    pairs = [(f"f{i // 2}", f"s{i}") for i in rows]
    genotypes = sg.read_plink("x", samples=pairs, maf=0.2, max_missing=0.01, region=["chr1:0-9,900", "1:50000-60000"])
    frequency, j = filled(calls[:, rows]).mean(axis=0) / 2, np.arange(600)
    passed = (abs(frequency - 0.5) <= 0.3 + 1e-9) & (calls[:, rows] >= 0).all(axis=1) & ((j < 100) | (j >= 500))
    assert genotypes.names == [f"rs{j}" for j in np.flatnonzero(passed)]
    np.testing.assert_array_equal(dense(genotypes), calls[passed][:, rows].T)


def test_the_command_line_gives_the_dense_model(cohort, select, run):
    calls, table = cohort
    result = select(
        "--samples", "pheno.tsv", "--target", "trait", "--keep", "age,sex", "--out", "o.csv", "--report", "r"
    )
    fit = sg.select(filled(calls[:, 2:]), table["trait"][2:], covariates=table["age", "sex"][2:])
    assert (result["selected"], result["kept"], result["n"]) == (["rs45", "rs410"], ["age", "sex"], N - 2)
    assert list(result["coefficients"].values()) == pytest.approx(list(fit.coefficients.values()))
    assert list(result["markers"][0].values()) == ["rs45", "1", 4500, "A", "G"]
    assert pl.read_csv("o.csv").row(0)[-4:] == (1, 4500, "A", "G")
    assert "counted allele" in run("select", "x.bed", "--samples", "pheno.tsv", "--target", "trait")[1]
    assert select("--samples", "pheno.tsv", "--target", "trait", "--keep", "rs45")["selected"] == ["rs410"]


@pytest.mark.parametrize(
    ("columns", "flags"),
    [({"FID": "#FID", "IID": "IID"}, []), ({"IID": "sample"}, []), ({"FID": "FID", "IID": "IID"}, ["--id", "iid"])],
)
def test_ways_to_join(cohort, select, columns, flags):
    table = cohort[1].with_columns(pl.when(pl.col("IID") == "s7").then(-9).otherwise("trait").alias("trait"))
    table.select(*columns, "trait").rename(columns).reverse().write_csv("p.txt", separator=" ")
    Path("list.txt").write_text("".join(f"f{i // 2} s{i}\n" for i in range(150)))
    result = select("--samples", "p.txt", "--target", "trait", "--sample-list", "list.txt", *flags)
    assert (result["selected"], result["n"]) == (["rs45", "rs410"], 149)
    assert "repeats the ids" in select("--samples", "p.txt", "--target", "trait", "--id", "fid")


def test_the_fam_phenotype_is_used_only_on_request(cohort, select):
    assert "name the response" in select()
    result = select("--target", "PHENOTYPE")
    assert (result["selected"], result["classes"], result["n"]) == (["rs45"], [1, 2], N - 2)
    cohort[1].select("IID", status=np.nan_to_num(sg.read_plink("x").phenotype)).write_csv("p.csv")
    assert "holds 0, 1 and 2" in select("--samples", "p.csv", "--target", "status")
    coded = select("--samples", "p.csv", "--target", "status", "--family", "binomial")
    assert coded["coefficients"] == result["coefficients"]


@pytest.mark.filterwarnings("ignore::sparsegic.DataWarning")
def test_another_cohort_is_matched_by_id_and_allele(cohort, rng, run):
    calls, table = cohort
    fit = sg.select(sg.read_plink("x"), table["trait"])
    fit.save("m.json")
    new = draw_calls(rng, 30, 600, missing=0.1)
    new[410] = 0  # too rare for the default filter, and so written with an unseen allele
    expected = fit.predict(np.where(new < 0, filled(calls).mean(axis=0)[:, None], new).T)
    new[45] = np.where(new[45] < 0, -1, 2 - new[45])
    write_plink("new", [new[::-1]])
    lines = [f"1 rs{j} 0 {j} {({45: 'g a', 410: '0 G'}).get(j, 'A G')}\n" for j in range(599, -1, -1)]
    Path("new.bim").write_text("".join(lines))
    np.testing.assert_allclose(sg.load("m.json").predict(sg.read_plink("new")), expected)
    np.testing.assert_allclose(json.loads(run("predict", "m.json", "new.bed", "--json")[1])["prediction"], expected)
    for old, other, message in [
        ("g a", "A C", "'rs45' had the alleles A/G"),
        ("rs45 ", "r ", "needs the marker 'rs45'"),
    ]:
        Path("new.bim").write_text("".join(lines).replace(old, other))
        assert message in run("predict", "m.json", "new.bed")[2]


@pytest.mark.parametrize(
    ("ending", "damage", "message"),
    [
        ("bed", lambda data: data[:-10], "cut short"),
        ("bed", lambda data: b"", "not a PLINK 1"),
        ("bed", lambda data: data[:2] + b"\0" + data[3:], "sample by sample"),
        ("bim", lambda data: data + b"1 extra 0 5 A C\n", "do not belong together"),
        ("bim", lambda data: data.replace(b"\t300\t", b"\tabc\t"), "line 4: 'abc' is not a position"),
        ("fam", lambda data: data.replace(b"s2 0 0", b"s2 0"), "line 3: 5 fields"),
        ("fam", lambda data: data.split(b"\n", 1)[1], "more samples than x.fam"),
        ("fam", lambda data: data + b"f s 0 0 1 1\n", "fewer samples than x.fam"),
    ],
)
def test_damaged_file_sets(cohort, select, ending, damage, message):
    Path(f"x.{ending}").write_bytes(damage(Path(f"x.{ending}").read_bytes()))
    assert message in select("--target", "PHENOTYPE")


def test_markers_without_ids_go_by_their_places(cohort):
    text = Path("x.bim").read_text().replace("rs1\t", ".\t").replace("rs3\t", "rs2\t").replace("\t400\t", "\t-400\t")
    Path("x.bim").write_text(text.replace("\n", "\r\n"))
    assert sg.read_plink("x", maf=0).names[:5] == ["rs0", "1:100:A:G", "1:200:A:G", "1:300:A:G", "rs5"]


def test_factored_kinship_matches_the_decomposed_one(rng):
    markers = filled(draw_calls(rng, 700, 3000, family_size=5)).T
    markers = (markers - markers.mean(axis=1, keepdims=True)) / markers.std(axis=1, keepdims=True)
    residual = rng.standard_normal((1, 3000)) @ markers / 55 + rng.standard_normal(700)
    exact, factored = Kinship(markers.T @ markers), FactoredKinship(gram_triangle(np.split(markers, 3), 700), "")
    assert factored.fit(residual).share == pytest.approx(exact.fit(residual).share, abs=0.03)
    ours, theirs = factored.mixture(0.5), exact.mixture(0.5)
    assert ours.misfit(residual) == pytest.approx(theirs.misfit(residual), abs=1e-2)
    np.testing.assert_allclose(ours.variance(residual), theirs.variance(residual), rtol=1e-5)
    assert np.vdot(ours.whiten(residual), markers[0]) == pytest.approx(
        np.vdot(residual, ours.whiten_adjoint(markers[:1]))
    )


@pytest.mark.parametrize("large", [False, True])
def test_relatives_are_corrected_for_by_default(rng, tmp_path, monkeypatch, large):
    if large:
        monkeypatch.setattr("sparsegic.dependence.factored.MAX_DECOMPOSED_ROWS", 0)
        monkeypatch.setattr("sparsegic.data.prepare._WHITENING_WORK", 0)
    write_plink(tmp_path / "x", [calls := draw_calls(rng, 600, 4000, family_size=20)])
    y = 0.9 * calls[1234] + rng.normal(0, 1.2, 30).repeat(20) + rng.standard_normal(600)
    genotypes = sg.read_plink(tmp_path / "x")
    fit = sg.select(genotypes, y)
    assert (fit.dependence, fit.names) == ("kinship", ["rs1234"])
    assert len(sg.select(genotypes, y, dependence="none").names) > 1


@pytest.mark.parametrize("spelling", ["{} {}\t{}\n", '"{}"\t"{}"  {}\r\n', "{1}\t{2}\n"])
def test_phenotypes_without_a_header(cohort, select, spelling):
    Path("p.txt").write_text("".join(spelling.format(*row) for row in cohort[1]["FID", "IID", "trait"][2:].rows()))
    named = select("--samples", "pheno.tsv", "--target", "trait")
    assert select("--samples", "p.txt", "--target", "PHENO1")["coefficients"] == named["coefficients"]


def test_plinks_missing_codes_hold_in_every_use(cohort, select):
    table = cohort[1].with_columns(batch=pl.Series(np.arange(N) % 3), second=pl.col("trait") + pl.col("age") / 9)
    row = pl.int_range(pl.len())
    gaps = table.with_columns(
        pl.when(row != k).then(name).alias(name) for k, name in enumerate(["batch", "sex", "second"])
    )
    gaps.write_csv("gaps.csv")
    gaps.with_columns(pl.col("batch", "second").fill_null(-9), pl.col("sex").fill_null("NONE")).write_csv("coded.csv")
    for flags in (["--keep", "batch,sex", "--categorical", "batch"], ["--clusters", "batch"], ["--target", "second"]):
        assert select("--samples", "coded.csv", "--target", "trait", *flags) == select(
            "--samples", "gaps.csv", "--target", "trait", *flags
        )


def test_other_spellings_of_the_bim_and_fam_files(cohort):
    before = sg.read_plink("x")
    bim, fam = ([line.split() for line in Path(f"x.{ending}").read_text().splitlines()] for ending in ("bim", "fam"))
    Path("x.bim").write_text("".join(" ".join(words[:2] + words[3:]) + "\n" for words in bim))
    Path("x.fam").write_text("".join(f'"{w[0]}"\t"{w[1]}" 0 0 {"MF"[i % 2]} {w[5]}\n' for i, w in enumerate(fam)))
    after = sg.read_plink("x")
    assert (after.names, after.markers.describe(7)) == (before.names, before.markers.describe(7))
    assert after.samples.equals(before.samples.with_columns(SEX=1.0 + np.arange(N) % 2))


def test_a_series_of_phenotypes_is_matched_by_id(cohort):
    table, genotypes = cohort[1], sg.read_plink("x")
    y = pd.Series(table["trait"].to_numpy(), table["IID"].to_list())
    assert sg.select(genotypes, y[::-1]).coefficients == sg.select(genotypes, table["trait"]).coefficients
