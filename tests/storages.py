"""Every way to hold a table, as a function from an array of allele counts and a folder to X."""

import anndata
import array_api_strict as xp
import dask.array as da
import h5py
import numpy as np
import zarr
from scipy.sparse import coo_matrix, csr_array

import sparsegic as sg
from benchmarks.genomes import write_pgen, write_plink

LIMIT = "150kB"


def npy(X, folder, transpose=False):
    np.save(folder / "X.npy", X.T.copy() if transpose else X)
    return sg.on_disk(folder / "X.npy", transpose=transpose, memory_limit=LIMIT)


def in_zarr(X, folder, chunks, transpose=False):
    zarr.create_array(folder / "X.zarr", data=X.T if transpose else X, chunks=chunks)
    return sg.on_disk(folder / "X.zarr", transpose=transpose, memory_limit="1MB")


def hdf5(X, folder, transpose=False, **layout):
    with h5py.File(folder / "X.h5", "w") as file:
        file.create_dataset("assay/counts", data=X.T if transpose else X, **layout)
    return sg.on_disk(folder / "X.h5", transpose=transpose, memory_limit="500kB")


def plink(X, folder, shuffled=False):
    order = np.random.default_rng(0).permutation(len(X) + 3) if shuffled else np.arange(len(X))
    write_plink(folder / "X", [np.vstack([X, X[:3]])[order].T.astype(int)])
    return sg.read_plink(folder / "X.bed", maf=0, samples=[f"s{i}" for i in order.argsort()[: len(X)]])


def several_files(X, folder):
    """Of calls in two formats, and of dosages, which a marker that is then left out forces on its file."""
    first, second, third = np.array_split(X.T, 3)
    write_plink(folder / "a", [first.astype(int)])
    write_pgen(folder / "b", second.astype(int), len(first))
    write_pgen(folder / "c", np.vstack([third, np.r_[0.5, np.full(len(X) - 1, -1)]]), len(first) + len(second))
    return sg.read_plink([folder / name for name in "abc"], maf=0)


STORAGES = {
    "sparse": lambda X, _: csr_array(X),
    "sparse integers": lambda X, _: coo_matrix(X.astype(np.int8)),
    "sparse AnnData": lambda X, _: anndata.AnnData(csr_array(X.astype(np.float32))),
    "npy": npy,
    "npy, transposed": lambda X, folder: npy(X.astype(np.float32), folder, True),
    "zarr, tiles": lambda X, folder: in_zarr(X, folder, (25, 600)),
    "zarr, transposed": lambda X, folder: in_zarr(X, folder, (300, len(X)), True),
    "hdf5": hdf5,
    "hdf5, whole rows": lambda X, folder: hdf5(X, folder, chunks=(4, X.shape[1]), compression="lzf"),
    "hdf5, transposed": lambda X, folder: hdf5(X, folder, True),
    "plink": plink,
    "plink, some samples": lambda X, folder: plink(X, folder, True),
    "plink, several files": several_files,
    "dask, tiles": lambda X, _: da.from_array(X, (30, 900)),
    "dask, whole columns": lambda X, _: da.from_array(X.astype(np.int8), (-1, 700)),
    "array API": lambda X, _: xp.asarray(X.astype(np.float32), device=xp.Device("device1")),
}
