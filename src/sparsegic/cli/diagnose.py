"""`sparsegic diagnose`."""

from typing import Annotated

from typer import Option

import sparsegic as sg
from sparsegic.cli.options import FileOptions, Json, ModelOptions, Names, split_names
from sparsegic.cli.output import print_json
from sparsegic.errors import InputError


def diagnose(
    files: FileOptions,
    model: ModelOptions,
    support: Annotated[Names, Option(help="Columns to check. By default, those selected for the target.")] = None,
    sparsity: Annotated[
        int | None, Option("--sparsity", "-s", help="The number of true variables to allow for.")
    ] = None,
    rho: Annotated[float, Option(help="The ratio of their largest effect to their smallest.")] = 1.0,
    method: Annotated[str, Option(help="sis, holp or ridge-holp.")] = "holp",
    effect: Annotated[
        float | None, Option(help="Plant effects of this standardized size, and count recoveries.")
    ] = None,
    runs: Annotated[int, Option(help="How often to plant them.")] = 50,
    as_json: Json = False,
) -> None:
    """Check whether screening is safe on these data, and what they could detect."""
    from sparsegic.cli.loading import load

    data = load(files, model, need_target=False)
    if {"offset", "covariates", "strata"} & set(data.arguments):
        raise InputError("diagnose takes no offset or strata, and no covariates beside an array")
    chosen = split_names(support) or None
    result = sg.diagnostics.diagnose(
        data.X, data.y, support=chosen, s=sparsity, rho=rho, method=method, effect=effect, runs=runs, **data.arguments
    )
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
