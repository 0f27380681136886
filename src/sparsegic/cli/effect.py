"""`sparsegic effect`."""

from dataclasses import replace
from typing import Annotated

import sparsegic as sg
from sparsegic.cli.options import MAIN, FileOptions, Json, ModelOptions, RowOptions, TermOptions, refuse_others
from sparsegic.cli.output import print_json
from sparsegic.errors import InputError


def effect(
    model: ModelOptions,
    files: FileOptions,
    rows: RowOptions,
    terms: TermOptions,
    treatment: Annotated[str, MAIN("The column whose effect is wanted.")],
    level: Annotated[float, MAIN("The level of the confidence interval.")] = 0.95,
    as_json: Json = False,
) -> None:
    """Estimate one column's effect, with controls chosen from the others by double selection."""
    from sparsegic.cli.loading import load

    refuse_others("an effect", rows, replace(rows, annotations=None, annotation_id=None))
    if treatment in (model.target or ()):
        raise InputError(f"{treatment!r} cannot be both the response and the treatment")
    data = load(files, replace(model, keep=[treatment, *(model.keep or ())]), rows, terms=terms)
    found = sg.effect(data.X, data.y, treatment, level=level, **data.arguments)
    found = replace(found, notes=found.notes + data.notes)
    if as_json:
        print_json(found.to_dict())
    else:
        print(found)
