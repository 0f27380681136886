"""The model file: one JSON object. docs/formats.md describes it.

Fields are written under the names of the records' own fields. A field that an older file lacks takes its default.
For any change, raise VERSION; the files in tests/results/saved must always open.
"""

import hashlib
import json
import math
from dataclasses import fields, is_dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparsegic._factored import Factors
from sparsegic._files import write_atomically
from sparsegic._version import __version__
from sparsegic.criteria import AIC, BIC, CV, EBIC, GIC, HBIC, Calibrated, Dimensions, Pricing, RICc, Theory
from sparsegic.criteria.composite import EntryPricing, RowRankPricing
from sparsegic.data.encoding import Encoding
from sparsegic.data.features import Features
from sparsegic.data.genotypes import Markers
from sparsegic.data.response import Response
from sparsegic.data.schema import Schema
from sparsegic.errors import InputError
from sparsegic.losses import FAMILIES, Family, Likelihood, Scaled
from sparsegic.results.graph import Graph
from sparsegic.results.records import Candidate, NearMiss, Substitute, Unit
from sparsegic.results.selection import Selection

FORMAT, VERSION = "sparsegic model", 2
_CRITERIA = {rule.name: rule for rule in (Calibrated, GIC, Theory, AIC, BIC, EBIC, HBIC, RICc, CV)}
_PLAIN_FIELDS = ("structure", "search", "findings", "structures", "dependence", "passes")
_PRICINGS = {"units": Pricing, "entries": EntryPricing, "rows and rank": RowRankPricing}


def save(fit: Selection, path: str | PathLike[str]) -> None:
    rule, response = fit.rule, fit.schema.response
    if type(rule) not in _CRITERIA.values():
        raise InputError("a result cannot be saved with a criterion class of your own")
    if isinstance(rule, GIC):
        rule = replace(rule, a_n=rule.rate(fit.pricing.dims))
    body = _plain(
        {
            "model": fit.model,
            "averaged": fit.averaged_model,
            "candidates": fit.candidates,
            "near_misses": fit.near_misses,
            "schema": fit.schema,
            "criterion": {
                "name": rule.name,
                "settings": rule,
                "dimensions": fit.pricing.dims,
                "max_size": fit.pricing.max_size,
            },
            "pricing": next(name for name, kind in _PRICINGS.items() if type(fit.pricing) is kind),
            "family_settings": vars(response.family) if isinstance(response.family, Scaled) else {},
            "own_family": type(response.family) is not type(FAMILIES.get(response.family.name)),
            **{name: getattr(fit, name) for name in _PLAIN_FIELDS},
        }
    )
    _write(body, path)


def save_graph(graph: Graph, path: str | PathLike[str]) -> None:
    entries = {"diagonal": graph.precision.diagonal(), "on_edges": graph.precision[tuple(graph.edges.T)]}
    _write({"graph": _plain(vars(graph) | {"precision": entries})}, path)


def _write(body: dict[str, Any], path: str | PathLike[str]) -> None:
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__, "sha256": _digest(body)}
    write_atomically(path, json.dumps(header | {"result": body}, allow_nan=False) + "\n")


def load(path: str | PathLike[str], family: Family | None = None) -> Any:
    """Read a saved Selection or Graph. A fit of your own `family` needs it again, since no code is stored."""
    name = Path(path).name
    try:
        document = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is not a model file: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a sparsegic model")
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this sparsegic reads up to {VERSION}; upgrade sparsegic"
        )
    if version not in range(1, VERSION + 1) or document.get("sha256") != _digest(document.get("result")):
        raise InputError(f"{name} is damaged: its contents do not match its version and checksum")
    if family is None and document["result"].get("own_family"):
        raise InputError(f"{name} was fitted with a family of your own; pass that to load")
    try:
        body = document["result"]
        return _graph(body["graph"]) if "graph" in body else _selection(body, family)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is damaged: {error!r}") from None


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Likelihood):
        return value.name
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no infinity
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _selection(body: dict[str, Any], family: Family | None) -> Selection:
    schema, criterion = body["schema"], body["criterion"]
    response, settings, dims = schema["response"], criterion["settings"], criterion["dimensions"]
    if settings.get("multipliers") is not None:
        settings["multipliers"] = {int(unit): float(factor) for unit, factor in settings["multipliers"].items()}
    dims |= {"matrix": dims["matrix"] and tuple(dims["matrix"]), "noise_gains": tuple(dims["noise_gains"])}
    classes = None if response["classes"] is None else np.array(response["classes"])
    schema |= {
        "features": _features(schema["features"]),
        "covariates": schema["covariates"] and _features(schema["covariates"]),
        "kept": np.array(schema["kept"], np.int64),
        "response": Response(
            family or type(FAMILIES[response["family"]])(**body.get("family_settings", {})), classes, response["names"]
        ),
    }
    averaged = _candidate(body["averaged"])
    return Selection(
        model=_candidate(body["model"]),
        candidates=[_candidate(candidate) for candidate in body["candidates"]],
        near_misses=[NearMiss(**_with_floats(miss, "gain", "price", "multiplier")) for miss in body["near_misses"]],
        schema=Schema(**schema),
        pricing=_PRICINGS[body["pricing"]](
            _CRITERIA[criterion["name"]](**settings), Dimensions(**dims), criterion["max_size"]
        ),
        averager=lambda: averaged,
        **{name: body[name] for name in _PLAIN_FIELDS if name in body},
    )


def _graph(record: dict[str, Any]) -> Graph:
    edges, precision = np.array(record["edges"], np.int64).reshape(-1, 2), np.diag(record["precision"]["diagonal"])
    precision[tuple(edges.T)] = precision[tuple(edges.T[::-1])] = record["precision"]["on_edges"]
    record |= {"edges": edges, "precision": precision, "rises": np.array(record["rises"], float)}
    return Graph(**record)


def _with_floats(record: dict[str, Any], *names: str) -> dict[str, Any]:
    return record | {name: float(record[name]) for name in names if record[name] is not None}


def _features(record: dict[str, Any]) -> Features:
    encoding = record["encoding"]
    encoding |= {
        "indicators": {int(j): tuple(origin) for j, origin in encoding["indicators"].items()},
        "baselines": {int(j): level for j, level in encoding["baselines"].items()},
        "means": None if encoding["means"] is None else np.array(encoding["means"], float),
    }
    if markers := record.get("markers"):
        record["markers"] = Markers(
            **{k: np.array(v, np.int64 if k == "position" else object) for k, v in markers.items()}
        )
    record |= {"shape": tuple(record["shape"]), "encoding": Encoding(**encoding)}
    return Features(**record)


def _candidate(record: dict[str, Any]) -> Candidate:
    for unit in record["units"]:
        unit["substitutes"] = [Substitute(**_with_floats(other, "rise")) for other in unit["substitutes"]]
        unit["columns"] = np.array(unit["columns"], np.int64)
    record |= {
        "units": [Unit(**_with_floats(unit, "multiplier", "rise")) for unit in record["units"]],
        "columns": np.array(record["columns"], np.int64),
        "coef": np.array(record["coef"], float),
        "intercept": np.array(record["intercept"], float),
        "factors": record["factors"] and Factors(*(np.array(part, float) for part in record["factors"])),
    }
    return Candidate(**_with_floats(record, "criterion", "deviance"))
