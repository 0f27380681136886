"""NumPy's .npy and .npz files."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sparsegic.data.entries import Entries
from sparsegic.errors import InputError, unknown


class Archive:
    """The arrays of one file. Other names may be those of .npy files."""

    def __init__(self, path: Path) -> None:
        self.arrays = _load(path)

    def __contains__(self, name: str) -> bool:
        return name in self.arrays or name.lower().endswith(".npy")

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise unknown("array", name, self.arrays)
        return self.arrays[name] if name in self.arrays else _load(Path(name))["X"]

    def predictors(self) -> Any:
        if "X" not in self and {"rows", "columns"} <= set(self.arrays):
            return Entries(self["rows"], self["columns"], self.arrays.get("shape"))
        return self["X"]


def _load(path: Path) -> dict[str, Any]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"X": loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} cannot be read as NumPy arrays of numbers: {error}") from None
