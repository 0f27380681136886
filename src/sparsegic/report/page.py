"""One self-contained HTML page about a selection."""

import base64
import io
from importlib.resources import files
from typing import Any

from sparsegic._version import __version__
from sparsegic.criteria import CV
from sparsegic.errors import require
from sparsegic.report.figures import figures
from sparsegic.resampling.job import Job
from sparsegic.results.evidence import Tabular
from sparsegic.results.graph import Graph
from sparsegic.results.selection import Selection
from sparsegic.results.summary import about_family, about_terms, headline, tables
from sparsegic.results.text import DEPENDENCE_WORDS, html_table, plural

_SEARCHES = {
    "auto": "screening, the penalized path and a stepwise search",
    "path": "thresholding the penalized path",
    "exhaustive": "exhaustive search",
}


def render(
    title: str,
    X: Any,
    y: Any,
    options: dict[str, Any],
    fit: Selection,
    evidence: dict[str, Tabular],
    annotations: tuple[list[str], list[list[str]]] | None = None,
    genome_map: tuple[Any, Any] = (None, None),
) -> str:
    """`evidence` maps headings to further results. `genome_map` has each column's position and chromosome."""
    shown = [html_table(*contents) for contents in tables(fit)]
    if annotations is not None and annotations[1]:
        shown.insert(1, html_table(*annotations, "<" * len(annotations[0])))
    return _page(
        title=title,
        headline=f"Selected {headline(fit)} from {plural(fit.n, 'row')}.",
        about=[*about_family(fit), *about_terms(fit)],
        tables=shown,
        notes=fit.notes,
        figures=[_embedded(*pair) for pair in figures(Job(X, y, options, fit), list(evidence.values()), genome_map)],
        evidence={heading: (part.caption(), html_table(*part.contents())) for heading, part in evidence.items()},
        methods=methods(fit),
    )


def render_graph(title: str, graph: Graph) -> str:
    return _page(
        title=title,
        headline=graph.caption(),
        tables=[html_table(*graph.contents())],
        figures=[_embedded("The columns that have edges.", graph.plot())],
        evidence={},
        methods=(
            f"A Gaussian graphical model was selected from {plural(graph.n, 'observation')} with "
            f"sparsegic {__version__}. "
            "Node-wise regressions proposed edges, which were kept if they lowered a generalized information criterion "
            f"whose prices make the chance of any false edge about {graph.error_rate:.2g}."
        ),
    )


def _page(**parts: Any) -> str:
    environment = require("jinja2", "report").Environment(autoescape=True, trim_blocks=True)
    return environment.from_string(files("sparsegic.report").joinpath("page.html").read_text("utf-8")).render(**parts)


def _embedded(caption: str, figure: Any) -> tuple[str, str, bool]:
    """With the image as text, and whether it needs the page's whole width."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=170)
    return (
        caption,
        base64.b64encode(image.getvalue()).decode(),
        figure.get_figwidth() > min(2 * figure.get_figheight(), 9),
    )


def methods(fit: Selection) -> str:
    """A paragraph for a paper's methods section."""
    schema, rate = fit.schema, fit.error_rate
    criterion = f"the {fit.rule.name.upper()} criterion"
    if rate is not None:
        criterion = (
            "a generalized information criterion whose prices are set so that the chance of adding any irrelevant unit "
            f"to the true model is about {rate:.2g}"
        )
    if isinstance(fit.rule, CV):
        criterion = (
            f"the held-out deviance of {fit.rule.folds}-fold cross-validation, with the search redone in each fold"
        )
    sentences = [
        f"A {fit.family} regression was selected from {plural(fit.n_candidates, 'candidate unit')} and "
        f"{plural(fit.n, 'observation')} with sparsegic {__version__}, by minimizing {criterion}.",
        f"Candidate models came from {_SEARCHES.get(fit.search, fit.search)}, and were refitted without a penalty.",
    ]
    if hierarchy := fit.pricing.dims.hierarchy:
        kinds = {"natural cubic splines": hierarchy.n_curves, "two-way interactions": hierarchy.n_pairs}
        if offered := " and ".join(kind for kind, count in kinds.items() if count):
            sentences.append(f"Models could have {offered}, each only beside the linear terms of its columns.")
    if fit.parameters:
        sentences += about_family(fit)
    if fit.structures:
        sentences.append(f"The {fit.structure} structure had the least criterion among {', '.join(fit.structures)}.")
    if transform := schema.features.encoding.transform:
        sentences.append(
            f"Predictors were transformed to log2(1 + {'counts per million' if transform == 'log-cpm' else 'x'})."
        )
    if fixed := list(dict.fromkeys(schema.names_of(fit.model.columns[fit.model.n_selected :]))):
        sentences.append(f"Every model was adjusted for {', '.join(fixed)}.")
    if fit.dependence != "none":
        kind = " and ".join(DEPENDENCE_WORDS[name] for name in fit.dependence.split("+"))
        sentences.append(f"The selection was corrected for {kind} among the observations.")
    if fit.pricing.max_size is not None:
        sentences.append(f"Models were limited to {plural(fit.pricing.max_size, 'unit')}.")
    return " ".join([*sentences, "Ordinary p-values are not valid after selection, and are not reported."])
