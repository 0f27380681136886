"""What is particular to each storage. The contract test covers what they share."""

import os
import signal
import subprocess
import sys
import tracemalloc

import anndata
import array_api_strict as xp
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from distributed import Client, LocalCluster
from scipy.sparse import csr_array, random_array

import sparsegic as sg
from tests.storages import STORAGES


def peak_bytes(task):
    task()
    tracemalloc.start()
    result = task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


def test_a_sparse_matrix_is_never_dense(rng):
    X = random_array((1000, 200_000), density=0.002, format="csc", rng=rng)
    X = X[:, np.diff(X.indptr) > 0]
    fit, peak = peak_bytes(lambda: sg.select(X, rng.standard_normal(1000)))
    assert fit.n_candidates == X.shape[1]
    assert peak < 8 * X.shape[0] * X.shape[1] / 15


@pytest.mark.parametrize("transform", [None, "log", "log-cpm"])
def test_sparse_counts_are_encoded_as_dense_ones(rng, transform):
    counts = rng.poisson(rng.uniform(0.02, 9, 120), (90, 120)) * rng.integers(1, 4, (90, 1)).astype(float)
    y = np.log1p(counts[:, counts.mean(axis=0).argmax()]) + rng.normal(0, 0.1, 90)
    counts[3, 5], y[7] = np.nan, np.nan
    frame = pd.DataFrame(counts, columns=[f"g{j}" for j in range(120)])
    data = anndata.AnnData(csr_array(counts), var=pd.DataFrame(index=frame.columns))
    options = {"transform": transform, "min_expression": 3000 if transform == "log-cpm" else 3, "keep": "g5"}
    sparse, dense = sg.select(data, y, **options), sg.select(frame, y, **options)
    assert (sparse.names, sparse.notes, sparse.n_candidates) == (dense.names, dense.notes, dense.n_candidates)
    np.testing.assert_allclose(sparse.predict(data[:, ::-1]), dense.predict(frame))
    assert np.isnan(data.X.data).sum() == 1


@pytest.mark.parametrize("transpose", [False, True])
def test_streaming_keeps_to_the_limit_and_counts_its_passes(tmp_path, transpose):
    data = sg.simulate(400, 20_000, 4)
    stored = data.X.T if transpose else data.X
    with h5py.File(tmp_path / "X.h5", "w") as file:
        file["X"] = stored

        class Counting(h5py.Dataset):
            read = 0

            def __getitem__(self, index):
                Counting.read += (values := super().__getitem__(index)).size
                return values

        Counting.__module__ = "h5py"
        X = sg.on_disk(Counting(file["X"].id), transpose=transpose, memory_limit="16MB")
        fit, peak = peak_bytes(lambda: sg.select(X, data.y))
    assert fit.support.tolist() == data.support.tolist()
    assert peak < 16e6 < stored.nbytes / 3
    assert 2 <= fit.passes <= 12
    asked = Counting.read / 2 / stored.size
    assert asked <= fit.passes <= 3 * asked  # a few values cost a whole buffer


def test_a_copy_on_write_map_keeps_its_changes(tmp_path):
    data = sg.simulate(100, 3000, 2)
    np.save(tmp_path / "X.npy", 0 * data.X)
    X = np.load(tmp_path / "X.npy", mmap_mode="c")
    X[:] = data.X
    assert sg.select(sg.on_disk(X, memory_limit="1MB"), data.y).support.tolist() == data.support.tolist()
    np.testing.assert_array_equal(X, data.X)


@pytest.mark.parametrize("storage", ["npy", "zarr, tiles", "dask, tiles", "array API"])
def test_a_gap_is_placed_even_in_a_row_of_weight_zero(storage, rng, tmp_path):
    X = rng.standard_normal((60, 2000))
    X[41, 1700] = np.nan
    with pytest.raises(sg.InputError, match="NaN at row 41, column 1700"):
        sg.select(STORAGES[storage](X, tmp_path), X[:, 0], sample_weight=np.arange(60) < 25)


def test_the_response_may_be_on_the_device_too():
    data = sg.simulate(80, 300, 2)
    X, y, weights = (xp.asarray(v, device=xp.Device("device1")) for v in (data.X, data.y, np.ones(80)))
    model = sg.GICRegressor().fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(X), sg.select(data.X, data.y).predict(data.X))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda X, y: sg.screen(X, y, "ridge-holp"), "Gram matrix of 30,000 × 30,000 would need about 36 GB"),
        (lambda X, y: sg.select(X, y, search="exhaustive"), "would refit at least"),
        (lambda X, y: sg.select(X[np.arange(40_000) % 30_000], np.arange(40_000), dependence="kinship"), "9.6 GB"),
        (lambda X, y: sg.diagnostics.rdd_margin(np.broadcast_to(1.0, (10**6, 10**6)), 2, 1), "24 TB"),
    ],
)
def test_work_that_cannot_fit_is_refused_with_an_estimate(rng, work, message):
    with pytest.raises(sg.InputError, match=message):
        work(random_array((30_000, 40_000), density=5e-4, format="csc", rng=rng), rng.standard_normal(30_000))


def test_bad_limits_and_chunks(tmp_path):
    with pytest.raises(sg.InputError, match="blocks must be NumPy arrays"):
        sg.select(da.ones((9, 9)).map_blocks(csr_array), np.arange(9))
    array = zarr.create_array(tmp_path / "X.zarr", shape=(1000, 1000), chunks=(1000, 500), dtype="f8")
    with pytest.raises(sg.InputError, match="one chunk of this array takes 4 MB"):
        sg.on_disk(array, memory_limit="1 MiB")
    for limit in ("lots", -1, 2):
        with pytest.raises(sg.InputError, match="memory_limit must be"):
            sg.on_disk(array, memory_limit=limit)


def test_two_workers_give_the_local_model_even_if_one_is_killed(run, tmp_path):
    data = sg.simulate(150, 4000, 4)
    local = sg.select(data.X, data.y)
    array = zarr.create_array(tmp_path / "X.zarr", data=data.X, chunks=(75, 500))
    np.save(tmp_path / "y.npy", data.y)
    np.save(tmp_path / "X.npy", data.X.T)
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**settings) as cluster:
        with Client(cluster) as client:
            X, victims = da.from_zarr(array).persist(), list(client.run(os.getpid).values())[:1]
            fit = sg.select(X, data.y, progress=lambda _: victims and os.kill(victims.pop(), signal.SIGKILL))
            assert not victims
            np.testing.assert_allclose(fit.coef, local.coef, atol=1e-10)
            ranked = [sg.screen(table, data.y, "spearman", 9).support.tolist() for table in (X, data.X)]
            assert ranked[0] == ranked[1]
        flags = ["--target", tmp_path / "y.npy", "--scheduler", cluster.scheduler_address]
        assert run("select", tmp_path / "X.npy", "--transpose", *flags)[:2] == (0, f"{local}\n")


def test_ctrl_c_leaves_no_output(tmp_path):
    data = sg.simulate(100, 2000, 3)
    np.savez(tmp_path / "data.npz", X=data.X, y=data.y)
    flags = ["--target", "y", "--progress", "--stability", "100000", "--save", "model.json"]
    command = [sys.executable, "-m", "sparsegic", "select", "data.npz", *flags]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, out, "Traceback" in err) == (130, "", False)
    assert [path.name for path in tmp_path.iterdir()] == ["data.npz"]
