"""`sparsegic predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import sparsegic as sg
from sparsegic._files import write_atomically
from sparsegic.cli.options import FileOptions, Json, Names, split_names
from sparsegic.cli.output import check_outputs, print_aside, print_json
from sparsegic.errors import InputError

if TYPE_CHECKING:
    from sparsegic.data.features import Features


def predict(
    model: Annotated[Path, Argument(help="A model from select --save.")],
    files: FileOptions,
    averaged: Annotated[
        bool, Option("--averaged", help="Average over many models, as a saved posterior always does.")
    ] = False,
    times: Annotated[Names, Option(help="For cox: add the chance of no event up to each of these times.")] = None,
    strata: Annotated[str | None, Option(help="With --times: the column that labels baseline hazards.")] = None,
    out: Annotated[Path | None, Option(help="Write the predictions here, not to standard output.")] = None,
    as_json: Json = False,
) -> None:
    """Predict new rows, as CSV. Columns are matched by name, and only those in the model are needed."""
    import numpy as np

    from sparsegic.cli.loading import covariate_frame, open_dataset
    from sparsegic.io.sheet import Sheet
    from sparsegic.io.writing import as_csv
    from sparsegic.results.prediction import NewRows
    from sparsegic.results.text import printable

    check_outputs([out], [model, *files.paths()])
    if strata and not times:
        raise InputError("--strata applies only with --times")
    if isinstance(fit := sg.load(model), sg.Posterior):
        fit, averaged = fit.selection, True
    if not isinstance(fit, sg.Selection):
        raise InputError(f"{model.name} holds a graph, which has no response to predict")
    features, beside = fit.schema.features, fit.schema.covariates
    text = _text_columns(features) + (_text_columns(beside) if beside else [])
    chosen = fit.averaged_model if averaged else fit.model
    columns = fit.schema.inputs(chosen.columns)
    sought = fit.schema.names_of(np.r_[columns, chosen.columns[chosen.columns >= fit.schema.count]])
    dataset = open_dataset(files, sought, [*text, *filter(None, [strata])])
    if dataset.cohort and features.markers is not None:
        X: Any = dataset.markers_for(features.names_of(columns))
    elif dataset.archive or dataset.cohort:
        X = dataset.matrix()
    else:
        sources = features.encoding.sources(columns.tolist())
        needed, kept = features.names_of(np.array(sources, np.int64)), features.names_of(fit.schema.kept)
        X = dataset.features(needed, text, kept)
    arguments: dict[str, Any] = {"averaged": averaged, "offset": files.offset and dataset.column(files.offset)}
    if beside is not None:
        names = [name if dataset.has(name) else name.rpartition("[")[0] or name for name in beside.names or ()]
        arguments["covariates"] = covariate_frame(dataset, list(dict.fromkeys(names)), text)
    values = fit.predict(X, **arguments)
    ids = dataset.ids()
    table = {"row": (dataset.rows + 1).tolist()} if ids is None else {"id": ids}
    table |= dict(
        zip(fit.schema.response.names or ["prediction"], values.reshape(len(values), -1).T.tolist(), strict=True)
    )
    if fit.classes is not None:
        chances = list(zip(fit.classes.tolist(), fit.predict_proba(X, **arguments).T.tolist(), strict=True))
        table |= {f"probability of {label}": column for label, column in chances[fit.family == "binomial" :]}
    if times:
        rows = NewRows(fit.schema, X, arguments.get("covariates"), arguments["offset"])
        curves = rows.survival(chosen, split_names(times), strata and dataset.column(strata, Sheet.text))
        table |= {f"survival at {time}": own for time, own in zip(split_names(times), curves.T.tolist(), strict=True)}
    for note in dataset.notes:
        print_aside(note)
    if out:
        write_atomically(out, as_csv(list(table), zip(*table.values(), strict=True)))
    if as_json:
        print_json(table)
    elif not out:
        print(*map(printable, as_csv(list(table), zip(*table.values(), strict=True)).splitlines()), sep="\n")


def _text_columns(features: Features) -> list[str]:
    return [features.names[j] for j in features.encoding.baselines] if features.names else []
