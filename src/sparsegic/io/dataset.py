"""From a table file to X, y and the vectors that go with them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from sparsegic.errors import InputError, unknown
from sparsegic.io.arrays import read_arrays
from sparsegic.io.delimited import read_delimited
from sparsegic.io.header import UNNAMED


@dataclass(frozen=True)
class Dataset:
    X: Any
    y: Any
    arguments: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `select` or `screen`."""


def load_dataset(
    path: Path, target: str, drop: list[str], keep: list[str], groups: Path | None, vectors: dict[str, str]
) -> Dataset:
    """`vectors` maps a keyword such as "offset" to the column that holds it."""
    if path.suffix.lower() in (".npy", ".npz"):
        X, y, arguments = read_arrays(path, target, keep, vectors)
        return Dataset(X, y, arguments | ({} if groups is None else {"groups": read_groups(groups)}))
    table = read_delimited(path, as_text=drop)
    targets = [target] if target in table.columns else [name.strip() for name in target.split(",")]
    for name in [*targets, *drop, *keep, *vectors.values()]:
        if name not in table.columns:
            raise unknown("column", name, table.columns)
    X = table.drop({*targets, *drop, *vectors.values(), UNNAMED.format(1)}, strict=False)
    arguments = {keyword: table[name] for keyword, name in vectors.items()} | {"keep": keep}
    if groups is not None:
        labels = read_groups(groups)
        arguments["groups"] = {
            name: label for name, label in labels.items() if name in X.columns or name not in table.columns
        }
    if len(targets) > 1:
        return Dataset(X, table.select(targets), arguments)
    y = table[targets[0]]
    return Dataset(
        X, y.cast(pl.Int64) if y.dtype == pl.Float64 and y.n_unique() == 2 and (y % 1 == 0).all() else y, arguments
    )


def read_groups(path: Path) -> dict[str, str]:
    """A table of two columns: a column's name and its group."""
    table = read_delimited(path, as_text=(0, 1, 2)).drop(UNNAMED.format(1), strict=False)
    if table.width != 2:
        raise InputError(f"{path.name} must have two columns, a column's name and its group, not {table.width}")
    labels: dict[str, str] = {}
    for name, label in table.fill_null("").iter_rows():
        if label.strip() and labels.setdefault(name.strip(), label.strip()) != label.strip():
            raise InputError(f"{path.name} puts {name!r} in more than one group")
    return labels
