"""Select the variables, groups or matrix directions that matter, with nothing to tune.

Names are imported on first use, so that `import sparsegic` does not load numba, SciPy or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparsegic._version import __version__

if TYPE_CHECKING:
    from sparsegic import diagnostics as diagnostics
    from sparsegic.api.each import select_each as select_each
    from sparsegic.api.effect import effect as effect
    from sparsegic.api.evidence import associations as associations
    from sparsegic.api.evidence import cross_validate as cross_validate
    from sparsegic.api.evidence import split_inference as split_inference
    from sparsegic.api.evidence import stability as stability
    from sparsegic.api.graph import select_graph as select_graph
    from sparsegic.api.path import path as path
    from sparsegic.api.posterior import posterior as posterior
    from sparsegic.api.screen import screen as screen
    from sparsegic.api.select import select as select
    from sparsegic.criteria import CV as CV
    from sparsegic.criteria import EBIC as EBIC
    from sparsegic.criteria import GIC as GIC
    from sparsegic.criteria import Theory as Theory
    from sparsegic.data.entries import Entries as Entries
    from sparsegic.data.lags import lags as lags
    from sparsegic.data.summary.ld import LD as LD
    from sparsegic.dependence import Kinship as Kinship
    from sparsegic.errors import DataWarning as DataWarning
    from sparsegic.errors import InputError as InputError
    from sparsegic.estimators import GICClassifier as GICClassifier
    from sparsegic.estimators import GICRegressor as GICRegressor
    from sparsegic.estimators import Screener as Screener
    from sparsegic.io.arrays import on_disk as on_disk
    from sparsegic.io.genetics.kinship import read_kinship as read_kinship
    from sparsegic.io.genetics.reading import read_bgen as read_bgen
    from sparsegic.io.genetics.reading import read_plink as read_plink
    from sparsegic.io.genetics.reading import read_vcf as read_vcf
    from sparsegic.io.genetics.summary import read_ld as read_ld
    from sparsegic.io.genetics.summary import read_statistics as read_statistics
    from sparsegic.io.side_tables import read_gmt as read_gmt
    from sparsegic.losses import Family as Family
    from sparsegic.losses import Huber as Huber
    from sparsegic.losses import NegativeBinomial as NegativeBinomial
    from sparsegic.losses import Quantile as Quantile
    from sparsegic.results.effect import Effect as Effect
    from sparsegic.results.graph import Graph as Graph
    from sparsegic.results.loading import load as load
    from sparsegic.results.path import Path as Path
    from sparsegic.results.posterior import Posterior as Posterior
    from sparsegic.results.screening import Screening as Screening
    from sparsegic.results.selection import Selection as Selection
    from sparsegic.results.selections import Selections as Selections
    from sparsegic.simulation import simulate as simulate
    from sparsegic.solvers.penalties import MCP as MCP
    from sparsegic.solvers.penalties import SCAD as SCAD
    from sparsegic.solvers.penalties import AdaptiveLasso as AdaptiveLasso
    from sparsegic.solvers.penalties import ElasticNet as ElasticNet
    from sparsegic.terms.norms import Component as Component
    from sparsegic.terms.norms import Norm as Norm

_HOMES = {
    "api.each": ["select_each"],
    "results.selections": ["Selections"],
    "api.effect": ["effect"],
    "results.effect": ["Effect"],
    "api.graph": ["select_graph"],
    "io.side_tables": ["read_gmt"],
    "results.graph": ["Graph"],
    "api.path": ["path"],
    "api.posterior": ["posterior"],
    "results.posterior": ["Posterior"],
    "api.screen": ["screen"],
    "api.select": ["select"],
    "criteria": ["CV", "EBIC", "GIC", "Theory"],
    "data.entries": ["Entries"],
    "data.lags": ["lags"],
    "data.summary.ld": ["LD"],
    "io.genetics.summary": ["read_ld", "read_statistics"],
    "dependence": ["Kinship"],
    "api.evidence": ["associations", "cross_validate", "split_inference", "stability"],
    "results.loading": ["load"],
    "io.arrays": ["on_disk"],
    "io.genetics.reading": ["read_bgen", "read_plink", "read_vcf"],
    "io.genetics.kinship": ["read_kinship"],
    "losses": ["Family", "Huber", "NegativeBinomial", "Quantile"],
    "solvers.penalties": ["AdaptiveLasso", "ElasticNet", "MCP", "SCAD"],
    "terms.norms": ["Component", "Norm"],
    "errors": ["DataWarning", "InputError"],
    "estimators": ["GICClassifier", "GICRegressor", "Screener"],
    "results.path": ["Path"],
    "results.screening": ["Screening"],
    "results.selection": ["Selection"],
    "simulation": ["simulate"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__", "diagnostics"]
__all__.extend(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name == "diagnostics":
        return import_module("sparsegic.diagnostics")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'sparsegic' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"sparsegic.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
