"""Selection from summary statistics."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sparsegic as sg
from benchmarks.genomes import write_plink
from benchmarks.summary_cases import count_signals, fading, flip_some, in_blocks, study, z_scores


@pytest.mark.parametrize(("n", "p"), [(3000, 60), (150, 400)])
def test_the_studys_own_ld_gives_its_model(rng, n, p):
    X, y, *_ = study(rng, fading, n, p, [14, 10])
    fit, z = sg.select(X, y, dependence="none"), z_scores(X, y)
    for ld in (sg.LD(np.corrcoef(X.T), n=n), sg.LD(np.cov(X.T), n), sg.LD(X, n)):
        summary = sg.select(ld, z, criterion=fit.rule)
        assert (summary.names, summary.n, summary.findings) == (fit.names, n, [])
        assert [unit.rise for unit in summary.units] == pytest.approx([unit.rise for unit in fit.units])
    np.testing.assert_allclose(summary.predict(X), (fit.predict(X) - y.mean()) / y.std(), atol=1e-8)
    marginal = sg.associations(X, y, dependence="none")
    table = pd.DataFrame({"BETA": marginal.effects, "SE": marginal.standard_errors}, marginal.columns).sort_index()
    np.testing.assert_allclose(
        sg.select(sg.LD(np.corrcoef(X.T), n), table, criterion=fit.rule).coef, fit.coef, atol=1e-8
    )


@pytest.mark.parametrize("p", [1, 2, 5])
def test_very_few_markers(p):
    R = 0.5 + np.eye(p) / 2
    assert sg.select(sg.LD(R, 1000), 8 * R[0]).support.tolist() == [0]
    assert sg.select(sg.LD(R, 1000), np.zeros(p)).names == []


def test_the_posterior_is_that_of_the_individual_data(rng):
    X, y, truth, _ = study(rng, fading, 3000, 100, [9, 6])
    ours, theirs = sg.posterior(sg.LD(np.corrcoef(X.T), 3000), z_scores(X, y)), sg.posterior(X, y, dependence="none")
    np.testing.assert_allclose(ours.inclusion, theirs.inclusion, atol=0.06)
    assert np.corrcoef(ours.predict(X), theirs.predict(X))[0, 1] > 0.99
    assert any(truth[0] in own.columns for own in ours.credible_sets())


def test_flipped_alleles_are_named_and_add_no_signal():
    counts = []
    for rng in map(np.random.default_rng, range(10)):
        X, y, truth, panel = study(rng, in_blocks, 4000, 200, [15, 9])
        z, flipped = flip_some(rng, z_scores(X, y))
        fit = sg.select(sg.LD(np.corrcoef(panel.T), 4000), z)
        named = {int(j) for j in re.findall(r"'x(\d+)'", " ".join(fit.notes))}
        assert named >= set(flipped[np.abs(z[flipped]) > 3])
        counts.append(count_signals(X, fit.support, truth))
    found, false = np.transpose(counts)
    assert found.sum() >= 19
    assert np.count_nonzero(false) <= 1


@pytest.fixture
def files(rng, tmp_path, monkeypatch):
    """A panel, and a study's statistics in another order, of which some count the other allele or strand."""
    monkeypatch.chdir(tmp_path)
    X, _, _, panel = study(rng, in_blocks, 4000, 100, [1])
    write_plink("panel", [panel.T.astype(int)])
    marginal = sg.associations(X, 0.4 * X[:, 5] - 0.3 * X[:, 45] + rng.standard_normal(4000), dependence="none")
    kinds = marginal.columns % 4
    table = {
        "SNP": [f"rs{j}" for j in marginal.columns],
        "A1": np.array(list("AGTC"))[kinds],
        "A2": np.array(list("GACT"))[kinds],
    }
    table |= {"BETA": marginal.effects * (1 - 2 * (kinds % 2)), "SE": marginal.standard_errors, "N": 4000}
    pl.DataFrame(table).write_csv("gwas.tsv", separator="\t")
    np.savetxt("panel.ld", np.corrcoef(panel.T), "%.6g", "\t")
    np.corrcoef(panel.T).astype("<f4").tofile("panel.ld.bin")
    return X


@pytest.mark.parametrize("reference", ["panel.bed", "panel.ld", "panel.ld.bin"])
def test_the_command_line_matches_alleles(files, select_from, reference):
    result = select_from("gwas.tsv", "--ld", reference, "--posterior", "--marginal", "m.csv", "--save", "m.json")
    assert result["coefficients"] == pytest.approx({"rs5": 0.4, "rs45": -0.3}, abs=0.06)
    assert [own["names"][0] for own in result["posterior"]["credible_sets"]] == ["rs5", "rs45"]
    assert "count the other allele: 50." in " ".join(result["notes"])
    assert select_from("m.csv", "--ld", reference, "--keep", "rs5")["selected"] == ["rs45"]


def test_a_model_of_summary_statistics_scores_genotypes(files, select_from):
    select_from("gwas.tsv", "--ld", "panel.bed", "--save", "m.json", "--report", "r.html")
    write_plink("new", [files.T.astype(int)])
    scores = sg.load("m.json").predict(sg.read_plink("new"))
    assert np.corrcoef(scores, 0.4 * files[:, 5] - 0.3 * files[:, 45])[0, 1] > 0.99
    assert "The region of rs5" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("header", "line", "count"),
    [
        ("CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE CHISQ", "1 5 rs1 G A 0.2 900 ADD 0.3 0.1 9", 900),
        ("SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ BETA SE", "rs1 1 5 0.1 A G 0.2 0.3 0.1", None),
        ("CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat N", "1 5 rs1 G A 0.2 0.3 0.1 30 900", 900),
        ("chr rs ps n_miss allele1 allele0 af beta se", "1 rs1 5 7 A G 0.2 0.3 0.1", None),
        ("MarkerName Allele1 Allele2 Freq1 Effect StdErr", "rs1 a g 0.2 0.3 0.1", None),
        ("rsid effect_allele other_allele odds_ratio standard_error", "rs1 A G 1.3498588 0.1", None),
        ("#CHROM POS ID REF ALT A1 TEST OBS_CT OR LOG(OR)_SE", "1 5 rs1 A G A ADD 900 1.3498588 0.1", 900),
        ("CHR SNP BP A1 A2 TEST NMISS BETA STAT", "1 rs1 5 A G ADD 900 0.3 3", 900),
    ],
)
def test_the_usual_programs_columns(tmp_path, header, line, count):
    (tmp_path / "s.txt").write_text(f"{header}\n{line}\n{line.replace('rs1', 'rs2')}\n")
    read = sg.read_statistics(tmp_path / "s.txt")
    assert (read.name[0], read.counted[0].upper(), read.other[0].upper()) == ("rs1", "A", "G")
    assert (read.z[0], None if read.count is None else read.count[0]) == (pytest.approx(3), count)


def test_what_plink_writes(cohort, plink, select_from):
    plink("plink2 --bfile x --pheno pheno.tsv --pheno-name trait --glm allow-no-covars --out g")
    plink("plink1.9 --bfile x --keep-allele-order --r square --out x")
    for reference in ("x.bed", "x.ld"):
        result = select_from("g.trait.glm.linear", "--ld", reference)
        assert result["coefficients"] == pytest.approx({"rs45": 1, "rs410": -1}, abs=0.3)


def test_a_flipped_lead_without_a_substitute_is_kept_with_its_sign_changed(rng):
    X, y, truth, panel = study(rng, in_blocks, 5000, 100, [25])
    z = z_scores(X, y)
    fit = sg.select(sg.LD(panel, 5000), np.where(np.arange(100) == truth, -z, z))
    assert (fit.support, np.sign(fit.coef[truth])) == (truth, np.sign(z[truth]))
    assert f"kept with the other sign: 'x{truth[0]}'" in " ".join(fit.notes)


def test_refusals(files, select_from):
    R, z = np.loadtxt("panel.ld"), z_scores(files, files[:, 5] + files[:, 45] + np.sin(np.arange(4000)) * 3)
    for call, message in [
        (lambda: sg.select(sg.LD(R), z), "number of people"),
        (lambda: sg.select(sg.LD(R, 4000), z[1:]), "the LD has 100 markers and the statistics 99"),
        (lambda: sg.select(sg.LD(R, 4000), 6 * np.sin(np.arange(100) ** 2)), "contradict the LD"),
        (lambda: sg.select(sg.LD(R**2, 4000), z * (-1) ** np.arange(100)), "seems to hold r²"),
        (lambda: sg.select(sg.LD(np.tril(R), 4000), z), "symmetric"),
        (lambda: sg.select(sg.LD(R, 4000), z, family="binomial"), "take no family"),
        (lambda: sg.select(sg.LD(R, 4000), z, covariates=z), "have no rows, and take only"),
        (lambda: sg.select(sg.LD(R, 4000), z, dependence="time"), "summary statistics"),
        (lambda: sg.cross_validate(sg.LD(R, 4000), z), "no rows to resample"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            call()
    assert "--target does not apply" in select_from("gwas.tsv", "--ld", "panel.bed", "--target", "BETA")
    Path("few.txt").write_text("SNP P\nrs1 0.1\nrs2 0.2\n")
    assert "few.txt needs a column Z" in select_from("few.txt", "--ld", "panel.bed")
    Path("panel.bim").write_text(Path("panel.bim").read_text().partition("\n")[2])
    assert "panel.ld has 100 markers, which are not the 99 of panel.bim" in select_from("gwas.tsv", "--ld", "panel.ld")
