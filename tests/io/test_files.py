"""Files as people save them, through the command line."""

import gzip
import json

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.datasets import dump_svmlight_file

SPELLINGS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n", 3) + ",,,,,,,,\n\n",
    "title": lambda text: "Study 7, final data\nExported,2027\n\n" + text,
    "padded title": lambda text: "Study 7,,,,,,,,\n,,,,,,,,\n" + text,
    "semicolons inside a column": lambda text: "".join(
        f"{'id' if i == 0 else f'A;{i}'},{line}\n" for i, line in enumerate(text.splitlines())
    ),
    "semicolons and decimal points": lambda text: text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", ", "),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "R's row names": lambda text: "".join(f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())),
    "R's short header": lambda text: "".join(f"{i},{line}\n" for i, line in enumerate(text.splitlines()))[2:],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_give_the_clean_result(table, select, tmp_path, spelling):
    (tmp_path / "t.csv").write_bytes(SPELLINGS[spelling](table.to_csv(index=False)).encode())
    result, clean = (select(name, "--target", "y") for name in ("t.csv", "clean.csv"))
    assert result["coefficients"] == pytest.approx(clean["coefficients"])
    assert (result["n"], result["n_candidates"], result["selected"]) == (60, 8, ["g2", "g5"])


@pytest.mark.parametrize("word", ["", "NA", "n/a", "#N/A", "NaN", "null", "None", ".", "-", "?"])
def test_spellings_of_missing(table, select, word):
    table.iloc[0, 2] = table.iloc[5, 8] = np.nan
    table.to_csv("t.csv", index=False, na_rep=word)
    result = select("t.csv", "--target", "y")
    assert (result["n"], result["selected"], len(result["notes"])) == (59, ["g2", "g5"], 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,y\n1,2\n\n2,3\nabc,4\n4,5\n", "line 5, column 'a': 'abc'"),
        (b"a,b,y\n1,2,3\n1,2\n2,3,4\n", "line 3: 2 values"),
        (b"a,b,y\n1,2,3\n1,2,3,4\n2,3,4\n", "line 3: 4 values"),
        (b"a\ty\n1,234\t2\n2,500\t3\n", "decimals or thousands"),
        (b"a;y\n1,5;2\n1.234;3\n2,5;4\n", "'1.234'"),
        (b"a,y\n5%,1\n7%,2\n9%,4\n5%,1\n", "'5%'"),
        (b"a,y\n1,2\n2,5\n4,1\n7,8\n", "line 5: the last row looks like a total"),
        (b"id,a,y\nu,1,2\nv,2,5\nw,4,1\nTotal,,8\n", "looks like a total"),
        (b"a,y\n" + b"aabb,1\naabb,3\nAaBb,2\n" * 4, "both 'aabb' and 'AaBb'"),
        (b"a;y\n1.234;2\n2.500;3\n800;1\n", "decimals or thousands"),
        (b"a,a,y\n1,2,3\n", "more than one column named 'a'"),
        ("é,y\n1,2\n".encode("latin-1"), "not UTF-8"),
        (b"a,y\n", "no rows"),
        (b"", "empty"),
    ],
)
def test_ambiguous_or_broken_files_are_named(select, tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    assert message in select(tmp_path / "t.csv", "--target", "y")


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.h5ad", "t.npz", "t.svm", "t.csv.gz"])
def test_formats_and_their_damaged_files(table, select, tmp_path, name):
    X, y = table.drop(columns="y"), table["y"]
    {
        "t.parquet": lambda: pl.read_csv("clean.csv").write_parquet(name),
        "t.xlsx": lambda: table.to_excel(name, startrow=2, startcol=1),
        "t.h5ad": lambda: write_anndata(X, y, name),
        "t.npz": lambda: np.savez(name, X=X, y=y),
        "t.svm": lambda: dump_svmlight_file(X, y, name),
        "t.csv.gz": lambda: (tmp_path / name).write_bytes(gzip.compress(table.to_csv().encode())),
    }[name]()
    result, clean = (select(file, "--target", "y") for file in (name, "clean.csv"))
    assert list(result["coefficients"].values()) == pytest.approx(list(clean["coefficients"].values()))
    assert result["n_candidates"] == 8
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300] + b" x")
    assert name in select(name, "--target", "y")


def write_anndata(X, y, name):
    obs = pd.DataFrame({"y": y.to_numpy(), "leak": y.to_numpy()}, list(X.index))
    anndata.AnnData(csr_matrix(X), obs, pd.DataFrame(index=list(X))).write_h5ad(name)


@pytest.fixture
def two_tables(table):
    genes = table.drop(columns="y").T.rename_axis("gene")
    genes.assign(symbol="text", length=5).to_csv("genes.tsv", sep="\t")
    samples = table[["y"]].assign(leak=table["y"], sex=["F", "M"] * 30, remark=["1"] * 59 + ["see notes"])
    samples.sample(frac=1, random_state=0).rename_axis("sample").to_csv("samples.csv")
    return ["genes.tsv", "--transpose", "--drop", "sym*,length", "--samples", "samples.csv"]


def test_features_in_rows_are_joined_by_id(table, select, two_tables, tmp_path):
    assert select(*two_tables, "--target", "y")["coefficients"] == pytest.approx(
        select("clean.csv", "--target", "y")["coefficients"]
    )
    assert select(*two_tables, "--target", "y", "--where", "sex=F", "--where", "leak>-99")["n"] == 30
    text = (tmp_path / "samples.csv").read_text()
    (tmp_path / "samples.csv").write_text(text.replace("007,", "7,"))
    result = select(*two_tables, "--target", "y")
    assert result["n"] == 59
    assert ["'007'" in result["notes"][0], "'7'" in result["notes"][1]] == [True, True]
    (tmp_path / "samples.csv").write_text(text.replace("007,", "008,"))
    assert "repeats the ids '008'" in select(*two_tables, "--target", "y")


def test_tables_without_ids_pair_by_position_only_on_request(table, select):
    table.drop(columns="y").to_csv("X.csv", index=False)
    table[["y"]].to_csv("y.csv", index=False)
    assert "--by-position" in select("X.csv", "--samples", "y.csv", "--target", "y")
    assert select("X.csv", "--samples", "y.csv", "--target", "y", "--by-position")["selected"] == ["g2", "g5"]


def test_save_annotate_and_predict(table, run, two_tables, tmp_path):
    (tmp_path / "notes.csv").write_text("symbol,probe\n=CMD(),g2\nTP53,g5\n")
    outputs = ["--save", "m.json", "--out", "o.csv", "--marginal", "all.csv", "--annotations", "notes.csv"]
    assert "TP53" in run("select", *two_tables, "--target", "y", "--keep", "sex", *outputs)[1]
    assert pd.read_csv("o.csv")["symbol"].tolist() == ["'=CMD()", "TP53"]
    assert pd.read_csv("all.csv")["column"][0] == "g2"
    joined = json.loads(run("predict", "m.json", *two_tables, "--json")[1])
    table[["g5", "g2"]].assign(sex=["F", "M"] * 30, junk=[1] * 59 + ["x"]).to_csv("new.csv")
    assert json.loads(run("predict", "m.json", "new.csv", "--json")[1]) == joined
    assert np.corrcoef(joined["prediction"], table["y"])[0, 1] > 0.95
    assert "'sex'" in run("predict", "m.json", "clean.csv")[2]


def test_an_input_is_never_overwritten(table, select, tmp_path):
    before = (tmp_path / "clean.csv").read_text()
    assert "already an input" in select("clean.csv", "--target", "y", "--out", "clean.csv")
    assert (tmp_path / "clean.csv").read_text() == before


def test_clusters_and_a_kinship_by_id(table, select):
    table.assign(cage=np.arange(60) // 4).to_csv("t.csv")
    kinship = pd.DataFrame(np.equal.outer(*[np.arange(60) // 4] * 2) * 1, table.index, table.index)
    kinship.iloc[np.arange(60) * 7 % 60, np.arange(60) * 7 % 60].to_csv("k.csv")
    clustered = select("t.csv", "--target", "y", "--clusters", "cage")
    related = select("t.csv", "--target", "y", "--kinship", "k.csv", "--drop", "cage")
    assert (clustered["dependence"], related["dependence"]) == ("clusters", "kinship")
    assert clustered["coefficients"] == pytest.approx(related["coefficients"])


def test_public_tables(run, public_data, tmp_path):
    assert "Pos.3" in json.loads(run("select", public_data / "splice.csv.gz", "--target", "y", "--json")[1])["selected"]
    run("select", public_data / "leukemia_train.csv.gz", "--target", "y", "--save", tmp_path / "m.json")
    predicted = json.loads(run("predict", tmp_path / "m.json", public_data / "leukemia_test.csv.gz", "--json")[1])
    assert (
        np.sum(pd.read_csv(public_data / "leukemia_test.csv.gz", usecols=["y"])["y"] == predicted["prediction"]) >= 30
    )
