"""NumPy's .npy and .npz files."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sparsegic.data.entries import Entries
from sparsegic.errors import InputError, unknown


def read_arrays(path: Path, target: str, keep: list[str], vectors: dict[str, str]) -> tuple[Any, Any, dict[str, Any]]:
    """X, y and further arguments. Each name is an array of the archive, or else a .npy file."""
    archive = _load(path)

    def array(name: str) -> Any:
        if name in archive:
            return archive[name]
        if name.lower().endswith(".npy"):
            return _load(Path(name))["X"]
        raise unknown("array", name, archive)

    if "X" not in archive and {"rows", "columns"} <= set(archive):
        X = Entries(archive["rows"], archive["columns"], archive.get("shape"))
    else:
        X = array("X")
    arguments = {keyword: array(name) for keyword, name in vectors.items()}
    beside = [name for name in keep if name in archive or name.lower().endswith(".npy")]
    if beside:
        arguments["covariates"] = np.column_stack([array(name) for name in beside])
    return X, array(target), arguments | {"keep": [name for name in keep if name not in beside] or None}


def _load(path: Path) -> dict[str, Any]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"X": loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} cannot be read as NumPy arrays of numbers: {error}") from None
