"""Output that must not be lost, and messages that suit the command line."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsegic as sg


@pytest.fixture(autouse=True)
def table(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(rng.standard_normal((60, 3)), columns=["λ", "length", "LENG8"])
    frame.assign(y=frame["λ"] + frame["LENG8"] + rng.normal(0, 0.3, 60)).to_csv("t.csv", index=False)
    return frame


def python(*arguments, **environment):
    with Path("stdout").open("wb") as out:
        done = subprocess.run(
            [sys.executable, *arguments], stdout=out, stderr=subprocess.PIPE, env=os.environ | environment
        )
    return done.returncode, Path("stdout").read_bytes(), done.stderr.decode(errors="replace")


def test_an_input_is_safe_under_any_of_its_names(run):
    Path("link.csv").hardlink_to("t.csv")
    np.save("y.npy", np.ones(60))
    for arguments in (["--out", "link.csv"], ["--out", "y.npy", "--keep", "y.npy"], ["--out", "a", "--save", "A"]):
        assert "already an input or an output" in run("select", "t.csv", "--target", "y", *arguments)[2]


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_written_through(run):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as reader:
        text = reader.submit(Path("pipe").read_text, "utf-8")
        run("select", "t.csv", "--target", "y", "--out", "pipe")
    assert (text.result().startswith("column,coefficient"), Path("pipe").is_fifo()) == (True, True)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_redirected_output_in_a_narrow_encoding_loses_nothing():
    arguments = "select", "t.csv", "--target", "y", "--save", "m.json", "--out", "/dev/stdout"
    status, out, _ = python("-m", "sparsegic", *arguments, PYTHONIOENCODING="cp1252")
    assert (status, out.startswith(b"column,"), rb"\u03bb" in out, sg.load("m.json").names[0]) == (0, True, True, "λ")


def test_patterns_mean_the_same_on_windows(run, monkeypatch):
    Path("length.txt").touch()
    monkeypatch.setattr("os.path.normcase", str.lower)
    monkeypatch.setattr(sys, "argv", ["sparsegic", "select", "t.csv", "--target", "y", "--drop", "len*"])
    assert "Selected 2 of 2" in run(*sys.argv[1:])[1]
    settings = {}
    monkeypatch.setattr("sparsegic.cli.app", lambda *_, **given: settings.update(given))
    sys.modules["sparsegic.cli"].main()
    assert settings["windows_expand_args"] is False


def test_a_damaged_or_full_cache_is_named_and_survived():
    Path("own.py").write_text("from sparsegic._jit import kernel\n@kernel\ndef f(): return 7\nprint(f())")
    cache = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    full = "import errno, numba.core.caching as c\ndef no(*_): raise OSError(errno.ENOSPC, 'No space')\n"
    status, out, err = python("-c", f"{full}c.IndexDataCacheFile.save = no\nimport own", **cache)
    assert (status, out.strip(), cache["NUMBA_CACHE_DIR"] in err, "No space" in err) == (0, b"7", True, True)
    python("own.py", **cache)
    next(Path("cache").rglob("*.nbi")).write_bytes(b"")
    status, out, err = python("own.py", **cache)
    assert (status, out.strip(), cache["NUMBA_CACHE_DIR"] in err, "damaged" in err) == (0, b"7", True, True)
    assert python("own.py", **cache)[2] == ""


def test_numba_turned_off_gets_a_message():
    status, _, err = python("-m", "sparsegic", "select", "t.csv", "--target", "y", NUMBA_DISABLE_JIT="1")
    assert (status, err.startswith("sparsegic: error: NUMBA_DISABLE_JIT")) == (2, True)


def test_the_help_starts_with_the_few_flags_that_most_runs_need(run):
    sections = re.split(r"\n(?=\S.*:\n)", run("select", "--help")[1])
    flags = re.findall(r"^  (--[\w-]+)", sections[2], re.MULTILINE)
    assert (flags[0], len(flags) < 10, len(sections) > 10) == ("--target", True, True)


@pytest.mark.parametrize(
    ("flags", "keywords", "command", "call"),
    [
        (["--lambdas", "1"], {"lambdas": 1}, "--search path", "search='path'"),
        (["--error-rate", "2"], {"error_rate": 2}, "--error-rate must", "error_rate must"),
        (["--frequency", "w"], {"frequency": np.full(60, 0.5)}, "use --sample-weight", "use sample_weight"),
        (["--family", "cox"], {"family": "cox"}, "--event", "two columns"),
    ],
)
def test_advice_is_in_the_users_own_interface(run, table, flags, keywords, command, call):
    table.assign(w=0.5).to_csv("t.csv")
    message = run("select", "t.csv", "--target", "length", *flags)[2]
    assert (command in message, call in message) == (True, False)
    with pytest.raises(sg.InputError, match=call) as error:
        sg.select(table[["λ"]], table["length"], **keywords)
    assert "--" not in str(error.value)


def test_predict_warns_on_standard_error(run, table, rng):
    grade = rng.choice(["-", "+", "NA"], 60)
    table.assign(grade=grade, y=3.0 * (grade == "-") + rng.normal(0, 0.1, 60)).to_csv("t.csv")
    run("select", "t.csv", "--target", "y", "--save", "m.json")
    Path("new.csv").write_text("grade\n-\nother\n")
    status, out, err = run("predict", "m.json", "new.csv")
    assert (status, float(out.split()[1].split(",")[1])) == (0, pytest.approx(3, abs=0.1))
    assert err.startswith("sparsegic: warning: Column 'grade' has levels that the model was not fitted to: 'other'")
