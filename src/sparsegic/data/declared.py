"""The columns that a user declares to be categorical, in X or among the covariates."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic.data.features import Features, as_items
from sparsegic.data.frames import as_frame
from sparsegic.data.table import Table
from sparsegic.data.tables import read_table
from sparsegic.data.text import Text
from sparsegic.errors import InputError, option


def read_declared(X: Any, categorical: Any) -> Table:
    """X as a table in which these columns hold levels, even where they are spelled as numbers or dates."""
    if not (items := as_items(categorical)):
        return read_table(X)
    frame = as_frame(X)
    named = [] if frame is None else Features.named(frame.columns).locate(categorical).tolist()
    table = read_table(X, {str(frame.columns[j]) for j in named})
    if not isinstance(table.values, np.ndarray) or table.values.ndim != 2:
        raise InputError(
            f"{option('categorical')} applies only to a dense table in memory; give {items[0]!r} among the "
            f"{option('covariates')} instead"
        )
    features = Features(table.shape[1:], table.names, numbered=table.numbered)
    text = {
        j: replace(table.text[j].with_gaps(), declared=True)
        if j in table.text
        else Text.of_numbers(table.values[:, j].astype(float))
        for j in features.locate(categorical).tolist()
    }
    values = table.values.astype(np.float64)
    values[:, list(text)] = 0.0
    names = features.names_of(np.arange(features.count))
    return replace(table, values=values, names=names, text=table.text | text, fills_gaps=True)


def split_declared(categorical: Any, covariates: Any) -> tuple[Any, list[str]]:
    """Those that are meant for X, and those that name covariates."""
    if categorical is None or (frame := as_frame(covariates, "covariates")) is None:
        return categorical, []
    theirs = [item for item in as_items(categorical) if isinstance(item, str) and item in frame.columns]
    return [item for item in as_items(categorical) if item not in theirs] if theirs else categorical, theirs
