"""Data that outgrow memory or one machine. Files of up to 10 GB are written to `--folder`, and reused if there."""

import argparse
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import sparsegic as sg
from benchmarks.genomes import draw_calls, write_plink
from benchmarks.peers import Adelie, best_time, print_header, print_row

EFFECTS = 20


def measured(load, y, options, warm=False, with_loading=False):
    """In a fresh process: seconds, the fit, and the peak MB in all and without mapped files, before and during."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, load, y, options, warm, with_loading).result()


def _resident():
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return np.array([int(fields[name].split()[0]) for name in ("VmRSS", "RssAnon")]) * 1024 / 1e6


def _measure(load, y, options, warm, with_loading):
    data = sg.simulate(60, 500, 2)
    sg.select(data.X, data.y)
    X, done = None if with_loading else load(), threading.Event()
    samples = [_resident()]

    def watch():
        while not done.wait(0.01):
            samples.append(_resident())

    threading.Thread(target=watch, daemon=True).start()
    fits = [sg.select(X, y, **options).to_dict()] if warm else []
    seconds = best_time(lambda: fits.append(sg.select(load() if with_loading else X, y, **options).to_dict()), 3, 8)
    done.set()
    return seconds, fits[0], samples[0], np.max(samples, axis=0)


def errors(fit, truth, prefix="x"):
    return len(set(fit["selected"]) ^ {f"{prefix}{j}" for j in truth})


def plink_set(folder, n, p, family_size=1):
    """The file, y and the true markers. Families also share a polygenic background."""
    stem, truth = folder / f"genomes-{n}-{p}-{family_size}", np.linspace(7, p - 9, EFFECTS).astype(int)
    rng = np.random.default_rng(0)
    if not Path(f"{stem}.fam").exists():
        write_plink(stem, (draw_calls(rng, n, 5000, family_size, 0.002) for _ in range(p // 5000)))
    calls, rng = sg.read_plink(stem, maf=0).values, np.random.default_rng(1)
    signal, background = (
        rng.choice([-1.0, 1.0], len(markers)) @ calls.read(markers) for markers in (truth, np.arange(3, p, p // 3000))
    )
    y = signal / signal.std() * 0.6 + (family_size > 1) * background / background.std() + rng.standard_normal(n)
    return stem, y, truth


def plink(folder, n=10_000, p=500_000):
    print_header(
        f"PLINK, {n:,} × {p:,}", "seconds", "÷ adelie", "passes", "errors", "MB beyond the file", "corrected for"
    )
    for name, size, dependence in (
        ("declared independent", 1, "none"),
        ("default", 1, "auto"),
        ("families of 5", 5, "auto"),
    ):
        stem, y, truth = plink_set(folder, n, p, size)
        seconds, fit, _, peak = measured(partial(sg.read_plink, stem), y, {"dependence": dependence})
        ratio = ""
        if dependence == "none":
            with Adelie() as adelie:
                ratio = seconds / adelie.time_to_size(f"{stem}.bed", y, len(fit["selected"]))
            print_row("`read_plink`", best_time(partial(sg.read_plink, stem), 2), *[""] * 5)
        print_row(name, seconds, ratio, fit["passes"], errors(fit, truth, "rs"), round(peak[1]), fit["dependence"])


def sparse_problem(n, p):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=0.001, format="csc", rng=rng, data_sampler=rng.standard_normal)
    truth = rng.choice(p, EFFECTS, replace=False)
    return X, X[:, truth] @ rng.choice([-3.0, 3.0], EFFECTS) + rng.standard_normal(n), truth


def sparse_matrix(folder):
    X, y, truth = sparse_problem(20_000, 1_000_000)
    sparse.save_npz(file := folder / "sparse.npz", X, compressed=False)
    seconds, fit, before, peak = measured(partial(sparse.load_npz, file), y, {})
    with Adelie() as adelie:
        ratio = seconds / adelie.time_to_size(file, y, len(fit["selected"]))
    size = (X.data.nbytes + X.indices.nbytes + X.indptr.nbytes) / 1e6
    print_header("sparse", "seconds", "÷ adelie", "passes", "errors", "the matrix's MB", "extra MB")
    extra = round(peak[0] - before[0])
    print_row("20,000 × 1,000,000 at 0.1%", seconds, ratio, fit["passes"], errors(fit, truth), round(size), extra)


def array_file(folder, kind, transpose, n, p):
    """Normal columns, written a band at a time. Returns the file, y and the true columns."""
    import h5py
    import zarr

    file, shape = folder / f"array-{n}-{p}-{transpose}.{kind}", (p, n) if transpose else (n, p)
    if not file.exists():
        create = {
            "npy": lambda: np.lib.format.open_memmap(file, "w+", np.float64, shape),
            "zarr": lambda: zarr.create_array(file, shape=shape, chunks=(1000, 1000), dtype="f8", compressors=None),
            "h5": lambda: h5py.File(file, "w").create_dataset("X", shape, "f8"),
        }
        array, rng = create[kind](), np.random.default_rng(0)
        for first in range(0, shape[0], 1000):
            array[first : first + 1000] = rng.standard_normal((min(1000, shape[0] - first), shape[1]), np.float32)
        del array
    truth = np.linspace(7, p - 9, EFFECTS).astype(int)
    block = sg.on_disk(file, transpose=transpose, memory_limit="100MB").values.read(truth)
    return file, block.sum(axis=0) / np.sqrt(EFFECTS) + np.random.default_rng(1).standard_normal(n), truth


def disk(folder):
    print_header("5,000 × 200,000 on disk (8 GB), limit 1 GB", "seconds", "passes", "errors", "the process's peak MB")
    for kind, transpose in (("npy", False), ("npy", True), ("zarr", False), ("h5", False), ("h5", True)):
        file, y, truth = array_file(folder, kind, transpose, 5000, 200_000)
        seconds, fit, _, peak = measured(partial(sg.on_disk, file, transpose=transpose), y, {}, warm=True)
        print_row(kind + ", transposed" * transpose, seconds, fit["passes"], errors(fit, truth), round(peak[0]))
        if file.is_file():
            file.unlink()


def dask_problem(n, p):
    import dask.array as da

    X = da.random.default_rng(0).standard_normal((n, p), chunks=(2500, 4000)).persist()
    signal = X[:, np.linspace(7, p - 9, EFFECTS).astype(int)].sum(axis=1).compute()
    return X, signal / np.sqrt(EFFECTS) + np.random.default_rng(1).standard_normal(n)


def cluster():
    from distributed import Client

    return Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1", silence_logs=50)


def dask(_):
    """The bytes that reach the client are counted, and set beside the cost model of the manual."""
    from dask.sizeof import sizeof

    print_header(
        "two workers", "seconds", "passes", "MB to the client", "the model's MB", "the local model", "with a kill"
    )
    with cluster() as client:
        gather, received = client.gather, []
        client.gather = lambda *args, **options: (got := gather(*args, **options), received.append(sizeof(got)))[0]
        for n, p in ((2500, 100_000), (10_000, 20_000)):
            X, y = dask_problem(n, p)
            local, messages = sg.select(X.compute(), y), []
            seconds = best_time(partial(sg.select, X, y), 2)
            received.clear()
            fit = sg.select(X, y, progress=messages.append)
            megabytes, scans, pool = sum(received) / 1e6, len(messages) - 1, int(messages[-1].split()[-1])
            modelled = 8 * (p * (5 + scans * (len(fit.support) + 14)) + n * pool) / 1e6
            victims = list(client.run(os.getpid).values())[:1]
            hit = sg.select(X, y, progress=lambda _, v=victims: v and os.kill(v.pop(), signal.SIGKILL))
            same = ["yes" if np.allclose(other.coef, local.coef, atol=1e-10) else "no" for other in (fit, hit)]
            print_row(f"{n:,} × {p:,}", seconds, fit.passes, round(megabytes), round(modelled), *same)
            client.wait_for_workers(2)


def warm_time(task):
    task()  # brings the file into the system's cache
    return best_time(task, 3)


def scaling(folder):
    import array_api_strict

    def on_disk(kind, transpose, p):
        file, y, _ = array_file(folder, kind, transpose, 2000, p)
        return sg.on_disk(file, transpose=transpose, memory_limit="500MB"), y

    def in_memory(convert, p):
        file, y, _ = array_file(folder, "npy", False, 2000, p)
        return convert(np.load(file)), y

    def packed(p):
        stem, y, _ = plink_set(folder, 10_000, p)
        return sg.read_plink(stem), y

    kinds = {
        "dense": (partial(in_memory, np.asarray), 20_000),
        "sparse": (lambda p: sparse_problem(20_000, p)[:2], 100_000),
        "npy": (partial(on_disk, "npy", False), 20_000),
        "npy, transposed": (partial(on_disk, "npy", True), 20_000),
        "Zarr": (partial(on_disk, "zarr", False), 20_000),
        "HDF5": (partial(on_disk, "h5", False), 20_000),
        "PLINK": (packed, 50_000),
        "array API, on the CPU": (partial(in_memory, array_api_strict.asarray), 20_000),
        "Dask": (partial(dask_problem, 2500), 12_000),
    }
    print_header("storage", "columns", "seconds", "with ten times the columns", "ratio")
    for name, (make, p) in kinds.items():
        with cluster() if name == "Dask" else tempfile.TemporaryFile():
            small, large = (warm_time(partial(sg.select, *make(count))) for count in (p, 10 * p))
        print_row(name, f"{p:,}", small, large, large / small)


def interrupt(folder):
    stem, y, _ = plink_set(folder, 10_000, 500_000, 5)
    sg.read_plink(stem).samples.select("IID", y=y).write_csv(table := folder / "phenotypes.csv")
    command = [sys.executable, "-m", "sparsegic", "select", f"{stem}.bed", "--samples", table, "--target", "y"]
    print_header("Ctrl-C after seconds", "seconds to stop", "exit status")
    for wait in (1.5, 4, 14, 27):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            time.sleep(wait)
            process.send_signal(signal.SIGINT)
            print_row(wait, best_time(process.wait, 1), process.returncode)


def main():
    parts = {
        "plink": plink,
        "sparse": sparse_matrix,
        "disk": disk,
        "dask": dask,
        "scaling": scaling,
        "interrupt": interrupt,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--folder", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts or parts:
            start = time.perf_counter()
            parts[name](args.folder or Path(scratch))
            print(f"\n({time.perf_counter() - start:.0f} s)\n")


if __name__ == "__main__":
    main()
