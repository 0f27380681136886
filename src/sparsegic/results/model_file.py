"""The model file's schema, which docs/formats.md describes. It knows nothing of the package's own records.

For any change to a field, raise VERSION, migrate the older files here, and add a file to tests/results/saved.
"""

import hashlib
import json
import math
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sparsegic._files import write_atomically
from sparsegic._version import __version__
from sparsegic.errors import InputError

FORMAT, VERSION = "sparsegic model", 3

Number = float | Literal["inf", "-inf", "nan"]
"""JSON has no infinity."""
Matrix = list[list[float]]


class Substitute(Struct):
    name: str
    rise: Number
    equivalent: bool


class Unit(Struct):
    name: str
    columns: list[int]
    size: int
    multiplier: Number
    rise: Number | None
    substitutes: list[Substitute]
    response: int | None


class Baseline(Struct):
    strata: list[int]
    times: list[float]
    hazards: list[float]


class BroughtAlong(Struct):
    numbers: list[int]
    deviance: Number


class Fit(Struct):
    units: list[Unit]
    numbers: list[int]
    deviance: Number
    criterion: Number
    columns: list[int]
    coef: Matrix
    intercept: list[float]
    separated: bool
    n_selected: int
    rank: int | None
    factors: tuple[Matrix, list[float], Matrix] | None
    baseline: Baseline | None = None
    brought: BroughtAlong | None = None


class NearMiss(Struct):
    name: str
    gain: Number
    price: Number
    multiplier: Number


class Encoding(Struct):
    width: int
    indicators: dict[int, tuple[int, str]]
    baselines: dict[int, str]
    means: list[Number] | None
    transform: str | None
    untransformed: list[int]
    gap_shares: dict[int, float] = {}


class Markers(Struct):
    chromosome: list[str]
    position: list[int]
    counted_allele: list[str]
    other_allele: list[str]


class Columns(Struct):
    shape: list[int]
    names: list[str] | None
    prefix: str
    sampled: bool
    encoding: Encoding
    markers: Markers | None = None


class Response(Struct):
    family: str
    classes: list[bool | int | float | str] | None
    names: list[str] | None
    strata: list[str] | None = None


class Curve(Struct, tag="curve"):
    column: int
    knots: list[float]
    mixing: Matrix


class Pair(Struct, tag="pair"):
    parents: tuple[list[int], list[int]]
    centres: list[float]


class Schema(Struct):
    features: Columns
    response: Response
    covariates: Columns | None
    kept: list[int]
    grouped: bool
    uses_offset: bool
    terms: list[Curve | Pair] = []


class DefaultRule(Struct):
    error_rate: float | None
    multipliers: dict[int, Number] | None
    dispersion: float
    competitors: int = 1
    by_structure: dict[str, DefaultRule] = {}


class Hierarchy(Struct):
    n_lines: int
    kinds: list[int]
    parents: list[tuple[int, int]]
    n_curves: int
    n_pairs: int
    n_kept: int
    line_width: float


class Dimensions(Struct):
    n: float
    draws: float
    capacity: float
    scale: Literal["known", "nominal", "free"]
    variance_bound: float
    balanced_n: float | None
    n_units: int
    n_columns: int
    n_fixed: int
    smallest_unit: int
    largest_unit: int
    n_responses: int
    exact_null: bool
    matrix: tuple[int, int] | None
    fitted_by: Literal["factors", "subspaces", "canonical"]
    sampled: bool
    noise_gains: list[float]
    n_events: float | None = None
    inflation: float = 1.0
    hierarchy: Hierarchy | None = None


class Criterion(Struct):
    name: str
    settings: dict[str, Any]
    """A `DefaultRule` for the default criterion, and the constructor's arguments for the others."""
    dimensions: Dimensions
    max_size: int | None


class Signal(Struct):
    units: list[int]
    coverages: list[float]


class Posterior(Struct):
    columns: list[int]
    """The candidates, unit by unit."""
    starts: list[int] | None
    """Where each unit's columns begin, unless each has one."""
    labels: list[str] | None
    probabilities: list[float]
    signals: list[Signal]
    background_share: float
    limits: list[str]


class SelectionResult(Struct):
    model: Fit
    averaged: Fit
    candidates: list[Fit]
    near_misses: list[NearMiss]
    schema: Schema
    criterion: Criterion
    pricing: Literal["units", "entries", "rows and rank"]
    own_family: bool
    structure: str
    search: str
    findings: list[str]
    structures: dict[str, Number]
    dependence: str
    family_settings: dict[str, bool | float | None] = {}
    passes: float | None = None
    limits: list[str] = []
    uncorrected_size: int = 0
    posterior: Posterior | None = None


class Precision(Struct):
    diagonal: list[float]
    on_edges: list[float]


class Graph(Struct):
    names: list[str]
    edges: list[tuple[int, int]]
    precision: Precision
    rises: list[Number]
    criterion: Number
    n: float
    error_rate: float
    notes: list[str]


class GraphResult(Struct):
    graph: Graph


def write(result: SelectionResult | GraphResult, path: str | PathLike[str]) -> None:
    body = as_json_values(result)
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__, "sha256": _digest(body)}
    write_atomically(path, json.dumps(header | {"result": body}, allow_nan=False) + "\n")


def read(path: str | PathLike[str]) -> SelectionResult | GraphResult:
    """Raises ValueError, KeyError or TypeError where the contents break the schema."""
    name = Path(path).name
    document = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a sparsegic model")
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this sparsegic reads up to {VERSION}; upgrade sparsegic"
        )
    if version not in range(1, VERSION + 1) or document.get("sha256") != _digest(document.get("result")):
        raise InputError(f"{name} is damaged: its contents do not match its version and checksum")
    if "graph" in (body := document["result"]):
        return msgspec.convert(body, GraphResult)
    if version in (1, 2):
        _describe_sample(body["criterion"]["dimensions"])
    return msgspec.convert(body, SelectionResult, str_keys=True)


def as_json_values(record: Struct) -> Any:
    return _spelled(msgspec.to_builtins(record, str_keys=True, enc_hook=_from_numpy))


def _describe_sample(dimensions: dict[str, Any]) -> None:
    """Before version 3, a scale was either known or free, and every observation was a draw of its own."""
    n, events = dimensions["n"], dimensions.get("n_events")
    scale = "free" if dimensions["unknown_variance"] else "known"
    dimensions |= {"draws": n, "capacity": n if events is None else min(n, events + 2), "scale": scale}


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _from_numpy(value: Any) -> Any:
    return value.tolist()


def _spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _spelled(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
