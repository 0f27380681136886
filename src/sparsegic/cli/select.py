"""`sparsegic select`."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import sparsegic as sg
from sparsegic._files import write_atomically
from sparsegic.cli.each import EachOptions, select_each
from sparsegic.cli.options import (
    EVIDENCE,
    MAIN,
    OUTPUT,
    SEARCH,
    FileOptions,
    Json,
    ModelOptions,
    RowOptions,
    TermOptions,
    array_files,
    refuse_others,
)
from sparsegic.cli.output import check_outputs, print_json
from sparsegic.cli.summary import SummaryOptions, load_summary
from sparsegic.errors import require

if TYPE_CHECKING:
    from sparsegic.cli.loading import Loaded
    from sparsegic.results.evidence import Tabular


@dataclass
class SearchOptions:
    structure: Annotated[str, SEARCH("For a matrix: auto, sparse, rows, low-rank or low-rank-rows.")] = "auto"
    error_rate: Annotated[float | None, SEARCH("The chance of a false selection; by default 0.05 or less.")] = None
    criterion: Annotated[str, SEARCH("default, aic, bic, ebic, hbic, ricc, theory, cv, or a_n.")] = "default"
    max_size: Annotated[int | None, SEARCH("The most units to select.")] = None
    n_candidates: Annotated[int | None, SEARCH("The number of candidates before your own screening.")] = None
    search: Annotated[str, SEARCH("auto, path or exhaustive.")] = "auto"
    screen: Annotated[str, SEARCH("The screener that starts the search, or a .npy matrix.")] = "auto"
    penalty: Annotated[str, SEARCH("lasso, or search the path of adaptive, scad, mcp or elastic-net.")] = "lasso"
    lambdas: Annotated[list[float] | None, SEARCH("A λ for --search path. May be repeated.")] = None
    threshold: Annotated[float | None, SEARCH("The ξ for --search path.")] = None
    progress: Annotated[bool | None, OUTPUT("Show progress. By default, on a terminal.")] = None


@dataclass
class OutputOptions:
    posterior: Annotated[
        bool, EVIDENCE("Each variable's probability, credible sets and discoveries.", "--posterior")
    ] = False
    fdr: Annotated[float | None, EVIDENCE("The discoveries' false discovery rate; by default 0.1.")] = None
    stability: Annotated[int, EVIDENCE("Select again on this many subsamples.", min=0)] = 0
    splits: Annotated[int, EVIDENCE("P-values and intervals from this many sample splits.", min=0)] = 0
    cv: Annotated[int, EVIDENCE("Held-out error in this many folds, beside a baseline.", min=0)] = 0
    seed: Annotated[int, EVIDENCE("For the posterior, subsamples, splits and folds.", min=0)] = 0
    out: Annotated[Path | None, MAIN("Write the selected table as CSV.")] = None
    marginal: Annotated[Path | None, OUTPUT("Write every column's own effect, standard error and p as CSV.")] = None
    save: Annotated[Path | None, MAIN("Write the model as JSON, for predict.")] = None
    report: Annotated[Path | None, MAIN("Write a self-contained HTML page.")] = None


def select(
    model: ModelOptions,
    files: FileOptions,
    rows: RowOptions,
    terms: TermOptions,
    search: SearchOptions,
    output: OutputOptions,
    summary: SummaryOptions,
    each: EachOptions,
    as_json: Json = False,
) -> None:
    """Select the variables, groups or matrix directions that matter."""
    from sparsegic.api.posterior import select_and_weigh
    from sparsegic.cli.loading import load, screening_method
    from sparsegic.io.writing import annotated
    from sparsegic.results.posterior import FDR, require_share
    from sparsegic.results.text import table

    inputs = [
        *files.paths(),
        *model.paths(),
        *rows.paths(),
        *summary.paths(),
        each.positions,
        *array_files(search.screen),
    ]
    check_outputs([output.out, output.marginal, output.save, output.report], inputs)
    for module in ("jinja2", "matplotlib") if output.report else ():
        require(module, "report")
    if output.fdr is not None:
        require_share(output.fdr, "fdr")
    if each.each:
        refuse_others("--each", summary, SummaryOptions())
        refuse_others("--each", output, OutputOptions(output.posterior, output.fdr, seed=output.seed, out=output.out))
    else:
        refuse_others("a selection without --each", each, EachOptions())
    if summary == SummaryOptions():
        data = load(files, model, rows, each=each.each, terms=terms)
    else:
        refuse_others("summary statistics", terms, TermOptions())
        data = load_summary(files, model, rows, summary)
    progress = sys.stderr.isatty() if search.progress is None else search.progress
    parsed = {
        "criterion": _number_or_name(search.criterion),
        "screen": screening_method(search.screen),
        "progress": progress,
    }
    options: dict[str, Any] = data.arguments | vars(search) | parsed
    if each.each:
        options |= {"fdr": output.fdr, "posterior": output.posterior, "seed": output.seed}
        select_each(data, options, each, output.out, as_json)
        return
    post = select_and_weigh(data.X, data.y, output.seed, options) if output.posterior or output.fdr else None
    fit = sg.select(data.X, data.y, **options) if post is None else post.selection
    fit = replace(fit, findings=[*fit.findings, *data.notes])
    evidence: dict[str, Tabular] = (
        {} if post is None else {"posterior": replace(post, selection=fit).at(output.fdr or FDR)}
    )
    evidence |= _evidence(data, options, output)
    header, cells = annotated(
        ["column"], [[name] for name in fit.to_dict()["selected"]] if data.annotations else [], data.annotations
    )
    _write(files.data.name, data, options, fit, evidence, (header, cells), output)
    if as_json:
        labels = {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in cells}
        print_json(fit.to_dict() | {"annotations": labels} | {key: part.to_dict() for key, part in evidence.items()})
    else:
        sections = ["\n".join(table(header, cells, "<" * len(header)))] if cells else []
        print(fit, *sections, *evidence.values(), sep="\n\n")


def _evidence(data: Loaded, options: dict[str, Any], output: OutputOptions) -> dict[str, Tabular]:
    evidence: dict[str, Tabular] = {}
    if output.stability:
        evidence["stability"] = sg.stability(data.X, data.y, output.stability, seed=output.seed, **options)
    if output.splits:
        evidence["inference"] = sg.split_inference(data.X, data.y, output.splits, seed=output.seed, **options)
    if output.cv:
        evidence["validation"] = sg.cross_validate(data.X, data.y, output.cv, seed=output.seed, **options)
    return evidence


def _write(
    source: str,
    data: Loaded,
    options: dict[str, Any],
    fit: sg.Selection,
    evidence: dict[str, Tabular],
    annotations: tuple[list[str], list[list[str]]],
    output: OutputOptions,
) -> None:
    from sparsegic.io.writing import annotated, as_csv, selected_table
    from sparsegic.results.posterior import Findings

    post = findings.posterior if isinstance(findings := evidence.get("posterior"), Findings) else None
    if output.save:
        (post or fit).save(output.save)
    if output.out:
        write_atomically(
            output.out, as_csv(*annotated(*selected_table(fit, post), data.annotations, fit.schema.features))
        )
    features = fit.schema.features
    one_list = len(features.shape) == 1 and fit.schema.response.names is None
    if output.marginal or (output.report and one_list):
        about_data = {name: value for name, value in data.arguments.items() if name not in ("smooth", "interactions")}
        evidence = evidence | {"marginal associations": sg.associations(data.X, data.y, **about_data)}
    if output.marginal:
        columns = evidence["marginal associations"].to_dict()
        lines = [list(line) for line in zip(*columns.values(), strict=True)]
        write_atomically(output.marginal, as_csv(*annotated(list(columns), lines, data.annotations, features)))
    if output.report:
        from sparsegic.report.page import render

        genome_map = (
            data.annotations.genome_map(list(features.names)) if data.annotations and features.names else (None, None)
        )
        title = f"What matters for {data.target} in {source}"
        sections = {name.capitalize(): part for name, part in evidence.items()}
        write_atomically(output.report, render(title, data.X, data.y, options, fit, sections, annotations, genome_map))


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
