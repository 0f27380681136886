"""From the shared options to the arguments of the Python functions."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic.cli.command import connections
from sparsegic.cli.options import FileOptions, ModelOptions, Names, RowOptions, TermOptions, split_names
from sparsegic.data.storage import is_sparse
from sparsegic.data.table import Table
from sparsegic.errors import InputError, require
from sparsegic.io.arrays import Archive
from sparsegic.io.conditions import evaluate, is_condition
from sparsegic.io.dataset import Dataset, as_levels
from sparsegic.io.files import Files
from sparsegic.io.genetics.cohort import case_control
from sparsegic.io.genetics.kinship import kinship_for
from sparsegic.io.sheet import Sheet
from sparsegic.io.side_tables import Annotations, read_groups
from sparsegic.losses import Cox, Quantile, as_family


@dataclass(frozen=True)
class Loaded:
    X: Any
    y: Any
    arguments: dict[str, Any]
    notes: list[str]
    annotations: Annotations | None
    target: str


def open_dataset(files: FileOptions, sought: Collection[str] = (), as_text: Collection[str] = ()) -> Dataset:
    if files.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {files.decimal!r}")
    settings = {name: value for name, value in vars(files).items() if name != "offset"}
    settings |= {name: split_names(settings[name]) for name in ("columns", "drop")}
    settings |= {name: settings[name] or () for name in ("more", "samples", "where", "region")}
    dataset = Dataset(Files(**settings), sought, as_text)
    if files.scheduler is not None:
        try:
            connections.enter_context(require("distributed", "dask").Client(files.scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {files.scheduler}: {error}") from None
    return dataset


def screening_method(name: str) -> Any:
    return Archive(Path(name))["X"] if name.lower().endswith(".npy") else name


def load(
    files: FileOptions,
    model: ModelOptions,
    rows: RowOptions | None = None,
    need_target: bool = True,
    each: bool = False,
    terms: TermOptions | None = None,
) -> Loaded:
    rows = rows or RowOptions()
    labels = [*filter(None, [rows.clusters, model.strata])]
    as_text = [*(model.categorical or ()), *split_names(model.categorical), *labels]
    dataset = open_dataset(files, split_names([*(model.target or ()), *(model.keep or ())]), as_text)
    targets = expand(dataset, model.target or (["y"] if dataset.kind == "svmlight" else []))
    if not targets and need_target:
        raise InputError("name the response with --target")
    X = dataset.matrix() if dataset.archive or dataset.cohort else None
    features = _column_names(X)
    keep, categorical = expand(dataset, model.keep, features), expand(dataset, model.categorical, features)
    keep = list(dict.fromkeys([*keep, *dataset.covariates]))
    parts = _response_parts(dataset, targets, model, categorical)
    outcomes = [part.name for part in parts if isinstance(part, pl.Series)]
    if clash := set(outcomes) & set(keep):
        raise InputError(f"{min(clash)!r} cannot be both the response and a kept column")
    vectors = {"offset": files.offset, "sample_weight": rows.sample_weight, "frequency": rows.frequency}
    arguments: dict[str, Any] = {key: dataset.column(name) for key, name in vectors.items() if name is not None}
    beside = [name for name in keep if dataset.has(name)] if X is not None else _beside(dataset, keep, categorical)
    own = [name for name in keep if name not in beside]
    if X is None:
        taken = {*outcomes, *vectors.values(), *labels, *beside} - set(own)
        features = list(dict.fromkeys([*(name for name in dataset.candidates if name not in taken), *own]))
        X = dataset.features(features, categorical, own)
    arguments |= {"keep": own} if own else {}
    arguments |= {"covariates": covariate_frame(dataset, beside, categorical)} if beside else {}
    predictors = {*features, *beside} if categorical else ()
    arguments |= {"categorical": [name for name in categorical if name in predictors], "family": _family(model)}
    if model.groups is not None:
        arguments["groups"] = read_groups(model.groups, features, dataset.table.names if dataset.table else [])
    arguments |= {"strata": dataset.column(model.strata, Sheet.text)} if model.strata else {}
    if need_target:
        arguments |= {
            "transform": rows.transform,
            "min_expression": rows.min_expression,
            "dependence": _dependence(dataset, rows),
        }
    if terms is not None:
        arguments["smooth"] = expand(dataset, terms.smooth_columns, features) or terms.smooth
        arguments["interactions"] = expand(dataset, terms.interaction_columns, features) or terms.interactions
    annotations = None if rows.annotations is None else Annotations.read(rows.annotations, rows.annotation_id, features)
    y = _traits(parts, model) if each else _response(parts, model.family) if parts else None
    return Loaded(X, y, arguments, dataset.notes, annotations, ", ".join(model.target or targets))


def expand(dataset: Dataset, lists: Names, features: Collection[str] = ()) -> list[str]:
    """The columns that a flag's values name. `features` are further names, of an array's columns or of markers."""
    patterns = [name for text in lists or () for name in ([text] if dataset.has(text) else split_names([text]))]
    found = ([name] if name in features and not dataset.has(name) else dataset.expand(name) for name in patterns)
    return list(dict.fromkeys(name for names in found for name in names))


def covariate_frame(dataset: Dataset, names: list[str], categorical: Collection[str]) -> pl.DataFrame:
    columns = []
    for name in names:
        values = dataset.column(name, as_levels if name in categorical else Sheet.column)
        columns += (
            [values]
            if isinstance(values, pl.Series)
            else [pl.Series(f"{name}[{k}]", v) for k, v in enumerate(values.T)]
        )
    return pl.DataFrame(columns)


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
    return [name for name in keep if name in categorical or dataset.is_about_samples(name) or name not in table.places]


def _response_parts(dataset: Dataset, targets: list[str], model: ModelOptions, categorical: list[str]) -> list[Any]:
    """The columns of the start, the targets and the event."""
    if model.start is not None and (model.event is None or model.start in targets):
        raise InputError("--start needs another column as --target, with the stop times, and --event")
    targets = [*filter(None, [model.start]), *targets]
    alone = len(targets) == 1 and model.event is None
    parts = [dataset.column(name, Sheet.text if alone and name in categorical else Sheet.column) for name in targets]
    if dataset.cohort is not None and model.event is None:
        parts = [case_control(part, model.family) for part in parts]
    if parts and model.event is not None:
        plain = dataset.has(model.event) or not is_condition(model.event)
        event = dataset.column(model.event) if plain else evaluate(model.event, dataset.column)
        if isinstance(event, pl.Series) and event.name in targets:
            raise InputError(f"{event.name!r} cannot be both the time and the event")
        parts.append(event)
    return parts


def _response(parts: list[Any], family: str | None) -> Any:
    if len(parts) > 1:
        return pl.DataFrame([part.cast(pl.Float64) if part.dtype == pl.Boolean else part for part in parts])
    if isinstance(y := parts[0], pl.Series) and y.dtype.is_float():
        y = y.fill_nan(None)
        has_classes = y.drop_nulls().n_unique() == 2 or family == "multinomial"
        if has_classes and (y % 1 == 0).all():  # so that they print as 0 and 1
            return np.array(y.cast(pl.Int64).to_list(), object)
    return y


def _traits(parts: list[Any], model: ModelOptions) -> dict[str, Any]:
    if model.event is not None:
        raise InputError("--each takes one column for each trait, so it cannot be combined with --event")
    columns = (own for part in parts for own in ([part] if isinstance(part, pl.Series) else part.T))
    return {getattr(own, "name", f"y{j}"): _response([own], model.family) for j, own in enumerate(columns)}


def _dependence(dataset: Dataset, rows: RowOptions) -> Any:
    sources: list[Any] = split_names([rows.dependence])
    if rows.kinship is not None:
        sources.append(
            kinship_for(rows.kinship, dataset.ids(), dataset.rows, dataset.n_rows, dataset.files.by_position)
        )
    if rows.clusters is not None:
        sources.append(dataset.column(rows.clusters, Sheet.text))
    return tuple(sources)
