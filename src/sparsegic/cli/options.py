"""Options that several commands share."""

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sparsegic.errors import InputError

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Names = list[str] | None
_FAMILIES = "gaussian, binomial, poisson, multinomial, cox, negative-binomial, gamma, huber or quantile"

connections = ExitStack()
"""Closed when the command ends."""


@dataclass
class FileOptions:
    data: Annotated[
        Path, Argument(help="CSV or TSV (gzipped too), Parquet, xlsx, svmlight, h5ad, .npy, .npz, .zarr, .h5 or .bed.")
    ]
    samples: Annotated[Path | None, Option(help="A second table with the response and covariates.")] = None
    transpose: Annotated[bool, Option("--transpose", help="The data have features in rows.")] = False
    id: Annotated[str | None, Option(help="The id column: of features with --transpose. PLINK: iid, fid or both.")] = (
        None
    )
    sample_id: Annotated[str | None, Option(help="The second table's id column.")] = None
    by_position: Annotated[bool, Option("--by-position", help="Pair the tables' rows in order, not by id.")] = False
    drop: Annotated[Names, Option(help="Columns to ignore: names or patterns, separated by commas.")] = None
    where: Annotated[Names, Option(help="Use only rows that meet this, such as 'age>=18'. May be repeated.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, '.' or ',', where a file is ambiguous.")] = None
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None
    format: Annotated[str | None, Option(help="The data's format, where its ending does not tell.")] = None
    offset: Annotated[str | None, Option(help="The column that is added to the linear predictor.")] = None
    array: Annotated[str | None, Option(help="The array that is X, in a file of several.")] = None
    memory_limit: Annotated[str, Option(help="For streaming a .npy, Zarr or HDF5 array.")] = "1GB"
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address. Its workers read the array.")] = None
    maf: Annotated[float | None, Option(help="PLINK: the least minor allele frequency; by default 0.01.")] = None
    max_missing: Annotated[float | None, Option(help="PLINK: the most calls a marker may miss; by default 0.1.")] = None
    region: Annotated[Names, Option(help="PLINK: such as 2 or 2:1000-5000. May be repeated.")] = None
    sample_list: Annotated[Path | None, Option(help="PLINK: the samples to use, as IID or FID IID on each line.")] = (
        None
    )

    def paths(self) -> list[Path | None]:
        """The files that are read."""
        beside = (".bim", ".fam") if self.data.suffix.lower() == ".bed" else ()
        return [self.data, self.samples, self.sample_list, *(self.data.with_suffix(ending) for ending in beside)]


@dataclass
class ModelOptions:
    target: Annotated[str | None, Option(help="The response's column, or several: names or a pattern.")] = None
    family: Annotated[str | None, Option(help=f"{_FAMILIES}. By default, from the response.")] = None
    event: Annotated[str | None, Option(help="For cox: the column that is 1, or 0 where the time is censored.")] = None
    strata: Annotated[str | None, Option(help="For cox: the column that labels baseline hazards.")] = None
    quantile: Annotated[float | None, Option(help="For quantile: its level; by default 0.5.")] = None
    groups: Annotated[Path | None, Option(help="A table of column names and their groups, or a GMT file.")] = None
    keep: Annotated[Names, Option("--keep", "--covariates", help="Columns that are always in the model.")] = None
    categorical: Annotated[Names, Option(help="Columns whose numbers are codes for levels.")] = None


@dataclass
class RowOptions:
    sample_weight: Annotated[str | None, Option(help="The column of relative precisions.")] = None
    frequency: Annotated[str | None, Option(help="The column that counts identical rows.")] = None
    transform: Annotated[str | None, Option(help="log or log-cpm.")] = None
    min_expression: Annotated[float | None, Option(help="Leave out columns that reach this in under 10% of rows.")] = (
        None
    )
    dependence: Annotated[str, Option(help="auto, none, time or kinship (from the data), or several, with commas.")] = (
        "auto"
    )
    clusters: Annotated[str | None, Option(help="The column that labels clusters of dependent rows.")] = None
    kinship: Annotated[Path | None, Option(help="A covariance or kinship matrix of the rows.")] = None
    annotations: Annotated[Path | None, Option(help="A table about the features, to show beside the results.")] = None
    annotation_id: Annotated[str | None, Option(help="Its column of feature names.")] = None


def spliced(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, while typer sees each field."""
    own = inspect.signature(command).parameters
    bundles = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
    members = {
        name: inspect.signature(bundles[name]).parameters if name in bundles else {name: own[name]} for name in own
    }

    @wraps(command)
    def run(**values: Any) -> None:
        packed = {
            name: bundle(**{field: values.pop(field) for field in members[name]}) for name, bundle in bundles.items()
        }
        with connections:
            command(**packed, **values)

    flat = [member.replace(kind=member.KEYWORD_ONLY) for group in members.values() for member in group.values()]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def split_names(lists: Names) -> list[str]:
    return [name.strip() for names in lists or () for name in names.split(",") if name.strip()]


def print_json(values: dict[str, Any]) -> None:
    print(json.dumps(values, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before any work, to write over an input, to one file twice, or into a folder that is not there."""
    taken = {path.resolve() for path in inputs if path is not None}
    for path in (path for path in outputs if path is not None):
        if path.resolve() in taken:
            raise InputError(f"{path} is already an input or an output of this command; choose another name")
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: it is a folder, or its folder does not exist")
        taken.add(path.resolve())
