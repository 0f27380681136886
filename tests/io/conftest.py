import pandas as pd
import pytest


@pytest.fixture
def table(rng, tmp_path, monkeypatch):
    """In which g2 and g5 matter. It is saved as clean.csv, in the working folder."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(
        rng.normal(0, 1, (60, 8)).round(4), [f"{i:03}" for i in range(60)], [f"g{j}" for j in range(8)]
    )
    frame["y"] = (2 * frame["g2"] - frame["g5"] + rng.normal(0, 0.4, 60)).round(4)
    frame.to_csv("clean.csv", index=False)
    return frame


@pytest.fixture
def select(select_from):
    return select_from


@pytest.fixture
def is_clean(table, select):
    """Checks that a result is that of clean.csv, and returns it."""
    clean = select("clean.csv", "--target", "y")

    def is_clean(result):
        assert not isinstance(result, str), result
        assert (result["n"], result["n_candidates"], result["selected"]) == (60, 8, ["g2", "g5"])
        assert result["coefficients"] == pytest.approx(clean["coefficients"])
        return result

    return is_clean
