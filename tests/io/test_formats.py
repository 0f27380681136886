"""What the binary formats can hold besides a plain table."""

import bz2
import json
import warnings
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import zarr
from scipy.sparse import csr_matrix
from sklearn.datasets import dump_svmlight_file

import sparsegic as sg

pytestmark = pytest.mark.filterwarnings("ignore:.*(Writing zarr|not unique|Consolidated|autosharding)")


@pytest.mark.parametrize("index", [["order"], ["order", "firm"], ["firm", "order"]])
def test_a_pandas_index_in_parquet_is_no_predictor(table, select, is_clean, index):
    frame = table.assign(order=table["y"] + 0.1 * table["g0"], firm=np.arange(60) // 4)
    frame.set_index(index).drop(columns="firm", errors="ignore").to_parquet("t.parquet")
    is_clean(select("t.parquet", "--target", "y"))
    assert len(index) == 1 or select("t.parquet", "--target", "y", "--clusters", "firm")["dependence"] == "clusters"


def test_parquet_with_a_column_called_index_and_numbered_categories(table, select):
    frame = table.rename(columns={"g2": "index"}).assign(g5=pd.Categorical(np.digitize(table["g5"], [-0.5, 0.5])))
    frame.to_parquet("t.parquet")
    expected = sg.select(frame.drop(columns="y"), frame["y"]).coefficients
    assert select("t.parquet", "--target", "y")["coefficients"] == pytest.approx(expected)
    assert len(expected) == 3


@pytest.fixture
def annotated(table, rng):
    with warnings.catch_warnings(action="ignore"):
        obs = pd.DataFrame({"the y": table["y"].to_numpy(), "cell type": pd.Categorical(["T", "B"] * 30)}, ["c"] * 60)
        var = pd.DataFrame(index=["g0", "g0", *table.columns[2:-1]])
        yield anndata.AnnData(csr_matrix(table.drop(columns="y")), obs, var, obsm={"X_pca": rng.normal(size=(60, 3))})


@pytest.mark.parametrize("name", ["t.h5ad", "t.h5", "t.zarr"])
def test_anndata_is_read_as_such_under_any_ending(annotated, select, is_clean, name):
    annotated.write_zarr(name) if name == "t.zarr" else annotated.write_h5ad(name)
    is_clean(select(name, "--target", "the y"))
    assert select(name, "--target", "the y", "--keep", "cell type")["kept"] == ["cell type"]
    assert sg.select(annotated, annotated.obs["the y"]).names == ["g2", "g5"]
    if name != "t.h5ad":
        with pytest.raises(sg.InputError, match="This is AnnData"):
            sg.on_disk(name)


def test_layers_and_raw(annotated, select, is_clean):
    annotated.layers["counts"], annotated.raw = annotated.X.copy(), annotated
    annotated.X = None
    annotated.write_h5ad("t.h5ad")
    is_clean(select("t.h5ad", "--target", "the y", "--layer", "counts"))
    is_clean(select("t.h5ad", "--target", "the y", "--layer", "raw"))
    assert "--layer raw" in select("t.h5ad", "--target", "the y")


@pytest.mark.parametrize("link", ["soft", "hard", "external", "broken"])
def test_hdf5_whose_x_is_a_link(table, select, link):
    with h5py.File("other.h5", "w") as other, h5py.File("t.h5", "w") as file:
        other["m"] = X = table.drop(columns="y").to_numpy()
        file["y"], file["pca"] = table["y"].to_numpy(), X[:, :2]
        if link in ("soft", "hard"):
            file["A/m"] = X
        links = {"soft": h5py.SoftLink("/A/m"), "external": h5py.ExternalLink("other.h5", "m")}
        file["X"] = file["A/m"] if link == "hard" else links.get(link, h5py.SoftLink("/gone"))
    result = select("t.h5", "--target", "y")
    assert "broken link" in result if link == "broken" else result["selected"] == ["x2", "x5"]


def test_bytes_as_labels(table, select, run):
    labels = np.where(table["y"] > 0, b"case", b"control")
    np.savez("t.npz", X=table.drop(columns="y"), y=labels)
    assert select("t.npz", "--target", "y", "--save", "m.json")["classes"] == ["case", "control"]
    assert set(json.loads(run("predict", "m.json", "t.npz", "--json")[1])["prediction"]) == {"case", "control"}
    assert sg.select(table.drop(columns="y"), labels).to_dict()["classes"] == ["case", "control"]


@pytest.mark.parametrize("limit", ["1GB", "100kB"])
def test_a_damaged_zarr_chunk(table, select, rng, limit):
    group = zarr.open_group("t.zarr", mode="w")
    group.create_array("X", shape=(60, 100), chunks=(60, 10), dtype="f8")[:] = rng.normal(size=(60, 100))
    group["y"] = table["y"].to_numpy()
    Path("t.zarr/X/c/0/3").write_bytes(b"damage")
    assert "may be damaged" in select("t.zarr", "--target", "y", "--memory-limit", limit)


def test_a_formula_without_a_value_is_refused_if_it_is_used(table, select, is_clean):
    table.to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    for row in range(1, 62):
        book.active.cell(row, 10, f"=A{row}*2" if row > 1 else "twice")
    book.save("t.xlsx")
    assert "row 2, column 'twice': a formula has no stored value" in select("t.xlsx", "--target", "y")
    is_clean(select("t.xlsx", "--target", "y", "--drop", "twice"))
    book.active["A5"] = "#DIV/0!"
    book.save("t.xlsx")
    assert "row 5, column 'g0': '#DIV/0!'" in select("t.xlsx", "--target", "y", "--drop", "twice")


def test_codes_become_their_labels_only_if_all_have_one(table, select):
    frame = table.assign(g5=np.digitize(table["g5"], [-0.5, 0.5]) * 1.0, g2=table["g2"].round())
    labels = {"g5": {0: "low", 1: "mid", 2: "high"}, "g2": {0: "neither"}}
    pyreadstat.write_sav(frame, "t.sav", variable_value_labels=labels)
    expected = sg.select(frame.drop(columns="y").assign(g5=frame["g5"].map(labels["g5"])), frame["y"]).coefficients
    assert select("t.sav", "--target", "y")["coefficients"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["bare", "t.svm.bz2", "bare.bz2"])
def test_svmlight_with_a_comment(table, select, name):
    dump_svmlight_file(table.drop(columns="y"), table["y"], "bare", comment="made by us")
    Path("t.svm.bz2").write_bytes(packed := bz2.compress(Path("bare").read_bytes()))
    Path("bare.bz2").write_bytes(packed)
    assert select(name)["selected"] == ["2", "5"]


def test_a_format_goes_by_any_of_its_endings(table, select, is_clean):
    table.to_csv("t.xls", sep="\t")
    is_clean(select("t.xls", "--target", "y", "--format", "tsv"))


@pytest.mark.parametrize("ending", ["dta", "sav", "sas7bdat", "xpt", "rds", "RData", "xls", "ods", "mat", "feather"])
def test_no_binary_file_is_told_to_be_saved_as_utf8(table, select, rng, ending):
    Path(name := f"t.{ending}").write_bytes(rng.bytes(3000))
    message = select(name, "--target", "y")
    assert name in message
    assert "UTF-8" not in message.replace("'utf-8' codec", "")
