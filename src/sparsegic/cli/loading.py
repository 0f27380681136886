"""From the shared options to the arguments of the Python functions."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic.cli.options import FileOptions, ModelOptions, RowOptions, connections, split_names
from sparsegic.data.encoding import Table
from sparsegic.data.storage import is_sparse
from sparsegic.errors import InputError, require
from sparsegic.io.arrays import Archive
from sparsegic.io.cohort import case_control
from sparsegic.io.dataset import Dataset
from sparsegic.io.files import Files
from sparsegic.io.side_tables import Annotations, read_groups, read_kinship
from sparsegic.losses import Cox, Quantile, as_family


@dataclass(frozen=True)
class Loaded:
    X: Any
    y: Any
    arguments: dict[str, Any]
    notes: list[str]
    annotations: Annotations | None
    target: str | None


def open_dataset(files: FileOptions, as_text: Collection[str] = ()) -> Dataset:
    if files.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {files.decimal!r}")
    settings = {name: value for name, value in vars(files).items() if name != "offset"}
    settings |= {"drop": split_names(files.drop), "where": files.where or (), "region": files.region or ()}
    dataset = Dataset(Files(**settings), as_text)
    if files.scheduler is not None:
        try:
            connections.enter_context(require("distributed", "dask").Client(files.scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {files.scheduler}: {error}") from None
    return dataset


def screening_method(name: str) -> Any:
    return Archive(Path(name))["X"] if name.lower().endswith(".npy") else name


def load(files: FileOptions, model: ModelOptions, rows: RowOptions | None = None, need_target: bool = True) -> Loaded:
    rows = rows or RowOptions()
    dataset = open_dataset(files, [*split_names(model.categorical), *filter(None, [rows.clusters, model.strata])])
    target = model.target or ("y" if dataset.kind == "svmlight" else None)
    if target is None and need_target:
        raise InputError("name the response with --target")
    wanted = [] if target is None else [target] if dataset.has(target) else split_names([target])
    wanted += [model.event] if wanted and model.event else []
    X = dataset.matrix() if dataset.archive or dataset.cohort else None
    features = _column_names(X)
    own = [name for name in split_names(model.keep) if not dataset.has(name) and name in features]
    targets, keep, categorical = (
        list(dict.fromkeys(name for pattern in patterns for name in dataset.expand(pattern)))
        for patterns in (
            wanted,
            [name for name in split_names(model.keep) if name not in own],
            split_names(model.categorical),
        )
    )
    if clash := set(targets) & set(keep):
        raise InputError(f"{min(clash)!r} cannot be both the response and a kept column")
    vectors = {"offset": files.offset, "sample_weight": rows.sample_weight, "frequency": rows.frequency}
    arguments: dict[str, Any] = {key: dataset.column(name) for key, name in vectors.items() if name is not None}
    beside = keep if X is not None else _beside(dataset, keep, categorical)
    own += [name for name in keep if name not in beside]
    if X is None:
        taken = {*targets, *vectors.values(), rows.clusters, model.strata, *beside} - set(own)
        features = list(dict.fromkeys([*(name for name in dataset.candidates if name not in taken), *own]))
        X = dataset.features(features, categorical, own)
    if own:
        arguments["keep"] = own
    if beside:
        arguments["covariates"] = covariate_frame(dataset, beside, categorical)
    if model.groups is not None:
        arguments["groups"] = read_groups(model.groups, features, dataset.table.names if dataset.table else [])
    arguments |= {"family": _family(model)}
    arguments |= {"strata": dataset.column(model.strata, categorical=True)} if model.strata else {}
    if need_target:
        arguments |= {
            "transform": rows.transform,
            "min_expression": rows.min_expression,
            "dependence": _dependence(dataset, rows),
        }
    annotations = None if rows.annotations is None else Annotations.read(rows.annotations, rows.annotation_id, features)
    y = response(dataset, targets, categorical, model.family) if targets else None
    return Loaded(X, y, arguments, dataset.notes, annotations, target)


def _family(model: ModelOptions) -> Any:
    implied = {Cox.name: model.event, Quantile.name: model.quantile}
    names = {name for name, given in implied.items() if given is not None}
    if len(names := names | ({as_family(model.family).name} if model.family else set())) > 1:
        raise InputError("--event applies only to the cox family, and --quantile only to the quantile family")
    return next(iter(names), None) if model.quantile is None else Quantile(model.quantile)


def _column_names(X: Any) -> list[str]:
    if not isinstance(X, Table) or len(X.shape) > 2:
        return []
    return X.names or [f"x{j}" for j in range(X.shape[1])]


def _beside(dataset: Dataset, keep: list[str], categorical: list[str]) -> list[str]:
    """The kept columns that would make a sparse table dense, and so become covariates."""
    if (table := dataset.table) is None or not is_sparse(table.block):
        return []
    annotated = dataset.samples.has if dataset.samples else lambda _: False
    return [name for name in keep if name in categorical or annotated(name) or name not in table.places]


def covariate_frame(dataset: Dataset, names: list[str], categorical: Collection[str]) -> pl.DataFrame:
    columns = []
    for name in names:
        values = dataset.column(name, name in categorical)
        columns += (
            [values]
            if isinstance(values, pl.Series)
            else [pl.Series(f"{name}[{k}]", v) for k, v in enumerate(values.T)]
        )
    return pl.DataFrame(columns)


def response(dataset: Dataset, names: list[str], categorical: Collection[str] = (), family: str | None = None) -> Any:
    if len(names) > 1:
        columns = [dataset.column(name) for name in names]
        return pl.DataFrame([column.cast(pl.Float64) if column.dtype == pl.Boolean else column for column in columns])
    y = dataset.column(names[0], names[0] in categorical)
    y = y if dataset.cohort is None else case_control(y, family)
    if isinstance(y, pl.Series) and y.dtype.is_float():
        y = y.fill_nan(None)
        if (y.drop_nulls().n_unique() == 2 or family == "multinomial") and (
            y % 1 == 0
        ).all():  # so that classes print as 0 and 1
            return np.array(y.cast(pl.Int64).to_list(), object)
    return y


def _dependence(dataset: Dataset, rows: RowOptions) -> Any:
    sources: list[Any] = split_names([rows.dependence])
    if rows.kinship is not None:
        sources.append(read_kinship(rows.kinship, dataset.ids(), dataset.rows, dataset.files.by_position))
    if rows.clusters is not None:
        sources.append(dataset.column(rows.clusters, categorical=True))
    return tuple(sources)
