"""Which structures apply to the data, and which options each takes. All is checked before any search."""

from typing import NamedTuple

from sparsegic.data.prepare import Prepared
from sparsegic.errors import InputError, option
from sparsegic.models.options import Options
from sparsegic.models.working import rank_is_estimable
from sparsegic.solvers.penalties import Lasso
from sparsegic.terms.norms import Norm


class _Takes(NamedTuple):
    searches: tuple[str, ...]
    options: tuple[str, ...] = ()


_COLUMNS = _Takes(("auto", "path", "exhaustive"), ("penalty", "screen", "n_candidates", "groups"))
_REDUCED_RANK = _Takes(("auto", "path", "exhaustive"))
_WHOLE_MATRIX = _Takes(("auto", "path"))


def applicable(prepared: Prepared, structure: str) -> list[str]:
    """The structures that `structure` stands for on these data, those that win ties first."""
    features, family = prepared.schema.features, prepared.problem.loss.family
    if features.sampled:
        kind, names = "the entries of a matrix", ["low-rank"]
    elif len(features.shape) == 2:
        kind, names = "matrix samples", ["low-rank", "sparse", "rows"]
    elif len(prepared.problem.loss.y) > 1:
        kind, names = "several responses", ["rows", "low-rank", "sparse", "low-rank-rows"]
    else:
        kind, names = "a table with one response", ["sparse"]
    if not family.fits_any_norm:
        kind, names = f"{kind} and the {family.name} family", [name for name in names if name != "low-rank"]
        if not names:
            raise InputError(f"no structure applies to {kind}")
    if structure not in ("auto", *names):
        raise InputError(f"{option('structure', structure)} does not apply to {kind}; choose from {', '.join(names)}")
    return names if structure == "auto" else [structure]


def competitors(prepared: Prepared, options: Options) -> list[str]:
    """The structures to fit. Each must follow the search and the penalty, and some must use every other option."""
    problem, several = prepared.problem, len(prepared.problem.loss.y) > 1
    if options.n_candidates is not None and options.n_candidates < len(problem.groups):
        raise InputError(
            f"{option('n_candidates')} must be at least {len(problem.groups)}, the number of candidates in X"
        )
    if options.has_terms:
        _require_terms_apply(prepared, options)
    if isinstance(options.structure, Norm):
        if not problem.loss.family.fits_any_norm:
            raise InputError(f"your own norm cannot be combined with the {problem.loss.family.name} family")
        if several or prepared.schema.features.sampled:
            raise InputError("select takes your own norm for one response and an array X")
        takes = {options.structure.name: _WHOLE_MATRIX}
    else:
        names = applicable(prepared, options.structure)
        if several and (options.n_candidates is not None or not rank_is_estimable(problem)):
            # Least squares on all columns would fit the noise, so a reduced rank needs selected rows.
            names = ["low-rank-rows" if name == "low-rank" else name for name in names]
        ranked = _REDUCED_RANK if several else _WHOLE_MATRIX
        takes = {name: ranked if name == "low-rank" else _COLUMNS for name in names}
    subject = f"the structure {next(iter(takes))!r}"
    if not (takes := {name: own for name, own in takes.items() if options.search in own.searches}):
        raise InputError(f"{subject} cannot take {option('search', options.search)}; it has 'auto' and 'path'")
    if options.penalty != Lasso() and not (takes := {n: own for n, own in takes.items() if "penalty" in own.options}):
        raise InputError(f"the {options.penalty.name} penalty is for the structures 'sparse' and 'rows'")
    given = {"screen": options.screen, "n_candidates": options.n_candidates, "groups": prepared.schema.grouped or None}
    for name, value in given.items():
        if value is not None and not any(name in own.options for own in takes.values()):
            raise InputError(f"{subject} does not select columns, so it has no use for {option(name)}")
    return list(takes)


def _require_terms_apply(prepared: Prepared, options: Options) -> None:
    loss, both = prepared.problem.loss, f"{option('smooth')} and {option('interactions')}"
    if len(prepared.schema.features.shape) > 1 or len(loss.y) > 1 or isinstance(options.structure, Norm):
        raise InputError(f"{both} are for the columns of a table, and one response")
    if not loss.has_rows:
        raise InputError(f"{both} need the rows of X, which summary statistics do not have")
    if options.search != "auto":
        raise InputError(f"{both} need the default search and penalty, not {option('search', options.search)}")
