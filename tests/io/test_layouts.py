"""Lines that are no samples, and other habits of public repositories."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NAMES = [f"g{j}" for j in range(8)] + ["y"]


def line(first, rest):
    return "\t".join([first, *rest] if isinstance(rest, list) else [first, *[rest] * 9])


@pytest.fixture
def lines(table):
    return table.set_axis([f"P-{i}" for i in range(60)]).to_csv(sep="\t", index_label="PATIENT_ID").splitlines()


ABOVE = {
    "cBioPortal": [line("#Patient", [f"Gene {n}" for n in NAMES]), line("#STRING", "NUMBER"), line("#1", "1")],
    "GEO": ['!Series_title\t"A, study"', "", *[line("!Sample_taxid", '"9606"')] * 80, "!series_matrix_table_begin"],
    "SOFT": ["^DATASET = GDS1", "!dataset_title = x", "#ID_REF = Platform reference identifier"],
    "GCT": ["#1.2", "60\t9"],
    "groups of columns": [line("", ["Genes", *[""] * 7, "Outcome"]), line("Who", "Measured")],
    "descriptions": [line("Patient", [f"Level of {n}" for n in NAMES])],
    "numbers of the columns": [line("1", [str(k) for k in range(2, 11)])],
}
UNDER = {
    "types": [line("STRING", "NUMBER")],
    "units": [line("", ["kg", "", "m2", *["mg/L"] * 5, "%"])],
    "Qualtrics": [line("Who?", [f"What is {n}?" for n in NAMES]), line("{id}", [f"{{Q{n}}}" for n in NAMES])],
    "FRED-MD": [line("Transform:", "5")],
    "FRED-QD": [line("factors", list("010011010")), line("transform", list("525165522"))],
    "QIIME": [line("#q2:types", "numeric")],
    "the name of the index": [line("Patient", "")],
}


@pytest.mark.parametrize("source", ABOVE)
def test_lines_above_the_header(lines, select, is_clean, source):
    Path("t.txt").write_text("\n".join([*ABOVE[source], *lines, "!series_matrix_table_end"]))
    is_clean(select("t.txt", "--target", "y"))


@pytest.mark.parametrize("source", UNDER)
def test_lines_under_the_header_are_left_out_with_a_note(lines, select, is_clean, source):
    Path("t.txt").write_text("\n".join([lines[0], *UNDER[source], *lines[1:]]))
    assert "left out: '2 (" in is_clean(select("t.txt", "--target", "y"))["notes"][-1]


def test_codes_without_a_label_are_told_by_being_whole(table, select, is_clean):
    header, *rows = Path("clean.csv").read_text().splitlines()
    Path("t.csv").write_text("\n".join([header, "5,2,5,1,6,5,5,2,2", *rows]))
    is_clean(select("t.csv", "--target", "y"))


@pytest.mark.parametrize(
    "first", [line("P-x", "0"), line("^GSPC", "0.5"), line("P-x", ["NA"] * 8 + ["1"]), line("P-x", ["ND"] * 8 + ["1"])]
)
def test_an_odd_first_sample_is_still_a_sample(lines, select, first):
    Path("t.txt").write_text("\n".join([lines[0], first, *lines[1:]]))
    assert select("t.txt", "--target", "y")["n"] == 61


@pytest.mark.parametrize("start", ["#", "# "])
def test_a_header_may_start_as_a_comment_does(lines, select, is_clean, start):
    Path("t.txt").write_text("\n".join(["## version 4", start + lines[0], *lines[1:30], "# batch two", *lines[30:]]))
    is_clean(select("t.txt", "--target", "y"))


def test_a_separator_after_the_data_alone_shifts_no_name(table, select, is_clean):
    header, *rows = Path("clean.csv").read_text().splitlines()
    Path("t.csv").write_text("\n".join([header, *(f"{row}," for row in rows)]))
    is_clean(select("t.csv", "--target", "y"))


def test_tables_from_write_table(table, select, is_clean):
    named = table.set_axis([f"s{i},left" for i in range(60)])
    named.drop(columns="y").to_csv("X.txt", sep=" ", index_label=False)
    named[["y"]].to_csv("y.txt", sep=" ", index_label=False, quoting=2)
    is_clean(select("X.txt", "--samples", "y.txt", "--target", "y"))


def test_cells_of_several_lines_and_stray_quotes(table, select, is_clean):
    header, *rows = Path("clean.csv").read_text().splitlines()
    notes = ['"two\nlines"', '5" disk', *(f"n{i}" for i in range(58))]
    text = "\n".join([f"note,{header}", *(f"{note},{row}" for note, row in zip(notes, rows, strict=True))])
    Path("t.csv").write_text(text)
    is_clean(select("t.csv", "--target", "y"))
    Path("t.csv").write_text(text.replace("n7,", "n7,x"))
    assert "line 12, column 'g0'" in select("t.csv", "--target", "y")
    Path("t.csv").write_text(text.replace("n50,", '"n50,'))
    assert "line 55: a quotation mark" in select("t.csv", "--target", "y")


def test_columns_are_chosen_by_pattern_before_and_after_transposing(table, select, is_clean):
    genes = table.drop(columns="y").T.add_prefix("LFQ ").assign(Score=1.5, Description="text")
    pd.concat([genes, genes.rename(index=lambda name: f"REV_{name}")[:2]]).to_csv(
        "p.txt", sep="\t", index_label="Protein"
    )
    table[["y"]].rename(index=lambda name: f"LFQ {name}").to_csv("s.csv")
    is_clean(select("p.txt", "--transpose", "--columns", "LFQ *,g?", "--samples", "s.csv", "--target", "y"))
    result = select("clean.csv", "--target", "y", "--columns", "g[0-3]", "--drop", "g0", "--keep", "g5")
    assert (result["selected"], result["kept"], result["n_candidates"]) == (["g2"], ["g5"], 3)
    assert "--columns: unknown column 'G*'" in select("clean.csv", "--target", "y", "--columns", "G*")


def test_features_in_rows_may_share_a_name(table, select):
    table.drop(columns="y").T.rename(index={"g0": "g2", "g1": ""}).to_csv("genes.csv")
    table[["y"]].to_csv("s.csv")
    assert select("genes.csv", "--transpose", "--samples", "s.csv", "--target", "y")["selected"] == ["g2-1", "g5"]


def test_several_tables_about_the_samples_are_all_joined(table, select):
    table.drop(columns=["y", "g5"]).to_csv("X.csv")
    table[["y"]][::-1].to_csv("a.csv")
    table[["g5"]][3:].to_csv("b.csv")
    table[3:].to_csv("whole.csv")
    arguments = "--target", "y", "--keep", "g5"
    joined = select("X.csv", "--samples", "a.csv", "--samples", "b.csv", *arguments)
    assert joined["coefficients"] == pytest.approx(select("whole.csv", *arguments)["coefficients"])
    table[["g5"]].assign(y=0).to_csv("b.csv")
    assert "'y' differs between a.csv and b.csv" in select(
        "X.csv", "--samples", "a.csv", "--samples", "b.csv", *arguments
    )
    assert "--clusters takes one value" in select("X.csv", "--clusters", "a", "--clusters", "b")


@pytest.mark.parametrize(
    ("codes", "flag"),
    [
        (["0:LIVING", "1:DECEASED"], "s"),
        ([1, 2], "s=2"),
        (["alive", "dead"], "s=dead"),
        ([0, 2, 1], "s=2"),
        ([0, 2], "s>0"),
    ],
)
def test_events_in_any_coding(table, select, rng, codes, flag):
    event = rng.random(60) < 0.7
    frame = table.assign(y=np.exp(-table["y"]) * rng.exponential(size=60), s=event * 1)
    frame.to_csv("plain.csv")
    frame.assign(s=np.where(event, codes[1], rng.choice(codes[::2], 60))).to_csv("t.csv")
    plain, coded = (
        select("plain.csv", "--target", "y", "--event", "s"),
        select("t.csv", "--target", "y", "--event", flag),
    )
    assert (coded["coefficients"], coded["n_candidates"]) == (plain["coefficients"], 8)
    assert flag == "s" or f"--event s={max(codes)}" in select("t.csv", "--target", "y", "--event", "s")


def test_dashes_are_classes_beside_pluses(table, select):
    table.assign(y=np.array(["-", "+", "++"])[np.digitize(table["y"], [-1, 1])]).to_csv("t.csv")
    result = select("t.csv", "--target", "y")
    assert (result["classes"], result["n"]) == (["+", "++", "-"], 60)


def test_a_kinship_without_a_header_is_in_the_datas_order(table, select):
    np.savetxt("k.cXX.txt", kinship := np.kron(np.eye(15), np.ones((4, 4))), fmt="%g", delimiter="\t")
    np.save("k.npy", kinship)
    plain, binary = (select("clean.csv", "--target", "y", "--kinship", name) for name in ("k.cXX.txt", "k.npy"))
    assert plain["coefficients"] == binary["coefficients"]
    np.save("k.npy", np.eye(61))
    assert "each of the 60 samples" in select("clean.csv", "--target", "y", "--kinship", "k.npy")
