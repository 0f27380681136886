"""`sparsegic screen`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import sparsegic as sg
from sparsegic._files import write_atomically
from sparsegic.cli.options import FileOptions, Json, ModelOptions, RowOptions, array_files
from sparsegic.cli.output import check_outputs, print_json


def screen(
    model: ModelOptions,
    files: FileOptions,
    rows: RowOptions,
    method: Annotated[
        str, Option(help="sis, holp, ridge-holp, spearman, forward, tilted, isis, preconditioned, or a .npy matrix.")
    ] = "holp",
    size: Annotated[str | None, Option(help="How many to keep, or 'criterion'. By default, the rows less one.")] = None,
    threshold: Annotated[float | None, Option(help="What a score's size must exceed.")] = None,
    ridge: Annotated[float | None, Option(help="The ridge of ridge-holp. By default, the likeliest.")] = None,
    out: Annotated[Path | None, Option(help="Write the kept columns as CSV.")] = None,
    as_json: Json = False,
) -> None:
    """Rank the columns, and keep the best."""
    from sparsegic.cli.loading import load, screening_method
    from sparsegic.io.writing import annotated, as_csv

    check_outputs([out], [*files.paths(), *model.paths(), *rows.paths(), *array_files(method)])
    data, count = load(files, model, rows), int(size) if size and size.isdecimal() else size
    result = sg.screen(
        data.X, data.y, screening_method(method), count, threshold=threshold, ridge=ridge, **data.arguments
    )
    result = replace(result, notes=result.notes + data.notes)
    if out:
        scores = [[name, score] for name, score in result.to_dict()["scores"].items()]
        write_atomically(out, as_csv(*annotated(["column", "score"], scores, data.annotations, result.features)))
    if as_json:
        print_json(result.to_dict())
    else:
        print(result.summary(limit=None))
