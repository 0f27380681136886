"""`sparsegic graph`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import sparsegic as sg
from sparsegic._files import write_atomically
from sparsegic.cli.options import Categorical, FileOptions, Json, Names, split_names
from sparsegic.cli.output import check_outputs, print_json
from sparsegic.errors import InputError


def graph(
    files: FileOptions,
    covariates: Annotated[Names, Option("--covariates", "--keep", help="Columns to regress out of the others.")] = None,
    categorical: Categorical = None,
    transform: Annotated[str | None, Option(help="log or log-cpm.")] = None,
    error_rate: Annotated[float | None, Option(help="The chance of a false edge; by default 0.05 or less.")] = None,
    out: Annotated[Path | None, Option(help="Write the edges as CSV.")] = None,
    save: Annotated[Path | None, Option(help="Write the graph and its precision matrix as JSON.")] = None,
    report: Annotated[Path | None, Option(help="Write a self-contained HTML page.")] = None,
    as_json: Json = False,
) -> None:
    """Select the pairs of columns that are related given all the others."""
    from sparsegic.cli.loading import covariate_frame, expand, open_dataset
    from sparsegic.io.writing import as_csv

    check_outputs([out, save, report], files.paths())
    if files.offset is not None:
        raise InputError("a graph has no linear predictor, so it takes no offset")
    dataset = open_dataset(files, split_names(covariates), split_names(categorical))
    beside, declared = expand(dataset, covariates), expand(dataset, categorical)
    if dataset.archive or dataset.cohort:
        X = dataset.matrix()
    else:
        X = dataset.features([name for name in dataset.candidates if name not in beside], declared)
    adjusted = covariate_frame(dataset, beside, declared) if beside else None
    fit = sg.select_graph(
        X,
        covariates=adjusted,
        categorical=declared,
        transform=transform,
        error_rate=error_rate,
        progress=sys.stderr.isatty(),
    )
    fit = replace(fit, notes=fit.notes + dataset.notes)
    if save:
        fit.save(save)
    if out:
        write_atomically(out, as_csv(fit.contents()[0], fit.rows()))
    if report:
        from sparsegic.report.page import render_graph

        write_atomically(report, render_graph(f"What is related in {files.data.name}", fit))
    if as_json:
        print_json(fit.to_dict())
    else:
        print(fit)
