"""Random tables, written in each spelling and format, give the result of the frame itself."""

import bz2
import csv
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import sparsegic as sg


def random_table(rng):
    """Numbers, counts, text and dates in any order, with gaps, under ids."""
    n, p = rng.integers(60, 100), rng.integers(1, 12)
    frame = pd.DataFrame((rng.standard_normal((n, p)) * 10.0 ** rng.integers(-1, 3, p)).round(4)).add_prefix("x")
    signal = frame["x0"] / frame["x0"].std()
    if rng.random() < 0.6:
        frame["count"] = rng.poisson(4, n).astype(float)
        signal += frame["count"] / 2
    if rng.random() < 0.6:
        words = rng.choice(["north", "Zürich, CH", "a b;c", 'the "old" one', "5+"], 3, replace=False)
        frame["site"] = rng.choice(words, n).astype(object)
        signal += 2 * (frame["site"] == words[0])
    if rng.random() < 0.3:
        days = rng.integers(0, 20, n)
        frame["day"], signal = (pd.Timestamp("2026-12-20") + pd.to_timedelta(days, "D")).astype(str), signal + days / 6
    frame["y"] = (signal + rng.normal(0, 0.5, n)).round(4)
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.03]))
    return frame[rng.permutation(frame.columns)].set_axis([f"s{i}" for i in range(n)])


def write_text(frame, rng):
    separator, decimal = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (" ", ".")][rng.integers(6)]
    ids = rng.choice(["none", "named", "unnamed", "short header"])
    header, *rows = frame.to_csv(
        sep=separator,
        decimal=decimal,
        na_rep=rng.choice(["NA", "N/A", "NaN", "."] + [""] * (separator != " ")),
        index=ids != "none",
        index_label={"named": "sample", "short header": False}.get(ids),
        quoting=csv.QUOTE_ALL if rng.random() < 0.3 or (separator, ids) == (" ", "unnamed") else csv.QUOTE_MINIMAL,
    ).splitlines()
    width = frame.shape[1] + (ids != "none")
    if rng.random() < 0.3:
        rows = [row + separator for row in rows]
        header += separator * int(rng.integers(2))
    if rng.random() < 0.2 and frame.select_dtypes("number").shape[1] > 1:
        rows.insert(0, separator.join(["STRING"] * (ids != "none") + [str(kind) for kind in frame.dtypes]))
    above = [["Results"], ["# made by hand, 2027", "#", ""], ["!a", separator.join(["!b"] + ["7"] * (width - 1))], []]
    below = [["", "!end"], ["Source: our survey"] * (separator != " "), [""], []]
    lines = [*above[rng.integers(4)], header, *rows, *below[rng.integers(4)]]
    text = rng.choice(["", "\ufeff"]) + str(rng.choice(["\n", "\r\n", "\r"])).join(lines)
    ending, compress = [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)][
        rng.integers(4)
    ]
    Path(name := f"t.{rng.choice(['csv', 'tsv', 'txt'])}{ending}").write_bytes(compress(text.encode()))
    return name


def typed(frame):
    return frame.assign(**{name: pd.to_datetime(frame[name]) for name in frame if name == "day"})


def with_empty_text(frame):
    return frame.fillna({name: "" for name in ("site", "day") if name in frame})


def for_r(frame):
    """The writer takes text only as Python's objects."""
    text = {name: pd.StringDtype("python") for name in ("site", "day") if name in frame}
    return frame.astype(text).set_axis(frame.index.astype(object)).set_axis(frame.columns.astype(object), axis=1)


WRITERS = {
    "t.xlsx": lambda frame, rng: typed(frame).to_excel("t.xlsx", startrow=rng.integers(3), startcol=rng.integers(3)),
    "t.parquet": lambda frame, rng: typed(frame).rename_axis(rng.choice([None, "name"])).to_parquet("t.parquet"),
    "t.dta": lambda frame, _: pyreadstat.write_dta(with_empty_text(frame), "t.dta"),
    "t.sav": lambda frame, _: pyreadstat.write_sav(with_empty_text(frame), "t.sav"),
    "t.xpt": lambda frame, _: pyreadstat.write_xport(with_empty_text(frame), "t.xpt"),
    "t.rds": lambda frame, _: rdata.write_rds("t.rds", for_r(frame)),
    "t.RData": lambda frame, _: rdata.write_rda("t.RData", {"d": for_r(frame), "k": 1.0}),
}


@pytest.mark.parametrize(("name", "seeds"), [("text", 120), *((name, 6) for name in WRITERS)])
def test_a_written_table_gives_the_frames_own_result(select, tmp_path, monkeypatch, name, seeds):
    monkeypatch.chdir(tmp_path)
    for rng in map(np.random.default_rng, range(seeds)):
        frame = random_table(rng)
        file = write_text(frame, rng) if name == "text" else WRITERS[name](frame, rng) or name
        expected = sg.select(frame.drop(columns="y"), frame["y"], dependence="none").to_dict()
        result = select(file, "--target", "y", "--dependence", "none")
        assert not isinstance(result, str), result
        assert [result[key] for key in ("n", "n_candidates")] == [expected[key] for key in ("n", "n_candidates")]
        assert result["coefficients"] == pytest.approx(expected["coefficients"])
