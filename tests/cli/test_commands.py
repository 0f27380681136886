import gzip
import inspect
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import sparsegic as sg
from tests.problems import clear_problem


@pytest.fixture
def table():
    data = clear_problem(n=100, p=30)
    return pl.DataFrame(data.X, schema=[f"g{j}" for j in range(30)]).with_columns(y=data.y), [
        f"g{j}" for j in data.support
    ]


@pytest.mark.parametrize(
    ("name", "separator"), [("t.csv", ","), ("t.tsv", "\t"), ("t.csv.gz", ","), ("t.tsv.gz", "\t")]
)
def test_select_and_screen(run, table, tmp_path, name, separator):
    frame, truth = table
    text = frame.write_csv(separator=separator).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    status, out, err = run("select", tmp_path / name, "--target", "y", "--json")
    assert (status, json.loads(out)["selected"], err) == (0, truth, "")
    assert set(
        json.loads(run("screen", tmp_path / name, "--target", "y", "--size", 3, "--json")[1])["selected"]
    ) == set(truth)


def test_groups_keep_drop_and_weights(run, table, tmp_path):
    frame, truth = table
    frame.with_columns(leak=frame["y"], w=np.arange(100) % 10).write_csv(tmp_path / "t.csv")
    (tmp_path / "g.csv").write_text(f"feature,group\n{truth[0]},pair\ng28,pair\n")
    options = ["--groups", tmp_path / "g.csv", "--keep", f"{truth[1]},g29", "--drop", "leak", "--sample-weight", "w"]
    result = json.loads(run("select", tmp_path / "t.csv", "--target", "y", "--json", *options)[1])
    assert (result["selected"], result["groups"], result["n"]) == ([truth[0], truth[2], "g28"], ["pair", truth[2]], 90)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv", "--target", "Y"], "did you mean 'y'"),
        (["absent.csv", "--target", "y"], "absent.csv: No such file"),
        (["t.csv", "--target", "y", "--family", "poisson"], "cannot be negative"),
        (["t.csv"], "--target"),
    ],
)
def test_bad_input_exits_with_one_message(run, table, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    table[0].write_csv("t.csv")
    status, out, err = run("select", *arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_every_keyword_of_select_has_a_flag(run):
    keywords = set(inspect.signature(sg.select).parameters) - {"X", "y"}
    text = run("select", "--help")[1]
    assert [name for name in keywords if f"--{name.replace('_', '-')}" not in text] == []


def test_demo(run):
    assert "Found 6 of the 6 planted" in run("demo")[1]


def test_help_and_import_load_no_heavy_library():
    code = (
        "import sys, sparsegic.cli; print(sorted({'numpy', 'numba', 'scipy', 'polars', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("riboflavin", ["--target", "y"], ["ARGF_at", "YHDZ_at", "YOAB_at", "YXLD_at"]),
        ("leukemia_train", ["--target", "y"], ["X95735_at"]),
        ("birthwt", ["--target", "bwt", "--drop", "low"], ["white", "smoke", "ui"]),
    ],
)
def test_public_tables(run, public_data, name, options, expected):
    assert json.loads(run("select", public_data / f"{name}.csv.gz", "--json", *options)[1])["selected"] == expected
